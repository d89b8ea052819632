// Package specs is what the masters, the export and the Terraform provider all know of
// the specs of resources: their [Fields], and the kinds that are [Managed] by Terraform.
package specs

import (
	"encoding/json"
	"reflect"
	"strings"

	"github.com/brinemesh/brine/master/client"
)

// Fields describes a spec's type, from the tags that [client.Field] lists.
func Fields(spec reflect.Type) (fields []client.Field) {
	for _, f := range reflect.VisibleFields(spec) {
		if f.Anonymous {
			continue
		}
		name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		field := client.Field{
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

func shapeOf(t reflect.Type) (client.FieldType, []client.Field) {
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[client.Duration]():
		return client.TypeDuration, nil
	case t == reflect.TypeFor[json.RawMessage]():
	case kind == reflect.Pointer:
		return shapeOf(t.Elem())
	case kind == reflect.String:
		return client.TypeText, nil
	case kind == reflect.Bool:
		return client.TypeBool, nil
	case kind == reflect.Int, kind == reflect.Int64:
		return client.TypeInteger, nil
	case kind == reflect.Float64:
		return client.TypeNumber, nil
	case kind == reflect.Struct:
		return client.TypeObject, Fields(t)
	case kind == reflect.Slice && t.Elem().Kind() == reflect.Struct:
		return client.TypeObjects, Fields(t.Elem())
	case kind == reflect.Slice && t.Elem().Kind() == reflect.String:
		return client.TypeTexts, nil
	case kind == reflect.Map && t.Elem().Kind() == reflect.String:
		return client.TypeTextMap, nil
	}
	return client.TypeAny, nil
}
