package textfsm

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/lazy"
	"github.com/brinemesh/brine/internal/pyre"
)

// completion marks the part of a word that may be left out: sh[[ow]].
var completion = lazy.Regexp(`\[\[.+?\]\]`)

// Lookup returns the names of the templates that an index file gives for a
// platform's command, or none. The first row that matches counts.
func Lookup(index, platform, command string) ([]string, error) {
	if len(index) > MaxTemplate {
		return nil, fmt.Errorf("the index has %d bytes, and the limit is %d", len(index), MaxTemplate)
	}
	var header []string
	for line := range strings.Lines(strings.TrimPrefix(index, "\ufeff")) {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		row := strings.Split(line, ",")
		for i := range row {
			row[i] = strings.TrimSpace(row[i])
		}
		if header == nil {
			if header = row; !slices.Contains(header, "Template") {
				return nil, errors.New("the index's first row has no column Template")
			}
		} else if len(row) == len(header) {
			if ok, err := matches(header, row, platform, command); err != nil {
				return nil, fmt.Errorf("the index's row %q: %w", line, err)
			} else if ok {
				return strings.Split(row[slices.Index(header, "Template")], ":"), nil
			}
		}
	}
	return nil, nil
}

func matches(header, row []string, platform, command string) (bool, error) {
	for i, name := range header {
		pattern, text := row[i], platform
		if name == "Command" {
			text, pattern = command, completion().ReplaceAllStringFunc(pattern, func(marked string) string {
				letters := strings.Split(marked[2:len(marked)-2], "")
				return "(" + strings.Join(letters, "(") + strings.Repeat(")?", len(letters))
			})
		} else if name != "Platform" && name != "Vendor" {
			continue
		}
		re, err := pyre.Compile(pattern, 0)
		if err != nil {
			return false, err
		}
		if m, err := re.Match(text); m == nil {
			return false, err
		}
	}
	return true, nil
}
