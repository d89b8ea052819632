// Package pyre runs regular expressions written for Python's re module,
// lookaround and backreferences included.
//
// Start at [Compile], which caches its results. Matching backtracks, so every
// operation can fail with [ErrTimeout]. Offsets are in bytes.
package pyre

import (
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/dlclark/regexp2"

	"github.com/brinemesh/brine/internal/lru"
)

// Limits on a pattern's bytes, an operation's time, the matches that it
// collects, and the text that it builds.
const (
	MaxPattern = 64 << 10
	Timeout    = 2 * time.Second
	MaxMatches = 1 << 20
	MaxResult  = 64 << 20
)

// cacheCost bounds the cache: an entry costs its pattern's length and entryCost.
const cacheCost, entryCost = 256 << 10, 256

// ErrTimeout reports an operation that ran for longer than [Timeout].
var ErrTimeout = fmt.Errorf("regular expression ran for more than %v; avoid nested repeats such as (a+)+", Timeout)

// Flags are the options of re.compile, with Python's values.
type Flags int

// The flags that change how a pattern matches.
const (
	IgnoreCase Flags = 2
	Multiline  Flags = 8
	DotAll     Flags = 16
	Unicode    Flags = 32
	Verbose    Flags = 64
	ASCII      Flags = 256
)

// ParseFlag reads a flag's name in any case, such as "MULTILINE" or "i".
func ParseFlag(name string) (Flags, error) {
	switch strings.ToLower(name) {
	case "i", "ignorecase":
		return IgnoreCase, nil
	case "m", "multiline":
		return Multiline, nil
	case "s", "dotall":
		return DotAll, nil
	case "u", "unicode":
		return Unicode, nil
	case "x", "verbose":
		return Verbose, nil
	case "a", "ascii":
		return ASCII, nil
	}
	return 0, fmt.Errorf("unknown regular expression flag %q; use IGNORECASE, MULTILINE, DOTALL, VERBOSE, ASCII or UNICODE", name)
}

// Regexp is a compiled pattern. It is safe for concurrent use.
type Regexp struct {
	pattern string
	groups  int
	names   map[string]int
	// Each form is compiled when it is first used.
	anywhere, atStart, whole, advancing form
}

type form func() (*regexp2.Regexp, error)

type cacheKey struct {
	pattern string
	flags   Flags
}

var cache = sync.OnceValue(func() *lru.Cache[cacheKey, *Regexp] {
	return lru.New[cacheKey, *Regexp](cacheCost)
})

// Compile is re.compile.
func Compile(pattern string, flags Flags) (*Regexp, error) {
	if len(pattern) > MaxPattern {
		return nil, fmt.Errorf("regular expression is longer than %d KiB", MaxPattern>>10)
	}
	if re, ok := cache().Get(cacheKey{pattern, flags}); ok {
		return re, nil
	}
	pattern = strings.Clone(pattern)
	re, err := compile(pattern, flags)
	if err != nil {
		return nil, fmt.Errorf("bad regular expression %q: %w", pattern, err)
	}
	cache().Put(cacheKey{pattern, flags}, re, len(pattern)+entryCost)
	return re, nil
}

func compile(pattern string, flags Flags) (*Regexp, error) {
	t := translator{rest: pattern, flags: flags, atom: -1}
	if err := t.run(); err != nil {
		return nil, err
	}
	body := string(t.out)
	var options regexp2.RegexOptions
	if t.flags&IgnoreCase != 0 {
		options |= regexp2.IgnoreCase
	}
	if t.flags&Multiline != 0 {
		options |= regexp2.Multiline
	}
	if t.flags&DotAll != 0 {
		options |= regexp2.Singleline
	}
	between := func(before, after string) form {
		return sync.OnceValues(func() (*regexp2.Regexp, error) {
			re, err := regexp2.Compile(before+"(?:"+body+")"+after, options)
			if err == nil {
				re.MatchTimeout = Timeout
			}
			return re, err
		})
	}
	re := &Regexp{
		pattern: pattern, groups: t.groups, names: t.names,
		anywhere: between("", ""), atStart: between(`\A`, ""),
		whole: between(`\A`, `\z`), advancing: between(`\G`, `(?!\G)`),
	}
	_, err := re.anywhere()
	return re, err
}

// String returns the pattern as it was written.
func (re *Regexp) String() string { return re.pattern }

// NumGroups is the number of capturing groups.
func (re *Regexp) NumGroups() int { return re.groups }

// GroupIndex returns the number of a named group.
func (re *Regexp) GroupIndex(name string) (int, bool) {
	i, ok := re.names[name]
	return i, ok
}

// Escape is re.escape.
func Escape(s string) string {
	var b strings.Builder
	for i := range len(s) {
		if strings.IndexByte("()[]{}?*+-|^$\\.&~# \t\n\r\v\f", s[i]) >= 0 {
			b.WriteByte('\\')
		}
		b.WriteByte(s[i])
	}
	return b.String()
}
