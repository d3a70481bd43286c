package history_test

import (
	"encoding/json"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/berth/berth/internal/canary"
	"github.com/berth/berth/internal/engine/history"
)

// No real history has every field, and some come from types of other packages, where a rename looks harmless.
// Lines are only ever added to the list: one that goes or changes needs a new format and a migration.
func TestStoredFieldsKeepTheirNamesAndTypes(t *testing.T) {
	t.Parallel()
	want, err := os.ReadFile("testdata/fields.txt")
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for name, stored := range map[string]any{
		"summary": history.Summary{}, "content": history.Content{}, "ledger": history.Ledger{},
		"failures": []history.Failure{}, "decision": canary.Decision{},
	} {
		got = append(got, storedFields(name, reflect.TypeOf(stored))...)
	}
	slices.Sort(got)
	if diff := cmp.Diff(strings.Split(strings.TrimSpace(string(want)), "\n"), got); diff != "" {
		t.Errorf("testdata/fields.txt (-listed +stored):\n%s", diff)
	}
}

// storedFields stops at Kubernetes' types, and at those that encode themselves.
func storedFields(path string, t reflect.Type) (lines []string) {
	switch {
	case t.Kind() == reflect.Pointer:
		return storedFields(path, t.Elem())
	case t == reflect.TypeFor[json.RawMessage]():
		return []string{path + " JSON"}
	case strings.HasPrefix(t.PkgPath(), "k8s.io/") || t.PkgPath() == "time" || t.Implements(reflect.TypeFor[json.Marshaler]()):
		return []string{path + " " + t.String()}
	case t.Kind() == reflect.Slice:
		return storedFields(path+"[]", t.Elem())
	case t.Kind() == reflect.Array:
		return storedFields(fmt.Sprintf("%s[%d]", path, t.Len()), t.Elem())
	case t.Kind() == reflect.Map:
		return storedFields(path+".*", t.Elem())
	case t.Kind() != reflect.Struct:
		return []string{path + " " + t.Kind().String()}
	}
	for field := range t.Fields() {
		switch key, _, _ := strings.Cut(field.Tag.Get("json"), ","); {
		case key == "" && field.Anonymous:
			lines = append(lines, storedFields(path, field.Type)...)
		case key == "" && field.IsExported():
			lines = append(lines, storedFields(path+"."+field.Name, field.Type)...)
		case key != "-" && field.IsExported():
			lines = append(lines, storedFields(path+"."+key, field.Type)...)
		}
	}
	return lines
}
