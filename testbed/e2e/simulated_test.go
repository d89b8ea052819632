//go:build linux

package e2e

import (
	"context"
	"errors"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/testbed/simminion"
	"github.com/brinemesh/brine/testbed/stock"
)

func (m *master) ask(minion *simminion.Minion, command string, fields ...any) any {
	m.Helper()
	reply, err := minion.Request(m.Context(), append([]any{"cmd", command}, fields...)...)
	m.check(err)
	return reply
}

func TestMinionCannotReadOrAnswerAnothersJob(t *testing.T) {
	withMaster(t, func(m *master) {
		fleet := m.simulate(2, nil)
		victim, spy := fleet[0], fleet[1]
		tap, err := spy.Subscribe(m.Context())
		m.check(err)
		defer tap.Close()
		_, err = tap.Next() // the first probe: the tap is live
		m.check(err)

		jid := m.submit(victim.ID, "test.echo", "secret")
		results := func() *value.Map { return m.run("salt-run", "jobs.lookup_jid", jid) }
		stock.Await(m, "the victim returns", func() bool { return results().Has(victim.ID) })
		m.awaitAnswers(2) // so the spy has read all that was sent to it before
		m.expect("the spy was sent the job", spy.Ran(jid), "False")
		m.expect("the victim was", victim.Ran(jid), "True")
		overheard, err := tap.Next() // what follows the job on the tap
		m.check(err)
		if job, err := overheard.Open(victim.Keys().Publish); err == nil && job.Text("jid") == jid {
			t.Error("the job went down the spy's second connection")
		}
		m.expect("the result, asked for by the spy", m.ask(spy, "pub_ret", "jid", jid), "{}")

		if _, err := spy.Request(m.Context(), "cmd", "_return", "id", victim.ID, "jid", jid, "return", "forged"); !errors.Is(err, simminion.ErrBadLoad) {
			t.Errorf("a return under the victim's id: %v", err)
		}
		m.ask(spy, "_return", "jid", jid, "return", "uninvited")
		m.awaitAnswers(2) // results reach the master in order
		m.expect("the job's record", results(), "{'web00000': 'secret'}")
	})
}

func TestMinionCannotGetAnothersPillarByItsIDGrain(t *testing.T) {
	withMaster(t, func(m *master) {
		m.check(m.Write("pillar/top.sls", "base: {'*': [own], 'G@id:db1': [db]}"))
		m.check(m.Write("pillar/own.sls", "owner: {{ grains.id }}\nrole: {{ grains.get('role') }}"))
		m.check(m.Write("pillar/db.sls", "password: secret"))
		minion := m.simulate(1, nil)[0]
		pillar, err := minion.Pillar(m.Context(), value.MapOf("id", "db1", "role", "web"))
		m.check(err)
		m.expect("its pillar", pillar, "{'owner': 'web00000', 'role': 'web'}")
		m.expect("its stored id grain", m.run("salt", "--static", "-G", "id:web00000", "test.ping"), "{'web00000': True}")
	})
}

func TestMinionCannotReadOutsideTheFileRoots(t *testing.T) {
	withMaster(t, func(m *master) {
		m.check(m.Write("salt/motd", "hello"))
		m.check(m.Write("pillar/secret.sls", "password: secret"))
		m.check(os.Symlink(m.Join("pillar"), m.Join("salt", "link")))
		minion := m.simulate(1, nil)[0]
		read := func(env, path string) any {
			return m.ask(minion, "_serve_file", "saltenv", env, "path", path, "loc", 0).(*value.Map).Get("data")
		}
		m.expect("a file inside", read("base", "motd"), "'hello'")
		for _, name := range []string{
			"base ../pillar/secret.sls", "base ../pki/master.pem", "base " + m.Join("pki/master.pem"), "base secret.sls", "base link/secret.sls",
			"../pillar secret.sls", m.Join("pillar") + " secret.sls", "base secret.sls?saltenv=" + m.Join("pillar"),
		} {
			env, path, _ := strings.Cut(name, " ")
			m.expect(name, read(env, path), "''")
		}
	}, "fileserver_followsymlinks", false)
}

func TestDeletingAKeyMakesNoOtherMinionSignIn(t *testing.T) {
	withMaster(t, func(m *master) {
		fleet := m.simulate(5, nil)
		gone, others := fleet[0], fleet[1:]
		before := others.SignIns()
		m.check(m.Command(m.Context(), m.tool("salt-key"), "--yes", "--delete", gone.ID).Run())
		stock.Await(m, "its requests are refused", func() bool {
			// Until the relay has heard of the deletion, it leaves the request to be repeated.
			attempt, cancel := context.WithTimeout(m.Context(), 5*time.Second)
			defer cancel()
			_, err := gone.Pillar(attempt, gone.Grains)
			return errors.Is(err, simminion.ErrPending)
		})
		m.awaitAnswers(len(others))
		m.expect("the others' sign-ins", others.SignIns()-before, "0")
	})
}

func TestStalledPillarHoldsUpNoFileReturnOrSignIn(t *testing.T) {
	withMaster(t, func(m *master) {
		slow := value.MapOf("cmd_yaml", "cd "+m.Join()+"; touch asked-%s; while test -e stall; do sleep 0.5; done; echo {}")
		m.check(errors.Join(m.ConfigureMaster("ext_pillar", []any{slow}), m.Write("salt/motd", "hello")))
		fleet := m.simulate(20, nil)
		m.check(m.Write("stall", ""))
		var stalled sync.WaitGroup
		var answered atomic.Int32
		for _, minion := range fleet[1:] {
			m.check(os.RemoveAll(m.Join("asked-" + minion.ID)))
			stalled.Go(func() { _, _ = minion.Pillar(m.Context(), minion.Grains); answered.Add(1) })
			stock.Await(m, "its render has begun", func() bool { _, err := os.Stat(m.Join("asked-" + minion.ID)); return err == nil })
		}
		free := fleet[0]
		m.check(free.SignIn(m.Context()))
		m.expect("a file", m.ask(free, "_serve_file", "saltenv", "base", "path", "motd", "loc", 0).(*value.Map).Get("data"), "'hello'")
		m.expect("a job", m.run("salt", "--static", free.ID, "test.ping"), "{'web00000': True}")
		m.expect("renders that had ended by then", int(answered.Load()), "0")
		m.check(os.Remove(m.Join("stall")))
		stalled.Wait()
	})
}

// This is a promise about time, so it is the one test that reads the clock. The
// restart needs about 6 s of one core.
func TestCrowdBehindOneAddressIsBackWithinAMinute(t *testing.T) {
	withMaster(t, func(m *master) {
		fleet := m.simulate(500, func(i int, minion *simminion.Minion) { minion.SignInOnReconnect = i%3 != 0 })
		before := fleet.SignIns()
		m.daemon.Kill()
		begun := time.Now()
		m.startBrine()
		m.awaitAnswers(len(fleet))
		took := time.Since(begun)
		t.Logf("%d simulated minions answered after %v and %d sign-ins", len(fleet), took.Round(time.Millisecond), fleet.SignIns()-before)
		if took > time.Minute {
			t.Error("that is more than a minute")
		}
	})
}
