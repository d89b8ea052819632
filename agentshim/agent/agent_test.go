package agent

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/saltcrypt"
	"github.com/brinemesh/brine/internal/tree/treetest"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/testbed/fakesite"
	"github.com/brinemesh/brine/testbed/must"
)

func TestANewAgentWaitsForItsKeyAndThenRunsJobs(t *testing.T) {
	r := newRig(t)
	r.site.AutoAccept = false
	r.site.Tree = new(treetest.Blobs).Build(t, map[string]string{"motd": "hello", "big": strings.Repeat("0123456789", 300_000)})
	r.startRelay(false)
	r.startAgent("grains: {role: web}")
	var key string
	r.until("the key", func() bool { _, key = r.site.KeyState("web1"); return key != "" })
	if r.site.Attached() > 0 {
		t.Fatal("a pending agent is attached")
	}
	r.site.SetKey("web1", key, endpoint.Accepted)

	r.want("True", "test.ping")
	r.want("web", "grains.get", "role")
	r.want("web1", "pillar.get", "owner")
	r.want("hello", "cp.get_file_str", "salt://motd")
	r.want(strings.Repeat("0123456789", 300_000), "cp.get_file_str", "salt://big")
	r.want("{'test.echo': 'hi', 'test.ping': True}", "test.echo,test.ping", []any{"hi"}, []any{})
	r.until("the start event", func() bool {
		return slices.ContainsFunc(r.site.Events(), func(e fakesite.Event) bool { return e.Tag == "salt/minion/web1/start" })
	})
	if packed, err := r.node().Grains(t.Context()); err != nil || !strings.Contains(string(packed), "saltversion") {
		t.Errorf("grains: %v", err)
	}
}

func TestFailuresAreResultsThatNameTheCause(t *testing.T) {
	r := newRig(t)
	r.startRelay(true)
	r.startAgent("")
	returner := r.job("test.ping")
	returner.Options, _ = value.Pack(value.MapOf("ret", "redis"))
	for want, job := range map[string]*endpoint.Job{
		"partial": r.job("cmd.run", "echo partial; exit 3"),
		"'test.pnig' is not available. Did you mean 'test.ping'?": r.job("test.pnig"),
		"missing required argument 'text'":                        r.job("test.echo"),
		"ERROR: boom":                                             r.job("test.exception", "boom"),
		"'test.ping': True":                                       r.job("test.exception,test.ping", []any{}, []any{}),
		"names 2 functions, and has arguments for 0":              r.job("test.ping,test.ping"),
		"the returner 'redis' is not available":                   returner,
		"may not fire the event":                                  r.job("event.send", "salt/auth"),
		"its result was dropped":                                  r.job("cmd.run", "head -c 17000000 /dev/zero"),
	} {
		if got, result := r.result(r.deliver(job)); !strings.Contains(got, want) || result.Success || result.Retcode == 0 {
			t.Errorf("%s gave %.200q and %d, want %q", job.Fun, got, result.Retcode, want)
		}
	}
}

func TestAMinionsKeyIsTakenOver(t *testing.T) {
	r := newRig(t)
	r.site.AutoAccept = false
	private, public := r.newKey()
	r.site.SetKey("web1", must.Get(saltcrypt.Canonical(public)), endpoint.Accepted)
	r.write("etc/salt/pki/minion/minion.pem", private)
	r.write("etc/salt/pki/minion/minion_master.pub", r.secrets.PublicKey)
	r.write("minion.d/_schedule.conf", "schedule:\n  __mine_interval: {enabled: true, function: mine.update, minutes: 60}\n")
	r.startRelay(false)
	r.startAgent("")
	r.want("True", "test.ping")
}

func TestAResultOutlivesAnOutageAndARestartAndNoJobRunsTwice(t *testing.T) {
	r := newRig(t)
	stopRelay, stopAgent := r.startRelay(false), r.startAgent("")
	job := r.gated()
	if running, err := r.node().Running(t.Context()); !slices.Equal(running, []string{job.JID}) {
		t.Errorf("running %q: %v", running, err)
	}
	stopRelay()
	r.write("go", "")
	waiting := func() bool { return len(must.Get(filepath.Glob(r.path("var/cache/salt/minion/brine/*.result")))) > 0 }
	r.until("the result to reach the disk", waiting)
	stopAgent()

	var full atomic.Bool
	full.Store(true)
	r.site.OnReturn = func(string, endpoint.Result) error {
		if full.Load() {
			return errors.New("the spool is full")
		}
		return nil
	}
	r.startAgent("")
	r.startRelay(false)
	if kept, err := r.node().Recover(t.Context(), job.JID); kept == nil {
		t.Errorf("a result that the relay could not take is gone: %v", err)
	}
	full.Store(false)
	if got, result := r.result(job); got != "done" || !result.Success {
		t.Errorf("the result is %q", got)
	}
	r.until("the result to leave the disk", func() bool { return !waiting() })

	r.deliver(job)
	r.want("[]", "saltutil.running")
	if r.runs() != "ran\n" {
		t.Errorf("the job's runs: %q", r.runs())
	}
}

func TestAnAgentComesBackToARestartedRelayWithItsJobRunning(t *testing.T) {
	r := newRig(t)
	stopRelay := r.startRelay(false)
	r.startAgent("")
	job := r.gated()
	stopRelay()
	r.startRelay(true)
	r.node()
	r.write("go", "")
	if got, _ := r.result(job); got != "done" {
		t.Errorf("the result is %q", got)
	}
}

func TestJobsCanBeListedAndEndedOnABusyAgent(t *testing.T) {
	r := newRig(t)
	r.startRelay(false)
	stop := r.startAgent("process_count_max: 1")
	job, next := r.gated(), r.deliver(r.job("cmd.run", "touch "+r.path("next")+"; sleep 300"))
	begun := func() bool { _, err := os.Stat(r.path("next")); return err == nil }
	r.until("the waiting job to be announced", func() bool { return slices.Contains(r.site.Starts("web1"), next.JID) })
	if got, _ := r.result(r.deliver(r.job("saltutil.find_job", job.JID))); !strings.Contains(got, "'fun': 'cmd.run'") {
		t.Errorf("find_job gave %s", got)
	}
	if begun() {
		t.Error("two jobs run at once")
	}
	r.result(r.deliver(r.job("saltutil.kill_job", job.JID)))
	if got, result := r.result(job); !strings.Contains(got, "it was ended by job") || result.Success {
		t.Errorf("the killed job gave %q", got)
	}
	r.until("the next job", begun)
	stop()
	r.startAgent("")
	if got, _ := r.result(next); !strings.Contains(got, "the agent was stopped") {
		t.Errorf("the interrupted job gave %q", got)
	}
}

func TestGrainsAndPillarChangeOnRefresh(t *testing.T) {
	r := newRig(t)
	r.site.OnPillar = func(_ string, request endpoint.PillarRequest) (any, error) {
		role := must.Get(request.Grains.Map()).Text("role")
		return value.MapOf("minion_blackout", role == "retired", "minion_blackout_whitelist", []string{"saltutil.refresh_grains"},
			"role", role, "extra", request.Extra), nil
	}
	r.startRelay(false)
	r.startAgent("rack: {row: 4, secret: x}\npass_to_ext_pillars: ['rack:row']")
	r.want("{'rack': {'row': 4}}", "pillar.raw", "extra")
	r.write("grains", "role: retired")
	r.want("", "grains.get", "role")
	r.want("True", "saltutil.refresh_grains")
	if got, _ := r.result(r.deliver(r.job("test.ping"))); !strings.Contains(got, "blackout") {
		t.Errorf("in blackout, test.ping gave %s", got)
	}
	r.write("grains", "role: db")
	r.want("True", "saltutil.refresh_grains")
	r.want("db", "pillar.raw", "role")
}

func TestTheMineIsFedAtTheStart(t *testing.T) {
	r := newRig(t)
	loads := make(chan string, 1)
	r.site.OnCall = func(_, command string, load *value.Map) (any, error) {
		loads <- command + value.Repr(load.Get("data"))
		return true, nil
	}
	r.startRelay(false)
	r.startAgent("mine_functions: {test.ping: []}")
	if got := <-loads; got != "_mine{'test.ping': True}" {
		t.Errorf("the masters got %s", got)
	}
}

func TestAConfigThatTheAgentCannotHonourIsRefusedByName(t *testing.T) {
	r := newRig(t)
	if err := Run(t.Context(), Config{Conf: r.conf("beacons: {load: []}")}); err == nil || !strings.Contains(err.Error(), "minion:6: beacons: ") {
		t.Error(err)
	}
}
