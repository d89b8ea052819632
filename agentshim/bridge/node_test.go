package bridge_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/internal/wake"
	"github.com/brinemesh/brine/testbed/must"
	"github.com/brinemesh/brine/testbed/simminion"
)

func functions() map[string]simminion.Function {
	return map[string]simminion.Function{
		"test.sleep": func(ctx context.Context, call simminion.Call) (any, error) {
			seconds, _ := call.Args[0].(int64)
			wake.Sleep(ctx, time.Duration(seconds)*time.Second)
			return "slept", nil
		},
		"test.job":    func(_ context.Context, call simminion.Call) (any, error) { return call.Job, nil },
		"pillar.item": func(_ context.Context, call simminion.Call) (any, error) { return call.Job.Get("ret"), nil },
	}
}

func TestOptionsCannotRedirectAJob(t *testing.T) {
	simulate(t, func(r *rig) {
		r.run(simminion.Config{ID: "web1", Functions: functions()})
		job := newJob(1, "test.job")
		job.Options = must.Get(value.Pack(value.MapOf("ret", "syslog", "metadata", value.MapOf("ticket", 7), "fun", "cmd.run", "tgt", "*")))
		if err := r.site.Node("web1").Deliver(job); err != nil {
			r.Fatal(err)
		}
		synctest.Wait()
		seen := must.Get(resultOf(r.site, "web1", job.JID).Return.Map())
		seen.Delete("serial")
		expect(r, "the job", seen, "{'jid': '"+job.JID+"', 'fun': 'test.job', 'arg': [], 'tgt': ['web1'], 'tgt_type': 'list', "+
			"'ret': 'syslog,local_cache', 'user': 'root', 'metadata': {'ticket': 7}, 'start_event': True}")
		expect(r, "starts", r.site.Starts("web1"), "['"+job.JID+"']")
	})
}

func TestPillarIsNotCopiedToTheMinionsDisk(t *testing.T) {
	simulate(t, func(r *rig) {
		r.run(simminion.Config{ID: "web1", Functions: functions()})
		alone, among := r.deliver("web1", "pillar.item"), r.deliver("web1", "test.echo,pillar.item", []any{"x"}, []any{})
		synctest.Wait()
		expect(r, "returners", resultOf(r.site, "web1", alone).Return, "''")
		expect(r, "returners among other functions", resultOf(r.site, "web1", among).Return, "{'test.echo': 'x', 'pillar.item': ''}")
	})
}

func TestReturnIsAcknowledgedOnlyOnceStored(t *testing.T) {
	simulate(t, func(r *rig) {
		full := time.Now().Add(7 * time.Second)
		r.site.OnReturn = func(string, endpoint.Result) error {
			if time.Now().Before(full) {
				return errors.New("the disk is full")
			}
			return nil
		}
		r.run(simminion.Config{ID: "web1"})
		jid := r.deliver("web1", "test.ping")
		r.within(time.Minute, "the return is repeated", func() bool { return resultOf(r.site, "web1", jid) != nil })
		r.expectLogged("the disk is full")
	})
}

func TestRunOfTheMinionsOwnIsStoredOnce(t *testing.T) {
	simulate(t, func(r *rig) {
		m := r.caller("web1")
		request := must.Get(m.Seal(value.MapOf("cmd", "_return", "jid", "req", "fun", "test.echo", "arg", []any{"x"}, "return", "x", "retcode", 2)))
		must.Get(m.Send(r.Context(), request))
		must.Get(m.Send(r.Context(), request))
		results := r.site.Results("web1")
		if len(results) != 1 {
			r.Fatalf("%d results were stored", len(results))
		}
		got := results[0]
		expect(r, "the run", []any{got.JID, got.Fun, must.Get(got.Args.Unpack()), got.Retcode, got.Success}, "['', 'test.echo', ['x'], 2, False]")
	})
}

func TestResultThatEndedInAnOutageIsRecovered(t *testing.T) {
	simulate(t, func(r *rig) {
		r.run(simminion.Config{ID: "web1", Functions: functions()})
		short, long := r.deliver("web1", "test.sleep", 10), r.deliver("web1", "test.sleep", 1000)
		synctest.Wait()
		r.outage(2 * time.Minute)
		r.awaitAttached(1)
		node := r.site.Node("web1")
		expect(r, "results", len(r.site.Results("web1")), "0")
		expect(r, "running", must.Get(node.Running(r.Context())), "['"+long+"']")
		result := must.Get(node.Recover(r.Context(), short))
		expect(r, "the copy", []any{result.JID == short, must.Get(result.Return.Unpack()), result.Success}, "[True, 'slept', True]")
		expect(r, "no copy of a running job", must.Get(node.Recover(r.Context(), long)) == nil, "True")
		expect(r, "grains", must.Get(node.Grains(r.Context())), "{'id': 'web1', 'simulated': True}")
	})
}

func TestQuestionEndsWhenTheMinionLeaves(t *testing.T) {
	simulate(t, func(r *rig) {
		host := r.network.Host(natAddr)
		r.run(simminion.Config{ID: "web1", Dial: host.Dial})
		host.Cut()
		if jids, err := r.site.Node("web1").Running(r.Context()); err == nil {
			r.Errorf("silence was taken for the answer %v", jids)
		}
	})
}

// A minion's copies are swept while it gets jobs, and once more when the last is old enough.
func TestCopiesAreSweptUntilNoneIsLeft(t *testing.T) {
	simulate(t, func(r *rig) {
		r.config.Heartbeat = time.Minute
		r.restart()
		sweeps := make(chan time.Time, 100)
		r.run(simminion.Config{ID: "web1", Functions: map[string]simminion.Function{
			"file.find": func(_ context.Context, call simminion.Call) (any, error) {
				expect(r, "the folder", call.Kwargs.Get("path"), "'/simulated/jobs'")
				sweeps <- time.Now()
				return nil, nil
			},
		}})
		r.deliver("web1", "test.ping")
		time.Sleep(48 * time.Hour)
		expect(r, "sweeps with no copy made", len(sweeps), "0")
		r.deliver("web1", "test.echo", "first")
		time.Sleep(10 * time.Hour)
		r.deliver("web1", "test.echo", "last")
		copied := time.Now()
		r.restart()
		time.Sleep(100 * time.Hour)
		if len(sweeps) != 2 {
			r.Fatalf("%d sweeps", len(sweeps))
		}
		expect(r, "hours after the last copy", []any{int((<-sweeps).Sub(copied).Hours()), int((<-sweeps).Sub(copied).Hours())}, "[15, 40]")
	})
}
