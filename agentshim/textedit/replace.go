package textedit

import (
	"strings"

	"github.com/brinemesh/brine/internal/pyre"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/state"
)

// flagsOf reads flags of Python's re: a number, a name or a list of names.
func flagsOf(v any) (flags pyre.Flags, err error) {
	if number, ok := v.(int64); ok {
		return pyre.Flags(number), nil
	}
	for _, name := range funcs.Words(v) {
		flag, err := pyre.ParseFlag(name)
		if err != nil {
			return 0, err
		}
		flags |= flag
	}
	return flags, nil
}

// Search reports whether a pattern matches anywhere. Like Salt, it goes by bytes.
func Search(text, pattern string, flags pyre.Flags) (bool, error) {
	return search(widen(text), widen(pattern), flags|pyre.ASCII)
}

func search(text, pattern string, flags pyre.Flags) (bool, error) {
	re, err := pyre.Compile(pattern, flags)
	if err != nil {
		return false, err
	}
	match, err := re.Search(text)
	return match != nil, err
}

// Replace replaces what a pattern matches.
type Replace struct {
	Pattern  string `arg:"pattern,required" help:"Regular expression, as in Python."`
	Repl     any    `arg:"repl,required" help:"What replaces a match; it may refer to groups."`
	Count    int    `arg:"count" help:"Most matches to replace; all unless given."`
	Flags    any    `arg:"flags" default:"8" help:"Flags of Python's re, as a number or a list of names; MULTILINE unless given."`
	Bufsize  any    `arg:"bufsize" help:"Has no effect: the file is read whole."`
	Append   bool   `arg:"append_if_not_found" help:"Add a line at the end if nothing matches."`
	Prepend  bool   `arg:"prepend_if_not_found" help:"Add a line at the start if nothing matches."`
	NotFound any    `arg:"not_found_content" help:"The line to add; repl unless given."`
	Literal  bool   `arg:"backslash_literal,keyword" help:"Take backslashes in repl as they are."`
	Encoding string `arg:"encoding,keyword" help:"The file's encoding. Without one, the pattern matches bytes."`
}

// Edit returns the new content, and the diff.
func (r Replace) Edit(content string) (after, diff string, err error) {
	if r.Append && r.Prepend {
		return "", "", state.Failf("Only one of append and prepend_if_not_found is permitted")
	}
	encoding, err := FindEncoding(r.Encoding)
	if err != nil {
		return "", "", err
	}
	before, err := encoding.Decode(content)
	if err == nil {
		after, err = r.edit(before)
	}
	if err != nil || after == before {
		return content, "", err
	}
	diff = diffLines(linesOf(before), linesOf(after))
	after, err = encoding.Encode(after, "strict")
	return after, diff, err
}

func (r Replace) edit(text string) (string, error) {
	flags, err := flagsOf(r.Flags)
	if err != nil {
		return "", err
	}
	in, out := strings.Clone, strings.Clone
	if r.Encoding == "" {
		in, out, flags = widen, narrow, flags|pyre.ASCII
	}
	re, err := pyre.Compile(in(r.Pattern), flags)
	if err != nil {
		return "", err
	}
	repl := value.Str(r.Repl)
	line := repl
	if r.Literal {
		repl = strings.ReplaceAll(repl, `\`, `\\`)
	}
	after, count, err := re.Sub(in(repl), in(text), r.Count)
	if err != nil || count > 0 || !r.Append && !r.Prepend {
		return out(after), err
	}
	if r.NotFound != nil {
		line = value.Str(r.NotFound)
	}
	if found, err := search(in(text), "^"+pyre.Escape(in(line))+`($|(?=\r\n))`, flags); found || err != nil {
		return text, err
	}
	if r.Prepend {
		return line + Newline() + text, nil
	}
	return Append(text, line), nil
}

// Comment puts char before each line that starts with a match of regex.
func Comment(text, regex, char string) (string, error) {
	return rewrite(text, "", regex, func(line string) string { return char + line })
}

// Uncomment takes char from each line that starts with it and a match of regex.
func Uncomment(text, regex, char string) (string, error) {
	return rewrite(text, char+`\s*`, regex, func(line string) string { return strings.TrimLeft(line, char) })
}

func rewrite(text, prefix, regex string, change func(string) string) (string, error) {
	pattern := prefix + "(" + strings.TrimRight(strings.TrimLeft(regex, "^"), "$") + ")"
	if strings.HasSuffix(regex, "$") {
		pattern += "$"
	}
	re, err := pyre.Compile(pattern, 0)
	if err != nil {
		return "", err
	}
	var after strings.Builder
	for line := range strings.Lines(text) {
		if match, err := re.Match(line); err != nil {
			return "", err
		} else if match != nil {
			line = change(line)
		}
		after.WriteString(line)
	}
	return after.String(), nil
}
