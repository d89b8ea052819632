//go:build linux

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/brinemesh/brine/testbed/need"
	"github.com/brinemesh/brine/testbed/stock"
)

// Brine takes over from a real salt-master, and is then killed during a job.
// Through both, real minions of every release carry on untouched.
func TestTakeOverFromSaltAndSurviveACrash(t *testing.T) {
	withMaster(t, func(m *master) {
		m.check(m.Write("pillar/top.sls", "base: {'*': [own]}"))
		m.check(m.Write("pillar/own.sls", "owner: {{ grains.id }}"))
		m.check(m.Write("salt/top.sls", "base: {'*': [motd]}"))
		m.check(m.Write("salt/motd.sls", "{{ opts.root_dir }}/motd: {file.managed: [source: salt://motd, template: jinja]}"))
		m.check(m.Write("salt/motd", "for {{ pillar.owner }}"))
		env := need.Salt(t, "3008")
		m.start(func(program string) stock.Tool { return stock.Salt(env, program) })
		var minions []*stock.Minion
		for _, release := range stock.Releases() {
			minions = append(minions, stock.RunMinion(t, release, "m"+release, "return_retry_tries", 1, "return_retry_timer", 3, "return_retry_timer_max", 4))
		}
		m.awaitFiles(m.Join("pki/minions_pre/*"), len(minions))
		m.check(m.Command(t.Context(), m.tool("salt-key"), "--yes", "--accept-all").Run())
		m.awaitAnswers(len(minions))

		m.daemon.Kill()
		m.startBrine()
		m.awaitAnswers(len(minions))
		m.expect("accepted keys", m.run("salt-key").Get("minions"), "['m3006', 'm3007', 'm3008']")
		m.run("salt", "--static", "*", "state.apply")
		for _, minion := range minions {
			motd, err := os.ReadFile(minion.Join("motd"))
			m.check(err)
			m.expect("a file made from pillar", strings.TrimSpace(string(motd)), "'for "+minion.ID+"'")
		}
		m.crashDuringAJob(minions)
	})
}

func (m *master) crashDuringAJob(minions []*stock.Minion) {
	jid := m.submit("*", "cmd.run", "cd "+string(m.Root)+"; mktemp begun.XXXX >/dev/null; until test -e end; do sleep .1; done; echo late")
	m.awaitFiles(m.Join("begun.*"), len(minions))
	m.daemon.Kill()
	m.check(m.Write("end", ""))
	for _, minion := range minions {
		m.awaitFiles(minion.Copy(jid)+"/*/return.p", 1) // it has given up on the return
	}
	m.startBrine()
	stock.Await(m, "the results are recovered", func() bool {
		results, _, _ := m.JSON(m.Context(), m.tool("salt-run"), "jobs.lookup_jid", jid)
		return results.Text("m3006") == "late" && results.Text("m3007") == "late" && results.Text("m3008") == "late"
	})
	m.awaitFiles(m.Join("begun.*"), len(minions)) // no minion ran it twice
}

func (m *master) awaitFiles(pattern string, count int) {
	m.Helper()
	stock.Await(m, pattern+" matches", func() bool { paths, _ := filepath.Glob(pattern); return len(paths) == count })
}
