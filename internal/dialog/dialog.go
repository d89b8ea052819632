// Package dialog talks to a program in lines of JSON: one object for each request,
// and one back with "return" or "error". Before it answers, the program may ask
// things in turn, and is answered in the same way.
package dialog

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/brinemesh/brine/internal/proc"
	"github.com/brinemesh/brine/internal/pyjson"
	"github.com/brinemesh/brine/internal/value"
)

const (
	// bootstrap runs the Python that comes first on standard input, so that a script
	// needs no file. It reads no further than the length that it is given.
	bootstrap = `import os, sys
del sys.path[0]
source = b""
for part in iter(lambda: os.read(0, int(sys.argv[1]) - len(source)), b""):
    source += part
exec(compile(source, "brine-shim", "exec"))`
	// MaxMessage bounds a line that a program sends.
	MaxMessage = 16 << 20
	// maxLogged bounds what is logged of a program's standard error in one request.
	maxLogged = 64 << 10
)

// Program is a running program. It serves one request at a time.
type Program struct {
	child  *proc.Child
	lines  *bufio.Scanner
	stderr *logWriter
}

// Start starts a program, whose standard error goes to log. It must be stopped.
func Start(command proc.Command, log *slog.Logger) (*Program, error) {
	p := &Program{stderr: &logWriter{log: log}}
	var err error
	if p.child, err = proc.Start(command, p.stderr); err != nil {
		return nil, err
	}
	p.lines = bufio.NewScanner(p.child)
	p.lines.Buffer(nil, MaxMessage)
	return p, nil
}

// StartPython is Start for a script. The command names only the interpreter.
func StartPython(command proc.Command, script string, log *slog.Logger) (*Program, error) {
	command.Argv = append(command.Argv, "-B", "-c", bootstrap, strconv.Itoa(len(script)))
	p, err := Start(command, log)
	if err == nil {
		_, _ = io.WriteString(p.child, script) // the request that follows fails too
	}
	return p, err
}

// Stop kills the program and its children. It may be called again.
func (p *Program) Stop() { p.child.Stop() }

// Ask sends a request and gives the answer; see [Result]. serve answers what the
// program asks meanwhile. After an error, or when ctx ends, the program is stopped.
func (p *Program) Ask(ctx context.Context, request *value.Map, serve func(asked *value.Map) (any, error)) (*value.Map, error) {
	p.stderr.written.Store(0)
	disarm := context.AfterFunc(ctx, p.Stop)
	answer, err := p.converse(request, serve)
	if !disarm() {
		err = context.Cause(ctx)
	}
	if err != nil {
		p.Stop()
	}
	return answer, err
}

// Result gives what an answer returns, or its error.
func Result(answer *value.Map) (any, error) {
	if failure, failed := answer.Lookup("error"); failed {
		return nil, errors.New(value.Str(failure))
	}
	return answer.Get("return"), nil
}

func (p *Program) converse(message *value.Map, serve func(*value.Map) (any, error)) (*value.Map, error) {
	for {
		if err := p.send(message); err != nil {
			return nil, err
		}
		said, err := p.receive()
		if err != nil || said.Has("return") || said.Has("error") {
			return said, err
		}
		if !said.Has("call") && !said.Has("state") {
			return nil, errors.New("its message has none of the keys return, error, call and state")
		}
		result, err := serve(said)
		if message = value.MapOf("return", result); err != nil {
			message = value.MapOf("error", err.Error())
		}
	}
}

var errEnded = errors.New("it ended without an answer; see the log for what it printed")

func (p *Program) send(message any) error {
	line, err := pyjson.Dump(message, pyjson.Options{Default: func(v any) (any, error) {
		switch v := v.(type) {
		case value.Packed:
			return v.Unpack()
		case []byte:
			return strings.ToValidUTF8(string(v), "\uFFFD"), nil
		}
		return value.Str(v), nil
	}})
	if err != nil {
		return err
	}
	if _, err := io.WriteString(p.child, line+"\n"); err != nil {
		return errEnded
	}
	return nil
}

func (p *Program) receive() (*value.Map, error) {
	if !p.lines.Scan() {
		if errors.Is(p.lines.Err(), bufio.ErrTooLong) {
			return nil, fmt.Errorf("its message is longer than %d MiB", MaxMessage>>20)
		}
		return nil, errEnded
	}
	said, _ := pyjson.Load(p.lines.Text())
	message, ok := said.(*value.Map)
	if !ok {
		return nil, fmt.Errorf("it printed %.80q, which is no JSON object", p.lines.Text())
	}
	return message, nil
}

// logWriter logs the start of a program's standard error.
type logWriter struct {
	log     *slog.Logger
	written atomic.Int64
}

func (w *logWriter) Write(text []byte) (int, error) {
	if now := w.written.Add(int64(len(text))); now-int64(len(text)) < maxLogged {
		w.log.Warn("An extension printed something", "text", strings.TrimSpace(string(text)), "cut", now >= maxLogged)
	}
	return len(text), nil
}
