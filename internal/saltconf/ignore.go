package saltconf

import (
	"fmt"
	"slices"

	"github.com/brinemesh/brine/internal/glob"
	"github.com/brinemesh/brine/internal/pyre"
)

// Ignored returns the test of file_ignore_glob and file_ignore_regex, or nil if neither is set.
func (f Files) Ignored() (func(path string) bool, error) {
	if len(f.FileIgnoreGlob)+len(f.FileIgnoreRegex) == 0 {
		return nil, nil
	}
	expressions := make([]*pyre.Regexp, len(f.FileIgnoreRegex))
	for i, pattern := range f.FileIgnoreRegex {
		var err error
		if expressions[i], err = pyre.Compile(pattern, 0); err != nil {
			return nil, fmt.Errorf("file_ignore_regex: %w", err)
		}
	}
	return func(path string) bool {
		return slices.ContainsFunc(f.FileIgnoreGlob, func(pattern string) bool { return glob.Match(pattern, path) }) ||
			slices.ContainsFunc(expressions, func(re *pyre.Regexp) bool {
				match, err := re.Search(path)
				return match != nil || err != nil // in doubt, a file stays private
			})
	}, nil
}
