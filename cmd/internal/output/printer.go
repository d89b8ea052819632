package output

import (
	"bufio"
	"errors"
	"fmt"
	"os"

	"github.com/brinemesh/brine/internal/outputter"
	"github.com/brinemesh/brine/internal/value"
)

// Printer writes a tool's results and messages. It buffers until Flush or Close.
type Printer struct {
	Name    string // the outputter that the user chose, if any
	Options outputter.Options

	stdout *bufio.Writer
	file   *os.File
	plugin *plugin // nil unless Name is one
}

// Filter takes the filter mode's "exclude" and "terse" from a job's keyword arguments.
func (p *Printer) Filter(kwargs *value.Map) {
	if kwargs.Has("exclude") {
		p.Options.FilterExclude = results(kwargs.Get("exclude"))
	}
	if kwargs.Has("terse") {
		p.Options.FilterTerse = results(kwargs.Get("terse"))
	}
}

// Print shows data with the outputter that the user chose, or else with out,
// the one that the function asked for. As in Salt, choosing "highstate" leaves
// the choice to the function. A retcode other than 0 turns nested keys red.
func (p *Printer) Print(data any, out string, retcode int) error {
	if p.Name != "" && p.Name != "highstate" {
		out = p.Name
	}
	options := p.Options
	options.Failed = retcode != 0
	format := outputter.Format
	if p.plugin != nil {
		format = p.plugin.format
	}
	text, err := format(out, data, options)
	switch {
	case err != nil:
		return fmt.Errorf("show the result as %s: %w", out, err)
	case text == "":
	case p.file != nil:
		_, err = p.file.WriteString(text + "\n")
	default:
		_, _ = p.stdout.WriteString(text) // a bufio.Writer keeps its error
		err = p.stdout.WriteByte('\n')
	}
	return err
}

// Linef writes a message and a newline on standard output, even if results go to a file.
func (p *Printer) Linef(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	if p.Options.Terminal {
		text = outputter.Plain(text)
	}
	fmt.Fprintln(p.stdout, text)
}

// Flush writes what is buffered.
func (p *Printer) Flush() error { return p.stdout.Flush() }

// Close flushes, and closes any file.
func (p *Printer) Close() error {
	if p.plugin != nil {
		p.plugin.pool.Retire()
	}
	if p.file == nil {
		return p.Flush()
	}
	return errors.Join(p.Flush(), p.file.Close())
}
