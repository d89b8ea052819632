package simminion

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/internal/wake"
)

const returnTries = 3

// Call is one call of a function.
type Call struct {
	Minion *Minion
	Job    *value.Map // as published
	Args   []any
	Kwargs *value.Map
}

// Arg returns an argument given by name or by position, or nil.
func (c Call) Arg(position int, name string) any {
	if position < len(c.Args) {
		return c.Args[position]
	}
	return c.Kwargs.Get(name)
}

// Function is an execution function. An error fails the job, with its text as the result.
type Function func(ctx context.Context, call Call) (any, error)

func (m *Minion) runJob(ctx context.Context, job *value.Map) {
	jid := job.Text("jid")
	if job.Get("start_event") == true {
		_, _ = m.Fire(ctx, "salt/job/"+jid+"/start/"+m.ID, value.MapOf("jid", jid)) // a real minion goes on too
	}
	result := m.execute(ctx, job)
	m.mu.Lock()
	delete(m.running, jid)
	m.mu.Unlock()

	load := value.MapOf("cmd", "_return", "jid", jid, "fun", job.Get("fun"), "fun_args", job.Get("arg"), "user", job.Get("user"))
	load.Update(result)
	for range returnTries {
		attempt, cancel := context.WithTimeout(ctx, m.Timeout)
		_, err := m.request(attempt, load)
		cancel()
		if err == nil || !wake.Sleep(ctx, m.Pause) {
			break
		}
	}
	if slices.Contains(strings.Split(job.Text("ret"), ","), "local_cache") {
		m.mu.Lock()
		m.copies[jid] = result
		m.mu.Unlock()
	}
}

// execute returns the return, retcode and success of a job. For several
// functions each of these is a map by name.
func (m *Minion) execute(ctx context.Context, job *value.Map) *value.Map {
	args, _ := value.Items(job.Get("arg"))
	if name, ok := job.Get("fun").(string); ok {
		return m.call(ctx, job, name, args)
	}
	all := value.MapOf("return", &value.Map{}, "retcode", &value.Map{}, "success", &value.Map{})
	for i, name := range value.Strings(job.Get("fun")) {
		var own []any
		if i < len(args) {
			own, _ = value.Items(args[i])
		}
		for field, v := range m.call(ctx, job, name, own).All() {
			all.Map(field.(string)).Set(name, v)
		}
	}
	return all
}

func (m *Minion) call(ctx context.Context, job *value.Map, name string, args []any) *value.Map {
	call := Call{Minion: m, Job: job}
	for _, arg := range args {
		if keywords, ok := arg.(*value.Map); ok && keywords.Has("__kwarg__") {
			call.Kwargs = keywords
		} else {
			call.Args = append(call.Args, arg)
		}
	}
	var result any
	var err error
	if function := m.Functions[name]; function != nil {
		result, err = function(ctx, call)
	} else {
		result, err = m.builtin(name, call)
	}
	if err != nil {
		return value.MapOf("return", err.Error(), "retcode", 1, "success", false)
	}
	return value.MapOf("return", result, "retcode", 0, "success", true)
}

func (m *Minion) builtin(name string, call Call) (any, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch name {
	case "test.ping", "test.true":
		return true, nil
	case "test.echo":
		return call.Arg(0, "text"), nil
	case "grains.items":
		return m.Grains, nil
	case "config.get":
		return value.MapOf("id", m.ID, "sign_pub_messages", m.DemandSigned, "cachedir", "/simulated").Get(value.Str(call.Arg(0, "key"))), nil
	case "saltutil.running":
		jobs := value.NewList()
		for _, job := range m.running {
			if job != call.Job {
				jobs.Items = append(jobs.Items, job)
			}
		}
		return jobs, nil
	case "saltutil.find_job":
		return m.running[value.Str(call.Arg(0, "jid"))].Clone(), nil
	case "ret.get_jid":
		if result := m.copies[value.Str(call.Arg(1, "jid"))]; result != nil {
			return value.MapOf(m.ID, result), nil
		}
		return &value.Map{}, nil
	}
	return nil, errors.New("'" + name + "' is not available.")
}
