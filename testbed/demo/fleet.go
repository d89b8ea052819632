package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/wake"
	"github.com/brinemesh/brine/master/client"
)

const patience = time.Minute

// fleet is the demo's processes, each with a folder and a log named after it.
type fleet struct {
	bin, dir  string
	out       io.Writer
	processes map[string]*exec.Cmd
	masters   []string // those that are alive; commands go to the first
}

func newFleet(bin string, out io.Writer) (*fleet, error) {
	bin, err := filepath.Abs(bin)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "brine-demo")
	return &fleet{bin: bin, dir: dir, out: out, processes: map[string]*exec.Cmd{}}, err
}

func (f *fleet) path(names ...string) string { return filepath.Join(f.dir, filepath.Join(names...)) }

func (f *fleet) url() string { return "unix:" + f.path(f.masters[0], "api.sock") }

func (f *fleet) say(format string, args ...any) { fmt.Fprintf(f.out, "\n# "+format+"\n", args...) }

func (f *fleet) start(name, program string, args ...string) error {
	log, err := os.Create(f.path(name + ".log"))
	if err != nil {
		return err
	}
	defer log.Close()
	process := exec.Command(filepath.Join(f.bin, program), args...)
	process.Stdout, process.Stderr = log, log
	if err := process.Start(); err != nil {
		return fmt.Errorf("%w; run make build first", err)
	}
	f.processes[name] = process
	return nil
}

func (f *fleet) kill(name string) {
	_ = f.processes[name].Process.Kill() // it may have ended by itself
	_ = f.processes[name].Wait()
	delete(f.processes, name)
}

func (f *fleet) stop() {
	for name := range f.processes {
		f.kill(name)
	}
}

// logged gives a field of the record in which a daemon says that it is serving, or "".
func (f *fleet) logged(name, field string) string {
	log, _ := os.ReadFile(f.path(name + ".log"))
	for line := range bytes.Lines(log) {
		var record map[string]any
		if json.Unmarshal(line, &record) == nil && strings.HasSuffix(fmt.Sprint(record["msg"]), "is serving") {
			return fmt.Sprint(record[field])
		}
	}
	return ""
}

func (f *fleet) token(ctx context.Context, request client.TokenRequest) (string, error) {
	c, err := client.New(client.Config{URL: f.url()})
	if err != nil {
		return "", err
	}
	defer c.Close()
	token, err := c.CreateToken(ctx, request)
	return token.Token, err
}

func (f *fleet) await(ctx context.Context, what string, holds func(client.Status) bool) error {
	c, err := client.New(client.Config{URL: f.url()})
	if err != nil {
		return err
	}
	defer c.Close()
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		if status, err := c.Status(ctx); err == nil && holds(status) {
			return nil
		}
		if !wake.Sleep(ctx, 20*time.Millisecond) {
			return fmt.Errorf("gave up waiting for %s", what)
		}
	}
}

// show runs brine as an operator would, with the command and its output on view.
func (f *fleet) show(ctx context.Context, args ...string) error {
	typed := "brine"
	for _, arg := range args {
		if strings.ContainsAny(arg, "* ") {
			arg = "'" + arg + "'"
		}
		typed += " " + arg
	}
	fmt.Fprintf(f.out, "\n$ %s\n", typed)
	command := exec.CommandContext(ctx, filepath.Join(f.bin, "brine"), args...)
	command.Env = append(os.Environ(), "BRINE_URL="+f.url(), "BRINE_TOKEN=", "SALT_CONFIG_DIR="+f.dir)
	command.Stdout, command.Stderr = f.out, f.out
	if err := command.Run(); err != nil {
		return fmt.Errorf("%s: %w", typed, err)
	}
	return nil
}
