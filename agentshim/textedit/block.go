package textedit

import (
	"cmp"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/state"
)

// Block replaces what lies between two markers.
type Block struct {
	Start         string `arg:"marker_start" default:"#-- start managed zone --" help:"Text in the line above the block."`
	End           string `arg:"marker_end" default:"#-- end managed zone --" help:"Text that ends the block."`
	Content       string `arg:"content" help:"The block."`
	Append        bool   `arg:"append_if_not_found" help:"Add the block at the end if there is none."`
	Prepend       bool   `arg:"prepend_if_not_found" help:"Add the block at the start if there is none."`
	AppendNewline any    `arg:"append_newline,keyword" help:"Whether a newline follows the content. With None, one does if it lacks one."`
	BeforeMatch   string `arg:"insert_before_match,keyword" help:"Add the block, if there is none, above the first line that matches this."`
	AfterMatch    string `arg:"insert_after_match,keyword" help:"Add the block, if there is none, below the first line that matches this."`
}

// Edit returns the new text.
func (b Block) Edit(text string) (string, error) {
	if len(slices.DeleteFunc([]bool{b.Append, b.Prepend, b.BeforeMatch != "", b.AfterMatch != ""}, func(set bool) bool { return !set })) > 1 {
		return "", state.Failf("Only one of append_if_not_found, prepend_if_not_found, insert_before_match, and insert_after_match is permitted")
	}
	lines, newline := linesOf(text), Newline()
	if len(lines) > 0 && strings.HasSuffix(lines[0], "\n") {
		newline = endOf(lines[0])
	}
	if value.Truthy(b.AppendNewline) || b.AppendNewline == nil && !strings.HasSuffix(b.Content, "\n") {
		b.Content += "\n"
	}
	body := strings.NewReplacer("\r\n", newline, "\n", newline).Replace(b.Content)
	var after strings.Builder
	inside, found := false, false
	for _, line := range lines {
		if starts := strings.Contains(line, b.Start); starts || !inside {
			inside = starts
			after.WriteString(line)
		} else if end := strings.Index(line, b.End); end >= 0 {
			inside, found = false, true
			after.WriteString(body + strings.TrimRight(line[end:], "\r\n") + newline)
		}
	}
	switch {
	case inside:
		return "", state.Failf("Unterminated marked block. End of file reached before marker_end.")
	case found:
		return after.String(), nil
	}
	return b.add(lines, b.Start+newline+body+strings.TrimRight(b.End, "\r\n")+newline, newline)
}

func (b Block) add(lines []string, block, newline string) (string, error) {
	insert := func(at int) (string, error) {
		if at > 0 && !strings.HasSuffix(lines[at-1], "\n") {
			lines[at-1] += newline
		}
		return strings.Join(slices.Insert(lines, at, block), ""), nil
	}
	switch pattern := cmp.Or(b.BeforeMatch, b.AfterMatch); {
	case b.Prepend:
		return insert(0)
	case b.Append:
		return insert(len(lines))
	case pattern != "":
		for i, line := range lines {
			switch matches, err := search(line, pattern, 0); {
			case err != nil:
				return "", err
			case matches && b.AfterMatch != "":
				return insert(i + 1)
			case matches:
				return insert(i)
			}
		}
	}
	return "", state.Failf("Cannot edit marked block. Markers were not found in file.")
}
