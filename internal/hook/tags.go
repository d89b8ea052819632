package hook

import (
	"encoding/base64"
	"errors"
	"unicode/utf8"

	"github.com/brinemesh/brine/internal/value"
)

// Between us and the adapter, what JSON lacks travels as an object with one of these keys.
const (
	pairsTag = "__brine_pairs__" // a dict with keys that are not text, as a list of pairs
	bytesTag = "__brine_bytes__" // bytes that are not UTF-8, in base64
)

const maxDepth = 1000

// Tag gives v in a form that loses no key's type and no byte as JSON. [Untag] reverses it.
func Tag(v any) (any, error) { return tag(v, 0) }

func tag(v any, depth int) (_ any, err error) {
	if depth > maxDepth {
		return nil, errors.New("the data is nested too deeply, or holds itself")
	}
	switch v := v.(type) {
	case value.Packed:
		plain, err := v.Unpack()
		if err != nil {
			return nil, err
		}
		return tag(plain, depth+1)
	case []byte:
		if utf8.Valid(v) {
			return string(v), nil
		}
		return value.MapOf(bytesTag, base64.StdEncoding.EncodeToString(v)), nil
	case *value.Map:
		return tagMap(v, depth)
	}
	items, isList := value.Items(v)
	if !isList {
		return v, nil
	}
	tagged := make([]any, len(items))
	for i, item := range items {
		if tagged[i], err = tag(item, depth+1); err != nil {
			return nil, err
		}
	}
	return value.NewList(tagged...), nil
}

func tagMap(m *value.Map, depth int) (any, error) {
	tagged, plain := value.NewMap(m.Len()), true
	for key, item := range m.All() {
		item, err := tag(item, depth+1)
		if err != nil {
			return nil, err
		}
		tagged.Set(key, item)
		name, isText := key.(string)
		plain = plain && isText && name != pairsTag && name != bytesTag // a node's grains cannot pose as a tag
	}
	if plain {
		return tagged, nil
	}
	pairs := value.NewList()
	for key, item := range tagged.All() {
		pairs.Items = append(pairs.Items, value.NewList(key, item))
	}
	return value.MapOf(pairsTag, pairs), nil
}

// Untag restores what [Tag] or the adapter has tagged, in data that was read from JSON. It owns v.
func Untag(v any) any {
	switch v := v.(type) {
	case *value.List:
		for i, item := range v.Items {
			v.Items[i] = Untag(item)
		}
	case *value.Map:
		if pairs, isTag := value.Items(v.Get(pairsTag)); isTag {
			return mapOfPairs(pairs)
		}
		if data, err := base64.StdEncoding.DecodeString(v.Text(bytesTag)); err == nil && len(data) > 0 {
			return data
		}
		for key, item := range v.All() {
			v.Set(key, Untag(item))
		}
	}
	return v
}

func mapOfPairs(pairs []any) *value.Map {
	m := value.NewMap(len(pairs))
	for _, item := range pairs {
		if pair, _ := value.Items(item); len(pair) == 2 {
			switch pair[0].(type) {
			case *value.List, *value.Map:
				pair[0] = value.Str(pair[0])
			}
			m.Set(pair[0], Untag(pair[1]))
		}
	}
	return m
}
