package operate_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/testbed/fakemaster"
)

func TestDoctor(t *testing.T) {
	m := fakemaster.Start(t)
	check(t, step{Args: "doctor", Out: "Nothing is amiss.\n"}, step{Args: "doctor --json", Out: "[]\n"})
	m.Findings = []client.Finding{{Code: "keys_pending", Severity: client.SeverityNote, Cause: "keys wait", Cure: "accept them"}}
	check(t, step{Args: "doctor", Out: "note [keys_pending]: keys wait\n  cure: accept them\n"})
	m.Findings[0].Severity = client.SeverityWarning
	check(t,
		step{Args: "doctor", Out: "warning ...", Code: 1},
		step{Args: "doctor --json --relay " + t.TempDir(), Out: `[...  "code": "relay_not_running",...`, Code: 1},
	)
	t.Setenv("BRINE_URL", m.URL+".gone")
	check(t, step{Args: "doctor", Out: "error [master_unreachable]: cannot reach ...\n  cure: start the master...", Code: 1})
}

func TestTrace(t *testing.T) {
	m := fakemaster.Start(t)
	m.Trace = client.Trace{Reached: true, Hops: []client.Hop{
		{Role: "leader", Name: "m1", State: client.HopOK},
		{Role: "relay", Name: "r1", State: client.HopOK, Transport: "quic", From: "m1", RoundTripMS: 31},
	}}
	check(t,
		step{Args: "trace web1", Out: "HOP...\nleader  m1 ... unix ... ms from here\nrelay   r1 ... quic  31.0 ms from m1\n"},
		step{Args: "trace web1 --timeout 0", Err: "is not a duration", Code: 1},
	)
	m.Trace.Reached, m.Trace.Hops[1] = false, client.Hop{Role: "relay", Name: "r1", State: client.HopBroken, Problem: "it is lost", LastHeard: time.Now()}
	check(t, step{Args: "trace web1", Out: "...The way breaks at r1: it is lost\nLast heard from: ...", Code: 1})
	t.Setenv("BRINE_URL", m.URL+".gone")
	check(t, step{Args: "trace web1", Out: "...The way breaks at unix:...", Code: 1})
}

func TestRekeyRefusesBadFiles(t *testing.T) {
	fakemaster.Start(t)
	empty := filepath.Join(t.TempDir(), "master.pem")
	if err := os.WriteFile(empty, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	check(t,
		step{Args: "site rekey lab --key " + empty, Err: "is not a key's file", Code: 1},
		step{Args: "site rekey lab --key " + empty + ".gone", Err: "no such file", Code: 1},
		step{Args: "site rekey lab --key=", Err: "no such file", Code: 1},
		step{Args: "site rekey lab --new-key --key " + empty, Err: "not both", Code: 1},
		step{Args: "site rekey lab --signature " + empty, Err: "needs --key", Code: 1},
	)
}
