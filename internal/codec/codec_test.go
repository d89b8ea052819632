package codec

import (
	"bytes"
	"reflect"
	"strings"
	"testing"
	"time"
)

type record struct {
	Name  string         `cbor:"1,keyasint"`
	Data  []byte         `cbor:"2,keyasint"`
	At    time.Time      `cbor:"3,keyasint"`
	Count map[string]int `cbor:"4,keyasint"`
}

func sample() record {
	return record{"caf\xe9", []byte{1}, time.Unix(1, 2).UTC(), map[string]int{"bb": 1, "c": 2, "a": 3}}
}

// Stored records have these bytes, so they may never change.
const encoded = "\xa4\x01\x64caf\xe9\x02\x41\x01\x03\x78\x1e1970-01-01T00:00:01.000000002Z\x04\xa3\x61a\x03\x61c\x02\x62bb\x01"

func TestEncodingIsFixed(t *testing.T) {
	r := sample()
	r.At = r.At.In(time.FixedZone("east", 3600))
	if got, err := Marshal(r); err != nil || string(got) != encoded {
		t.Errorf("Marshal = %q, %v", got, err)
	}
	buf := bytes.NewBufferString("head")
	if err := Append(buf, r); err != nil || buf.String() != "head"+encoded {
		t.Errorf("Append = %q, %v", buf, err)
	}
}

func TestUnmarshalSkipsNewFieldsAndOwnsItsData(t *testing.T) {
	data := []byte("\xa5" + encoded[1:] + "\x05\x81\xa0")
	var got record
	err := Unmarshal(data, &got)
	clear(data)
	if err != nil || !reflect.DeepEqual(got, sample()) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestUnmarshalRefuses(t *testing.T) {
	for name, data := range map[string]string{
		"half a record":     encoded[:20],
		"a second value":    "\x01\x02",
		"deep nesting":      strings.Repeat("\x81", MaxDepth+1) + "\x01",
		"too many elements": "\x9a\x00\x20\x00\x01" + strings.Repeat("\x01", MaxElements+1),
	} {
		if err := Unmarshal([]byte(data), new(any)); err == nil {
			t.Errorf("%s was read", name)
		}
	}
}
