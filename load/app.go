package load

import (
	"reflect"
	"slices"

	"github.com/berth/berth/internal/shape"
	"github.com/berth/berth/internal/tree"
	"github.com/berth/berth/spec"
)

// app turns a description's tree into an app. After mistakes the app is partial, or nil.
func (l *loader) app(root *tree.Node) *spec.App {
	if root == nil {
		return nil
	}
	merged := l.compose(root)
	if merged == nil {
		return nil
	}
	l.tree = l.composeWorkloads(merged)
	if l.exhausted {
		return nil
	}
	app := &spec.App{Stage: l.stage}
	keys := shape.Of(reflect.TypeFor[spec.App]())
	decode := func(names ...string) {
		for _, key := range names {
			field := keys.Field(key)
			l.decode(l.tree.Child(key), field, reflect.ValueOf(app).Elem().FieldByIndex(field.Index))
		}
	}

	// A generated name depends on the app's name and namespace, and any later value may use one.
	decode("name", "namespace", "context")
	if l.options.Namespace != "" {
		app.Namespace.Name = l.options.Namespace
	}
	if !l.identifying {
		l.readData(app)
		decode(slices.DeleteFunc(keys.Keys(), func(key string) bool {
			return slices.Contains([]string{"name", "namespace", "context", "configs", "secrets", "objects"}, key)
		})...)
		l.readObjects(app)
		l.checkVariables(root)
	}
	if l.options.Tag != "" {
		app.Images.Tag = l.options.Tag
	}
	if l.exhausted {
		return nil
	}
	app.Source = l.tree
	return app
}
