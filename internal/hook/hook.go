// Package hook runs the one program through which a master has plugins: a command
// of the user's, or our adapter to the installed Salt. docs/reference/plugins.md has the protocol.
// Start at [Pool.Ask].
//
// Each request has a process to itself, and each plugin only a few processes, so
// one that hangs or crashes fails nothing but its own requests.
package hook

import (
	"cmp"
	"context"
	_ "embed" // for the adapter
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/brinemesh/brine/internal/dialog"
	"github.com/brinemesh/brine/internal/duration"
	"github.com/brinemesh/brine/internal/proc"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/internal/wake"
)

//go:embed adapter.py
var adapter string

// Limits on processes.
const (
	// MaxAtOnce is how many requests one plugin serves at a time.
	MaxAtOnce = 4
	maxIdle   = 10 * time.Minute
	// defaultTimeout applies where the options have no brine_plugin_timeout.
	defaultTimeout = 50 * time.Second
)

// The kinds of plugin.
const (
	Pillar    = "ext_pillar"
	Tops      = "master_tops"
	Runner    = "runner"
	Returner  = "returner"
	Renderer  = "renderer"
	Outputter = "outputter"
	Login     = "auth"
	// SaltsPillar is no plugin, but a node's whole pillar as Salt itself renders it.
	SaltsPillar = "pillar"
)

// On reports whether a master's options opt in to plugins.
func On(opts *value.Map) bool { return opts.Text("brine_plugins") != "" }

// Request asks one plugin for one thing.
type Request struct {
	Kind, Name string
	Fields     *value.Map
	// Serve runs the runners that the plugin calls. If it is nil, the plugin can call none.
	Serve func(name string, args []any, kwargs *value.Map) (any, error)
	// SetRetcode, if not nil, is given the exit status that a runner asks for.
	SetRetcode func(int)
	// Patient lifts brine_plugin_timeout, and leaves only the context's.
	Patient bool
}

// Pool holds the hook's processes. The zero Pool is ready, and safe for concurrent use.
type Pool struct {
	Log *slog.Logger

	mu    sync.Mutex
	turns map[string]chan struct{} // by plugin
	epoch int                      // counts the calls of Retire
	idle  dialog.Idle
}

// Ask has a plugin answer a request, under a master's options.
func (p *Pool) Ask(ctx context.Context, opts *value.Map, r Request) (any, error) {
	return p.exchange(ctx, opts, "call", r)
}

// Check refuses a plugin that the hook does not have, or cannot load.
func (p *Pool) Check(ctx context.Context, opts *value.Map, kind, name string) error {
	_, err := p.exchange(ctx, opts, "check", Request{Kind: kind, Name: name})
	return err
}

func (p *Pool) exchange(ctx context.Context, opts *value.Map, op string, r Request) (any, error) {
	if !On(opts) {
		return nil, fmt.Errorf("Brine lacks the %s '%s'; to run Salt's Python plugins, set brine_plugins: salt", r.Kind, r.Name) //nolint:staticcheck // a name
	}
	if !r.Patient {
		limit := timeout(opts)
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, limit, fmt.Errorf("no answer after %v; make it faster, or raise brine_plugin_timeout", limit))
		defer cancel()
	}
	message := value.MapOf("version", 1, "op", op, "kind", r.Kind, "name", r.Name, "opts", opts)
	message.Update(r.Fields)
	answer, err := p.converse(ctx, opts, r, message)
	if err != nil {
		return nil, fmt.Errorf("the %s '%s': %w", r.Kind, r.Name, err)
	}
	return answer, nil
}

func timeout(opts *value.Map) time.Duration {
	seconds, _ := value.Float(opts.Get("brine_plugin_timeout"))
	return cmp.Or(duration.Seconds(seconds), defaultTimeout)
}

func (p *Pool) converse(ctx context.Context, opts *value.Map, r Request, message *value.Map) (any, error) {
	turns := p.turnsOf(r.Kind, r.Name)
	if err := wake.Take(ctx, turns); err != nil {
		return nil, err
	}
	defer func() { <-turns }()
	command := opts.Text("brine_plugins") + "\n" + opts.Text("brine_python")
	running, epoch := p.take(command)
	if running == nil {
		var err error
		if running, err = start(opts, cmp.Or(p.Log, slog.Default())); err != nil {
			return nil, err
		}
	}
	answer, err := r.send(ctx, running, message, opts.Text("brine_plugins") == "salt")
	if err != nil {
		running.Stop()
		return nil, err
	}
	p.put(command, running, epoch)
	if retcode, given := answer.Get("retcode").(int64); given && r.SetRetcode != nil {
		r.SetRetcode(int(retcode))
	}
	return dialog.Result(answer)
}

// send holds one conversation. With the adapter, values are tagged both ways.
func (r Request) send(ctx context.Context, running *dialog.Program, message *value.Map, tagged bool) (*value.Map, error) {
	if tagged {
		sent, err := Tag(message)
		if err != nil {
			return nil, err
		}
		message = sent.(*value.Map)
	}
	answer, err := running.Ask(ctx, message, func(asked *value.Map) (any, error) {
		if r.Serve == nil {
			return nil, errors.New("only a runner can call the master")
		}
		if tagged {
			Untag(asked)
		}
		args, _ := value.Items(asked.Get("args"))
		result, err := r.Serve(asked.Text("call"), args, asked.Map("kwargs"))
		if err != nil || !tagged {
			return result, err
		}
		return Tag(result)
	})
	if err == nil && tagged {
		Untag(answer)
	}
	return answer, err
}

// turnsOf gives a plugin's turns. Runners share theirs, since callers choose those names.
func (p *Pool) turnsOf(kind, name string) chan struct{} {
	size := MaxAtOnce
	if kind == Runner {
		name, size = "", 4*MaxAtOnce
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.turns == nil {
		p.turns, p.idle.Life = map[string]chan struct{}{}, maxIdle
	}
	if p.turns[kind+name] == nil {
		p.turns[kind+name] = make(chan struct{}, size)
	}
	return p.turns[kind+name]
}

func start(opts *value.Map, log *slog.Logger) (*dialog.Program, error) {
	if line := opts.Text("brine_plugins"); line != "salt" {
		argv, err := proc.Split(line)
		if err != nil {
			return nil, fmt.Errorf("brine_plugins: %w", err)
		}
		return dialog.Start(proc.Command{Argv: argv}, log)
	}
	python := SaltPython(opts)
	if python == "" {
		return nil, errors.New("no installed Salt was found; set brine_python to the Python that has it")
	}
	return dialog.StartPython(proc.Command{Argv: []string{python}}, adapter, log)
}

// take gives an idle process or nil, and the epoch to put it back with.
func (p *Pool) take(command string) (running *dialog.Program, epoch int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.idle.Take(command), p.epoch
}

func (p *Pool) put(command string, running *dialog.Program, epoch int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if epoch != p.epoch || p.idle.Len() >= MaxAtOnce {
		running.Stop()
		return
	}
	p.idle.Put(command, running)
}

// Retire stops every process, each as soon as it is idle. Later requests start new ones.
func (p *Pool) Retire() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle.StopAll()
	p.epoch++
}
