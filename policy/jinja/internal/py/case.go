package py

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/brinemesh/brine/internal/value"
)

func caseMethods() []*Builtin {
	mapped := func(name string, fn func(string) string) *Builtin {
		return Def(name+"(self)", func(c Call) any { return c.Made(fn(c.Text(0))) })
	}
	test := func(name string, fn func(string) bool) *Builtin {
		return Def(name+"(self)", func(c Call) any { return fn(c.Text(0)) })
	}
	alphanumeric := func(c rune) bool { return unicode.IsLetter(c) || unicode.IsNumber(c) }
	return []*Builtin{
		mapped("lower", strings.ToLower),
		mapped("upper", Upper),
		mapped("capitalize", Capitalize),
		mapped("title", title),
		mapped("swapcase", swapCase),
		mapped("casefold", func(s string) string { return strings.ToLower(Upper(s)) }),
		test("islower", IsLower),
		test("isupper", IsUpper),
		test("istitle", func(s string) bool { return strings.ContainsFunc(s, cased) && title(s) == s }),
		test("isalpha", madeOf(unicode.IsLetter)),
		test("isalnum", madeOf(alphanumeric)),
		test("isdecimal", madeOf(unicode.IsDigit)),
		test("isdigit", madeOf(func(c rune) bool { return unicode.IsDigit(c) || strings.ContainsRune("⁰¹²³⁴⁵⁶⁷⁸⁹", c) })),
		test("isnumeric", madeOf(unicode.IsNumber)),
		test("isspace", madeOf(value.IsSpace)),
		test("isascii", isASCII),
		test("isprintable", func(s string) bool { return s == "" || madeOf(unicode.IsPrint)(s) }),
		test("isidentifier", func(s string) bool {
			return madeOf(alphanumeric)(strings.ReplaceAll(s, "_", "a")) && strings.IndexFunc(s, unicode.IsNumber) != 0
		}),
	}
}

func madeOf(is func(rune) bool) func(string) bool {
	return func(s string) bool { return s != "" && strings.TrimLeftFunc(s, is) == "" }
}

func cased(c rune) bool { return unicode.IsLower(c) || unicode.IsUpper(c) || unicode.IsTitle(c) }

// IsLower is str.islower.
func IsLower(s string) bool {
	return strings.ContainsFunc(s, unicode.IsLower) && !strings.ContainsFunc(s, unicode.IsUpper)
}

// IsUpper is str.isupper.
func IsUpper(s string) bool {
	return strings.ContainsFunc(s, unicode.IsUpper) && !strings.ContainsFunc(s, unicode.IsLower)
}

// Upper is str.upper.
func Upper(s string) string { return strings.ReplaceAll(strings.ToUpper(s), "ß", "SS") }

// Capitalize is str.capitalize.
func Capitalize(s string) string {
	_, size := utf8.DecodeRuneInString(s)
	return strings.ToTitle(s[:size]) + strings.ToLower(s[size:])
}

func title(s string) string {
	inWord := false
	return strings.Map(func(c rune) rune {
		to := unicode.TitleCase
		if inWord {
			to = unicode.LowerCase
		}
		inWord = cased(c)
		return unicode.To(to, c)
	}, s)
}

func swapCase(s string) string {
	return strings.Map(func(c rune) rune {
		if unicode.IsUpper(c) {
			return unicode.ToLower(c)
		}
		return unicode.ToUpper(c)
	}, s)
}
