package automation_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/saltargs"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/automation/peers"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/testbed/sim"
)

// request reads a client and a command line.
func request(line string) client.RunnerRequest {
	words := strings.Fields(line)
	args := pack(value.NewList(saltargs.Join(saltargs.Parse(words[2:]))...))
	return client.RunnerRequest{Client: words[0], Call: client.Call{Function: words[1], PackedArgs: args}}
}

func (l lab) call(line string) string {
	result, err := l.client().CallRunner(l.Context(), request(line))
	if err != nil {
		return "error: " + err.Error()
	}
	return show(result.PackedReturn)
}

func TestWheel(t *testing.T) {
	inLab(t, 1, nil, func(l lab) {
		for _, id := range []string{"new1", "new2"} {
			l.web1.Site().SignIn(l.Context(), id, sim.KeyOf(id), nil)
		}
		for _, c := range [][2]string{
			{"wheel key.list un", "{'minions_pre': ['new1', 'new2']}"},
			{"wheel key.reject new1,web1", "{'minions': ['web1'], 'minions_rejected': ['new1']}"},
			{"wheel key.accept new*", "{'minions': ['new2'], 'minions_rejected': ['new1']}"},
			{`wheel key.accept_dict {"minions_rejected":["new1"]} include_rejected=True`, "{'minions': ['new1']}"},
			{"wheel key.delete new?", "{}"},
			{"wheel key.gen_accept web1", "{}"},
			{"wheel key.gen keysize=8", "error: keysize must be from 2048 to 8192"},
			{"wheel minions.connected", "['db1', 'web1']"},
			{"wheel key.list_all", "{'minions': ['db1', 'web1'], 'minions_pre': [], 'minions_rejected': [], 'minions_denied': [], 'local': ['master.pem', 'master.pub']}"},
			{"wheel config.apply", "error: 'config.apply' is not available"},
			{"caller test.ping", `error: client must be runner or wheel, not "caller"`},
			{"runner salt.cmd test.echo here", "'here'"},
		} {
			if got := l.call(c[0]); got != c[1] {
				l.Errorf("%s\n got %s\nwant %s", c[0], got, c[1])
			}
		}
		seeded, err := l.client().CallRunner(l.Context(), request("wheel key.gen_accept new3"))
		l.Must(err)
		kept := fmt.Sprint(l.events(seeded.Tag + "/ret"))
		if !strings.Contains(show(seeded.PackedReturn), "PRIVATE KEY") || !strings.Contains(kept, "not kept") || l.call("wheel key.glob_match new3") != "{'minions': ['new3']}" {
			l.Errorf("the key was not given or not accepted, or the record has it: %.200s", kept)
		}
	})
}

func TestACallThatALostLeaderHadBegunIsUnknownAndNotRepeated(t *testing.T) {
	inLab(t, 3, nil, func(l lab) {
		slow := request("runner test.sleep 5")
		slow.Async = true
		begun, err := l.client().CallRunner(l.Context(), slow)
		l.Must(err)
		time.Sleep(time.Second)
		if got := l.call("runner jobs.master"); !strings.Contains(got, begun.JID) {
			l.Errorf("jobs.master gave %s", got)
		}
		l.replaceLeader()
		l.Await(begun.JID, l.Job(begun.JID).Target, client.Unknown)
		if got := l.events(begun.Tag + "/ret"); len(got) != 1 || !strings.Contains(got[0], "'success': False") {
			l.Errorf("its events are %q", got)
		}
	})
}

func TestAPeerGetsOnlyWhatItMayAsk(t *testing.T) {
	inLab(t, 3, files{"master": "peer: {web1: [test.echo]}\npeer_run: {web1: [test.arg]}"}, func(l lab) {
		ask := func(n *sim.Node, command string, pairs ...any) (*value.Map, error) {
			reply, err := n.Site().Call(l.Context(), n.ID, command, pack(value.MapOf(pairs...)))
			if err != nil {
				return nil, err
			}
			return reply.Map()
		}
		// A relay may reach any master.
		parts := l.Follower().Parts
		follower := &peers.Server{Office: parts.Office}
		answer, err := follower.Answer(l.Context(), sitewire.NodeRequest{ID: "web1", Command: "minion_pub", Load: pack(value.MapOf("tgt", "db1", "fun", "test.echo", "arg", []string{"5"}))})
		l.Must(err)
		started, _ := answer.Value.Map()
		jid := started.Text("jid")
		l.Await(jid, "db1", client.Succeeded)
		if results, err := ask(l.web1, "pub_ret", "jid", jid); err != nil || value.Repr(results) != "{'db1': {'ret': 5}}" {
			l.Errorf("got %s, %v", value.Repr(results), err)
		}
		for what, refused := range map[string]func() (*value.Map, error){
			"another's results": func() (*value.Map, error) { return ask(l.db1, "pub_ret", "jid", jid) },
			"an unlisted node":  func() (*value.Map, error) { return ask(l.db1, "minion_pub", "tgt", "web1", "fun", "test.echo") },
			"another function":  func() (*value.Map, error) { return ask(l.web1, "minion_pub", "tgt", "db1", "fun", "cmd.run") },
			"a second function": func() (*value.Map, error) {
				return ask(l.web1, "minion_pub", "tgt", "db1", "fun", "test.echo,cmd.run", "arg", []string{"a", "b"})
			},
			"a pattern on pillar": func() (*value.Map, error) {
				return ask(l.web1, "minion_pub", "tgt", "db1 or I@password:a*", "tgt_type", "compound", "fun", "test.echo")
			},
			"another runner": func() (*value.Map, error) { return ask(l.web1, "minion_runner", "fun", "manage.up") },
		} {
			if _, err := refused(); !errors.Is(err, endpoint.ErrRefused) {
				l.Errorf("%s: got %v", what, err)
			}
		}
		l.awaitJobs(l.db1, "[5]")
		if options := show(l.db1.Executions()[0].Options); options != "{'id': 'web1'}" {
			l.Errorf("the job's options are %s", options)
		}
	})
}

func TestPresenceEventsTellOnlyRealChanges(t *testing.T) {
	inLab(t, 3, files{"master": "presence_events: true\nloop_interval: 2"}, func(l lab) {
		l.Eventually("both are present", func() bool { return slices.Contains(l.events("salt/presence/present"), "{'present': ['db1', 'web1']}") })
		before := len(l.events("salt/presence/change"))
		l.replaceLeader()
		l.db1.Disconnect()
		l.Eventually("a change is told", func() bool { return len(l.events("salt/presence/change")) > before })
		if got := l.events("salt/presence/change")[before:]; !slices.Equal(got, []string{"{'new': [], 'lost': ['db1']}"}) {
			l.Errorf("got %q", got)
		}
	})
}
