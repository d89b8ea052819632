package operate_test

import (
	"fmt"
	"io"
	"testing"

	"github.com/spf13/cobra"

	"github.com/brinemesh/brine/cmd/internal/operate"
	"github.com/brinemesh/brine/cmd/internal/salt"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/testbed/fakemaster"
)

type step = fakemaster.Step

var check = fakemaster.Tool(func(args []string, _ io.Reader, stdout, stderr io.Writer) int {
	root := &cobra.Command{SilenceErrors: true, SilenceUsage: true}
	root.AddCommand(operate.Status(), operate.Node(), operate.Job(), operate.Events(), operate.Pillar(), operate.Token(), operate.CA())
	root.AddCommand(operate.Doctor(), operate.Trace(), operate.Site())
	root.SetArgs(args)
	root.SetOut(stdout)
	if err := root.Execute(); err != nil {
		fmt.Fprint(stderr, err)
		return 1
	}
	return 0
}).Check

func TestStatusAndNodes(t *testing.T) {
	m := fakemaster.Start(t, fakemaster.Node{ID: "dead", Stuck: client.Unreachable}, fakemaster.Node{ID: "web1"})
	m.Status.Sites[0].Relays = []client.Relay{{Name: "r1", Up: true, Path: []string{"r2", "m1"}, Transport: "quic", RoundTripMS: 31, SpoolBytes: 1536, Shed: 2}}
	m.Status.PendingKeys = 1
	check(t,
		step{Args: "status", Out: "...m1 ...leader\n...1.5 KiB (2 events shed)  quic to r2 > m1, 31.0 ms\n...Pending keys:  1 ..."},
		step{Args: "status --json", Out: `{...  "pending_keys": 1,...`},
		step{Args: "node list", Out: "NODE...\ndead  lab   down ...2026-03-1...\nweb1  lab   up ...now\n"},
	)
	m.Status.Masters[0].Leader = false
	check(t, step{Args: "status", Out: "MASTER...\nOnly a leader knows which sites are up. ...", Err: "no leader", Code: 1})
}

func TestJobs(t *testing.T) {
	fakemaster.Start(t, fakemaster.Node{ID: "dead", Stuck: client.Unreachable}, fakemaster.Node{ID: "web1"})
	check(t, step{Args: "job list --json", Out: "[]\n"})
	fakemaster.Tool(salt.Main).Check(t, step{Args: "--async * test.echo hi", Out: "...", Err: "dead: Minion did not return"}, step{Args: "--async web1 test.ping", Out: "..."})
	mixed, good := fakemaster.JID(1), fakemaster.JID(2)
	check(t,
		step{Args: "job list --limit 1", Out: "JOB...\n" + good + "...test.ping...1 succeeded\nFor older jobs, add: --before " + good + "\n"},
		step{Args: "job list --before " + good, Out: "JOB...\n" + mixed + "...1 succeeded, 1 unreachable\n"},
		step{Args: "job show " + mixed, Out: "...Arguments:  ['hi']\n...unreachable, last seen: ...\nweb1:\n    True\n"},
		step{Args: "job watch " + good, Out: "web1:\n    True\n"},
		step{Args: "job watch " + mixed, Out: "dead:...web1:...", Err: "did not succeed on 1", Code: 1},
		step{Args: "job watch --json " + mixed, Out: `{"id":"dead",...}` + "\n" + `{"id":"web1",...}` + "\n", Err: "did not succeed on 1", Code: 1},
		step{Args: "job cancel " + mixed, Out: "...cancelling...pending until each site confirms..."},
		step{Args: "job show 1", Err: "there is no job 1", Code: 1},
		step{Args: "job list --state odd", Err: "--state takes", Code: 1},
		step{Args: "job lsit", Err: "did you mean 'list'?", Code: 1},
	)
}

func TestEvents(t *testing.T) {
	data, _ := value.Pack(value.MapOf("id", "web1"))
	fakemaster.Start(t).Events = []client.Event{{Cursor: 1, Tag: "salt/key", PackedData: data}, {Cursor: 2, Tag: "salt/auth", PackedData: data}}
	check(t,
		step{Args: "events */key", Out: "1\t...\tsalt/key\t{\"id\": \"web1\"}\n"},
		step{Args: "events --since 1 --json", Out: `{"cursor":2,...}` + "\n"},
	)
}

func TestTokensAndCA(t *testing.T) {
	fakemaster.Start(t)
	check(t,
		step{Args: "token create relay --site oslo --ttl 1m", Out: "relay.oslo.60\n"},
		step{Args: "token create relay", Err: "needs --site", Code: 1},
		step{Args: "token create master --name x", Err: "only an admin's", Code: 1},
		step{Args: "ca", Out: "-----BEGIN CERTIFICATE-----\n-----END CERTIFICATE-----\n"},
	)
}
