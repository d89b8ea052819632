package salt

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/testbed/fakemaster"
)

type step = fakemaster.Step

var check = fakemaster.Tool(Main).Check

// fleet has two nodes that answer, one that fails and one that is dead.
func fleet(t *testing.T) *fakemaster.Master {
	return fakemaster.Start(t,
		fakemaster.Node{ID: "bad", Answer: func(string, []any, *value.Map) (any, int) { return "no", 5 }},
		fakemaster.Node{ID: "dead", Stuck: client.Unreachable},
		fakemaster.Node{ID: "web1"}, fakemaster.Node{ID: "web2"},
	)
}

const failure = "ERROR: Minions returned with non-zero exit code"

func TestResultsAndExitCodes(t *testing.T) {
	fleet(t)
	check(t,
		step{Args: "--show-jid web* test.ping", Out: "jid: " + fakemaster.JID(1) + "\nweb1:\n    True\nweb2:\n    True\n"},
		step{Args: "--async web1 test.ping", Out: "Executed command with job ID: " + fakemaster.JID(2) + "\n"},
		step{Args: "-s --out=json --out-indent=-1 -L web2,web1 test.ping", Out: `{"web1": true, "web2": true}` + "\n"},
		step{Args: "bad test.ping", Out: "bad:\n    no\n", Err: failure, Code: 1},
		step{Args: "--static bad test.ping", Out: "bad:\n    no\n", Err: failure, Code: 1},
		step{Args: "--summary -v * test.ping", Err: failure, Code: 1, Out: "...targeted: 4\n...returned: 3\n...did not return: 1\n...errors: 1\n" +
			"Minions not connected: dead\nMinions with failures: bad\n..."},
		step{Args: "--hide-timeout dead test.ping", Err: failure, Code: 1},
		step{Args: "--async -L web1,dead test.ping", Out: "Executed command with job ID: ...", Err: "dead: Minion did not return. [Not connected] The job was never sent."},
	)
}

func TestHowArgumentsAreReadIsShown(t *testing.T) {
	fleet(t)
	check(t,
		step{Args: "--preview-target web1 system.reboot 16:10 at='16:10'", Out: "- web1\n", Err: "Argument 1 is 970 (int)\nArgument at is '16:10' (str)"},
		step{Args: "--out=quiet web1 test.ping at=16:10", Err: `16:10 is read as 970; write "'16:10'"`},
		step{Args: "--out=quiet --no-parse=at web1 test.ping at=16:10 '16:10' 0644"},
	)
}

func TestDeadNodeIsNamedInEveryFormat(t *testing.T) {
	fleet(t)
	for _, flags := range []string{"", "--static", "--out=json", "--out=yaml", "--out=txt", "--out=raw", "--out=highstate", "-s --out=json"} {
		check(t, step{Args: flags + " dead test.ping", Out: "...dead...Minion did not return. [Not connected]...2026-03-1...", Err: failure, Code: 1})
	}
	check(t, step{Args: "--out=table dead test.ping", Out: "dead:...", Err: "dead: Minion did not return", Code: 1})
}

func TestBadTargetSendsNothing(t *testing.T) {
	m := fleet(t)
	const nothing = "No minions matched the target. No command was sent, no jid was assigned.\n"
	check(t,
		step{Args: "mail* test.ping", Out: nothing, Err: "no node matches 'mail*'", Code: 2},
		step{Args: "web1,web2 test.ping", Out: nothing, Err: "add -L", Code: 2},
		step{Args: "-s -N nowhere test.ping", Out: nothing, Err: "nowhere", Code: 2},
		step{Args: "-b 1 mail* test.ping", Out: nothing + "No minions matched the target.\n", Err: "no node matches", Code: 2},
		step{Args: "--preview-target web*", Out: "- web1\n- web2\n"},
		step{Args: "--preview-target mail* test.ping", Err: "no node matches", Code: 2},
		step{Args: "-E -L web1 test.ping", Err: "mutually exclusive", Code: 64},
		step{Args: "--queue soon web1 test.ping", Err: "not a duration", Code: 64},
		step{Args: "--async -s web1 test.ping", Err: "give only one", Code: 64},
		step{Args: "web1 test.echo,test.ping a", Err: "2 functions need as many lists", Code: 42},
		step{Args: "web1", Out: "Usage: ...", Err: "name a function", Code: 42},
	)
	if sent := m.Requests(); len(sent) > 0 {
		t.Errorf("sent %+v", sent)
	}
}

func TestFlagsReachTheRequest(t *testing.T) {
	m := fleet(t)
	check(t, step{Args: "--out=quiet --queue 2h --subset 1 --metadata {ticket:7} --return syslog --no-parse b web1 f,g 1 a=2 , b=3"})
	got := m.Requests()[0]
	args, _ := value.Packed(got.PackedArgs).Unpack()
	if want := "[[1, {'__kwarg__': True, 'a': 2}], [{'__kwarg__': True, 'b': '3'}]]"; value.Repr(args) != want {
		t.Errorf("arguments: %s", value.Repr(args))
	}
	if got.QueueSeconds != 7200 || got.Subset != 1 || !strings.Contains(string(got.Options), `"ret":"syslog"`) || !strings.Contains(string(got.Options), "ticket") {
		t.Errorf("request: %+v with %s", got, got.Options)
	}
}

func TestQueuedJobSaysHowToLookItUp(t *testing.T) {
	fakemaster.Start(t, fakemaster.Node{ID: "ship", Stuck: client.Queued})
	check(t, step{Args: "--queue 1d ship test.ping", Out: "ship:\n...The job is queued...jobs.lookup_jid " + fakemaster.JID(1) + "\n", Err: failure, Code: 1})
}

// The masters run batches, so testbed/conform has the rest.
func TestBatchFlags(t *testing.T) {
	fleet(t)
	check(t,
		step{Args: "--batch-safe-limit 3 --out=quiet web* test.ping"},
		step{Args: "-b 0 * test.ping", Err: "neither a number", Code: 64},
		step{Args: "-b 1 --queue 1h * test.ping", Err: "cannot be combined", Code: 64},
	)
}

func TestDocumentationIsMerged(t *testing.T) {
	documents := func(id string, docs *value.Map) fakemaster.Node {
		return fakemaster.Node{ID: id, Answer: func(string, []any, *value.Map) (any, int) { return docs, 0 }}
	}
	fakemaster.Start(t, documents("a", value.MapOf("x.b", "B")), documents("b", value.MapOf("x.a", "A", "x.b", "B")))
	check(t, step{Args: "-d * x", Out: "x.a:\nA\n\nx.b:\nB\n\n"})
}

func TestConfigStandsForFlags(t *testing.T) {
	fleet(t)
	if err := os.WriteFile(filepath.Join(os.Getenv("SALT_CONFIG_DIR"), "master"), []byte("output: txt\nshow_jid: true\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	check(t, step{Args: "web1 test.ping", Out: "jid: ...\nweb1: True\n"})
}

func TestInterruptSaysThatTheJobGoesOn(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	fakemaster.Start(t, fakemaster.Node{ID: "slow", Stuck: client.Running}).Watched = interrupt
	interrupted := func(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
		return run(ctx, args, stdin, stdout, stderr)
	}
	fakemaster.Tool(interrupted).Check(t, step{Args: "slow test.sleep 99", Err: "brine job watch " + fakemaster.JID(1), Code: 1})
}

func TestMissingMasterIsNamed(t *testing.T) {
	t.Setenv("SALT_CONFIG_DIR", t.TempDir())
	t.Setenv("BRINE_URL", "unix:"+filepath.Join(t.TempDir(), "none"))
	check(t, step{Args: "* test.ping", Err: "start the master", Code: 1})
}
