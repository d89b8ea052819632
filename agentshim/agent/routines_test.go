package agent

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/tree/treetest"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/testbed/fakesite"
	"github.com/brinemesh/brine/testbed/must"
	"github.com/brinemesh/brine/testbed/need"
)

func (r *rig) scheduled(name string) (result endpoint.Result) {
	r.Helper()
	r.until("a result of the job "+name, func() bool {
		results := r.site.Results("web1")
		i := slices.IndexFunc(results, func(result endpoint.Result) bool { return result.Schedule == name })
		if i >= 0 {
			result = results[i]
		}
		return i >= 0
	})
	return result
}

func (r *rig) event(tag string) (data *value.Map) {
	r.Helper()
	r.until("the event "+tag, func() bool {
		events := r.site.Events()
		i := slices.IndexFunc(events, func(e fakesite.Event) bool { return e.Tag == tag })
		if i >= 0 {
			data = events[i].Data.(*value.Map)
		}
		return i >= 0
	})
	return data
}

func keywords(pairs ...any) *value.Map { return value.MapOf(append(pairs, "__kwarg__", true)...) }

func TestAScheduledResultWaitsForTheRelayAndReachesItsReturner(t *testing.T) {
	r := newRig(t)
	r.startRelay(false)()
	r.startAgent(fmt.Sprintf(`scheduler_before_connect: true
rawfile_json.filename: %s
schedule:
  early: {function: test.echo, args: [alone], hours: 1, returner: rawfile_json}`, r.path("ran")))
	r.until("the returner", func() bool { return strings.Contains(r.runs(), `"return": "alone"`) })
	r.startRelay(false)
	if got := r.scheduled("early"); got.JID != "" || got.Fun != "test.echo" || must.Get(got.Return.Unpack()) != "alone" {
		t.Errorf("got %+v", got)
	}
}

func TestOnlySavedChangesOutlastARestart(t *testing.T) {
	r := newRig(t)
	r.startRelay(false)
	stop := r.startAgent("")
	for _, name := range []string{"kept", "lost"} { // in this order, since a save writes the whole schedule
		r.result(r.deliver(r.job("schedule.add", name, keywords("function", "test.ping", "when", "2999-01-01 10:00", "persist", name == "kept"))))
	}
	r.want("{'result': True, 'next_fire_time': '2999-01-01T10:00:00'}", "schedule.show_next_fire_time", "lost")
	r.result(r.deliver(r.job("schedule.run_job", "lost")))
	r.scheduled("lost")
	stop()
	r.until("the agent to leave", func() bool { return r.site.Attached() == 0 })
	r.startAgent("")
	if got, _ := r.result(r.deliver(r.job("schedule.list"))); !strings.Contains(got, "kept:") || strings.Contains(got, "lost") {
		t.Errorf("the schedule is\n%s", got)
	}
}

func TestBeaconsAndStartupStates(t *testing.T) {
	need.Program(t, "python3")
	r := newRig(t)
	r.site.Tree = new(treetest.Blobs).Build(t, map[string]string{
		"start.sls": "sync: saltutil.sync_beacons\ncount: {beacon.present: [upto: 2]}",
		"_beacons/count.py": `def beacon(config):
    __context__["n"] = __context__.get("n", 0) + 1
    return [{"tag": "done", "id": "db1"}] if __context__["n"] == config[0]["upto"] else []`,
	})
	r.startRelay(false)
	r.startAgent("startup_states: sls\nsls_list: [start]\nbeacons: {ps: [processes: {nosuch: stopped}]}")
	if got := value.Str(r.event("salt/beacon/web1/ps/")); got != "{'nosuch': 'Stopped', 'id': 'web1'}" {
		t.Errorf("ps told %s", got)
	}
	if got := value.Str(r.event("salt/beacon/web1/count/done")); got != "{'id': 'web1'}" {
		t.Errorf("the tree's beacon told %s", got)
	}
}

func TestFaultyRoutinesStopTheAgentAtItsStart(t *testing.T) {
	r := newRig(t)
	for config, want := range map[string]string{
		"schedule: {a: {function: test.ping, secnods: 1}}": "job 'a': unknown or unsupported argument 'secnods'",
		"schedule: [a]":          "must be a dict",
		"beacons: {nosuch: []}":  "the beacon 'nosuch' is not available",
		"startup_states: always": "expected highstate, sls or top",
	} {
		r.must(os.RemoveAll(r.path("var")))
		if err := Run(t.Context(), Config{Conf: r.conf(config)}); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "minion:6") {
			t.Errorf("%s: got %v, want %s", config, err, want)
		}
	}
}
