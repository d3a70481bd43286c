// Package shape reads the keys of a description, and the rules on them, off Go struct types.
// Decoding, merging, validation and the schema all work from this one table.
//
// Beside `json`, a field may have these tags:
//
//	enum:"a,b"    the values that it may take
//	range:"1,9"   its least and greatest number; either may be left out
//	form:"label"  the kind of text in it, or in each of its items or values
//	keys:"label"  the kind of text in its map's keys
//	alt:"a,b"     the alternatives that it belongs to; fields that share none exclude each other
package shape

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// Field is one key of a mapping.
type Field struct {
	Key   string
	Index []int
	Type  reflect.Type
	// Name is Type.Field, where Type declares the field.
	Name         string
	Enum         []string
	Min, Max     int64
	Form, Keys   string
	Alternatives []string
}

// Excludes reports whether f and other cannot be set together.
func (f *Field) Excludes(other *Field) bool {
	if len(f.Alternatives) == 0 || len(other.Alternatives) == 0 {
		return false
	}
	return !slices.ContainsFunc(f.Alternatives, func(a string) bool { return slices.Contains(other.Alternatives, a) })
}

// Struct is the keys of a struct type, with those of embedded structs, in the order declared.
type Struct struct {
	Fields []*Field
	byKey  map[string]*Field
}

// Field returns the field of a key, or nil.
func (s *Struct) Field(key string) *Field { return s.byKey[key] }

// Keys returns every key.
func (s *Struct) Keys() []string {
	keys := make([]string, len(s.Fields))
	for i, f := range s.Fields {
		keys[i] = f.Key
	}
	return keys
}

var structs sync.Map // reflect.Type to *Struct

// Of returns the keys of the struct type t.
func Of(t reflect.Type) *Struct {
	if s, ok := structs.Load(t); ok {
		return s.(*Struct)
	}
	s := &Struct{byKey: map[string]*Field{}}
	s.add(t, nil)
	structs.Store(t, s)
	return s
}

// Deref returns the type that t points to, or t.
func Deref(t reflect.Type) reflect.Type {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return t
}

func (s *Struct) add(t reflect.Type, index []int) {
	for i := range t.NumField() {
		field := t.Field(i)
		key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		at := append(slices.Clone(index), i)
		switch {
		case field.Anonymous && key == "" && field.Type.Kind() == reflect.Struct:
			s.add(field.Type, at)
		case key != "" && key != "-":
			f := &Field{
				Key: key, Index: at, Type: field.Type, Name: t.Name() + "." + field.Name,
				Enum: list(field.Tag.Get("enum")), Alternatives: list(field.Tag.Get("alt")),
				Form: field.Tag.Get("form"), Keys: field.Tag.Get("keys"),
			}
			least, most, _ := strings.Cut(field.Tag.Get("range"), ",")
			f.Min, f.Max = bound(least, math.MinInt64), bound(most, math.MaxInt64)
			s.Fields = append(s.Fields, f)
			s.byKey[key] = f
		}
	}
}

func list(tag string) []string {
	if tag == "" {
		return nil
	}
	return strings.Split(tag, ",")
}

func bound(text string, none int64) int64 {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return n
	}
	return none
}

// Range says which numbers the field takes, as a cure.
func (f *Field) Range() string {
	if f.Max == math.MaxInt64 {
		return fmt.Sprintf("write %d or more", f.Min)
	}
	return fmt.Sprintf("write a number from %d to %d", f.Min, f.Max)
}
