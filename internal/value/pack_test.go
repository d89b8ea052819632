package value_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/testbed/oracle"
)

func TestPackMatchesSalt(t *testing.T) {
	data := oracle.Examples(oracle.Data(2, oracle.Text().AsAny()), 500)
	ours := func(v any) (any, error) {
		packed, err := value.Pack(v)
		return []byte(packed), err
	}
	oracle.Compare(t, ours, "salt.payload.dumps(x, use_bin_type=True)", data, "salt.payload")
}

func TestMapLeavesNamedKeysPacked(t *testing.T) {
	packed, err := value.Pack(value.MapOf("id", []byte("web1"), "return", value.MapOf("return", []byte{0xff})))
	if err != nil {
		t.Fatal(err)
	}
	m, err := packed.Map("return")
	if err != nil {
		t.Fatal(err)
	}
	inner, err := m.Get("return").(value.Packed).Unpack()
	if got := m.Text("id") + " " + value.Repr(inner); err != nil || got != `web1 {'return': b'\xff'}` {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestUnpackRefuses(t *testing.T) {
	for name, data := range map[string]string{
		"a list that claims four billion items": "\xdd\xff\xff\xff\xff",
		"text that claims four gigabytes":       "\xdb\xff\xff\xff\xff",
		"a second value":                        "\x01\x02",
		"half a map":                            "\x81\x01",
		"an unused code":                        "\xc1",
		"endless nesting":                       strings.Repeat("\x91", 1000) + "\x01",
	} {
		if v, err := value.Packed(data).Unpack(); err == nil {
			t.Errorf("%s was read as %s", name, value.Repr(v))
		}
	}
}

func TestPackRefuses(t *testing.T) {
	loop := value.NewList()
	loop.Items = append(loop.Items, loop)
	if _, err := value.Pack(loop); !errors.Is(err, value.ErrTooDeep) {
		t.Errorf("a list inside itself: %v", err)
	}
	if _, err := value.Pack(struct{}{}); err == nil {
		t.Error("a struct was packed")
	}
}

func FuzzUnpack(f *testing.F) {
	for _, v := range oracle.Examples(oracle.Data(2, oracle.Scalar()), 20) {
		packed, _ := value.Pack(v)
		f.Add([]byte(packed))
	}
	f.Add([]byte("\x82\x91\x01\xd4\x4e\x00\xc4\x01\xff\xca\x3f\x80\x00\x00"))
	f.Fuzz(func(t *testing.T, data []byte) {
		v, err := value.Packed(data).Unpack()
		if err != nil {
			return
		}
		packed, err := value.Pack(v)
		if back, _ := packed.Unpack(); err != nil || value.Repr(back) != value.Repr(v) {
			t.Fatalf("%s came back as %s, %v", value.Repr(v), value.Repr(back), err)
		}
	})
}
