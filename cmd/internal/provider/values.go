package provider

import (
	"math/big"

	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// members gives those of an object or a map, and none of a null one.
func members(v tftypes.Value) map[string]tftypes.Value {
	all := map[string]tftypes.Value{}
	if v.Type() != nil && v.IsKnown() {
		_ = v.As(&all) // the schema gives its type
	}
	return all
}

func as[T any](v tftypes.Value) (plain T) {
	if v.Type() != nil && v.IsKnown() {
		_ = v.As(&plain) // the schema gives its type
	}
	return plain
}

// toJSON gives a value as encoding/json would have read it. An unknown one is nil.
func toJSON(v tftypes.Value) any {
	switch t := v.Type(); {
	case v.IsNull() || !v.IsKnown():
		return nil
	case t.Is(tftypes.String):
		return as[string](v)
	case t.Is(tftypes.Bool):
		return as[bool](v)
	case t.Is(tftypes.Number):
		number := as[big.Float](v)
		plain, _ := number.Float64()
		return plain
	case t.Is(tftypes.List{}):
		items := []any{}
		for _, item := range as[[]tftypes.Value](v) {
			items = append(items, toJSON(item))
		}
		return items
	}
	object := map[string]any{}
	for name, member := range members(v) {
		object[name] = toJSON(member)
	}
	return object
}

// fromJSON gives what the masters hold as a value of type t. They leave out what
// is empty, and then prior decides between null and "", false, 0 or [].
func fromJSON(held any, t tftypes.Type, prior tftypes.Value) tftypes.Value {
	if held == nil {
		if prior.Type() != nil && prior.IsKnown() && isEmpty(toJSON(prior)) {
			return prior
		}
		return tftypes.NewValue(t, nil)
	}
	object, _ := held.(map[string]any)
	converted := map[string]tftypes.Value{}
	switch t := t.(type) {
	case tftypes.List:
		before, items := as[[]tftypes.Value](prior), []tftypes.Value{}
		for i, item := range held.([]any) {
			if i == len(before) {
				before = append(before, tftypes.Value{})
			}
			items = append(items, fromJSON(item, t.ElementType, before[i]))
		}
		return tftypes.NewValue(t, items)
	case tftypes.Map:
		for name, member := range object {
			converted[name] = tftypes.NewValue(t.ElementType, member)
		}
		return tftypes.NewValue(t, converted)
	case tftypes.Object:
		before := members(prior)
		for name, inner := range t.AttributeTypes {
			converted[name] = fromJSON(object[name], inner, before[name])
		}
		return tftypes.NewValue(t, converted)
	}
	return tftypes.NewValue(t, held)
}

func isEmpty(v any) bool {
	switch v := v.(type) {
	case []any:
		return len(v) == 0
	case map[string]any:
		return len(v) == 0
	}
	return v == "" || v == false || v == 0.0
}
