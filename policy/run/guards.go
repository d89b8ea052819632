package run

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/state"
)

// commandOptions are the arguments of a state that its onlyif and unless share.
var commandOptions = []string{"cwd", "runas", "env", "prepend_path", "umask", "timeout", "success_retcodes", "shell"}

// guard tells why a state need not run, or returns "" if it must. As in Salt,
// every guard is tried, and each has its line in the reason.
func guard(c *state.Call, low *value.Map) (string, error) {
	var lines []string
	skip := false
	for _, kind := range []string{"onlyif", "unless"} {
		tests := value.Listed(low.Get(kind))
		if len(tests) == 0 {
			continue
		}
		// A command that cannot start, as in a cwd that is yet to be made, skips
		// the state under either guard.
		skipsIfTrue := kind == "unless"
		all, err := allHold(c, low, tests, skipsIfTrue)
		if err != nil {
			return "", err
		}
		skip = skip || all == skipsIfTrue
		lines = append(lines, fmt.Sprintf("%s condition is %t", kind, all))
	}
	if creates := low.Get("creates"); creates != nil {
		line, made := created(c, creates)
		skip, lines = skip || made, append(lines, line)
	}
	if !skip {
		return "", nil
	}
	return strings.Join(lines, "\n"), nil
}

func created(c *state.Call, paths any) (comment string, all bool) {
	if slices.ContainsFunc(value.Listed(paths), func(p any) bool { return !exists(c, value.Str(p)) }) {
		return "Creates files not found", false
	}
	if one, ok := paths.(string); ok {
		return one + " exists", true
	}
	return "All files in creates exist", true
}

// allHold runs tests until one fails. A command that cannot start counts as unstarted.
func allHold(c *state.Call, low *value.Map, tests []any, unstarted bool) (bool, error) {
	for _, test := range tests {
		var holds bool
		var err error
		switch test := test.(type) {
		case *value.Map:
			holds, err = functionHolds(c, test)
		case string:
			status, failure := c.Shell(test, optionsOf(low))
			if holds, err = status == 0, c.Ctx.Err(); failure != nil {
				c.Logger().Warn("A guard's command could not be run", "state", low.Get("__id__"), "error", failure)
				holds = unstarted
			}
		default:
			c.Logger().Warn("A guard is neither a command nor a function; as in Salt, the state runs", "state", low.Get("__id__"))
			return !unstarted, nil
		}
		if err != nil || !holds {
			return false, err
		}
	}
	return true, nil
}

func optionsOf(low *value.Map) *value.Map {
	options := &value.Map{}
	for _, key := range commandOptions {
		if v := low.Get(key); v != nil {
			options.Set(key, v)
		}
	}
	for _, key := range value.Listed(low.Get("cmd_opts_exclude")) {
		if _, given := options.Delete(key); given && (key == "runas" || key == "umask") {
			options.Set(key, nil) // or the state's own would apply
		}
	}
	return options
}

func functionHolds(c *state.Call, test *value.Map) (bool, error) {
	kwargs, err := fillSlots(c.Call, test)
	if err != nil {
		return false, err
	}
	name, _ := kwargs.Delete("fun")
	args, _ := kwargs.Delete("args")
	key, _ := kwargs.Delete("get_return")
	own := c.Apart()
	returned, err := own.Invoke(value.Str(name), value.Listed(args), kwargs)
	if err != nil {
		return false, fmt.Errorf("the guard %s failed: %w", value.Str(name), err)
	}
	if value.Truthy(key) {
		returned, _ = value.Traverse(returned, value.Str(key), ":")
	}
	return own.Retcode() == 0 && value.Truthy(returned), nil
}

func exists(c *state.Call, name string) bool {
	if c.Engine.Host.Disk == nil || name == "" {
		return false
	}
	_, err := fs.Stat(c.Engine.Host.Disk, path.Clean("./"+strings.TrimLeft(name, "/")))
	return err == nil
}

// checkGuard reports a test of onlyif or unless that could never be run.
func checkGuard(has func(function string) bool, tests any) error {
	for _, test := range value.Listed(tests) {
		call, isCall := test.(*value.Map)
		_, isCommand := test.(string)
		switch {
		case isCall && !call.Has("fun"):
			return errors.New("a dict must name a function with 'fun'; quote a command that holds a colon")
		case isCall && !has(value.Text(call.Get("fun"))):
			return fmt.Errorf("the function '%s' is not available", value.Text(call.Get("fun")))
		case isCommand && !has("cmd.run_all"):
			return errors.New("this node runs no commands")
		}
	}
	return nil
}
