package filters

import (
	"cmp"
	"math"
	"strings"

	"github.com/brinemesh/brine/policy/jinja/internal/py"
)

func numberFilters() []*py.Builtin {
	return []*py.Builtin{
		py.Def("abs(x)", func(c py.Call) any {
			if n := py.BigInt(c.Args[0]); n != nil {
				return py.Signed(c.Args[0], n.Sign() < 0)
			}
			return math.Abs(py.Float(c.Args[0]))
		}),
		py.Def("int(value, default=0, base=10)", toInt),
		py.Def("float(value, default=?)", func(c py.Call) any {
			if f, ok := py.ToFloat(c.Args[0]); ok || !c.Given(1) {
				return f
			}
			return c.Args[1]
		}),
		py.Def("round(value, precision=0, method='common')", round),
		py.Def("str_to_num|to_num(text)", func(c py.Call) any {
			if _, ok := py.Text(c.Args[0]); !ok && !py.IsNumber(c.Args[0]) {
				panic(c.Wrong(0, "a string or a number"))
			}
			return toNumber(c.Args[0])
		}),
		py.Def("is_hex(value)", func(c py.Call) any {
			s, _ := py.Text(c.Args[0])
			_, ok := py.ParseInt(s, 16)
			return ok
		}),
		py.Def("to_bool(val)", toBool),
		py.Def("filesizeformat(value, binary=False)", fileSize),
		py.Def("human_to_bytes(size, default_unit='B', handle_metric=False)", humanToBytes),
	}
}

func toInt(c py.Call) any {
	n, ok := py.ToInt(c.Args[0])
	if s, isText := py.Text(c.Args[0]); isText {
		base, isInt := py.Index(c.Args[2])
		n, ok = py.ParseInt(s, base)
		ok = ok && isInt
	}
	if ok {
		return n
	}
	if f, ok := py.ToFloat(c.Args[0]); ok {
		if n, ok := py.ToInt(f); ok {
			return n
		}
	}
	return c.Args[1]
}

// toNumber returns v as an integer, or else as a float, or else as it is.
func toNumber(v any) any {
	if n, ok := py.ToInt(v); ok {
		return n
	} else if f, ok := py.ToFloat(v); ok {
		return f
	}
	return v
}

func round(c py.Call) any {
	direction, ok := map[string]func(float64) float64{"ceil": math.Ceil, "floor": math.Floor, "common": nil}[c.Text(2)]
	switch {
	case !ok:
		panic(py.Errorf("round() needs 'common', 'ceil' or 'floor' as its method"))
	case direction == nil && c.Args[1] == nil:
		return toNumber(c.Round(c.Args[0], 0))
	case direction == nil:
		return c.Round(c.Args[0], c.Int(1))
	}
	scale := c.Arithmetic("**", int64(10), c.Args[1])
	whole := direction(py.Float(c.Arithmetic("*", py.Signed(c.Args[0], false), scale)))
	return c.Arithmetic("/", toNumber(whole), scale)
}

func toBool(c py.Call) any {
	if s, ok := py.Text(c.Args[0]); ok {
		return s == "1" || strings.EqualFold(s, "yes") || strings.EqualFold(s, "true")
	} else if n := py.BigInt(c.Args[0]); n != nil {
		return n.Sign() > 0
	}
	return !py.IsUndefined(c.Args[0]) && !scalarLike(c.Args[0]) && c.Bool(0)
}

func fileSize(c py.Call) any {
	size, ok := py.ToFloat(c.Args[0])
	base, prefixes, unit := 1000.0, "kMGTPEZY", "B"
	if c.Bool(1) {
		base, prefixes, unit = 1024, "KMGTPEZY", "iB"
	}
	switch {
	case !ok:
		panic(c.Wrong(0, "a number"))
	case size == 1:
		return "1 Byte"
	case size < base:
		return c.Str(toNumber(size)) + " Bytes"
	}
	i, next := 0, base*base
	for ; size >= next && i < len(prefixes)-1; i++ {
		next *= base
	}
	return c.Format(base*size/next, ".1f") + " " + prefixes[i:i+1] + unit
}

// humanToBytes reads a size such as "1.5 GiB", and gives 0 for what is none.
func humanToBytes(c py.Call) any {
	size := strings.TrimSpace(c.String(0))
	rest := strings.TrimLeft(size, "0123456789.")
	count, unit := toNumber(size[:len(size)-len(rest)]), strings.ToLower(cmp.Or(strings.TrimSpace(rest), c.Text(1), "?"))
	power, suffix := int64(strings.IndexByte("bkmgtpezy", unit[0])), unit[1:]
	if !py.IsNumber(count) || power < 0 || suffix != "" && (power == 0 || suffix != "b" && suffix != "ib") {
		return int64(0)
	}
	base := int64(1024)
	if suffix == "b" && c.Bool(2) {
		base = 1000
	}
	return toNumber(c.Arithmetic("*", count, c.Arithmetic("**", base, power)))
}
