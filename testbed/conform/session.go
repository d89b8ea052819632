package main

import (
	"context"
	_ "embed" // for the shell functions
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/brinemesh/brine/testbed/sandbox"
	"github.com/brinemesh/brine/testbed/transcript"
)

//go:embed helpers.sh
var helpers string

// stepSeconds is how long one command may take.
const stepSeconds = "120"

const (
	localConfig  = "id: web1\nfile_client: local\nenable_fqdns_grains: false\nlog_level: error\n"
	masterConfig = "interface: 127.0.0.1\nworker_threads: 3\nfileserver_list_cache_time: 0\nenable_fqdns_grains: false\n"
	minionConfig = `id: %[1]s
master: 127.0.0.1
root_dir: /var/minions/%[1]s
enable_fqdns_grains: false
acceptance_wait_time: 1
recon_default: 100
recon_max: 500
`
)

// session is a sandbox in which a suite's set-up has run.
type session struct{ *sandbox.Box }

// result is a step as it went.
type result struct {
	transcript.Step
	stderr string
}

func (s subject) open(ctx context.Context, suite *transcript.Suite) (session, error) {
	programs, folders, err := s.programs()
	if err != nil {
		return session{}, err
	}
	box, err := sandbox.New(folders...)
	if err != nil {
		return session{}, err
	}
	opened := session{box}
	if err := opened.setUp(ctx, programs, suite.Common); err != nil {
		return session{}, errors.Join(err, box.Close())
	}
	return opened, nil
}

func (s session) setUp(ctx context.Context, programs map[string]string, common transcript.Case) error {
	files := []sandbox.File{
		{Path: "/run/helpers.sh", Text: helpers},
		{Path: "/etc/hosts", Text: "127.0.0.1 localhost box\n"},
		{Path: "/etc/resolv.conf"},
		{Path: "/etc/salt/minion", Text: localConfig},
		{Path: "/etc/salt/master", Text: masterConfig},
	}
	for id := range minions {
		files = append(files, sandbox.File{Path: "/etc/salt/minions/" + id + "/minion", Text: fmt.Sprintf(minionConfig, id)})
	}
	for name, file := range programs {
		files = append(files, sandbox.File{Path: "/run/bin/" + name, Link: file})
	}
	// A Salt that is installed on this machine must not show through.
	const prepare = "rm -rf /etc/salt /var/cache/salt && mkdir home out salt pillar"
	if out, err := s.Command(ctx, "sh", "-c", prepare).CombinedOutput(); err != nil {
		return fmt.Errorf("prepare the sandbox: %w: %s", err, out)
	}
	if err := s.Put(ctx, append(files, filesOf(&common)...)...); err != nil {
		return err
	}
	steps := common.Steps
	if common.Marked(markFleet) {
		steps = append(steps[:len(steps):len(steps)], transcript.Step{Command: "fleet_up"})
	}
	for _, step := range steps {
		r, err := s.shell(ctx, step)
		if err != nil {
			return err
		}
		if r.Status != 0 {
			return fmt.Errorf("set-up failed:\n$ %s\n%s%s", step.Command, r.Result(), r.stderr)
		}
	}
	return nil
}

func filesOf(c *transcript.Case) (files []sandbox.File) {
	for _, f := range c.Files {
		files = append(files, sandbox.File{Path: f.Path, Text: f.Text})
	}
	return files
}

// play runs all of a case's steps, since later cases may depend on any of them.
func (s session) play(ctx context.Context, c *transcript.Case) (results []result, err error) {
	if err := s.Put(ctx, filesOf(c)...); err != nil {
		return nil, err
	}
	for _, step := range c.Steps {
		r, err := s.shell(ctx, step)
		if err != nil {
			return nil, err
		}
		results = append(results, r)
	}
	return results, nil
}

func (s session) shell(ctx context.Context, step transcript.Step) (result, error) {
	cmd := s.Command(ctx, "timeout", "--foreground", stepSeconds, "bash", "-o", "pipefail", "-c", ". /run/helpers.sh\n"+step.Command)
	cmd.Env = []string{"PATH=/run/bin:/usr/sbin:/usr/bin:/sbin:/bin", "LANG=C.UTF-8", "TZ=UTC", "HOME=/srv/home"}
	// Files, not pipes: a daemon that the step starts may keep them open.
	var outputs [2]*os.File
	for i := range outputs {
		file, err := os.CreateTemp("", "conform")
		if err != nil {
			return result{}, err
		}
		defer os.Remove(file.Name())
		defer file.Close()
		outputs[i] = file
	}
	cmd.Stdout, cmd.Stderr = outputs[0], outputs[1]
	err := cmd.Run()
	step.Status = 0
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		step.Status, err = exit.ExitCode(), ctx.Err()
		if wait, _ := exit.Sys().(syscall.WaitStatus); wait.Signaled() {
			step.Status = -int(wait.Signal())
		}
	}
	stdout, outErr := os.ReadFile(outputs[0].Name())
	stderr, errErr := os.ReadFile(outputs[1].Name())
	step.Output = transcript.Normalise(string(stdout))
	return result{step, string(stderr)}, errors.Join(err, outErr, errErr)
}

// compare describes the first step whose result is not the recorded one, if any.
func compare(path string, c *transcript.Case, results []result) string {
	for i, want := range c.Steps {
		got := results[i]
		if got.Step == want {
			continue
		}
		difference := diff.Diff("recorded", []byte(want.Result()), "got", []byte(got.Result()))
		report := fmt.Sprintf("%s:%d: $ %s\n%s", path, want.Line, want.Command, difference)
		if got.stderr != "" {
			report += "standard error:\n" + strings.TrimSuffix(got.stderr, "\n") + "\n"
		}
		return report
	}
	return ""
}
