package value

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/big"
	"unicode/utf8"

	"github.com/vmihailenco/msgpack/v5"
	"github.com/vmihailenco/msgpack/v5/msgpcode"
)

// Limits on one packed value: its bytes, and the elements that it unpacks to.
const (
	MaxPacked   = 128 << 20
	MaxElements = 4 << 20
)

// Packed is one value in msgpack. Arguments, results, grains and pillar travel
// and are stored in this form, so that only their two ends decode them. [Pack]
// writes a Packed as it is, and an empty one as nil.
type Packed []byte

// Pack encodes v. It also takes the Go types that [From] converts.
func Pack(v any) (Packed, error) {
	var p packer
	p.enc = msgpack.GetEncoder()
	defer msgpack.PutEncoder(p.enc)
	p.enc.Reset(&p.buf)
	if err := p.pack(v, 0); err != nil {
		return nil, err
	}
	return p.buf.Bytes(), nil
}

type packer struct {
	buf bytes.Buffer
	enc *msgpack.Encoder
}

func (p *packer) pack(v any, depth int) error {
	if depth > MaxDepth {
		return ErrTooDeep
	}
	if p.buf.Len() > MaxPacked {
		return fmt.Errorf("data is larger than %d MiB", MaxPacked>>20)
	}
	switch v := From(v).(type) {
	case int64:
		return p.enc.EncodeInt(v)
	case nil, bool, float64, string:
		return p.enc.Encode(v)
	case []byte:
		err := p.enc.EncodeBytesLen(len(v))
		p.buf.Write(v)
		return err
	case *big.Int:
		if v.IsUint64() {
			return p.enc.EncodeUint(v.Uint64())
		}
		return p.enc.EncodeString(v.String())
	case Packed:
		if len(v) == 0 {
			return p.enc.EncodeNil()
		}
		p.buf.Write(v)
		return nil
	case Ext:
		err := p.enc.EncodeExtHeader(v.Code, len(v.Data))
		p.buf.WriteString(v.Data)
		return err
	case *List:
		return p.packAll(p.enc.EncodeArrayLen(len(v.Items)), depth, v.Items...)
	case Tuple:
		return p.packAll(p.enc.EncodeArrayLen(len(v)), depth, v...)
	case *Map:
		err := p.enc.EncodeMapLen(v.Len())
		for key, item := range v.All() {
			if err = p.packAll(err, depth, key, item); err != nil {
				break
			}
		}
		return err
	default:
		return fmt.Errorf("%s is not plain data", Repr(v))
	}
}

func (p *packer) packAll(err error, depth int, items ...any) error {
	for i := 0; err == nil && i < len(items); i++ {
		err = p.pack(items[i], depth+1)
	}
	return err
}

// Unpack decodes p; an empty p is nil. As in Salt, text and bytes both become a
// string if they are valid UTF-8, and []byte if not.
func (p Packed) Unpack() (any, error) { return p.unpack(nil) }

// Check reports why [Packed.Unpack] would fail, without building the value.
func (p Packed) Check() error {
	_, err := p.read(&unpacker{skipping: true})
	return err
}

// Map decodes a map; nil gives an empty one. The values of the top-level keys
// named in keep are checked but stay [Packed].
func (p Packed) Map(keep ...string) (*Map, error) {
	v, err := p.unpack(keep)
	if err != nil {
		return nil, err
	}
	if v == nil {
		return &Map{}, nil
	}
	m, ok := v.(*Map)
	if !ok {
		return nil, fmt.Errorf("expected a dict, found %s", TypeName(v))
	}
	return m, nil
}

func (p Packed) unpack(keep []string) (any, error) { return p.read(&unpacker{keep: keep}) }

func (p Packed) read(u *unpacker) (any, error) {
	if len(p) == 0 {
		return nil, nil
	}
	u.data, u.dec = p, msgpack.GetDecoder()
	defer msgpack.PutDecoder(u.dec)
	u.src.Reset(p)
	u.dec.Reset(&u.src)
	v, err := u.next(0)
	if err == nil && u.src.Len() > 0 {
		err = errors.New("data follows the value")
	}
	if err != nil {
		return nil, fmt.Errorf("read msgpack: %w", err)
	}
	return v, nil
}

type unpacker struct {
	data     []byte
	src      bytes.Reader
	dec      *msgpack.Decoder
	keep     []string
	elements int
	skipping bool // check the data but build nothing
}

func (u *unpacker) offset() int { return len(u.data) - u.src.Len() }

func (u *unpacker) next(depth int) (any, error) {
	if depth > MaxDepth {
		return nil, ErrTooDeep
	}
	code, err := u.dec.PeekCode()
	switch {
	case err != nil:
		return nil, err
	case msgpcode.IsString(code) || msgpcode.IsBin(code):
		return u.text()
	case msgpcode.IsFixedMap(code) || code == msgpcode.Map16 || code == msgpcode.Map32:
		return u.dict(depth)
	case msgpcode.IsFixedArray(code) || code == msgpcode.Array16 || code == msgpcode.Array32:
		return u.list(depth)
	case msgpcode.IsExt(code):
		id, n, err := u.dec.DecodeExtHeader()
		data, err := u.take(n, err)
		return Ext{Code: id, Data: string(data)}, err
	}
	v, err := u.dec.DecodeInterfaceLoose()
	return From(v), err
}

// take returns the next n bytes without allocating what a header only claims.
func (u *unpacker) take(n int, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	if n < 0 || n > u.src.Len() {
		return nil, io.ErrUnexpectedEOF
	}
	start := u.offset()
	_, err = u.src.Seek(int64(n), io.SeekCurrent)
	return u.data[start : start+n], err
}

func (u *unpacker) text() (any, error) {
	data, err := u.take(u.dec.DecodeBytesLen())
	switch {
	case err != nil || u.skipping:
		return nil, err
	case utf8.Valid(data):
		return string(data), nil
	}
	return bytes.Clone(data), nil
}

// count checks a claimed number of elements against the data and the limit.
func (u *unpacker) count(n int, err error) (int, error) {
	u.elements += n
	switch {
	case err != nil:
		return 0, err
	case n < 0 || n > u.src.Len():
		return 0, io.ErrUnexpectedEOF
	case u.elements > MaxElements:
		return 0, fmt.Errorf("more than %d elements", MaxElements)
	}
	return n, nil
}

func (u *unpacker) skip(n, depth int) (err error) {
	for i := 0; err == nil && i < n; i++ {
		_, err = u.next(depth + 1)
	}
	return err
}

func (u *unpacker) list(depth int) (any, error) {
	n, err := u.count(u.dec.DecodeArrayLen())
	if err != nil {
		return nil, err
	}
	if u.skipping {
		return nil, u.skip(n, depth)
	}
	l := &List{Items: make([]any, n)}
	for i := range n {
		if l.Items[i], err = u.next(depth + 1); err != nil {
			return nil, err
		}
	}
	return l, nil
}

func (u *unpacker) dict(depth int) (any, error) {
	n, err := u.count(u.dec.DecodeMapLen())
	if err != nil {
		return nil, err
	}
	if u.skipping {
		return nil, u.skip(2*n, depth)
	}
	m := NewMap(n)
	for range n {
		key, err := u.next(depth + 1)
		if err != nil {
			return nil, err
		}
		if l, ok := key.(*List); ok {
			key = Tuple(l.Items)
		}
		item, err := u.member(key, depth)
		if err != nil {
			return nil, err
		}
		m.Set(key, item)
	}
	return m, nil
}

func (u *unpacker) member(key any, depth int) (any, error) {
	for _, name := range u.keep {
		if depth == 0 && key == name {
			start := u.offset()
			u.skipping = true
			err := u.skip(1, depth)
			u.skipping = false
			return Packed(u.data[start:u.offset():u.offset()]), err
		}
	}
	return u.next(depth + 1)
}
