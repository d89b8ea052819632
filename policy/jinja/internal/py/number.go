package py

import (
	"errors"
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/value"
)

// maxDigits is Python's limit on the length of an integer's text.
const maxDigits = 4300

func numberMethods() []*Builtin {
	return []*Builtin{
		Def("is_integer(self)", func(c Call) any { return math.Mod(Float(c.Args[0]), 1) == 0 }),
		Def("bit_length(self)", func(c Call) any {
			n := BigInt(c.Args[0])
			if n == nil {
				panic(c.Wrong(0, "an integer"))
			}
			return int64(n.BitLen())
		}),
	}
}

// withoutUnderscores drops single underscores that stand between digits.
func withoutUnderscores(s string, base int) (string, bool) {
	if !strings.Contains(s, "_") {
		return s, true
	}
	digit := func(i int) bool {
		_, err := strconv.ParseUint(s[max(i, 0):min(i+1, len(s))], base, 8)
		return err == nil
	}
	for i := range len(s) {
		if s[i] == '_' && (!digit(i-1) || !digit(i+1)) {
			return "", false
		}
	}
	return strings.ReplaceAll(s, "_", ""), true
}

// ParseInt is int(s, base); it reports false where that would raise.
func ParseInt(s string, base int) (any, bool) {
	s = strings.TrimFunc(s, value.IsSpace)
	if n, err := strconv.ParseInt(s, 10, 64); err == nil && base == 10 {
		return n, true
	}
	digits := strings.ToLower(strings.TrimLeft(s, "+-"))
	sign := s[:len(s)-len(strings.TrimLeft(s, "+-"))]
	for prefix, implied := range map[string]int{"0b": 2, "0o": 8, "0x": 16} {
		if rest, ok := strings.CutPrefix(digits, prefix); ok && (base == 0 || base == implied) {
			digits, base = strings.TrimPrefix(rest, "_"), implied
			break
		}
	}
	if base == 0 && (!strings.HasPrefix(digits, "0") || strings.Trim(digits, "0_") == "") {
		base = 10
	}
	if base < 2 || base > 36 || len(digits) > maxDigits || strings.ContainsAny(digits, "+-") {
		return nil, false
	}
	digits, _ = withoutUnderscores(digits, base)
	n, ok := new(big.Int).SetString(sign+digits, base)
	if !ok {
		return nil, false
	}
	return value.Int(n), true
}

// ToFloat is float(v); it reports false where that would raise.
func ToFloat(v any) (float64, bool) {
	if s, ok := Text(v); ok {
		s, _ = withoutUnderscores(strings.TrimFunc(s, value.IsSpace), 10)
		f, err := strconv.ParseFloat(s, 64)
		return f, (err == nil || errors.Is(err, strconv.ErrRange)) && !strings.ContainsAny(s, "xX")
	}
	if !IsNumber(v) && !IsUndefined(v) {
		return 0, false
	}
	return Float(v), true
}

// ToInt is int(v); it reports false where that would raise.
func ToInt(v any) (any, bool) {
	switch x := v.(type) {
	case string, Markup:
		s, _ := Text(x)
		return ParseInt(s, 10)
	case []byte:
		return ParseInt(string(x), 10)
	case float64:
		if math.IsNaN(x) || math.IsInf(x, 0) {
			return nil, false
		}
		n, _ := big.NewFloat(x).Int(nil)
		return value.Int(n), true
	case *Undefined:
		panic(x.Error())
	}
	return number(v), IsNumber(v)
}

// Round is round(v, digits), which rounds a half to the even side.
func (r *Run) Round(v any, digits int) any {
	const beyondAnyFloat = 400
	digits = max(-beyondAnyFloat, min(digits, beyondAnyFloat))
	r.Step(stepsPerPower + max(digits, -digits))
	if n := BigInt(v); n != nil {
		return value.Int(roundRatio(new(big.Rat).SetInt(n), digits).Num())
	}
	f := Float(v)
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return f
	}
	rounded, _ := roundRatio(new(big.Rat).SetFloat64(f), digits).Float64()
	return math.Copysign(rounded, f)
}

func roundRatio(x *big.Rat, digits int) *big.Rat {
	scale := new(big.Rat).SetInt(new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(max(digits, -digits))), nil))
	if digits < 0 {
		scale.Inv(scale)
	}
	x.Mul(x, scale)
	whole, rest := new(big.Int).DivMod(x.Num(), x.Denom(), new(big.Int))
	if order := rest.Lsh(rest, 1).Cmp(x.Denom()); order > 0 || order == 0 && whole.Bit(0) == 1 {
		whole.Add(whole, big.NewInt(1))
	}
	return x.Quo(x.SetInt(whole), scale)
}
