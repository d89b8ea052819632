package beacon

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/brinemesh/brine/agentshim/standing"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/internal/yaml"
	"github.com/brinemesh/brine/policy/funcs"
)

// rig is a set of beacons on a node whose service and load the test decides.
type rig struct {
	*testing.T
	Set
	call    *funcs.Call
	entries *value.Map
	now     time.Time
	dir     string
	up      bool
	load    float64
}

func newRig(t *testing.T, config string) *rig {
	r := &rig{T: t, dir: t.TempDir(), now: time.Now()}
	data, err := yaml.Load(strings.ReplaceAll(config, "DIR", r.dir))
	r.must(err)
	r.entries = data.(*value.Map)
	type anyArgs struct {
		Args []any `arg:"args,rest" help:"Any."`
	}
	define := func(name string, result func() any) *funcs.Func {
		return funcs.Define(name, "", func(*funcs.Call, anyArgs) (any, error) { return result(), nil })
	}
	node := &funcs.Node{ID: "web1", Opts: value.MapOf("cachedir", t.TempDir()), Table: funcs.NewTable([]*funcs.Func{
		define("service.status", func() any { return r.up }),
		define("status.loadavg", func() any { return value.MapOf("1-min", r.load, "5-min", 1.0, "15-min", 1.0) }),
	})}
	r.call = node.NewCall(t.Context())
	t.Cleanup(r.Close)
	return r
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) write(name string) {
	r.must(os.WriteFile(filepath.Join(r.dir, name), []byte("x"), 0o600))
}

func (r *rig) tick() []Event {
	r.now = r.now.Add(time.Second)
	return r.Look(r.call, r.entries, r.now)
}

// want checks the events of the next second.
func (r *rig) want(events ...string) {
	r.Helper()
	var got []string
	for _, e := range r.tick() {
		e.Data.Delete("id")
		got = append(got, strings.ReplaceAll(strings.TrimPrefix(e.Tag, "salt/beacon/web1/")+" "+value.Str(e.Data), r.dir, "DIR"))
	}
	if fmt.Sprint(got) != fmt.Sprint(events) {
		r.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(events, "\n"))
	}
}

func TestInotifyFollowsNewFolders(t *testing.T) {
	r := newRig(t, "inotify: [files: {DIR: {mask: [close_write], auto_add: true, exclude: ['*.swp']}}, coalesce: true]")
	r.want()
	r.must(os.Mkdir(r.dir+"/new", 0o700))
	for _, name := range []string{"a", "a.swp", "a"} {
		r.write(name)
	}
	r.want("inotify/DIR {'path': 'DIR/a', 'change': 'IN_CLOSE_WRITE'}")
	r.write("new/b")
	r.want("inotify/DIR/new {'path': 'DIR/new/b', 'change': 'IN_CLOSE_WRITE'}")
}

func TestInotifyOutlivesAReplacedFileAndAStateRun(t *testing.T) {
	r := newRig(t, "conf: [beacon_module: inotify, files: {DIR/conf: {mask: [close_write]}}, disable_during_state_run: true]")
	r.write("conf")
	r.want()
	r.write("next")
	r.must(os.Rename(r.dir+"/next", r.dir+"/conf"))
	r.want("conf/DIR/conf {'path': 'DIR/conf', 'change': 'IN_IGNORED'}")
	r.write("conf")
	r.must(os.WriteFile(standing.RunNote(r.call.Opts.Text("cachedir")), nil, 0o600))
	r.want()
	r.write("conf")
	r.want("conf/DIR/conf {'path': 'DIR/conf', 'change': 'IN_CLOSE_WRITE'}")
}

func TestOnlyChangesAreTold(t *testing.T) {
	r := newRig(t, `service: [services: {nginx: {onchangeonly: true, uncleanshutdown: DIR}}]
load: [averages: {1m: [0, 2]}, onchangeonly: true]`)
	r.want("service/nginx {'nginx': {'running': False, 'uncleanshutdown': True}, 'service_name': 'nginx'}")
	r.want()
	r.up, r.load = true, 3
	r.want("service/nginx {'nginx': {'running': True}, 'service_name': 'nginx'}", "load/ {'1m': 3.0, '5m': 1.0, '15m': 1.0}")
	r.want()
}

func TestThresholdsAndIntervals(t *testing.T) {
	r := newRig(t, `diskusage: [/: 0%, /proc: 101, interval: 2]
memusage: [percent: 0%, run_once: true]
full: [beacon_module: memusage, percent: 101]
status: [loadavg: [1-min], enabled: false]`)
	var got []string
	for range 3 {
		for _, e := range r.tick() {
			got = append(got, e.Tag+e.Data.Text("mount"))
		}
	}
	if want := "[salt/beacon/web1/diskusage// salt/beacon/web1/memusage/ salt/beacon/web1/diskusage//]"; fmt.Sprint(got) != want {
		t.Errorf("got %v", got)
	}
}

func TestFaultsAreNamed(t *testing.T) {
	for config, want := range map[string]string{
		"ps: {processes: {}}":                        "a list of dicts",
		"ps: [process: {}]":                          "unsupported argument 'process'",
		"memusage: [percent: most]":                  "'most' is no number",
		"load: [averages: {2m: [0, 1]}]":             "1m, 5m or 15m",
		"inotify: [files: {/etc: {mask: [change]}}]": "'change' is no mask",
		"service: [services: {a: {onchange: true}}]": "unsupported argument 'onchange'",
		"journald: []":                               "there are diskusage, inotify",
	} {
		r := newRig(t, config)
		name, entry := r.entries.At(0)
		if err := Validate(r.call, name.(string), entry); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", config, err, want)
		}
		r.want()
	}
}
