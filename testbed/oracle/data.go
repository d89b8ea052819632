package oracle

import (
	"math/big"
	"strings"

	"pgregory.net/rapid"

	"github.com/brinemesh/brine/internal/value"
)

// Examples returns the same n values from a generator on every run.
func Examples[T any](g *rapid.Generator[T], n int) []T {
	examples := make([]T, n)
	for seed := range examples {
		examples[seed] = g.Example(seed)
	}
	return examples
}

// Soup generates text that is made of up to most of the pieces, in any order.
func Soup(most int, pieces ...string) *rapid.Generator[string] {
	return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, most), func(p []string) string { return strings.Join(p, "") })
}

// Text generates strings that are hard to quote, fold or tell from other types.
func Text() *rapid.Generator[string] {
	const sentence = "the quick brown fox jumps over the lazy dog "
	return rapid.OneOf(
		rapid.StringMatching(`[a-z]{1,8}`),
		Soup(3, "0", "1", "8", "59", "-", "+", ".", ":", "_", "e", "x", "b", "yes", "No", "null", "~", "<<", "=", "inf", "2021-03-04", "T5:06:07"),
		Soup(8, sentence, "word", " ", "\n", ":", "#", "-", "?", "'", `"`, ",", "é", "---", "[", "}", "%", "*"),
		Soup(8, sentence, "a", " ", "\n", "\t", "\r", `\`, "/", "\x00", "\x1b", "\x7f", "\u0085", "\u00a0", "\u2028", "\ufeff", "日", "😀"),
	)
}

// Scalar generates null, booleans, numbers and [Text].
func Scalar() *rapid.Generator[any] {
	return rapid.OneOf(
		Text().AsAny(), Text().AsAny(), rapid.Int64().AsAny(), rapid.Float64().AsAny(),
		rapid.SampledFrom([]any{nil, true, false, 1e16, 1e-5, new(big.Int).Lsh(big.NewInt(-1), 70)}),
	)
}

// Data generates scalars, lists and maps, nested up to depth.
func Data(depth int, keys *rapid.Generator[any]) *rapid.Generator[any] {
	if depth == 0 {
		return Scalar()
	}
	items := rapid.SliceOfN(Data(depth-1, keys), 0, 5)
	list := rapid.Map(items, func(items []any) any { return value.NewList(items...) })
	dict := rapid.Custom(func(t *rapid.T) any {
		m := &value.Map{}
		for _, item := range items.Draw(t, "items") {
			m.Set(keys.Draw(t, "key"), item)
		}
		return m
	})
	return rapid.OneOf(dict, list, Scalar())
}
