package driver

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/brinemesh/brine/internal/value"
)

// Value turns a getter's result into Salt's data, with NAPALM's names. Maps are in key order.
func Value(result any) any { return toValue(reflect.ValueOf(result)) }

func toValue(v reflect.Value) any {
	switch v.Kind() {
	case reflect.Invalid:
		return nil
	case reflect.Interface:
		return toValue(v.Elem())
	case reflect.Struct:
		m := value.NewMap(v.NumField())
		for i := range v.NumField() {
			m.Set(v.Type().Field(i).Tag.Get("salt"), toValue(v.Field(i)))
		}
		return m
	case reflect.Slice:
		items := make([]any, v.Len())
		for i := range items {
			items[i] = toValue(v.Index(i))
		}
		return value.NewList(items...)
	case reflect.Map:
		keys := v.MapKeys()
		slices.SortFunc(keys, func(a, b reflect.Value) int {
			if a.CanInt() {
				return cmp.Compare(a.Int(), b.Int())
			}
			return cmp.Compare(a.String(), b.String())
		})
		m := value.NewMap(len(keys))
		for _, key := range keys {
			m.Set(toValue(key), toValue(v.MapIndex(key)))
		}
		return m
	default:
		return value.From(v.Interface())
	}
}
