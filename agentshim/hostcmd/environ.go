package hostcmd

import (
	"os"
	"slices"
	"strings"

	"github.com/brinemesh/brine/policy/funcs"
)

// variable is the key under which a job remembers a setting, or nil for none.
type variable string

// Setenv sets a variable for the rest of a job. Jobs share a process, so its own
// environment is left alone.
func Setenv(c *funcs.Call, name, text string) { c.Memory.Store(variable(name), text) }

// Unsetenv removes a variable for the rest of a job.
func Unsetenv(c *funcs.Call, name string) { c.Memory.Store(variable(name), nil) }

// Getenv looks a variable up in a job's environment.
func Getenv(c *funcs.Call, name string) (string, bool) {
	if setting, changed := c.Memory.Load(variable(name)); changed {
		text, ok := setting.(string)
		return text, ok
	}
	return os.LookupEnv(name)
}

// Environ is os.Environ with a job's changes.
func Environ(c *funcs.Call) []string {
	env := os.Environ()
	c.Memory.Range(func(key, setting any) bool {
		if name, ok := key.(variable); ok {
			env = slices.DeleteFunc(env, func(s string) bool { return strings.HasPrefix(s, string(name)+"=") })
			if text, ok := setting.(string); ok {
				env = append(env, string(name)+"="+text)
			}
		}
		return true
	})
	return env
}
