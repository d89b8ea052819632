package remote

import (
	"strings"
	"testing"
	"time"

	"github.com/brinemesh/brine/master/client"
)

func TestAMissingResultSaysWhetherTheJobRan(t *testing.T) {
	now := time.Now()
	for want, target := range map[string]client.Target{
		"[Not connected] The job was never sent. Last seen: not known.": {State: client.Unreachable},
		"never sent. Cause: the spool is full.":                         {State: client.Unreachable, Reason: "the spool is full"},
		"(3m ago). Look it up later with: salt-run jobs.lookup_jid":     {State: client.Sent, Away: true, LastSeen: now.Add(-200 * time.Second)},
		"[No response] The job may have run":                            {State: client.Unknown},
		"[No response] The job started":                                 {State: client.Running},
		"The job expired and was never sent.":                           {State: client.Expired},
		"[Cancelled]":                                                   {State: client.Cancelled},
	} {
		o := Outcome{Target: target}
		if got := o.absence(now); !strings.Contains(got, want) || o.Code() != 1 {
			t.Errorf("%s: %q, with the code %d", target.State, got, o.Code())
		}
	}
}

func TestNoRetcodeWrapsRoundToSuccess(t *testing.T) {
	for retcode, want := range map[int]int{0: 0, 3: 3, 256: 1, -9: 1} {
		if got := (Outcome{Target: client.Target{State: client.Failed, Retcode: retcode}}).Code(); got != want {
			t.Errorf("retcode %d gave %d", retcode, got)
		}
	}
}
