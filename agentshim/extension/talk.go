package extension

import (
	"cmp"
	_ "embed" // for the shim
	"errors"
	"fmt"
	"path/filepath"
	"sync"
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
	p := idle.take(program)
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
	idle.put(p)
	if code, ok := answer.Get("retcode").(int64); ok {
		c.SetRetcode(int(code))
	}
	return dialog.Result(answer)
}

// process is a running program.
type process struct {
	*dialog.Program
	program string
	expiry  *time.Timer // while it is idle
}

func start(c *funcs.Call, program string) (_ *process, err error) {
	p, log := &process{program: program}, c.Logger().With("extension", program)
	command := proc.Command{Argv: []string{filepath.Join(folderOf(c.Opts), program)}, Env: hostcmd.Environ(c)}
	if program == python {
		command.Argv = []string{cmp.Or(c.Opts.Text("brine_python"), "python3")}
		p.Program, err = dialog.StartPython(command, shim, log)
	} else {
		p.Program, err = dialog.Start(command, log)
	}
	if err != nil {
		return nil, fmt.Errorf("start the extension: %w", err)
	}
	return p, nil
}

// pool is the idle programs of one job, which keep their memory between its calls.
type pool struct {
	mu   sync.Mutex
	idle map[*process]bool
	// lasting keeps them until they are stopped.
	lasting bool
}

type poolKey struct{}

func poolOf(c *funcs.Call) *pool {
	p, _ := c.Memory.LoadOrStore(poolKey{}, &pool{idle: map[*process]bool{}})
	return p.(*pool)
}

func (o *pool) put(p *process) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.idle[p], p.expiry = true, time.AfterFunc(maxIdle, func() {
		o.mu.Lock()
		defer o.mu.Unlock()
		if o.idle[p] && !o.lasting {
			delete(o.idle, p)
			p.Stop()
		}
	})
}

func (o *pool) take(program string) *process {
	o.mu.Lock()
	defer o.mu.Unlock()
	for p := range o.idle {
		if p.program == program {
			p.expiry.Stop()
			delete(o.idle, p)
			return p
		}
	}
	return nil
}

func (o *pool) stopAll() {
	o.mu.Lock()
	defer o.mu.Unlock()
	for p := range o.idle {
		p.expiry.Stop()
		p.Stop()
	}
	clear(o.idle)
}
