package automation_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/testbed/sim"
)

const echoToSender = "echo:\n  local.test.echo:\n    - tgt: {{ data.id }}\n    - arg: [{{ data.n }}]\n"

func TestFiveHundredNodesThatJoinAtOnceGetOneBaselineEach(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	given := files{
		"master":        "auto_accept: true\nreactor: [{salt/minion/*/start: DIR/start.sls}]",
		"start.sls":     "baseline:\n  local.state.apply:\n    - tgt: {{ data.id }}\n    - arg: [base]",
		"salt/base.sls": "ok: test.nop",
	}
	inLab(t, 3, given, func(l lab) {
		var joining sync.WaitGroup
		var nodes []*sim.Node
		for i := range 500 {
			n := l.NewNode(fmt.Sprintf("new%03d", i))
			n.Connect(l.relay)
			nodes = append(nodes, n)
		}
		l.Eventually("all are in", func() bool { return !slices.ContainsFunc(nodes, func(n *sim.Node) bool { return n.Site() == nil }) })
		log := l.Leader().Parts.Events
		before := log.Last()
		for _, n := range nodes {
			joining.Go(func() {
				if err := n.Site().Event(l.Context(), n.ID, "salt/minion/"+n.ID+"/start", pack(value.MapOf("id", n.ID))); err != nil {
					l.Error(err)
				}
			})
		}
		for grown := log.Grown(); log.Last() < before+100; grown = log.Grown() {
			<-grown
		}
		l.replaceLeader()
		joining.Wait()
		l.Eventually("each has its baseline", func() bool {
			return !slices.ContainsFunc(nodes, func(n *sim.Node) bool { return len(n.Executions()) == 0 })
		})
		time.Sleep(5 * time.Second)
		jobs, err := l.client().Jobs(l.Context(), client.JobQuery{Limit: 1000, State: client.Succeeded})
		if l.Must(err); len(jobs) != 500 || slices.ContainsFunc(nodes, func(n *sim.Node) bool { return len(n.Executions()) != 1 }) {
			l.Errorf("%d baselines succeeded, or a node had two", len(jobs))
		}
	})
}

func TestReactionsKeepTheirOrderThroughLostLeaders(t *testing.T) {
	inLab(t, 3, files{"master": "reactor: [{app/*: DIR/echo.sls}]", "echo.sls": echoToSender}, func(l lab) {
		var want []string
		for n := range 30 {
			l.fire(l.web1, "app/x", "n", n)
			if want = append(want, fmt.Sprintf("[%d]", n)); n%10 == 5 {
				l.replaceLeader()
			}
		}
		l.Eventually("all have run", func() bool { return len(l.web1.Executions()) >= len(want) })
		jobs, err := l.client().Jobs(l.Context(), client.JobQuery{})
		var got []string
		for _, job := range slices.Backward(jobs) {
			got = append(got, show(job.PackedArgs))
		}
		if l.Must(err); !slices.Equal(got, want) || len(l.web1.Executions()) != len(want) {
			l.Errorf("the jobs are %v, and the node had %v", got, handed(l.web1))
		}
	})
}

func TestABrokenFileIsNamedAndStopsNothingElse(t *testing.T) {
	given := files{
		"master":        "reactor: [{app/*: [DIR/r/bad.sls, DIR/r/gone.sls, salt://echo.sls]}, {other: DIR/r/plain.sls}]",
		"r/bad.sls":     "a: b\n{% if %}",
		"r/plain.sls":   "a: runner.manage.upp",
		"r/secret.pem":  "not a reaction",
		"salt/echo.sls": echoToSender,
	}
	inLab(t, 1, given, func(l lab) {
		l.awaitWarning("DIR/r/bad.sls:2")
		l.awaitWarning("DIR/r/gone.sls is missing")
		l.awaitWarning("did you mean 'manage.up'")
		l.fire(l.web1, "app/x", "n", "a\n    - tgt: '*'")
		l.awaitJobs(l.web1, `["a\n    - tgt: '*'"]`)
		l.awaitDeed("DIR/r/bad.sls", client.OutcomeRefused, "bad.sls:2")

		l.write("r/bad.sls", "mended:\n  local.test.echo:\n    - tgt: db1\n    - arg: [mended]")
		l.fire(l.web1, "app/x", "n", 2)
		l.awaitJobs(l.db1, "['mended']")

		store := l.Leader().Parts.Revisions
		disk, err := store.PillarSources(l.Context(), store.Current())
		l.Must(err)
		if _, err := disk.Open(l.dir[1:] + "/r/secret.pem"); err == nil {
			l.Error("a file beside the reactor's was copied into the revision")
		}
	})
}

func TestLoopsAndStormsMeetLimits(t *testing.T) {
	given := files{
		"master":    "brine_reactor_limit: 5\nreactor: [{salt/job/*/ret/db1: DIR/again.sls}, {app/*: DIR/echo.sls}, {salt/run/*/ret: DIR/run.sls}]",
		"again.sls": "again:\n  local.test.ping:\n    - tgt: db1",
		"run.sls":   "again: runner.test.arg",
		"echo.sls":  echoToSender,
	}
	inLab(t, 1, given, func(l lab) {
		l.Submit("db1", "test.ping")
		l.awaitDeed("DIR/again.sls", client.OutcomeRefused, "a loop")
		l.awaitJobs(l.db1, "[]", "[]", "[]", "[]")

		_, err := l.client().CallRunner(l.Context(), client.RunnerRequest{Call: client.Call{Function: "test.arg"}})
		l.Must(err)
		l.awaitDeed("DIR/run.sls", client.OutcomeSkipped, "made this call itself")

		time.Sleep(time.Until(time.Now().Truncate(time.Minute).Add(time.Minute)))
		for n := range 8 {
			l.fire(l.web1, "app/x", "n", n)
		}
		l.Eventually("each event is counted", func() bool {
			list, _ := l.client().Rules(l.Context())
			return fmt.Sprint(list.Rules[1].Counts) == "map[refused:3 started:5]"
		})
		l.awaitDeed("DIR/echo.sls", client.OutcomeRefused, "a storm")
	})
}

func TestTheReactorSaysHowFarBehindItIs(t *testing.T) {
	inLab(t, 1, files{"master": "reactor: [{app/*: DIR/echo.sls}]", "echo.sls": echoToSender}, func(l lab) {
		behind := func() uint64 {
			list, err := l.client().Rules(l.Context())
			l.Must(err)
			return list.Behind
		}
		l.Eventually("it has caught up", func() bool { return behind() == 0 })
		l.fire(l.web1, "other/x")
		l.Eventually("it is behind", func() bool { return behind() > 0 })
		l.fire(l.web1, "app/x", "n", 1)
		l.Eventually("it has caught up again", func() bool { return len(l.web1.Executions()) == 1 && behind() == 0 })
	})
}

func TestARuleGivesEachNewWebServerItsStateOnce(t *testing.T) {
	inLab(t, 1, nil, func(l lab) {
		l.save("group", "web", client.GroupSpec{Pattern: "web*"})
		l.save(client.KindEventRule, "baseline", client.EventRuleSpec{
			Tag: "joined", Where: map[string]string{"stage": "prod*"}, Group: "web", Once: true, Function: "test.echo", Args: []string{"text={{ data.stage }}"},
		})
		l.fire(l.db1, "joined", "stage", "prod")
		l.awaitDeed("baseline", client.OutcomeSkipped, "db1 is not among 'web'")
		l.fire(l.web1, "joined", "stage", "test")
		l.awaitDeed("baseline", client.OutcomeSkipped, "does not match")
		l.fire(l.web1, "joined", "stage", "prod: x")
		l.fire(l.web1, "joined", "stage", "prod")
		l.awaitDeed("baseline", client.OutcomeSkipped, "has reacted to this node")
		l.awaitJobs(l.web1, "[{'__kwarg__': True, 'text': 'prod: x'}]")
		l.awaitJobs(l.db1)

		trials, err := l.client().TryRules(l.Context(), client.SampleEvent{Tag: "joined", Node: "web1", Data: []byte(`{"stage": "prod"}`)})
		if l.Must(err); len(trials) != 1 || trials[0].Outcome != client.OutcomeStarted || !slices.Equal(trials[0].Nodes, []string{"web1"}) {
			l.Errorf("the trial gave %+v", trials)
		}
	})
}

func TestWhatCouldNeverRunIsNotSaved(t *testing.T) {
	inLab(t, 1, nil, func(l lab) {
		type rule = client.EventRuleSpec
		type schedule = client.ScheduleSpec
		for want, spec := range map[string]any{
			"args[1]:1":                rule{Tag: "a", Function: "a.b", Args: []string{"x", "{{ a b }}"}},
			"needs a group or a":       rule{Tag: "a", Function: "a.b", RunOn: "all"},
			"did you mean 'manage.up'": rule{Tag: "a", Function: "manage.upp", Client: "runner"},
			"fixed arguments":          rule{Tag: "a", Function: "a.b", Site: "lab", Args: []string{"{{ tag }}"}},
			"one name":                 rule{Tag: "a", Function: "state.apply motd"},
			"either every":             schedule{Function: "a.b", Target: "*"},
			"give a group or a":        schedule{Function: "a.b", Every: "1h"},
			"not a time zone":          schedule{Function: "a.b", Target: "*", Cron: "@daily", Zone: "Mars"},
			"regex":                    schedule{Function: "a.b", Target: "a", TargetType: "regex", Every: "1h"},
			"needs a secret":           client.ReturnerSpec{Type: "webhook", Address: "http://127.0.0.1:1", Jobs: true},
			"given nothing":            client.ReturnerSpec{Type: "syslog"},
		} {
			kind := client.KindReturner
			switch spec.(type) {
			case rule:
				kind = client.KindEventRule
			case schedule:
				kind = client.KindSchedule
			}
			if _, err := l.client().Save(l.Context(), client.Ref{Kind: kind, Name: "x"}, spec); !client.HasCode(err, client.CodeInvalid) || !strings.Contains(err.Error(), want) {
				l.Errorf("%+v: got %v, want %s", spec, err, want)
			}
		}
	})
}

func TestEachStartOfANodeHasOneAuthEvent(t *testing.T) {
	inLab(t, 1, files{"master": "auto_accept: true"}, func(l lab) {
		stranger := l.NewNode("new1")
		stranger.Connect(l.relay)
		l.AwaitPresence(stranger.ID, true)
		for _, n := range []*sim.Node{l.web1, stranger} {
			tag := "salt/minion/" + n.ID + "/start"
			for starts := 1; starts <= 2; starts++ {
				l.fire(n, tag, "id", n.ID)
				l.Eventually("the start is logged", func() bool { return len(l.events(tag)) == starts })
				accepted := slices.DeleteFunc(l.events("salt/auth"), func(e string) bool { return !strings.Contains(e, "'act': 'accept', 'id': '"+n.ID) })
				if len(accepted) != starts {
					l.Errorf("%d starts of %s gave %q", starts, n.ID, accepted)
				}
			}
		}
	})
}
