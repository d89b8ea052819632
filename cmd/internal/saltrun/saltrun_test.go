package saltrun_test

import (
	"testing"

	"github.com/brinemesh/brine/cmd/internal/saltrun"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/testbed/fakemaster"
)

type step = fakemaster.Step

var check = fakemaster.Tool(saltrun.Main).Check

func TestRunnersAreCalledAndShown(t *testing.T) {
	fakemaster.Start(t).Runner = func(r client.RunnerRequest) (result client.RunnerResult, err error) {
		switch r.Function {
		case "echo":
			return client.RunnerResult{PackedReturn: r.PackedArgs, Out: "raw", Retcode: r.TimeoutSeconds}, nil
		case "doc.runner":
			result.PackedReturn, err = value.Pack(value.MapOf("jobs.active", "Active.\n", "jobsy.x", "Other."))
			return result, err
		}
		return result, &client.Error{Code: client.CodeNotFound, Message: "'" + r.Function + "' is not available"}
	}
	check(t,
		step{Args: "echo 1 a=b", Out: "[1, {'__kwarg__': True, 'a': 'b'}]\n"},
		step{Args: "echo 1 --out=yaml", Out: "- 1\n"},
		step{Args: "--quiet -t 300 echo", Code: 255},
		step{Args: "no.such", Err: "'no.such' is not available", Code: 1},
		step{Args: "-d jobs", Out: "jobs.active:\nActive.\n\n"},
		step{Args: "-d state.event", Out: "state.event:\nPrint each..."},
		step{Args: "-d jobs.actve", Err: "did you mean 'jobs.active'?", Code: 1},
		step{Err: "name a runner", Code: 64},
	)
}

func TestEventsAreFollowedAcrossBrokenStreams(t *testing.T) {
	m := fakemaster.Start(t)
	for i, tag := range []string{"mine/a", "other", "mine/\x1bb"} {
		data, _ := value.Pack(value.MapOf("n", i, "_stamp", "now"))
		m.Events = append(m.Events, client.Event{Cursor: uint64(i + 1), Tag: tag, PackedData: data})
	}
	check(t,
		step{Args: "state.event mine/* count=2", Out: "mine/a\t{\"n\": 0, \"_stamp\": \"now\"}\nmine/?b\t{\"n\": 2, \"_stamp\": \"now\"}\nNone\n"},
		step{Args: "state.event node=minion", Err: "does not support", Code: 1},
	)
}
