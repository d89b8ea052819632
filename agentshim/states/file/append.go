package file

import (
	"errors"
	"slices"
	"strings"

	"github.com/brinemesh/brine/agentshim/hostfs"
	"github.com/brinemesh/brine/agentshim/source"
	"github.com/brinemesh/brine/agentshim/textedit"
	"github.com/brinemesh/brine/internal/pyre"
	"github.com/brinemesh/brine/internal/udiff"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/state"
)

// snippets are the sources of text that goes into a file.
type snippets struct {
	Source   any        `arg:"source" help:"A salt:// address, a URL or a path that holds the text."`
	Hash     string     `arg:"source_hash" help:"Its hash, or the address of a list of hashes."`
	Sources  any        `arg:"sources" help:"A list of such addresses, which are all used."`
	Hashes   any        `arg:"source_hashes" help:"A list of their hashes."`
	Template any        `arg:"template" default:"jinja" help:"How sources are rendered: jinja, or None."`
	Defaults *value.Map `arg:"defaults" help:"Variables for the template."`
	Context  *value.Map `arg:"context" help:"Variables that win over defaults."`
}

// Check implements [state.Checker].
func (s snippets) Check() error {
	return errors.Join(source.CheckTemplate(s.Template), source.Check(s.Source), source.Check(s.Sources))
}

func (s snippets) texts(c *state.Call) (texts []string, err error) {
	sources, hashes := value.Listed(s.Sources), value.Listed(s.Hashes)
	switch {
	case value.Truthy(s.Source) && len(sources) > 0:
		return nil, errors.New("source and sources are mutually exclusive")
	case s.Hash != "" && len(hashes) > 0:
		return nil, errors.New("source_hash and source_hashes are mutually exclusive")
	case value.Truthy(s.Source):
		sources, hashes = []any{s.Source}, []any{s.Hash}
	}
	for i, address := range sources {
		like := source.Ref{Env: c.Env}
		if i < len(hashes) && hashes[i] != nil {
			like.Hash = value.Str(hashes[i])
		}
		text, err := s.text(c, address, like)
		if err != nil {
			return nil, state.Failf("Failed to load template file: %w", err)
		}
		texts = append(texts, text)
	}
	return texts, nil
}

func (s snippets) text(c *state.Call, address any, like source.Ref) (string, error) {
	ref, err := source.Choose(c.Call, address, like)
	if err != nil {
		return "", err
	}
	content, err := ref.Verified(c.Call, "")
	if err == nil && value.Truthy(s.Template) {
		content, err = ref.Render(c.Call, s.Template, content, s.Defaults, s.Context)
	}
	if err != nil {
		return "", err
	}
	return content.Read()
}

// addition holds what file.append and file.prepend share.
type addition struct {
	target
	Text any `arg:"text" help:"The text, or a list of texts that are each looked for."`
	snippets
	Makedirs    bool `arg:"makedirs" help:"Make the folders that lead to the file."`
	ShowChanges bool `arg:"show_changes" default:"true" help:"With False, report no diff."`
}

type appendArgs struct {
	addition
	IgnoreWhitespace bool `arg:"ignore_whitespace" default:"true" help:"With False, look for the text as a regular expression."`
}

type prependArgs struct {
	addition
	Header bool `arg:"header" help:"The text counts only if the file starts with it."`
}

func planAppend(c *state.Call, a appendArgs) (state.Plan, error) {
	holds := textedit.Holds
	if !a.IgnoreWhitespace {
		holds = func(text, chunk string) (bool, error) { return textedit.Search(text, chunk, pyre.Multiline) }
	}
	return a.plan(c, "Appended", holds, func(text string, rows []string) (string, string) {
		before := textedit.Rows(textedit.Readable(text))
		return textedit.Append(text, rows...), strings.Join(udiff.Lines(before, slices.Concat(before, rows), "", ""), "\n")
	})
}

func planPrepend(c *state.Call, a prependArgs) (state.Plan, error) {
	holds := textedit.Holds
	if a.Header {
		holds = func(string, string) (bool, error) { return false, nil }
	}
	return a.plan(c, "Prepended", holds, func(text string, rows []string) (string, string) {
		if have := textedit.Rows(text); a.Header && slices.Equal(have[:min(len(rows), len(have))], rows) {
			return text, ""
		}
		after := textedit.Join(rows) + text
		return after, textedit.Diff(text, after)
	})
}

// plan has add put in the rows of each text that the file lacks.
func (a addition) plan(c *state.Call, verb string, holds func(text, chunk string) (bool, error), add func(text string, rows []string) (after, diff string)) (state.Plan, error) {
	path, err := a.path(c)
	if err != nil {
		return state.Plan{}, err
	}
	before, exists := "", hostfs.Exists(path)
	if exists {
		if before, err = readText(path); err != nil {
			return state.Plan{}, err
		}
	}
	rows, err := a.lacking(c, before, holds)
	after, diff := add(before, rows)
	done := report(nil, "File %s is in correct state", path)
	if err != nil || diff == "" && exists {
		return state.Plan{Report: done}, err
	}
	if diff != "" {
		if !a.ShowChanges {
			diff = textedit.Hidden
		}
		done = report(value.MapOf("diff", diff), "%s %d lines", verb, len(rows))
	}
	preview := report(done.Changes, "File %s is set to be updated", path)
	if !exists {
		preview = report(value.MapOf("new", path), "File %s is set to be created", path)
	}
	p, _ := owner{}.perms(c, nil)
	return change(preview, done, func() error {
		if err := makeParent(path, a.Makedirs, p, path+": file not found"); err != nil {
			return err
		}
		return hostfs.Write(path, strings.NewReader(after), p)
	}), nil
}

func (a addition) lacking(c *state.Call, text string, holds func(text, chunk string) (bool, error)) (rows []string, err error) {
	chunks, err := a.texts(c)
	if err != nil {
		return nil, err
	}
	if chunks == nil {
		if a.Text == nil {
			return nil, state.Failf("No text found to add. Give text, source or sources")
		}
		for _, item := range value.Listed(a.Text) {
			chunks = append(chunks, textOf(item))
		}
	}
	for _, chunk := range chunks {
		if held, err := holds(text, chunk); err != nil {
			return nil, err
		} else if !held {
			rows = append(rows, textedit.Rows(chunk)...)
		}
	}
	return rows, nil
}
