package manifests

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/importer/draft"
	"github.com/berth/berth/internal/shape"
	"github.com/berth/berth/internal/tree"
	"github.com/berth/berth/spec"
)

// converter turns one document into JSON values.
type converter struct {
	draft    *draft.Draft // takes the notes
	mistakes diag.List
}

func (c *converter) fail(at diag.Position, code diag.Code, message, cure string) {
	c.mistakes = append(c.mistakes, diag.Finding{Code: code, Position: at, Message: message, Cure: cure})
}

// convertObject returns a document's content. A built-in kind's Go type says which scalars are
// text. Unlike a description, a manifest may have keys that no type knows, since Helm lets them pass.
func (c *converter) convertObject(n *tree.Node) mapping {
	gvk := schema.FromAPIVersionAndKind(n.Get("apiVersion").String(), n.Get("kind").String())
	n = n.Without("status")
	if t, builtIn := scheme.Scheme.AllKnownTypes()[gvk]; builtIn {
		return c.convertMapping(n, t)
	}
	content := c.convertMapping(n.Without("metadata"), nil)
	content["metadata"] = c.convert(n.Child("metadata"), reflect.TypeFor[metav1.ObjectMeta]())
	return content
}

func (c *converter) convertMapping(n *tree.Node, t reflect.Type) mapping {
	content := make(mapping, len(n.Entries))
	for _, e := range n.Entries {
		var valueType reflect.Type
		switch {
		case t == nil:
		case t.Kind() == reflect.Map:
			valueType = t.Elem()
		case shape.Of(t).Field(e.Key) != nil:
			valueType = shape.Of(t).Field(e.Key).Type
		default:
			c.unknownKey(e, t)
			continue
		}
		switch value := c.convert(e, valueType); {
		case value != nil, t == nil:
			content[e.Key] = value
		case t.Kind() == reflect.Map && t.Elem() != reflect.TypeFor[resource.Quantity](): // as the API server reads it
			content[e.Key] = ""
		}
	}
	return content
}

func (c *converter) unknownKey(e tree.Entry, t reflect.Type) {
	if strings.HasPrefix(e.Key, "x-") {
		return
	}
	at := diag.Position{File: e.File().Name, Line: int(e.Line), Column: int(e.Column), Key: e.Parent()}
	if strings.ContainsAny(e.Key, ":= \u00a0") { // not quoted: it may have run into a secret value
		c.fail(at, diag.UnknownKey, "this is no key of a "+t.Name(),
			"write KEY: VALUE, with a space after the colon and ordinary spaces before the key")
		return
	}
	cure := ""
	if meant := shape.Nearest(e.Key, shape.Of(t).Keys()); meant != "" {
		cure = fmt.Sprintf("if %q was meant, correct it and import again", meant)
	}
	c.draft.Note(at, diag.LeftOut,
		fmt.Sprintf("left out: a %s has no key %q, so the API server stores none", t.Name(), e.Key), cure)
}

// convert returns an entry's value as the JSON of type t, or by its looks if t is nil.
func (c *converter) convert(e tree.Entry, t reflect.Type) any {
	n := e.Value
	if !n.IsSet() {
		return nil
	}
	want := n.Kind
	if t != nil {
		switch t = shape.Deref(t); {
		case t == reflect.TypeFor[intstr.IntOrString](), t == reflect.TypeFor[resource.Quantity](), t == reflect.TypeFor[[]byte]():
			want = tree.Scalar
		case reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]()):
			t = nil
		case t.Kind() == reflect.Struct, t.Kind() == reflect.Map:
			want = tree.Mapping
		case t.Kind() == reflect.Slice:
			want = tree.List
		default:
			want = tree.Scalar
		}
	}
	switch {
	case n.Kind != want:
		c.fail(n.Position(), diag.WrongType, fmt.Sprintf("%s cannot be %s", e.Key, n.Kind), "write "+want.String())
		return nil
	case want == tree.Mapping:
		return c.convertMapping(n, t)
	case want == tree.List:
		return c.convertList(e, t)
	case t == nil:
		return n.Untyped()
	}
	value, cure := convertScalar(n.Text, t)
	if cure != "" {
		c.fail(n.Position(), diag.InvalidValue, "the value of "+e.Key+" is not valid", cure)
	}
	return value
}

func (c *converter) convertList(e tree.Entry, t reflect.Type) []any {
	if t != nil {
		t = t.Elem()
	}
	items := make([]any, len(e.Value.Items))
	for i, item := range e.Value.Items {
		switch items[i] = c.convert(item.Under("an item of "+e.Key), t); {
		case item.IsSet() || t == nil:
		case t.Kind() == reflect.String: // as the API server reads it
			items[i] = ""
		default:
			c.fail(item.Position(), diag.InvalidValue, "an item of "+e.Key+" is empty", "remove it")
		}
	}
	return items
}

// convertScalar reads text as a type. If it cannot, it returns what to write.
func convertScalar(text string, t reflect.Type) (value any, cure string) {
	switch t {
	case reflect.TypeFor[intstr.IntOrString]():
		if number, err := strconv.ParseInt(text, 10, 32); err == nil {
			return number, ""
		}
		return text, ""
	case reflect.TypeFor[resource.Quantity]():
		if amount := spec.Quantity(text).Value(); amount.Format == "" && text != "0" && text != "0m" {
			return nil, "write a quantity such as 250m or 512Mi"
		}
		return text, ""
	case reflect.TypeFor[[]byte]():
		data, err := base64.StdEncoding.DecodeString(text)
		if err != nil {
			return nil, "encode it in base64, or in a Secret put it under stringData"
		}
		return base64.StdEncoding.EncodeToString(data), ""
	}
	if t.Kind() == reflect.String {
		return text, ""
	}
	value = (&tree.Node{Text: text, Plain: true}).Untyped()
	if _, isBool := value.(bool); t.Kind() == reflect.Bool && !isBool {
		return nil, "write true or false"
	}
	if number, isInt := value.(int64); t.Kind() != reflect.Bool && (!isInt || t.Kind() == reflect.Int32 && t.OverflowInt(number)) {
		return nil, "write a whole number"
	}
	return value, ""
}
