// Package output gives Salt's tools their output options. Declare [Flags] on a
// parser, then print through the [Printer] that [Flags.Printer] returns.
package output

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"golang.org/x/term"

	"github.com/brinemesh/brine/cmd/internal/optparse"
	"github.com/brinemesh/brine/internal/outputter"
	"github.com/brinemesh/brine/internal/value"
)

// Flags are the output options of a command line. The zero value is none.
type Flags struct {
	Name        string // --out
	OnlyChanges bool   // leave out clean states, whatever the config says

	indent              *int
	file                string
	appendToFile        bool
	noColor, forceColor bool
	stateOutput         string
	stateVerbose        *bool
}

// Declare adds the options to p.
func (f *Flags) Declare(p *optparse.Parser) {
	p.Section("Output")
	p.String(&f.Name, "--out --output NAME", "Print with this outputter: "+strings.Join(outputter.Names(), ", ")+".")
	p.Func("--out-indent --output-indent N", "Indent by N spaces; -1 puts JSON and YAML on one line.", func(text string) error {
		n, err := strconv.Atoi(text)
		if err != nil {
			return fmt.Errorf("invalid integer value: '%s'", text)
		}
		f.indent = &n
		return nil
	})
	p.String(&f.file, "--out-file --output-file FILE", "Write the results to FILE.")
	p.Bool(&f.appendToFile, "--out-file-append --output-file-append", "Add to FILE instead of replacing it.")
	p.Bool(&f.noColor, "--no-color --no-colour", "Never use colour.")
	p.Bool(&f.forceColor, "--force-color --force-colour", "Use colour even if the output is no terminal.")
	p.Func("--state-output --state_output MODE", "Show states as full, terse, mixed, changes or filter; add _id to name them by id.", func(mode string) error {
		f.stateOutput = mode
		return outputter.CheckStateOutput(mode)
	})
	p.Func("--state-verbose --state_verbose BOOL", "False leaves out states that succeeded without changes.", func(text string) error {
		verbose, err := strconv.ParseBool(text)
		if err != nil {
			return fmt.Errorf("'%s' is neither True nor False", text)
		}
		f.stateVerbose = &verbose
		return nil
	})
}

// Printer returns a printer on stdout that follows the flags, and after them
// the options in Salt's config, which may be nil. Close it when done.
func (f *Flags) Printer(stdout io.Writer, config *value.Map) (*Printer, error) {
	p := &Printer{Name: cmp.Or(f.Name, config.Text("output")), Options: configured(config), stdout: bufio.NewWriterSize(stdout, 32<<10)}
	if err := p.findOutputter(config); err != nil && f.Name != "" {
		return nil, optparse.Usagef("option --out: %v", err)
	} else if err != nil {
		return nil, fmt.Errorf("the config option output: %w", err)
	}
	o := &p.Options
	o.Indent = cmp.Or(f.indent, o.Indent)
	o.StateOutput = cmp.Or(f.stateOutput, o.StateOutput)
	if f.stateVerbose != nil {
		o.HideClean = !*f.stateVerbose
	}
	o.HideClean = o.HideClean || f.OnlyChanges || value.Truthy(config.Get("state_output_diff"))
	o.Terminal = f.file == "" && IsTerminal(stdout)
	o.Color = f.forceColor || o.Terminal && !f.noColor && config.Get("color") != false && os.Getenv("NO_COLOR") == ""
	if f.file == "" {
		return p, nil
	}
	mode := os.O_WRONLY | os.O_CREATE | os.O_TRUNC
	if f.appendToFile {
		mode = os.O_WRONLY | os.O_CREATE | os.O_APPEND
	}
	var err error
	if p.file, err = os.OpenFile(f.file, mode, 0o666); err != nil {
		return nil, optparse.Usagef("option --out-file: %v", err)
	}
	return p, nil
}

func configured(config *value.Map) outputter.Options {
	o := outputter.Options{
		KeepEscapes:   config.Get("strip_colors") == false,
		StateOutput:   config.Text("state_output"),
		HideClean:     config.Get("state_verbose") == false,
		Tabular:       config.Get("state_tabular") == true,
		HideTimes:     config.Get("state_output_profile") == false,
		Percentages:   value.Truthy(config.Get("state_output_pct")),
		CompressIDs:   value.Truthy(config.Get("state_compress_ids")),
		FilterExclude: results(config.Get("state_output_exclude")),
		FilterTerse:   results(config.Get("state_output_terse")),
	}
	if indent, ok := config.Get("output_indent").(int64); ok {
		o.Indent = new(int(indent))
	}
	return o
}

// results reads a list of state results, or text with commas between them.
func results(v any) []string {
	if _, isList := value.Items(v); isList || v == nil {
		return value.Strings(v)
	}
	return strings.Split(value.Str(v), ",")
}

// IsTerminal reports whether a stream is a terminal.
func IsTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}
