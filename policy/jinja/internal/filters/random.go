package filters

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"io"
	"math/big"
	"strings"

	"github.com/brinemesh/brine/internal/digest"
	"github.com/brinemesh/brine/internal/pyrand"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/jinja/internal/py"
)

func randomFilters() []*py.Builtin {
	return []*py.Builtin{
		py.Def("random(seq)", func(c py.Call) any {
			if size := c.Len(c.Args[0]); size > 0 {
				return c.Item(c.Args[0], below(c, size))
			}
			return c.Undefined("there is no random item; the sequence is empty")
		}),
		py.Def("random_sample(value, size, seed=None)", func(c py.Call) any { return sample(c, c.Int(1)) }),
		py.Def("random_shuffle(value, seed=None)", func(c py.Call) any { return sample(c, c.Len(c.Args[0])) }),
		py.Def("random_str(size=32)", func(c py.Call) any {
			if c.Int(0) < 0 {
				panic(py.Errorf("random_str() needs a size that is not negative"))
			}
			c.Reserve(c.Int(0))
			return base64.StdEncoding.EncodeToString(randomBytes(c, c.Int(0)))[:c.Int(0)]
		}),
		py.Def("rand_str|random_hash(size=9999999999, hash_type=None)", func(c py.Call) any {
			kind := "md5"
			if c.Bool(1) {
				kind = c.Text(1)
			}
			return py.Must(digest.Hex(kind, strings.NewReader(c.Str(below(c, c.Int(0)+1)))))
		}),
		py.Def("gen_mac(prefix='AC:DE:48')", func(c py.Call) any {
			b := randomBytes(c, 3)
			return fmt.Sprintf("%s:%02X:%02X:%02X", c.String(0), b[0], b[1], b[2])
		}),
	}
}

func entropy(c py.Call) io.Reader { return cmp.Or(c.Host.Random, rand.Reader) }

func randomBytes(c py.Call, size int) []byte {
	data := make([]byte, size)
	py.Must(io.ReadFull(entropy(c), data))
	return data
}

func below(c py.Call, limit int) int64 {
	if limit < 1 {
		panic(py.Errorf("%s() needs a size that is not negative", c.Name()))
	}
	return py.Must(rand.Int(entropy(c), big.NewInt(int64(limit)))).Int64()
}

// sample draws from the subject. The last argument is a seed, which gives the
// same draw as in Salt.
func sample(c py.Call, size int) any {
	const stepsToSeed = 128
	c.Step(stepsToSeed)
	if is[*value.Map](c.Args[0]) || is[*py.Generator](c.Args[0]) {
		panic(c.Wrong(0, "a sequence"))
	}
	items, seed := c.All(0), randomBytes(c, 16)
	if size < 0 || size > len(items) {
		panic(py.Errorf("%s() cannot draw %d of %d items", c.Name(), size, len(items)))
	}
	if last := len(c.Args) - 1; c.Args[last] != nil {
		seed = bytesOf(c, last)
	}
	return c.List(pyrand.New(py.Must(digest.Hex("sha512", bytes.NewReader(seed)))).Sample(items, size))
}
