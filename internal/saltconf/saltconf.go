// Package saltconf reads a Salt config folder: [ReadMaster], [ReadMinion], and
// [ReadClient] for the command line.
//
// Each gives a struct of typed options with Salt's defaults, and [Config.Opts],
// the merged options as templates see them. An option is declared once, in the
// tags of its field, which give its name, default, valid values and manual entry.
// Every other option that Salt knows is either harmless or blocking, and a
// config that sets a blocking one is refused.
package saltconf

import (
	"fmt"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/internal/yaml"
)

// DefaultDir is where Salt keeps its config.
const DefaultDir = "/etc/salt"

// Setting overrides an option in the files, as a command-line flag does. Value
// may be any Go type that [value.From] converts.
type Setting struct {
	Key   string
	Value any
}

// Error is a fault in a config. Several are returned together by errors.Join.
type Error struct {
	File string // empty if no file set the key
	Line int    // 0 if the fault is the whole file's
	Key  string // empty for a syntax error
	Msg  string
}

func (e *Error) Error() string {
	text := e.Msg
	if e.Key != "" {
		text = e.Key + ": " + text
	}
	switch {
	case e.Line > 0:
		return fmt.Sprintf("%s:%d: %s", e.File, e.Line, text)
	case e.File != "":
		return e.File + ": " + text
	}
	return text
}

// Config is what the master's, a minion's and a client's config have in common.
type Config struct {
	// Dir is the folder that was read, as an absolute path.
	Dir string
	// Opts holds the defaults and every key in the files, also those that Salt
	// does not know. Paths have root_dir applied, and roots their globs expanded.
	Opts *value.Map
	// Warnings are for the caller to log: likely typing mistakes and the like.
	Warnings []error

	origins map[string]*file
}

// IsSet reports whether a file or a [Setting] gave key, whatever its value.
func (c *Config) IsSet(key string) bool {
	_, ok := c.origins[key]
	return ok
}

// Errorf returns an [*Error] about key that names the file and line that set it.
func (c *Config) Errorf(key, format string, args ...any) error {
	e := &Error{Key: key, Msg: fmt.Sprintf(format, args...)}
	if f := c.origins[key]; f != nil {
		e.File, e.Line = f.path, f.line(key)
	}
	return e
}

func (c *Config) warnf(key, format string, args ...any) {
	c.Warnings = append(c.Warnings, c.Errorf(key, format, args...))
}

// file is one config file. Its lines are worked out only when a message needs one.
type file struct {
	path, text string
}

func (f *file) line(key string) int {
	doc, err := yaml.Parse(f.text)
	if err != nil {
		return 0
	}
	at, _ := doc.At(key)
	return at.Line
}
