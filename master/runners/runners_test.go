package runners_test

import (
	"context"
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/saltargs"
	"github.com/brinemesh/brine/internal/tree"
	"github.com/brinemesh/brine/internal/tree/treetest"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/runners"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/testbed/fakemaster"
)

// rig is a simulated master with runners on it.
type rig struct {
	*client.Client
	t       *testing.T
	fake    *fakemaster.Master
	runners *runners.Runners
	files   map[string]string
	fired   []string
}

func newRig(t *testing.T, nodes ...fakemaster.Node) *rig {
	r := &rig{t: t, fake: fakemaster.Start(t, nodes...)}
	var err error
	if r.Client, err = client.New(client.Config{URL: r.fake.URL, Msgpack: true}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(r.Close)
	extra := funcs.Define("extra.fail", "Fail.", func(c *funcs.Call, _ funcs.None) (any, error) {
		c.SetRetcode(3)
		return c.Opts.Get("timeout"), nil
	})
	r.runners = runners.New(r, value.MapOf("timeout", 60, "gather_job_timeout", 60, "roots", value.MapOf("base", []string{"/srv"})), []*funcs.Func{extra})
	return r
}

func (r *rig) Files(context.Context, ...string) (*tree.Tree, error) {
	return new(treetest.Blobs).Build(r.t, r.files), nil
}

func (r *rig) Fire(_ context.Context, tag string, packed value.Packed) error {
	data, err := packed.Unpack()
	r.fired = append(r.fired, tag+" "+value.Repr(data))
	return err
}

// run takes a command line whose words have " | " or, without that, a space between them.
func (r *rig) run(line string) (string, client.RunnerResult) {
	words := strings.Fields(line)
	if strings.Contains(line, " | ") {
		words = strings.Split(line, " | ")
	}
	args, _ := value.Pack(value.NewList(saltargs.Join(saltargs.Parse(words[1:]))...))
	result, err := r.runners.Run(r.t.Context(), "", client.RunnerRequest{Call: client.Call{Function: words[0], PackedArgs: args}})
	if err != nil {
		return "error: " + err.Error(), result
	}
	data, _ := value.Packed(result.PackedReturn).Unpack()
	return value.Repr(data), result
}

// check takes command lines and their results in turn.
func (r *rig) check(pairs ...string) {
	r.t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		if got, _ := r.run(pairs[i]); got != pairs[i+1] {
			r.t.Errorf("%s\n got %s\nwant %s", pairs[i], got, pairs[i+1])
		}
	}
}

func (r *rig) submit(request client.JobRequest) {
	r.t.Helper()
	if _, err := r.SubmitJob(r.t.Context(), request); err != nil {
		r.t.Fatal(err)
	}
}

func job(target, kind, function string) client.JobRequest {
	return client.JobRequest{Selector: client.Selector{Target: target, TargetType: kind}, Call: client.Call{Function: function}}
}

func answering(id string, result any) fakemaster.Node {
	return fakemaster.Node{ID: id, Answer: func(string, []any, *value.Map) (any, int) { return result, 0 }}
}

func TestMistakesAreRefusedByName(t *testing.T) {
	newRig(t).check(
		"manage.stauts", "error: 'manage.stauts' is not available; did you mean 'manage.status'?",
		"cloud.profile", "error: 'cloud.profile' is not available; `salt-run -d` lists the runners",
		"jobs.list_job", "error: Passed invalid arguments to jobs.list_job: missing required argument 'jid'; call it as jobs.list_job(jid)",
		"jobs.active display_progress=1", "error: Passed invalid arguments to jobs.active: unknown or unsupported argument 'display_progress'; call it as jobs.active()",
		"jobs.list_jobs_filter 0", "error: count must be from 1 to 100000",
		"jobs.list_jobs end_time=soon", "error: end_time: 'soon' is not a time such as '2026-03-16 19:00' or '2026, Mar 16 19:00'",
		"salt.execute web1 test.echo hi", "error: arg must be a list, as in arg='[hi]'",
	)
}

func TestAddedRunnerSeesTheTimeoutAndSetsTheRetcode(t *testing.T) {
	r := newRig(t)
	result, err := r.runners.Run(t.Context(), "", client.RunnerRequest{Call: client.Call{Function: "extra.fail"}, TimeoutSeconds: 7})
	if data, _ := value.Packed(result.PackedReturn).Unpack(); err != nil || data != int64(7) || result.Retcode != 3 {
		t.Errorf("got %v with retcode %d, %v", data, result.Retcode, err)
	}
	if data, err := r.runners.Call(t.Context(), "extra.fail", nil, nil); err != nil || data != int64(60) {
		t.Errorf("the next call got %v, %v", data, err)
	}
}

func TestEveryRunnerIsDocumented(t *testing.T) {
	data, err := newRig(t).runners.Call(t.Context(), "doc.runner", nil, nil)
	docs, _ := data.(*value.Map)
	if err != nil || !strings.Contains(docs.Text("manage.down"), "removekeys: Delete") || !docs.Has("extra.fail") {
		t.Errorf("got %s, %v", value.Repr(data), err)
	}
}

func TestSmallRunners(t *testing.T) {
	r := newRig(t, fakemaster.Node{ID: "web1"})
	r.check(
		"test.arg 1 a=b", "{'args': [1], 'kwargs': {'a': 'b'}}",
		"test.sleep 0", "True",
		"config.get roots:base", "['/srv']",
		"config.get roots/base/0 delimiter=/", "'/srv'",
		"config.get nothing", "''",
		"match.compound_matches web* web1", "{'res': 'web1'}",
		"match.compound_matches db* web1", "{'res': False}",
		"event.send | my/tag | {n: 1}", "True",
		"event.send bare", "True",
	)
	if got := strings.Join(r.fired, "; "); got != "my/tag {'n': 1}; bare {}" {
		t.Errorf("fired %s", got)
	}
}

func TestFileServer(t *testing.T) {
	r := newRig(t)
	r.files = map[string]string{"top.sls": "", "_modules/shop.py": "", "_runners.txt": ""}
	r.check(
		"fileserver.envs", "['base']",
		"fileserver.file_list backend=roots", "['_modules/shop.py', '_runners.txt', 'top.sls']",
		"fileserver.file_list nowhere", "[]",
		"fileserver.symlink_list", "{}",
		"saltutil.sync_runners", "[]",
	)
	if got, _ := r.run("saltutil.sync_all"); !strings.Contains(got, "'modules': []") {
		t.Errorf("with only extensions for nodes: %s", got)
	}
	r.files["_runners/deploy.py"] = ""
	if got, _ := r.run("saltutil.sync_all"); !strings.HasPrefix(got, "error: _runners/deploy.py (in base) cannot be synced") {
		t.Errorf("with a runner in Python: %s", got)
	}
}

func TestResultsAreGatheredAndPooled(t *testing.T) {
	newRig(t, answering("a", "3006.9"), answering("b", funcs.SaltVersion), answering("c", funcs.SaltVersion), fakemaster.Node{ID: "d", Stuck: client.Unreachable}).check(
		"salt.execute | [a, d] | test.version | tgt_type=list", "{'a': '3006.9', 'd': False}",
		"survey.hash | not d | test.version", "[{'pool': ['b', 'c'], 'result': '3008.4'}, {'pool': ['a'], 'result': '3006.9'}]",
		"survey.hash | not d | test.version | survey_sort=up", "[{'pool': ['a'], 'result': '3006.9'}, {'pool': ['b', 'c'], 'result': '3008.4'}]",
		"manage.versions", "{'Minion requires update': {'a': '3006.9'}, 'Up to date': {'b': '3008.4', 'c': '3008.4'}, 'Minion offline': {'d': False}, 'Master': '3008.4'}",
		"salt.execute z test.ping", "error: no node matches 'z'",
	)
}

func TestNodesOutOfReachAreDownWithoutAWait(t *testing.T) {
	newRig(t, fakemaster.Node{ID: "dead", Stuck: client.Unreachable}, fakemaster.Node{ID: "far", Stuck: client.Queued}, fakemaster.Node{ID: "well"}).check(
		"manage.status timeout=86400", "{'up': ['well'], 'down': ['dead', 'far']}",
		"manage.up tgt=z", "[]",
		"manage.down tgt=d*", "['dead']",
		"manage.present", "['well']",
		"manage.not_alived subset=far,well", "['far']",
	)
}

func TestSilentNodeIsDownAfterTheTimeout(t *testing.T) {
	newRig(t, fakemaster.Node{ID: "hung", Stuck: client.Sent}).check("manage.status timeout=0.01 gather_job_timeout=0.01", "{'up': [], 'down': ['hung']}")
}

func TestKeysAreNotRemovedForAnOutage(t *testing.T) {
	r := newRig(t, fakemaster.Node{ID: "dead", Stuck: client.Unreachable}, fakemaster.Node{ID: "well"})
	r.fake.Status.Sites[0].Up = false
	if got, _ := r.run("manage.down removekeys=True"); !strings.Contains(got, "no key was deleted: dead is at the site lab") || len(r.fake.Keys.Nodes) != 2 {
		t.Errorf("got %s, leaving %v", got, r.fake.Keys.Nodes)
	}
	r.fake.Status.Sites[0].Up = true
	r.check("manage.down removekeys=True", "['dead']")
	if keys := r.fake.Keys.Nodes; len(keys) != 1 || keys[0].ID != "well" {
		t.Errorf("left %v", keys)
	}
}

func TestJobIsLookedUp(t *testing.T) {
	r := newRig(t, answering("a", "done"), fakemaster.Node{ID: "b", Stuck: client.Unreachable})
	request := job("a,b", "list", "cmd.run")
	request.Options = []byte(`{"metadata": {"ticket": 7}}`)
	r.submit(request)
	jid := fakemaster.JID(1)
	details := "'Function': 'cmd.run', 'Arguments': [], 'Target': ['a', 'b'], 'Target-type': 'list', 'User': 'root', 'Metadata': {'ticket': 7}, " +
		"'StartTime': '2026, Mar 14 09:00:01.000000', 'Minions': ['a', 'b'], 'Result': {'a': {'return': 'done', 'retcode': 0, 'success': True}}}"
	r.check(
		"jobs.lookup_jid "+jid, "{'a': 'done'}",
		"jobs.lookup_jid "+jid+" returned=False missing=True", "{'b': 'Minion did not return'}",
		"jobs.exit_success "+jid, "{'a': True, 'b': False}",
		"jobs.list_job "+jid, "{'jid': '"+jid+"', "+details,
		"jobs.last_run | metadata={ticket: 7}", "{'"+jid+"': {"+details+"}",
		"jobs.last_run | metadata={ticket: 8}", "False",
		"jobs.lookup_jid 1", "{}",
		"jobs.print_job 1", "{'1': {'Error': 'Cannot contact returner or no job with this jid', 'StartTime': '', 'Result': {}}}",
	)
}

func TestActiveJobsJoinTheNodesWordWithTheRecord(t *testing.T) {
	running := []any{value.MapOf("jid", fakemaster.JID(1), "pid", 42), "noise", value.MapOf("jid", "req", "pid", 43, "fun", "mine.update")}
	r := newRig(t, answering("a", running), answering("b", "no such function"), fakemaster.Node{ID: "c", Stuck: client.Unreachable})
	r.submit(job("b", "", "test.sleep"))
	r.check("jobs.active", "{'"+fakemaster.JID(1)+"': {'Function': 'test.sleep', 'Arguments': [], 'Target': 'b', 'Target-type': 'glob', 'User': 'root', "+
		"'StartTime': '2026, Mar 14 09:00:01.000000', 'Running': [{'a': 42}], 'Returned': ['b']}, "+
		"'req': {'Function': 'mine.update', 'Arguments': [], 'Target': None, 'Target-type': None, 'User': None, 'StartTime': '', 'Running': [{'a': 43}], 'Returned': []}}")
	newRig(t).check("jobs.active", "{}")
}

func TestHistoryIsSearchedAcrossPages(t *testing.T) {
	r := newRig(t, fakemaster.Node{ID: "web1"})
	r.submit(job("web1,db1", "list", "test.ping,cmd.run"))
	for range 1100 {
		r.submit(job("web*", "", "test.ping"))
	}
	r.submit(job("*", "", "saltutil.find_job"))
	for line, want := range map[string]int{
		"jobs.list_jobs": 1102,
		"jobs.list_jobs search_function=cmd.*,salt*":                                           2,
		"jobs.list_jobs search_target=db?":                                                     1,
		"jobs.list_jobs search_target=db? search_function=salt*":                               0,
		"jobs.list_jobs | end_time=2026, Mar 14 09:01":                                         60,
		"jobs.list_jobs start_time=2026-03-14T10:00:03+01:00 end_time=2026-03-14T09:00:04.500": 2,
		"jobs.list_jobs start_time=2026-03-15":                                                 0,
	} {
		if got, _ := r.run(line); strings.Count(got, "'Function'") != want || strings.HasPrefix(got, "error") {
			t.Errorf("%s: want %d jobs, got %.300s", line, want, got)
		}
	}
	got, result := r.run("jobs.list_jobs_filter 2 outputter=txt")
	if older := strings.Index(got, fakemaster.JID(1100)); older < 0 || older > strings.Index(got, fakemaster.JID(1101)) || result.Out != "txt" {
		t.Errorf("the latest two, as %q: %s", result.Out, got)
	}
}
