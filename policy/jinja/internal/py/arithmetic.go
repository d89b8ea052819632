package py

import (
	"bytes"
	"math"
	"math/big"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/value"
)

// maxIntBits bounds an integer, a little above what Python agrees to print.
const maxIntBits = 1 << 14

const stepsPerPower = 16

// number returns v as an int64, *big.Int or float64, or nil if it is no number.
func number(v any) any {
	switch x := v.(type) {
	case int64, float64, *big.Int:
		return v
	case bool:
		if x {
			return int64(1)
		}
		return int64(0)
	}
	return nil
}

// IsNumber reports whether v is a boolean, an integer or a float.
func IsNumber(v any) bool { return number(v) != nil }

// BigInt returns an integer or boolean as a *big.Int that must not be changed,
// and nil for other types.
func BigInt(v any) *big.Int {
	switch n := number(v).(type) {
	case int64:
		return big.NewInt(n)
	case *big.Int:
		return n
	}
	return nil
}

// Float returns a number as a float.
func Float(v any) float64 {
	switch n := number(v).(type) {
	case int64:
		return float64(n)
	case float64:
		return n
	case *big.Int:
		f, _ := n.Float64()
		if math.IsInf(f, 0) {
			panic(Errorf("int too large to convert to float"))
		}
		return f
	}
	panic(TypeError("a number is required, not %s", v))
}

// Arithmetic applies one of + - * / // % and **.
func (r *Run) Arithmetic(op string, a, b any) any {
	x, y := number(a), number(b)
	if x == nil || y == nil {
		if result := r.combine(op, a, b); result != nil {
			return result
		}
		if _, ok := a.(string); ok && op == "+" {
			panic(TypeError(`can only concatenate str (not "%s") to str; use ~ to join them as text`, b))
		}
		panic(TypeError("unsupported operand types for "+strings.ReplaceAll(op, "%", "%%")+": '%s' and '%s'", a, b))
	}
	if (op[0] == '/' || op == "%") && !value.Truthy(y) {
		panic(Errorf("division by zero"))
	}
	i, smallX := x.(int64)
	j, smallY := y.(int64)
	if smallX && smallY && -1<<31 < min(i, j) && max(i, j) < 1<<31 && op != "**" {
		return smallArithmetic(op, i, j)
	}
	if p, q := BigInt(x), BigInt(y); p != nil && q != nil && (op != "**" || q.Sign() >= 0) {
		return r.bigArithmetic(op, p, q)
	}
	if op == "**" {
		r.Step(stepsPerPower)
	}
	return floatArithmetic(op, Float(x), Float(y))
}

func smallArithmetic(op string, a, b int64) any {
	switch op {
	case "+":
		return a + b
	case "-":
		return a - b
	case "*":
		return a * b
	case "/":
		return float64(a) / float64(b)
	}
	quotient, rest := a/b, a%b
	if rest != 0 && rest < 0 != (b < 0) {
		quotient, rest = quotient-1, rest+b
	}
	if op == "%" {
		return rest
	}
	return quotient
}

func (r *Run) bigArithmetic(op string, a, b *big.Int) any {
	tooLarge := func() *Error { return Errorf("an integer is larger than the limit of %d bits", maxIntBits) }
	z := new(big.Int)
	switch op {
	case "+":
		z.Add(a, b)
	case "-":
		z.Sub(a, b)
	case "*":
		z.Mul(a, b)
	case "/":
		f, _ := new(big.Rat).SetFrac(a, b).Float64()
		r.Step(a.BitLen())
		return math.Copysign(f, float64(a.Sign())*float64(b.Sign()))
	case "**":
		if exponent, _ := Index(value.Int(b)); Times(a.BitLen()-1, exponent) > maxIntBits {
			panic(tooLarge())
		}
		z.Exp(a, b, nil)
	default:
		rest := new(big.Int)
		if z.QuoRem(a, b, rest); rest.Sign()*b.Sign() < 0 {
			z.Sub(z, big.NewInt(1))
			rest.Add(rest, b)
		}
		if op == "%" {
			z = rest
		}
	}
	if z.BitLen() > maxIntBits {
		panic(tooLarge())
	}
	r.Step((a.BitLen() + z.BitLen()) / 64)
	r.Alloc(z.BitLen() / 8)
	return value.Int(z)
}

func floatArithmetic(op string, a, b float64) any {
	switch op {
	case "+":
		return a + b
	case "-":
		return a - b
	case "*":
		return a * b
	case "/":
		return a / b
	case "**":
		return power(a, b)
	}
	rest := math.Mod(a, b)
	quotient := (a - rest) / b
	if rest != 0 && rest < 0 != (b < 0) {
		quotient, rest = quotient-1, rest+b
	}
	switch {
	case op == "%":
		return math.Copysign(rest, b)
	case quotient == 0:
		return math.Copysign(0, a/b)
	}
	return math.Round(quotient)
}

func power(a, b float64) float64 {
	result := math.Pow(a, b)
	switch {
	case math.IsNaN(a+b) || math.IsInf(a, 0) || math.IsInf(b, 0) || a == 0 && b >= 0:
	case math.IsInf(result, 0) || math.IsNaN(result):
		panic(Errorf("%v ** %v is out of range or not a real number", a, b))
	case b == math.Trunc(b) && math.Abs(b) <= 1024: // Go's Pow rounds at each step; C's does not
		exact := new(big.Float).SetPrec(256).SetInt64(1)
		for n, square := int(math.Abs(b)), big.NewFloat(a).SetPrec(256); n > 0; n /= 2 {
			if n%2 == 1 {
				exact.Mul(exact, square)
			}
			square.Mul(square, square)
		}
		if b < 0 {
			exact.Quo(big.NewFloat(1), exact)
		}
		result, _ = exact.Float64()
	}
	return result
}

// Signed is +v or, if negate is set, -v.
func Signed(v any, negate bool) any {
	n := number(v)
	f, isFloat := n.(float64)
	switch i, small := n.(int64); {
	case n == nil:
		panic(TypeError("bad operand type for a sign: '%s'", v))
	case !negate:
		return n
	case isFloat:
		return -f
	case small && i != math.MinInt64:
		return -i
	}
	return value.Int(new(big.Int).Neg(BigInt(n)))
}

// combine applies an operator to what are not both numbers, or returns nil.
func (r *Run) combine(op string, a, b any) any {
	switch op {
	case "+":
		return r.concatenate(a, b)
	case "*":
		if count, ok := Index(a); ok {
			return r.repeat(b, count)
		} else if count, ok := Index(b); ok {
			return r.repeat(a, count)
		}
	case "%":
		if format, ok := Text(a); ok {
			_, escape := a.(Markup)
			return Like(a, r.percent(format, b, escape))
		}
	case "-":
		_, viewA := a.(*View)
		_, viewB := b.(*View)
		if s, t := r.asSet(a), r.asSet(b); s != nil && (viewA || t != nil) || t != nil && viewB {
			return r.NewSet(r.Items(a)).Keep(r, r.NewSet(r.Items(b)), false)
		}
	}
	return nil
}

func (r *Run) concatenate(a, b any) any {
	if x, ok := Text(a); ok {
		y, ok := Text(b)
		if !ok {
			return nil
		}
		r.Reserve(len(x) + len(y))
		if TypeName(a) == TypeName(b) {
			return Like(a, x+y)
		}
		return r.Escape(a) + r.Escape(b)
	}
	if TypeName(a) != TypeName(b) {
		return nil
	}
	switch x := simplest(a).(type) {
	case *value.List:
		more := r.Items(b)
		r.Grow(len(x.Items)/2+len(more)+1, len(x.Items)+len(more)) // the old items are shared
		return value.NewList(slices.Concat(x.Items, more)...)
	case value.Tuple:
		return value.Tuple(r.List(slices.Concat([]any(x), r.Items(b))).Items)
	case []byte:
		r.Reserve(len(x) + len(b.([]byte)))
		return slices.Concat(x, b.([]byte))
	}
	return nil
}

func (r *Run) repeat(v any, count int) any {
	count = max(count, 0)
	if s, ok := Text(v); ok {
		return Like(v, r.Repeat(s, count))
	}
	if data, ok := v.([]byte); ok {
		r.Reserve(Times(len(data), count))
		return bytes.Repeat(data, count)
	}
	items, ok := value.Items(v)
	if !ok {
		return nil
	}
	total := Times(len(items), count)
	r.Grow(total, total)
	items = slices.Repeat(items, count)
	if _, ok := v.(value.Tuple); ok {
		return value.Tuple(items)
	}
	return value.NewList(items...)
}

// Repeat is s * count.
func (r *Run) Repeat(s string, count int) string {
	r.Reserve(Times(len(s), count))
	return strings.Repeat(s, max(count, 0))
}
