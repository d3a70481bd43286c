package load

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/shape"
	"github.com/berth/berth/internal/tree"
	"github.com/berth/berth/spec"
)

// identityKeys say which app a description is for.
var identityKeys = []string{"name", "namespace", "context"}

// decoder turns long forms into Go values.
type decoder struct {
	report *report
	vars   *variables
}

// identity returns an app with only its identityKeys. They come first, because the generated names of configs
// and secrets depend on them, and any other value may use such a name.
func (d decoder) identity(root *tree.Node, options Options) *spec.App {
	app := &spec.App{Stage: d.vars.stage}
	d.fields(root, app, func(key string) bool { return slices.Contains(identityKeys, key) })
	app.Namespace.Name = cmp.Or(options.Namespace, app.Namespace.Name)
	return app
}

// settings decodes the keys that need no file: all but the identity, configs, secrets, charts and objects.
func (d decoder) settings(root *tree.Node, app *spec.App) {
	d.fields(root, app, func(key string) bool {
		return !slices.Contains(identityKeys, key) && key != "configs" && key != "secrets" && key != "charts" && key != "objects"
	})
}

func (d decoder) fields(root *tree.Node, app *spec.App, wanted func(key string) bool) {
	for _, field := range shape.Of(reflect.TypeFor[spec.App]()).Fields {
		if wanted(field.Key) {
			d.decode(root.Child(field.Key), field, reflect.ValueOf(app).Elem().FieldByIndex(field.Index))
		}
	}
}

// decode stores the long form in e into v, which lies under field.
func (d decoder) decode(e tree.Entry, field *shape.Field, v reflect.Value) {
	if !e.Value.IsSet() {
		return
	}
	n := d.vars.expand(e.Value, ownText)
	if n.Kind == tree.Invalid {
		if port, ok := reflect.TypeAssert[*spec.Port](v.Addr()); ok {
			port.Port = -1 // or probes and routes would report that it is missing
		} else if v.Kind() == reflect.Slice && field.Name == "Check.Exec" {
			v.Set(reflect.ValueOf([]string{""})) // or the probe would report that it has no check
		}
		return
	}
	if v.Kind() == reflect.Pointer {
		v.Set(reflect.New(v.Type().Elem()))
		v = v.Elem()
	}
	switch t := v.Type(); {
	case t == patchType:
		v.SetBytes(d.patch(e))
	case n.Kind == tree.Scalar:
		if cure := setScalar(n, field, v); cure != "" && field.Name == "Secret.Generate" { // it is not quoted, since it may be the value itself
			d.report.fail(n.Place, diag.InvalidValue, "generate takes the length of a value", "write a length such as 32, or give the value under data or fromEnv")
		} else if cure != "" {
			d.report.fail(n.Place, diag.InvalidValue, fmt.Sprintf("%s cannot be %q", field.Key, n.Text), cure)
		}
	case n.Kind == tree.List:
		v.Set(reflect.MakeSlice(t, len(n.Items), len(n.Items)))
		for i, item := range n.Items {
			d.decode(item.Under(e.Key), field, v.Index(i))
		}
	case t.Kind() == reflect.Map:
		v.Set(reflect.MakeMapWithSize(t, len(n.Entries)))
		for _, e := range n.Entries {
			if e.Value.IsSet() {
				value := reflect.New(t.Elem()).Elem()
				d.element(e, field, value)
				v.SetMapIndex(reflect.ValueOf(e.Key).Convert(t.Key()), value)
			}
		}
	default:
		keys := shape.Of(t)
		for _, e := range n.Entries {
			if field := keys.Field(e.Key); field.Name != "Service.Groups" { // readObjects reads those
				d.decode(e, field, v.FieldByIndex(field.Index))
			}
		}
	}
}

// element decodes a value of a map. Within a service or job, variables know its name.
func (d decoder) element(e tree.Entry, field *shape.Field, v reflect.Value) {
	if field.Name == "App.Services" || field.Name == "App.Jobs" {
		d.vars.service = serviceOf(e)
		defer func() { d.vars.service = "" }()
	}
	d.decode(e, field, v)
}
