package client

import (
	"encoding/json"
	"reflect"
	"strings"
)

// Field describes one field of a spec. It is read from the field's tags:
//
//	json:"name,omitempty"  its name
//	help:"A sentence."
//	required:"true"
//	choices:"a,b"          the values that a text may have
//	ref:"group"            the text, or each of a list, names a resource of that kind
//	long:"true"            the text has several lines
//	secret:"true"          the text is sealed, and never shown. With the name of a field in
//	                       place of true, it must be given again whenever that field changes
type Field struct {
	Name     string    `json:"name"`
	Type     FieldType `json:"type"`
	Help     string    `json:"help"`
	Required bool      `json:"required,omitempty"`
	Choices  []string  `json:"choices,omitempty"`
	Ref      string    `json:"ref,omitempty"`
	Long     bool      `json:"long,omitempty"`
	Secret   string    `json:"secret,omitempty"`
	// Nullable is set where leaving the field out is not the same as false or zero.
	Nullable bool `json:"nullable,omitempty"`
	// Fields describes the members of an Object, or of each of Objects.
	Fields []Field `json:"fields,omitempty"`
}

// FieldType is the shape of a field's value.
type FieldType string

// The types of field.
const (
	TypeText     FieldType = "text"
	TypeDuration FieldType = "duration"
	TypeInteger  FieldType = "integer"
	TypeNumber   FieldType = "number"
	TypeBool     FieldType = "bool"
	TypeTexts    FieldType = "texts"    // a list of texts
	TypeTextMap  FieldType = "text_map" // texts by name
	TypeObject   FieldType = "object"
	TypeObjects  FieldType = "objects"
	TypeAny      FieldType = "any" // any JSON
)

// FieldsOf describes a spec's type.
func FieldsOf(spec reflect.Type) (fields []Field) {
	for _, f := range reflect.VisibleFields(spec) {
		if f.Anonymous {
			continue
		}
		name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		field := Field{
			Name: name, Help: f.Tag.Get("help"), Required: f.Tag.Get("required") != "",
			Ref: f.Tag.Get("ref"), Long: f.Tag.Get("long") != "", Secret: f.Tag.Get("secret"), Nullable: f.Type.Kind() == reflect.Pointer,
		}
		if choices := f.Tag.Get("choices"); choices != "" {
			field.Choices = strings.Split(choices, ",")
		}
		field.Type, field.Fields = shapeOf(f.Type)
		fields = append(fields, field)
	}
	return fields
}

func shapeOf(t reflect.Type) (FieldType, []Field) {
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[Duration]():
		return TypeDuration, nil
	case t == reflect.TypeFor[json.RawMessage]():
	case kind == reflect.Pointer:
		return shapeOf(t.Elem())
	case kind == reflect.String:
		return TypeText, nil
	case kind == reflect.Bool:
		return TypeBool, nil
	case kind == reflect.Int, kind == reflect.Int64:
		return TypeInteger, nil
	case kind == reflect.Float64:
		return TypeNumber, nil
	case kind == reflect.Struct:
		return TypeObject, FieldsOf(t)
	case kind == reflect.Slice && t.Elem().Kind() == reflect.Struct:
		return TypeObjects, FieldsOf(t.Elem())
	case kind == reflect.Slice && t.Elem().Kind() == reflect.String:
		return TypeTexts, nil
	case kind == reflect.Map && t.Elem().Kind() == reflect.String:
		return TypeTextMap, nil
	}
	return TypeAny, nil
}
