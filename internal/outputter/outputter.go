// Package outputter formats data as Salt's outputters do, byte for byte.
// Start at [Format]. It writes nowhere and never changes the data.
package outputter

import (
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/suggest"
	"github.com/brinemesh/brine/internal/value"
)

// Options adjusts the outputters. The zero value gives Salt's defaults, without colour.
type Options struct {
	Color       bool
	Terminal    bool // replace every control character in the data, not only those that Salt does
	KeepEscapes bool // strip_colors: False
	Indent      *int // output_indent; below zero means one line
	Failed      bool // the job failed, so the nested outputter's keys are red

	StateOutput   string   // full, terse, mixed, changes or filter, each also with "_id"
	HideClean     bool     // state_verbose: False
	Tabular       bool     // state_tabular
	HideTimes     bool     // state_output_profile: False
	Percentages   bool     // state_output_pct
	CompressIDs   bool     // state_compress_ids
	FilterExclude []string // results ("True", "False", "None") that the filter mode leaves out
	FilterTerse   []string // results that the filter mode puts on one line
}

// Names lists the outputters.
func Names() []string {
	return []string{
		"highstate", "json", "key", "nested", "newline_values_only", "no_return",
		"pprint", "quiet", "raw", "table", "text", "txt", "yaml",
	}
}

// Check refuses a name that is no outputter's.
func Check(name string) error {
	if slices.Contains(Names(), name) {
		return nil
	}
	return fmt.Errorf("there is no outputter named '%s' (choose from %s)%s", name, strings.Join(Names(), ", "), suggest.Hint(name, Names()))
}

// Format returns data as the named outputter shows it, without a last newline.
// As in Salt, an unknown name, or data of a shape that the outputter does not
// take, gives the nested form.
func Format(name string, data any, o Options) (string, error) {
	if o.Terminal && !o.KeepEscapes && name != "json" && name != "yaml" {
		data = plainData(data)
	}
	text, fits := "", true
	var err error
	switch name {
	case "json":
		text, err = formatJSON(data, o)
	case "yaml":
		text, err = formatYAML(data, o)
	case "highstate":
		text, fits = formatHighstate(data, o, 1)
	case "key":
		text, fits = formatKeys(data, o)
	case "table":
		text, fits = formatTable(data, o)
	case "txt", "text":
		text = formatText(data)
	case "raw":
		text = value.Str(data)
	case "pprint":
		text = formatPretty(data, o)
	case "newline_values_only":
		text, fits = formatValues(data)
	case "no_return":
		text = formatNoReturn(data, 0, o.palette())
	case "quiet":
	default:
		fits = false
	}
	if !fits {
		text = formatNested(data, 0, o)
	}
	return strings.TrimRightFunc(text, value.IsSpace), err
}

// palette holds the escape sequences of Salt's colours, or nothing at all.
type palette struct {
	red, green, blue, magenta, cyan, gray                 string
	boldRed, boldGreen, boldYellow, boldBlue, boldMagenta string
	darkGray, white, end                                  string
}

func (o Options) palette() *palette {
	if o.Color {
		return &colors
	}
	return &noColors
}

var noColors, colors = palette{}, palette{
	red: "\x1b[0;31m", green: "\x1b[0;32m", blue: "\x1b[0;34m", magenta: "\x1b[0;35m", cyan: "\x1b[0;36m", gray: "\x1b[0;37m",
	boldRed: "\x1b[0;1;31m", boldGreen: "\x1b[0;1;32m", boldYellow: "\x1b[0;1;33m", boldBlue: "\x1b[0;1;34m", boldMagenta: "\x1b[0;1;35m",
	darkGray: "\x1b[0;1;30m", white: "\x1b[0;1;37m", end: "\x1b[0;0m",
}
