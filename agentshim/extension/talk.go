package extension

import (
	"cmp"
	_ "embed" // for the shim
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/brinemesh/brine/agentshim/hostcmd"
	"github.com/brinemesh/brine/internal/dialog"
	"github.com/brinemesh/brine/internal/proc"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
)

//go:embed shim.py
var shim string

// maxIdle is how long a program waits for the next call of its job.
const maxIdle = 10 * time.Second

// delegate runs a state function for a state.
type delegate func(function string, args *value.Map) (*value.Map, error)

// ask has a program answer a request, and meanwhile answers what that asks in turn.
func ask(c *funcs.Call, program string, request *value.Map, states delegate) (any, error) {
	opts := c.Opts.Clone()
	opts.Delete("grains")
	opts.Delete("pillar")
	request.Update(value.MapOf("version", version, "folder", folderOf(c.Opts),
		"opts", opts, "grains", c.Grains.Clone(), "pillar", c.Pillar.Clone(), "functions", c.Table.Names()))
	idle := poolOf(c)
	p := idle.Take(program)
	if p == nil {
		var err error
		if p, err = start(c, program); err != nil {
			return nil, err
		}
	}
	answer, err := p.Ask(c.Ctx, request, func(asked *value.Map) (any, error) {
		switch {
		case asked.Has("call"):
			return c.Invoke(asked.Text("call"), value.Listed(asked.Get("args")), asked.Map("kwargs"))
		case states == nil:
			return nil, errors.New("only a state can call a state")
		}
		return states(asked.Text("state"), asked.Map("kwargs"))
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", program, err)
	}
	idle.Put(program, p)
	if code, ok := answer.Get("retcode").(int64); ok {
		c.SetRetcode(int(code))
	}
	return dialog.Result(answer)
}

func start(c *funcs.Call, program string) (p *dialog.Program, err error) {
	log := c.Logger().With("extension", program)
	command := proc.Command{Argv: []string{filepath.Join(folderOf(c.Opts), program)}, Env: hostcmd.Environ(c)}
	if program == python {
		command.Argv = []string{cmp.Or(c.Opts.Text("brine_python"), "python3")}
		p, err = dialog.StartPython(command, shim, log)
	} else {
		p, err = dialog.Start(command, log)
	}
	if err != nil {
		return nil, fmt.Errorf("start the extension: %w", err)
	}
	return p, nil
}

type poolKey struct{}

// poolOf gives the idle programs of a job, which keep their memory between its calls.
func poolOf(c *funcs.Call) *dialog.Idle {
	p, _ := c.Memory.LoadOrStore(poolKey{}, &dialog.Idle{Life: maxIdle})
	return p.(*dialog.Idle)
}
