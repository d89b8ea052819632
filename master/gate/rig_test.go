package gate_test

import (
	"context"
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/caller"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/gate"
	"github.com/brinemesh/brine/policy/access"
	"github.com/brinemesh/brine/testbed/sim"
)

const retire = "salt-minion: service.dead\n"

func preview() *value.Map { return value.MapOf("test", true, "__kwarg__", true) }

// rig is a site with web1 and db1, a group web, and a red state that the top file gives to db1.
type rig struct {
	*sim.World
	relay *sim.Relay
	// one and two are admins.
	one, two context.Context
}

func run(t *testing.T, masters int, test func(rig)) {
	sim.Run(t, masters, func(w *sim.World) {
		r := rig{World: w, relay: w.AddRelay("lab")}
		r.one, r.two = r.as("one", access.All()), r.as("two", access.All())
		for _, id := range []string{"web1", "db1"} {
			w.AddNode(id, r.relay)
			w.Eventually("its grains are known", func() bool { return w.Leader().Parts.Fleet.HasGrains(id) })
		}
		w.Save("group", "web", client.GroupSpec{Pattern: "web*"})
		r.publish(retire)
		test(r)
	})
}

func (r rig) publish(retire string) {
	r.Publish(map[string]string{
		"states/top.sls":    "base:\n  '*': [motd]\n{% if grains.id.startswith('db') %}\n  {{ grains.id }}: [retire]\n{% endif %}\n",
		"states/motd.sls":   "hello: test.nop\n",
		"states/retire.sls": retire,
	})
}

func (r rig) as(user string, rights access.Rights) context.Context {
	return caller.With(r.Context(), caller.Caller{User: user, Origin: "api", Rights: rights})
}

func (r rig) gate() *gate.Gate { return r.Leader().Parts.Gate }

func (r rig) submit(ctx context.Context, request client.JobRequest) client.Job {
	r.Helper()
	job, err := r.gate().Submit(ctx, request)
	r.Must(err)
	return job
}

func (r rig) refuses(ctx context.Context, request client.JobRequest, code, text string) {
	r.Helper()
	_, err := r.gate().Submit(ctx, request)
	r.wantError(err, code, text)
}

func (r rig) wantError(err error, code, text string) {
	r.Helper()
	if !client.HasCode(err, code) || !strings.Contains(err.Error(), text) {
		r.Errorf("got %v, want %s: %q", err, code, text)
	}
}

func (r rig) approve(id string) {
	r.Helper()
	_, err := r.gate().Approve(r.two, id, "")
	r.Must(err)
}

func (r rig) wantRuns(id string, n int) {
	r.Helper()
	if runs := r.Nodes[id].Executions(); len(runs) != n {
		r.Errorf("%s has run %d jobs, want %d", id, len(runs), n)
	}
}

// wantAudit compares the log's entries about jobs, as "user action", with "!" after a refusal.
func (r rig) wantAudit(want string) {
	r.Helper()
	var got []string
	for e, err := range r.Leader().Client.Audit(r.Context(), client.AuditQuery{Action: "job.*"}) {
		r.Must(err)
		got = append(got, e.User+" "+strings.TrimPrefix(e.Action, "job.")+strings.Repeat("!", min(len(e.Refusal), 1)))
	}
	if strings.Join(got, ", ") != want {
		r.Errorf("the audit log has %q, want %s", got, want)
	}
}

// fetch reads retire.sls as a node would.
func (r rig) fetch(id string) string {
	r.Helper()
	files, err := r.Nodes[id].Site().Files(r.Context(), id)
	r.Must(err)
	info, _ := files.Stat("base", "./retire.sls")
	text, err := files.Read(r.Context(), "base", "./retire.sls", 0, 1000)
	if r.Must(err); int64(len(text)) != info.Size {
		r.Errorf("%q is said to have %d bytes", text, info.Size)
	}
	return string(text)
}
