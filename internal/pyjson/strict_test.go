package pyjson

import (
	"encoding/json"
	"math"
	"testing"

	"github.com/brinemesh/brine/internal/value"
)

func FuzzStrictIsAlwaysJSON(f *testing.F) {
	for _, v := range []any{nil, math.Inf(-1), []byte{0xff}, value.Ext{Code: 78, Data: "x"}, value.MapOf(nil, 1, math.NaN(), 2, value.Tuple{int64(1)}, 3)} {
		packed, err := value.Pack(v)
		if err != nil {
			f.Fatal(err)
		}
		f.Add([]byte(packed))
	}
	f.Add([]byte{0xc1})
	f.Fuzz(func(t *testing.T, packed []byte) {
		if got := Strict(packed); !json.Valid(got) {
			t.Errorf("%x gave %s", packed, got)
		}
	})
}
