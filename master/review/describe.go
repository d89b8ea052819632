package review

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/brinemesh/brine/internal/tree"
	"github.com/brinemesh/brine/internal/udiff"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/policy/impact"
	"github.com/brinemesh/brine/policy/risk"
)

// Limits on the diffs of a review, in bytes: the largest file that gets one, and all of them together.
const (
	maxDiffed = 1 << 20
	maxDiffs  = 16 << 20
)

// Review describes what publishing c.Tree would do. The caller adds the project and its commits.
func (c *Checked) Review(ctx context.Context) (review client.Review, err error) {
	review = client.Review{Env: c.Env, States: []client.StateChange{}, Files: []client.FileChange{}, Skipped: c.Skipped, Clashes: c.Clashes}
	states, room := map[string]*client.StateChange{}, maxDiffs
	for _, path := range c.change.Paths {
		file, err := c.describeFile(ctx, path, room > 0)
		if err != nil {
			return review, err
		}
		room -= len(file.Diff)
		switch state := states[nameOf(path)]; {
		case !isState(path) || path == c.change.TopFile():
			review.Files = append(review.Files, file)
		case state == nil:
			states[nameOf(path)] = &client.StateChange{Name: nameOf(path), File: path, Change: file.Change, Diff: file.Diff}
		default: // web.sls became web/init.sls, or the reverse
			if state.Change, state.Diff = client.ChangeChanged, state.Diff+file.Diff; file.Change != client.ChangeRemoved {
				state.File = path
			}
		}
	}
	for path, sls := range c.states {
		if states[nameOf(path)] == nil && len(sls.Uses) > 0 && path != c.change.TopFile() {
			states[nameOf(path)] = &client.StateChange{Name: nameOf(path), File: path, Change: client.ChangeChanged}
		}
	}
	rater := risk.New(risk.FilesOf(c.change.After), risk.Options{Opts: c.change.Opts})
	for _, name := range slices.Sorted(maps.Keys(states)) {
		state := states[name]
		if err := c.rate(ctx, rater, state); err != nil {
			return review, err
		}
		review.States = append(review.States, *state)
	}
	review.Nodes, err = c.compareNodes(ctx)
	return review, err
}

func (c *Checked) rate(ctx context.Context, rater *risk.Rater, state *client.StateChange) error {
	sls := c.states[state.File]
	state.Uses, state.Problem, state.Risk = sls.Uses, sls.Problem, risk.None.String()
	if sls.Fault != nil { // that no file of this change is to blame for
		state.Problem = sls.Fault.Reason
	}
	if state.Change == client.ChangeRemoved {
		return nil
	} else if strings.Count(state.File, ".") > 1 {
		state.Problem = "no name reaches it, because its path has a dot"
		return nil
	}
	c.noteTwin(state)
	rated, err := rater.State(ctx, c.Env, state.Name)
	if err != nil {
		return fmt.Errorf("rate %s: %w", state.Name, err)
	}
	state.Risk = rated.Level.String()
	for _, f := range rated.Findings {
		state.Findings = append(state.Findings, client.ReviewHazard{Risk: f.Level.String(), File: f.File, Line: f.Line, Reason: f.Reason})
	}
	return nil
}

// noteTwin is for a state that is both web.sls and web/init.sls, of which only the first counts.
func (c *Checked) noteTwin(state *client.StateChange) {
	paths := spellings(state.File)
	in := func(t *tree.Tree) (count int) {
		for _, path := range paths {
			if _, found := t.Stat(c.Env, path); found {
				count++
			}
		}
		return count
	}
	if in(c.change.After) == len(paths) {
		if state.Problem = "it hides " + paths[1] + ", which has the same name"; state.File != paths[0] {
			state.Problem = paths[0] + " has the same name, and hides it"
		}
		if in(c.change.Before) > 0 {
			state.Change = client.ChangeChanged
		}
	}
}

// version is a file in one tree.
type version struct {
	exists bool
	mode   uint32
	text   string
	// opaque is set for a file that is large, or no text.
	opaque bool
}

func (c *Checked) version(ctx context.Context, t *tree.Tree, path string) (version, error) {
	info, exists := t.Stat(c.Env, path)
	if !exists || info.Size > maxDiffed {
		return version{exists: exists, mode: info.Mode, opaque: exists}, nil
	}
	data, err := t.ReadFile(ctx, c.Env, path)
	if len(data) > 0 && !bytes.HasSuffix(data, []byte("\n")) {
		data = append(data, "\n\\ No newline at end of file\n"...)
	}
	return version{exists: true, mode: info.Mode, text: string(data), opaque: !utf8.Valid(data) || slices.Contains(data, 0)}, err
}

func (c *Checked) describeFile(ctx context.Context, path string, withDiff bool) (client.FileChange, error) {
	before, errBefore := c.version(ctx, c.change.Before, path)
	after, errAfter := c.version(ctx, c.change.After, path)
	file := client.FileChange{File: path, Change: changeWord(!before.exists, !after.exists)}
	switch {
	case !withDiff:
		file.Diff = "(left out: the review is too large)\n"
	case before.opaque || after.opaque:
		file.Diff = "(not shown: the file is large, or not text)\n"
	case before.exists && after.exists && before.text == after.text:
		file.Diff = fmt.Sprintf("(its mode changes from %o to %o)\n", before.mode&0o777, after.mode&0o777)
	default:
		file.Diff = impact.Clip(udiff.Named(before.text, after.text, "a/"+path, "b/"+path))
	}
	return file, cmp.Or(errBefore, errAfter)
}

func changeWord(isNew, removed bool) string {
	switch {
	case isNew:
		return client.ChangeNew
	case removed:
		return client.ChangeRemoved
	}
	return client.ChangeChanged
}
