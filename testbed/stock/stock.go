//go:build unix

// Package stock runs real Salt daemons, and Brine in their place, from a config
// folder of their own. They use Salt's ports on loopback, so run them in a
// network namespace.
package stock

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/brinemesh/brine/internal/pyjson"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/testbed/simminion"
)

// Where minions find their master.
const (
	PublishAddr = "127.0.0.1:4505"
	ReturnAddr  = "127.0.0.1:4506"
)

// Releases lists the releases of Salt that Brine serves.
func Releases() []string { return []string{"3006", "3007", "3008"} }

// Root is a root_dir, with Salt's config in etc/ and all else beside it. Its
// path must be short, since Unix sockets live there.
type Root string

// Join returns a path inside the root.
func (r Root) Join(parts ...string) string {
	return filepath.Join(append([]string{string(r)}, parts...)...)
}

// Write writes a file inside the root, and the folders on the way to it.
func (r Root) Write(path, text string) error {
	path = r.Join(path)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(text), 0o644)
}

// ConfigureMinion writes a minion's config, with options as keys and values in turn.
func (r Root) ConfigureMinion(id string, options ...any) error {
	return r.configure("minion", value.MapOf("id", id, "master", "127.0.0.1", "enable_gpu_grains", false,
		"acceptance_wait_time", 1, "recon_default", 200, "recon_max", 500), options)
}

// ConfigureMaster writes a master's config. It serves the root's salt/ and pillar/.
func (r Root) ConfigureMaster(options ...any) error {
	err := errors.Join(os.MkdirAll(r.Join("salt"), 0o755), os.MkdirAll(r.Join("pillar"), 0o755))
	return errors.Join(err, r.configure("master", value.MapOf("interface", "127.0.0.1",
		"file_roots", value.MapOf("base", []string{r.Join("salt")}),
		"pillar_roots", value.MapOf("base", []string{r.Join("pillar")})), options))
}

func (r Root) configure(role string, config *value.Map, options []any) error {
	config.Update(value.MapOf("root_dir", string(r), "pki_dir", "/pki", "sock_dir", "/s", "cachedir", "/cache",
		"log_file", "/log", "pidfile", "/pid", "enable_fqdns_grains", false))
	config.Update(value.MapOf(options...))
	text, err := pyjson.Dump(config, pyjson.Options{})
	if err != nil {
		return err
	}
	return r.Write("etc/"+role, text+"\n")
}

// Accept files the keys of simulated minions as accepted, before a master starts.
func (r Root) Accept(minions ...*simminion.Minion) error {
	for _, m := range minions {
		if err := r.Write("pki/minions/"+m.ID, m.Identity.Public); err != nil {
			return err
		}
	}
	return nil
}

// Tool is how to start one of Salt's programs: its path, or brine's and its name.
type Tool []string

// Salt names a program in a virtual environment of Salt's.
func Salt(env, program string) Tool { return Tool{filepath.Join(env, "bin", program)} }

// Brine names Brine's stand-in for a program, given the folder that holds brine.
func Brine(bin, program string) Tool { return Tool{filepath.Join(bin, "brine"), program} }

// Command prepares to run a tool on the root's config.
func (r Root) Command(ctx context.Context, tool Tool, args ...string) *exec.Cmd {
	return exec.CommandContext(ctx, tool[0], slices.Concat(tool[1:], []string{"-c", r.Join("etc")}, args)...)
}

// JSON runs a tool with --out=json, and returns what it printed. It does so even
// if the tool failed, along with an error.
func (r Root) JSON(ctx context.Context, tool Tool, args ...string) (*value.Map, *os.ProcessState, error) {
	command := r.Command(ctx, tool, append([]string{"--out=json"}, args...)...)
	var stderr strings.Builder
	command.Stderr = &stderr
	out, err := command.Output()
	data, badJSON := pyjson.Load(string(out))
	printed, _ := data.(*value.Map)
	if err = errors.Join(err, badJSON); err != nil {
		err = fmt.Errorf("%s: %w\n%.1000s\n%.1000s", command, err, out, stderr.String())
	}
	return printed, command.ProcessState, err
}

// Daemon is a running program and its children.
type Daemon struct {
	root    Root
	command *exec.Cmd
}

// Start starts a daemon in a process group of its own.
func (r Root) Start(tool Tool, args ...string) (*Daemon, error) {
	output, err := os.OpenFile(r.Join("output"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer output.Close()
	command := r.Command(context.Background(), tool, args...)
	command.Stdout, command.Stderr = output, output
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return &Daemon{r, command}, command.Start()
}

// PID is the id of the daemon's first process, and of its group.
func (d *Daemon) PID() int { return d.command.Process.Pid }

// Signal signals all of the daemon's processes.
func (d *Daemon) Signal(signal syscall.Signal) error { return syscall.Kill(-d.PID(), signal) }

// Kill ends the daemon as a crash would. It does nothing the second time.
func (d *Daemon) Kill() {
	if d.command.ProcessState == nil {
		_ = d.Signal(syscall.SIGKILL) // it may have exited by itself
		_ = d.command.Wait()          // reports the signal
	}
}

// Stop asks the daemon to end, and waits until it has.
func (d *Daemon) Stop() {
	_ = d.command.Process.Signal(syscall.SIGTERM)
	_ = d.command.Wait()
	_ = d.Signal(syscall.SIGKILL) // any children that it left
}

// Output returns what the root's daemons have printed.
func (d *Daemon) Output() string {
	output, _ := os.ReadFile(d.root.Join("output"))
	return string(output)
}
