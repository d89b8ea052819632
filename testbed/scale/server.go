//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/brinemesh/brine/testbed/usage"
)

const metricsPort = ":4511"

// server is a master's or a relay's process.
type server struct {
	name, address, dir string
	argv               []string
	process            *exec.Cmd // nil while it is down
}

// yielding has a program give way to the masters, which would have machines of their own.
// Among sixty busy processes, a leader would otherwise get a twentieth of a core.
// The program gets one thread and whole time slices, or they would mostly wake each other.
func yielding(nice int, argv ...string) []string {
	return append([]string{"env", "GOMAXPROCS=1", "chrt", "--batch", "0", "nice", "-n", strconv.Itoa(nice)}, argv...)
}

func (s *server) start(flags ...string) error {
	log, err := os.OpenFile(s.dir+".log", os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	process := exec.Command(s.argv[0], slices.Concat(s.argv[1:], []string{"--data", s.dir, "--listen", s.address, "--http", s.address + metricsPort}, flags)...)
	process.Stdout, process.Stderr = log, log
	process.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := process.Start(); err != nil {
		return err
	}
	s.process = process
	return nil
}

// kill ends the server as a crash would.
func (s *server) kill() {
	if s.process != nil {
		_ = errors.Join(s.process.Process.Kill(), s.process.Wait()) // reports the signal
		s.process = nil
	}
}

func (s *server) usage() usage.Group { return usage.Group(s.process.Process.Pid) }

// memory leaves out the pages of files, which the kernel takes back when it needs them.
func (s *server) memory() int64 { return s.usage().Rollup("Pss_Anon") }

func (s *server) descriptors() (int, error) {
	open, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", s.process.Process.Pid))
	return len(open), err
}

func (s *server) log() string {
	text, _ := os.ReadFile(s.dir + ".log") // empty if it never started
	return string(text)
}

// metrics gives the samples of a scrape, by name and labels.
func (s *server) metrics(ctx context.Context) (map[string]float64, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+s.address+metricsPort+"/metrics", nil)
	if err != nil {
		return nil, err
	}
	request.Close = true // or the connection would count as the server's
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	samples := map[string]float64{}
	for line := range strings.Lines(string(page)) {
		if name, number, _ := strings.Cut(strings.TrimSpace(line), " "); name != "#" {
			samples[name], _ = strconv.ParseFloat(number, 64)
		}
	}
	return samples, err
}

// servers are measured together.
type servers []*server

func (list servers) cpu() (total time.Duration) {
	for _, s := range list {
		total += usage.Process(s.process.Process.Pid)
	}
	return total
}

func (list servers) memory() (total int64) {
	for _, s := range list {
		total += s.memory()
	}
	return total
}
