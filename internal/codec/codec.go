// Package codec is the one CBOR dialect of Brine's messages and stored records.
//
// Equal values encode to equal bytes, times keep their nanoseconds, strings need
// not be valid UTF-8, and unknown fields are skipped, so releases can be mixed.
package codec

import (
	"bytes"
	"reflect"
	"sync"

	"github.com/fxamacker/cbor/v2"
)

// Limits on what Unmarshal accepts.
const (
	MaxDepth    = 128
	MaxElements = 1 << 21
)

var encoder = sync.OnceValue(func() cbor.UserBufferEncMode {
	return must(cbor.EncOptions{Sort: cbor.SortBytewiseLexical, Time: cbor.TimeRFC3339NanoUTC}.UserBufferEncMode())
})

var decoder = sync.OnceValue(func() cbor.DecMode {
	return must(cbor.DecOptions{
		MaxNestedLevels:  MaxDepth,
		MaxArrayElements: MaxElements,
		MaxMapPairs:      MaxElements,
		UTF8:             cbor.UTF8DecodeInvalid,
		DefaultMapType:   reflect.TypeFor[map[string]any](),
	}.DecMode())
})

// Marshal encodes v.
func Marshal(v any) ([]byte, error) { return encoder().Marshal(v) }

// Append encodes v at the end of buf.
func Append(buf *bytes.Buffer, v any) error { return encoder().MarshalToBuffer(v, buf) }

// Unmarshal decodes data into v, which keeps no reference to data.
func Unmarshal(data []byte, v any) error { return decoder().Unmarshal(data, v) }

func must[T any](mode T, err error) T {
	if err != nil {
		panic(err) // the options are constants
	}
	return mode
}
