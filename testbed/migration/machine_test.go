//go:build linux

package migration

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/brinemesh/brine/internal/pyjson"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/testbed/need"
	"github.com/brinemesh/brine/testbed/sandbox"
	"github.com/brinemesh/brine/testbed/stock"
)

const path = "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// machine is a sandbox with Salt 3006 installed, brine on its path, and the swap state in its tree.
type machine struct {
	*testing.T
	box *sandbox.Box
	bin string
}

func newMachine(t *testing.T, archives ...string) *machine {
	need.Root(t)
	m := &machine{T: t, bin: need.Binaries(t)}
	examples := filepath.Join(need.Repository(t), "docs", "examples")
	visible := []string{m.bin, examples}
	for _, release := range stock.Releases() {
		visible = append(visible, need.Salt(t, release))
	}
	var err error
	m.box, err = sandbox.New(visible...)
	m.check(err)
	t.Cleanup(func() {
		if t.Failed() {
			logs, _ := m.try("tail -n 25 /run/*.log | cut -c -300")
			t.Log(logs)
		}
		m.check(m.box.Close())
	})
	for _, name := range append(archives, "machine") {
		text, err := os.ReadFile(filepath.Join("testdata", name+".txtar"))
		m.check(err)
		var files []sandbox.File
		for _, file := range txtar.Parse(text).Files {
			files = append(files, sandbox.File{Path: file.Name, Text: string(file.Data)})
		}
		m.check(m.box.Put(t.Context(), files...))
	}
	m.sh(`cd /usr/local/bin; chmod +x systemctl systemd-run; ln -sf "$1/brine" "$2/bin/salt-minion" .
		mkdir -p /srv/salt; cp -r "$3/swap" /srv/salt; cp "$1/brine-agent" "/srv/salt/swap/brine-agent-$(uname -m)"`,
		m.bin, need.Salt(t, "3006"), examples)
	return m
}

func (m *machine) check(err error) {
	m.Helper()
	if err != nil {
		m.Fatal(err)
	}
}

// try runs a script, and returns its output or, if it fails, its errors too.
func (m *machine) try(script string, args ...string) (string, error) {
	command := m.box.Command(context.Background(), append([]string{"bash", "-ec", script, "bash"}, args...)...)
	var stderr strings.Builder
	command.Env, command.Stderr = []string{path, "HOME=/root"}, &stderr
	out, err := command.Output()
	if err != nil {
		err = fmt.Errorf("%s %s: %w\n%s\n%s", script, args, err, out, &stderr)
	}
	return strings.TrimSpace(string(out)), err
}

func (m *machine) sh(script string, args ...string) string {
	m.Helper()
	out, err := m.try(script, args...)
	m.check(err)
	return out
}

func (m *machine) await(script string, args ...string) {
	m.Helper()
	stock.Await(m, script, func() bool {
		_, err := m.try(script, args...)
		return err == nil
	})
}

func (m *machine) expect(script, want string, args ...string) {
	m.Helper()
	if got := m.sh(script, args...); got != want {
		m.Errorf("%s: got %s, want %s", script, got, want)
	}
}

// install points the names of the master's programs at Salt's or at Brine.
func (m *machine) install(target string) {
	m.sh(`for name in salt salt-key salt-run salt-master salt-api; do ln -sf "${1/NAME/$name}" /usr/local/bin/$name; done`, target)
}

func (m *machine) installSalt()  { m.install(need.Salt(m, "3006") + "/bin/NAME") }
func (m *machine) installBrine() { m.install(m.bin + "/brine") }

// awaitAnswers pings each node until it answers, and says how long after start that was.
func (m *machine) awaitAnswers(start time.Time, ids ...string) map[string]time.Duration {
	m.Helper()
	took, silent := map[string]time.Duration{}, slices.Clone(ids)
	stock.Await(m, "every node answers", func() bool {
		out, _ := m.try(`salt --static --out=json -t 3 -L "$1" test.ping`, strings.Join(silent, ","))
		printed, _ := pyjson.Load(out)
		answers, _ := printed.(*value.Map)
		silent = slices.DeleteFunc(silent, func(id string) bool {
			took[id] = time.Since(start).Round(100 * time.Millisecond)
			return answers.Get(id) == true
		})
		return len(silent) == 0
	})
	return took
}

// swap applies the swap state to db1, and waits until its script has ended and db1 answers.
func (m *machine) swap(pillar string) {
	m.Helper()
	// On a very slow machine the daemon is stopped before it has returned.
	m.sh(`rm -f /run/brine-swap.*; salt -t 120 db1 state.apply swap pillar="$1" || test -e /run/brine-swap.unit`, pillar)
	m.await("! systemctl is-active brine-swap")
	m.awaitAnswers(time.Now(), "db1")
}

// expectRunning checks which of the two daemons runs on db1, and which starts at boot.
func (m *machine) expectRunning(unit string) {
	m.Helper()
	m.expect(`for ask in is-active is-enabled; do for unit in salt-minion brine-agent; do
		! systemctl $ask $unit || echo $unit; done; done`, unit+"\n"+unit)
}
