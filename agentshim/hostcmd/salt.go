package hostcmd

import (
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/outputter"
	"github.com/brinemesh/brine/internal/proc"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
)

// IsTrue reads a switch as Salt does: text counts if it is "true" or a number above 0.
func IsTrue(v any) bool {
	if n, err := strconv.ParseFloat(value.Str(v), 64); err == nil {
		return n > 0
	}
	if text, ok := v.(string); ok {
		return strings.EqualFold(text, "true")
	}
	return value.Truthy(v)
}

// Detailed is an error with details, worded as Salt's CommandExecutionError.
func Detailed(summary string, details any) error {
	text, err := outputter.Format("nested", value.From(details), outputter.Options{})
	if err != nil {
		return fmt.Errorf("%s: %w", summary, err)
	}
	return fmt.Errorf("%s. Additional info follows:\n\n%s", summary, strings.TrimRight(text, "\n "))
}

// InScope runs a command apart from the agent's own systemd unit, so that it
// outlives a restart of the agent. The setting systemd.scope turns that off.
func InScope(c *funcs.Call, argv ...string) []string {
	if !SystemdBooted() || os.Geteuid() != 0 || proc.Which("systemd-run") == "" {
		return argv
	}
	if on, err := c.Invoke("config.get", []any{"systemd.scope", true}, nil); err == nil && !value.Truthy(on) {
		return argv
	}
	return append([]string{"systemd-run", "--quiet", "--scope"}, argv...)
}

// SystemdBooted reports whether systemd runs this host.
func SystemdBooted() bool {
	_, err := os.Stat("/run/systemd/system")
	return err == nil
}

// Fetch gives the path of a copy of a file: from the state tree, the web or this host.
func Fetch(c *funcs.Call, source, env string) (string, error) {
	cached, err := c.Invoke("cp.cache_file", []any{source, env}, nil)
	path, _ := cached.(string)
	if err == nil && path == "" {
		err = fmt.Errorf("%s: %w", source, fs.ErrNotExist)
	}
	return path, err
}
