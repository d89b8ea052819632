package yaml

import (
	"encoding/base64"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/value"
)

// maxDigits is Python's limit on the length of an integer's text.
const maxDigits = 4300

// kind is what YAML 1.1 takes a plain scalar for.
type kind int

const (
	kindString kind = iota
	kindNull
	kindBool
	kindInt
	kindFloat
	kindReserved // << and =, which mean something only as keys
)

func classify(s string) kind {
	switch s {
	case "", "~", "null", "Null", "NULL":
		return kindNull
	case "yes", "Yes", "YES", "true", "True", "TRUE", "on", "On", "ON",
		"no", "No", "NO", "false", "False", "FALSE", "off", "Off", "OFF":
		return kindBool
	case "<<", "=":
		return kindReserved
	case ".nan", ".NaN", ".NAN":
		return kindFloat
	}
	_, body := cutSign(s)
	switch {
	case body == ".inf" || body == ".Inf" || body == ".INF":
		return kindFloat
	case len(s) > 1 && s[0] == '.' && isDigit(s[1]) && isFraction(s[1:]):
		return kindFloat
	case body == "" || !isDigit(body[0]):
		return kindString
	}
	return classifyNumber(body)
}

const decimal = "0123456789_"

// classifyNumber takes unsigned text that starts with a digit.
func classifyNumber(s string) kind {
	rest := strings.TrimLeft(s, decimal)
	switch {
	case rest == "":
		if s[0] != '0' || !strings.ContainsAny(s, "89") {
			return kindInt
		}
	case rest[0] == '.' && isFraction(rest[1:]):
		return kindFloat
	case rest[0] == ':':
		rest = skipSixtieths(rest)
		if rest == "" && s[0] != '0' {
			return kindInt
		}
		if rest != "" && rest[0] == '.' && strings.Trim(rest[1:], decimal) == "" {
			return kindFloat
		}
	case strings.HasPrefix(s, "0b") && madeOf(s[2:], "01_"),
		strings.HasPrefix(s, "0x") && madeOf(s[2:], decimal+"abcdefABCDEF"):
		return kindInt
	}
	return kindString
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func madeOf(s, set string) bool { return s != "" && strings.TrimLeft(s, set) == "" }

// isFraction reports whether s may follow a decimal point. An exponent needs its sign.
func isFraction(s string) bool {
	s = strings.TrimLeft(s, decimal)
	return s == "" || len(s) > 2 && madeOf(s[:1], "eE") && madeOf(s[1:2], "+-") && madeOf(s[2:], "0123456789")
}

// skipSixtieths drops leading groups such as ":5" and ":59".
func skipSixtieths(s string) string {
	for len(s) > 1 && s[0] == ':' && isDigit(s[1]) {
		if len(s) > 2 && s[1] <= '5' && isDigit(s[2]) {
			s = s[1:]
		}
		s = s[2:]
	}
	return s
}

func cutSign(s string) (negative bool, rest string) {
	if s != "" && (s[0] == '-' || s[0] == '+') {
		return s[0] == '-', s[1:]
	}
	return false, s
}

func plainScalar(s string) (any, error) {
	switch classify(s) {
	case kindNull:
		return nil, nil
	case kindBool:
		return parseBool(s)
	case kindInt:
		return parseInt(s)
	case kindFloat:
		return parseFloat(s)
	case kindReserved:
		return nil, fmt.Errorf("a bare %s is not a value; put it in quotes", s)
	}
	return s, nil
}

func taggedScalar(tag, s string) (any, error) {
	switch tag {
	case "!!str", "!!python/unicode", "!!timestamp":
		return s, nil
	case "!!null":
		return nil, nil
	case "!!bool":
		return parseBool(s)
	case "!!int":
		return parseInt(s)
	case "!!float":
		return parseFloat(s)
	case "!!binary":
		data, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(strings.Join(strings.Fields(s), ""), "="))
		if err != nil {
			return nil, fmt.Errorf("failed to decode base64 data: %w", err)
		}
		return data, nil
	}
	return nil, fmt.Errorf("could not determine a constructor for the tag '%s'; quote text that starts with '!'", tag)
}

func parseBool(s string) (any, error) {
	switch strings.ToLower(s) {
	case "yes", "true", "on":
		return true, nil
	case "no", "false", "off":
		return false, nil
	}
	return nil, fmt.Errorf("%q is not a boolean", s)
}

func parseInt(text string) (any, error) {
	s := text
	if len(s) > 1 && s[0] == '0' && s[1] != 'b' && s[1] != 'x' {
		// Salt drops leading zeros, so that a file mode keeps its digits.
		if s = strings.TrimLeft(s, "0"); s == "" {
			return int64(0), nil
		}
	}
	// Go and YAML 1.1 mark other bases alike.
	s = strings.ReplaceAll(s, "_", "")
	if n, err := strconv.ParseInt(s, 0, 64); err == nil {
		return n, nil
	}
	if len(s) > maxDigits {
		return nil, fmt.Errorf("an integer has more than %d digits; put it in quotes", maxDigits)
	}
	negative, s := cutSign(s)
	base := 0
	if strings.Contains(s, ":") {
		base = 10
	}
	sum := new(big.Int)
	for part := range strings.SplitSeq(s, ":") {
		n, ok := new(big.Int).SetString(part, base)
		if !ok {
			return nil, fmt.Errorf("%q is not an integer", text)
		}
		sum.Mul(sum, big.NewInt(60)).Add(sum, n)
	}
	if negative {
		sum.Neg(sum)
	}
	return value.Int(sum), nil
}

func parseFloat(text string) (any, error) {
	negative, s := cutSign(strings.ToLower(strings.ReplaceAll(text, "_", "")))
	if s == ".inf" || s == ".nan" {
		s = s[1:]
	}
	sum, unit := 0.0, 1.0
	for more := true; more; unit *= 60 {
		colon := strings.LastIndexByte(s, ':')
		f, err := strconv.ParseFloat(s[colon+1:], 64)
		if err != nil && !math.IsInf(f, 0) {
			return nil, fmt.Errorf("%q is not a number", text)
		}
		sum += f * unit
		s, more = s[:max(colon, 0)], colon >= 0
	}
	if negative {
		sum = -sum
	}
	return sum, nil
}
