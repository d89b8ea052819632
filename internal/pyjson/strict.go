package pyjson

import (
	"encoding/json"
	"math"
	"strings"

	"github.com/brinemesh/brine/internal/value"
)

// Strict gives a value as JSON that any reader takes. What JSON has no form
// for (NaN, bytes, dates, keys that are not text) becomes text, and so does the
// error for a value that cannot be read.
func Strict(packed value.Packed) json.RawMessage {
	v, err := packed.Unpack()
	text := ""
	if err == nil {
		text, err = Dump(plain(v), Options{ItemSeparator: ",", KeySeparator: ":"})
	}
	if err != nil {
		text, _ = Dump("The value cannot be shown: "+err.Error(), Options{}) // text always can
	}
	return json.RawMessage(text)
}

// plain changes v, which Unpack made, in place.
func plain(v any) any {
	switch v := v.(type) {
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return value.FormatFloat(v)
		}
	case []byte:
		return strings.ToValidUTF8(string(v), "\uFFFD")
	case value.Ext:
		return strings.ToValidUTF8(v.String(), "\uFFFD")
	case *value.List:
		for i, item := range v.Items {
			v.Items[i] = plain(item)
		}
	case value.Tuple:
		return value.Str(v) // only a key is one
	case *value.Map:
		m := value.NewMap(v.Len())
		for key, item := range v.All() {
			m.Set(plain(key), plain(item))
		}
		return m
	}
	return v
}
