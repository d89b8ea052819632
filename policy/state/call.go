package state

import (
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/compile"
	"github.com/brinemesh/brine/policy/funcs"
)

// Call is what a state function sees. It serves one goroutine.
type Call struct {
	*funcs.Call
	// Chunk is the state as it was declared.
	Chunk *compile.Chunk
	// Turn names this turn of the chunk within its run. A prereq gives a chunk two.
	Turn string
	// Env is the environment of the state's salt:// files.
	Env string
	// RunAs and Umask are the global arguments of those names, or "".
	RunAs, Umask string
	// Required are the states that this one requires.
	Required []*compile.Chunk
	// Changed are the watched states that have changed.
	Changed []*compile.Chunk
	// Delegate runs or previews another state function, for an extension, and
	// returns its result in Salt's shape.
	Delegate func(function string, args *value.Map, preview bool) (*value.Map, error)
}

// Shell runs a command line that tests something, with the node's shell and the
// state's user and umask. options, which may be nil, are those of cmd.run_all
// and have the last word.
func (c *Call) Shell(line string, options *value.Map) (status int, _ error) {
	kwargs := value.MapOf("python_shell", true, "ignore_retcode", true, "redirect_stderr", true,
		"shell", c.Grains.Get("shell"), "runas", c.RunAs, "umask", c.Umask)
	kwargs.Update(options)
	returned, err := c.Invoke("cmd.run_all", []any{line}, kwargs)
	all, _ := returned.(*value.Map)
	retcode, _ := all.Get("retcode").(int64)
	return int(retcode), err
}
