package source

import (
	"strings"

	"github.com/brinemesh/brine/internal/glob"
	"github.com/brinemesh/brine/internal/pyre"
	"github.com/brinemesh/brine/internal/value"
)

// Filter is Salt's include_pat and exclude_pat. Each is one pattern or a list: a
// glob, or E@ and a regular expression.
type Filter struct{ Include, Exclude any }

// Passes reports whether a relative path is included, and not excluded.
func (f Filter) Passes(name string) (bool, error) {
	if included, err := matches(f.Include, name); err != nil || !included && value.Truthy(f.Include) {
		return false, err
	}
	excluded, err := matches(f.Exclude, name)
	return !excluded && err == nil, err
}

func matches(patterns any, name string) (bool, error) {
	for _, item := range value.Listed(patterns) {
		pattern, isRegexp := strings.CutPrefix(value.Str(item), "E@")
		if !isRegexp {
			if glob.Match(pattern, name) {
				return true, nil
			}
			continue
		}
		re, err := pyre.Compile(pattern, 0)
		if err != nil {
			return false, err
		}
		if match, err := re.Search(name); match != nil || err != nil {
			return err == nil, err
		}
	}
	return false, nil
}
