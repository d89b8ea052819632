//go:build linux

package e2e

import (
	"context"
	"regexp"
	"sync"
	"testing"
	"time"

	"github.com/brinemesh/brine/internal/saltcrypt"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/testbed/need"
	"github.com/brinemesh/brine/testbed/simminion"
	"github.com/brinemesh/brine/testbed/stock"
)

// master is a salt-master's root, and whichever program serves it now.
type master struct {
	*testing.T
	stock.Root
	bin    string
	tool   func(program string) stock.Tool
	daemon *stock.Daemon
}

// withMaster runs a test in its own network, with a master that has yet to start.
func withMaster(t *testing.T, test func(*master), options ...any) {
	if testing.Short() {
		t.Skip("starts daemons")
	}
	bin := need.Binaries(t)
	if need.OwnNetwork(t) {
		m := &master{T: t, Root: stock.NewRoot(t), bin: bin}
		m.check(m.ConfigureMaster(options...))
		test(m)
	}
}

func (m *master) check(err error) {
	m.Helper()
	if err != nil {
		m.Fatal(err)
	}
}

func (m *master) startBrine() {
	m.start(func(program string) stock.Tool { return stock.Brine(m.bin, program) })
}

func (m *master) start(tool func(program string) stock.Tool) {
	m.tool = tool
	m.daemon = m.Root.Run(m.T, tool("salt-master"))
}

// run runs one of the master's programs, which must succeed, and returns what it printed.
func (m *master) run(program string, args ...string) *value.Map {
	m.Helper()
	printed, _, err := m.JSON(m.Context(), m.tool(program), args...)
	m.check(err)
	return printed
}

// submit starts a job without waiting for it.
func (m *master) submit(args ...string) (jid string) {
	m.Helper()
	out, err := m.Command(m.Context(), m.tool("salt"), append([]string{"--async"}, args...)...).Output()
	m.check(err)
	return regexp.MustCompile(`\d{20}`).FindString(string(out))
}

// awaitAnswers repeats a job until that many minions have each said who they are.
func (m *master) awaitAnswers(count int) {
	m.Helper()
	stock.Await(m, "every minion answers", func() bool {
		answers, _, _ := m.JSON(m.Context(), m.tool("salt"), "--static", "*", "config.get", "id")
		right := 0
		for id, answer := range answers.All() {
			if id == answer {
				right++
			}
		}
		if right != count {
			time.Sleep(time.Second) // each try costs every minion a job
		}
		return right == count
	})
}

// simulate accepts some simulated minions, starts Brine, and waits until they answer.
// They all have one address and one length of id.
func (m *master) simulate(count int, adjust func(int, *simminion.Minion)) simminion.Fleet {
	m.Helper()
	identity, err := simminion.NewIdentity(saltcrypt.MinBits)
	m.check(err)
	fleet := simminion.NewFleet(count, simminion.Config{
		ID: "web", Identity: identity, ReturnAddr: stock.ReturnAddr, PublishAddr: stock.PublishAddr, Timeout: time.Minute,
	})
	m.check(m.Accept(fleet...))
	m.startBrine()
	ctx, stop := context.WithCancel(m.Context())
	var running sync.WaitGroup
	m.Cleanup(func() { stop(); running.Wait() })
	for i, minion := range fleet {
		if adjust != nil {
			adjust(i, minion)
		}
		running.Go(func() { _ = minion.Run(ctx) }) // one that is turned away does not answer
	}
	m.awaitAnswers(count)
	return fleet
}

func (m *master) expect(what string, got any, want string) {
	m.Helper()
	if text := value.Repr(value.From(got)); text != want {
		m.Errorf("%s: got %.500s, want %.500s", what, text, want)
	}
}
