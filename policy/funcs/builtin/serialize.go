package builtin

import (
	"errors"
	"fmt"
	"strings"

	"github.com/brinemesh/brine/internal/outputter"
	"github.com/brinemesh/brine/internal/pyjson"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/internal/yaml"
	"github.com/brinemesh/brine/policy/funcs"
)

type serializeArgs struct {
	Format        string `arg:"serializer,required" help:"One of yaml, json, python and configparser."`
	Data          any    `arg:"obj,required" help:"Data to write."`
	Indent        any    `arg:"indent,keyword" help:"Spaces to a level."`
	SortKeys      any    `arg:"sort_keys,keyword" help:"Sort dicts; True for yaml and False for json unless given."`
	Flow          any    `arg:"default_flow_style,keyword" help:"yaml: use brackets always, never, or with None for the innermost."`
	Style         string `arg:"default_style,keyword" help:"yaml: a quotation mark to put round every scalar."`
	AllowUnicode  bool   `arg:"allow_unicode,keyword" help:"yaml: leave text outside ASCII unescaped."`
	Width         int    `arg:"width,keyword" help:"yaml: column past which lines fold."`
	ExplicitStart bool   `arg:"explicit_start,keyword" help:"yaml: begin with ---."`
	EnsureASCII   bool   `arg:"ensure_ascii,keyword" help:"json: escape text outside ASCII."`
	Separators    any    `arg:"separators,keyword" help:"json: what follows an item, and what follows a key."`
}

type deserializeArgs struct {
	Format string `arg:"serializer,required" help:"Either yaml or json."`
	Text   string `arg:"stream_or_string,required" help:"Text to read."`
}

func serializeFuncs() []*funcs.Func {
	return []*funcs.Func{
		funcs.Define("slsutil.serialize", "Write data as text.", serialize),
		funcs.Define("slsutil.deserialize", "Read data from text.", deserialize),
	}
}

func serialize(_ *funcs.Call, a serializeArgs) (any, error) {
	indent, indented := a.Indent.(int64)
	indent = min(max(indent, 0), 64)
	switch a.Format {
	case "yaml":
		return a.yaml(int(indent))
	case "json":
		o := pyjson.Options{Indent: strings.Repeat(" ", int(indent)), Multiline: indented, SortKeys: value.Truthy(a.SortKeys), EnsureASCII: a.EnsureASCII}
		if pair := value.Strings(a.Separators); len(pair) == 2 {
			o.ItemSeparator, o.KeySeparator = pair[0], pair[1]
		}
		return pyjson.Dump(a.Data, o)
	case "python":
		return outputter.Format("pprint", a.Data, outputter.Options{})
	case "configparser":
		return sections(a.Data)
	}
	return nil, fmt.Errorf("serializer '%s' is not supported; use yaml, json, python or configparser", a.Format)
}

// sections writes a dict of dicts as Python's configparser does.
func sections(data any) (string, error) {
	all, ok := data.(*value.Map)
	var text strings.Builder
	for name, section := range all.All() {
		settings, isMap := section.(*value.Map)
		ok = ok && isMap
		text.WriteString("[" + value.Str(name) + "]\n")
		for key, setting := range settings.All() {
			text.WriteString(strings.ToLower(value.Str(key)) + " = " + strings.ReplaceAll(value.Str(setting), "\n", "\n\t") + "\n")
		}
		text.WriteString("\n")
	}
	if !ok {
		return "", errors.New("configparser takes a dict of sections, each a dict")
	}
	return text.String(), nil
}

func (a serializeArgs) yaml(indent int) (string, error) {
	o := yaml.Options{
		SortKeys: a.SortKeys != false, SortOrdered: true, Indent: indent, Width: a.Width,
		EscapeUnicode: !a.AllowUnicode, ExplicitStart: a.ExplicitStart,
	}
	if a.Flow != nil {
		if o.Flow = yaml.FlowNever; value.Truthy(a.Flow) {
			o.Flow = yaml.FlowAlways
		}
	}
	switch a.Style {
	case "":
	case `"`, "'":
		o.Quote = a.Style[0]
	default:
		return "", fmt.Errorf("default_style %s is not supported; use a quotation mark", a.Style)
	}
	text, err := yaml.Dump(a.Data, o)
	return strings.TrimSuffix(strings.TrimSuffix(text, "\n"), "\n..."), err
}

func deserialize(_ *funcs.Call, a deserializeArgs) (any, error) {
	switch a.Format {
	case "yaml":
		return yaml.Load(a.Text)
	case "json":
		return pyjson.Load(a.Text)
	}
	return nil, fmt.Errorf("serializer '%s' is not supported; use yaml or json", a.Format)
}
