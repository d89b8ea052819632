package render

import (
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/pyjson"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/jinja"
)

const headerPrefix = "#jinja2:"

// settings returns a copy of the Jinja options that the configuration gives.
func (j *job) settings(isSLS bool) *value.Map {
	option := "jinja_env"
	if isSLS {
		option = "jinja_sls_env"
	}
	settings := j.Opts.Map(option).Clone()
	if value.Truthy(j.Opts.Get("jinja_trim_blocks")) {
		settings.Set("trim_blocks", true)
	}
	if value.Truthy(j.Opts.Get("jinja_lstrip_blocks")) {
		settings.Set("lstrip_blocks", true)
	}
	return settings
}

// cutHeader takes a line such as #jinja2: {"trim_blocks": true} off the top of
// a file, or from under its shebang, and returns its options.
func (j *job) cutHeader(file *jinja.File) *value.Map {
	start, number := 0, 1
	if _, ok := shebang(file.Text); ok {
		start, number = strings.IndexByte(file.Text, '\n')+1, 2
	}
	line, rest, _ := strings.Cut(file.Text[start:], "\n")
	payload, ok := strings.CutPrefix(line, headerPrefix)
	if !ok || strings.TrimSpace(payload) == "" {
		return nil
	}
	data, _ := pyjson.Load(payload)
	settings, ok := data.(*value.Map)
	if !ok {
		j.note("jinja-option", "the %s line has no effect, because it is not a JSON object", headerPrefix)
		return nil
	}
	file.Text, file.Header = file.Text[:start]+rest, number
	return settings
}

func (j *job) configure(o *jinja.Syntax, settings *value.Map) error {
	if settings.Len() == 0 {
		return nil
	}
	switches := map[string]*bool{
		"trim_blocks": &o.TrimBlocks, "lstrip_blocks": &o.LstripBlocks, "keep_trailing_newline": &o.KeepTrailingNewline,
	}
	texts := map[string]*string{
		"block_start_string": &o.BlockStart, "block_end_string": &o.BlockEnd,
		"variable_start_string": &o.VariableStart, "variable_end_string": &o.VariableEnd,
		"comment_start_string": &o.CommentStart, "comment_end_string": &o.CommentEnd,
		"line_statement_prefix": &o.LineStatement, "line_comment_prefix": &o.LineComment,
		"newline_sequence": &o.Newline,
	}
	for key, v := range settings.All() {
		name := strings.ToLower(value.Str(key))
		switch text, isText := v.(string); {
		case switches[name] != nil:
			*switches[name] = value.Truthy(v)
		case texts[name] == nil:
			j.note("jinja-option", "the Jinja option '%s' has no effect, in Salt or here", name)
		case isText || v == nil:
			*texts[name] = text
		default:
			return j.fault(fmt.Errorf("the Jinja option %s must be a string, not %s", name, value.Repr(v)))
		}
	}
	if !slices.Contains([]string{"", "\n", "\r", "\r\n"}, o.Newline) {
		return j.fault(fmt.Errorf(`the Jinja option newline_sequence must be "\n", "\r" or "\r\n", not %q`, o.Newline))
	}
	return nil
}
