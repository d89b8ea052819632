package extension

import (
	"bufio"
	"cmp"
	"context"
	_ "embed" // for the shim
	"errors"
	"fmt"
	"io"
	"log/slog"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/brinemesh/brine/agentshim/hostcmd"
	"github.com/brinemesh/brine/internal/proc"
	"github.com/brinemesh/brine/internal/pyjson"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/state"
)

//go:embed shim.py
var shim string

const (
	// bootstrap runs the Python that comes first on standard input, so that the shim
	// needs no file. It reads no further than the length that it is given.
	bootstrap = `import os, sys
del sys.path[0]
source = b""
for part in iter(lambda: os.read(0, int(sys.argv[1]) - len(source)), b""):
    source += part
exec(compile(source, "brine-shim", "exec"))`
	// MaxMessage bounds a line that a program sends.
	MaxMessage = 16 << 20
	// maxIdle is how long a program waits for the next call of its job.
	maxIdle = 10 * time.Second
	// maxLogged bounds what is logged of a program's standard error.
	maxLogged = 64 << 10
)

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
	disarm := context.AfterFunc(c.Ctx, p.Stop)
	answer, err := p.converse(c, request, states)
	if !disarm() {
		err = context.Cause(c.Ctx)
	}
	if err != nil {
		p.Stop()
		return nil, fmt.Errorf("%s: %w", program, err)
	}
	idle.put(p)
	if code, ok := answer.Get("retcode").(int64); ok {
		c.SetRetcode(int(code))
	}
	if failure, failed := answer.Lookup("error"); failed {
		return nil, errors.New(value.Str(failure))
	}
	return answer.Get("return"), nil
}

// process is a running program. It serves one request at a time.
type process struct {
	*proc.Child
	program string
	lines   *bufio.Scanner
	expiry  *time.Timer // while it is idle
}

func start(c *funcs.Call, program string) (*process, error) {
	argv := []string{filepath.Join(folderOf(c.Opts), program)}
	if program == python {
		argv = []string{cmp.Or(c.Opts.Text("brine_python"), "python3"), "-B", "-c", bootstrap, strconv.Itoa(len(shim))}
	}
	child, err := proc.Start(proc.Command{Argv: argv, Env: hostcmd.Environ(c)}, &logWriter{log: c.Logger().With("extension", program)})
	if err != nil {
		return nil, fmt.Errorf("start the extension: %w", err)
	}
	p := &process{Child: child, program: program, lines: bufio.NewScanner(child)}
	p.lines.Buffer(nil, MaxMessage)
	if program == python {
		_, _ = io.WriteString(p, shim) // the request that follows fails too
	}
	return p, nil
}

func (p *process) converse(c *funcs.Call, message *value.Map, states delegate) (*value.Map, error) {
	for {
		if err := p.send(message); err != nil {
			return nil, err
		}
		said, err := p.receive()
		if err != nil || said.Has("return") || said.Has("error") {
			return said, err
		}
		var result any
		switch {
		case said.Has("call"):
			result, err = c.Invoke(said.Text("call"), state.List(said.Get("args")), said.Map("kwargs"))
		case said.Has("state") && states != nil:
			result, err = states(said.Text("state"), said.Map("kwargs"))
		case said.Has("state"):
			err = errors.New("only a state can call a state")
		default:
			return nil, errors.New("its message has none of the keys return, error, call and state")
		}
		if message = value.MapOf("return", result); err != nil {
			message = value.MapOf("error", err.Error())
		}
	}
}

func (p *process) send(message any) error {
	line, err := pyjson.Dump(message, pyjson.Options{Default: func(v any) (any, error) {
		if raw, ok := v.([]byte); ok {
			return strings.ToValidUTF8(string(raw), "\uFFFD"), nil
		}
		return value.Str(v), nil
	}})
	if err == nil {
		_, err = io.WriteString(p, line+"\n")
	}
	return err
}

func (p *process) receive() (*value.Map, error) {
	if !p.lines.Scan() {
		if errors.Is(p.lines.Err(), bufio.ErrTooLong) {
			return nil, fmt.Errorf("its message is longer than %d MiB", MaxMessage>>20)
		}
		return nil, errors.New("it ended without an answer; see the log for what it printed")
	}
	said, _ := pyjson.Load(p.lines.Text())
	message, ok := said.(*value.Map)
	if !ok {
		return nil, fmt.Errorf("it printed %.80q, which is no JSON object", p.lines.Text())
	}
	return message, nil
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

// logWriter logs the start of a program's standard error.
type logWriter struct {
	log     *slog.Logger
	written int
}

func (w *logWriter) Write(text []byte) (int, error) {
	if w.written < maxLogged {
		w.written += len(text)
		w.log.Warn("An extension printed something", "text", strings.TrimSpace(string(text)), "cut", w.written >= maxLogged)
	}
	return len(text), nil
}
