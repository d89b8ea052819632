package main

import (
	"testing"

	"github.com/brinemesh/brine/testbed/fakemaster"
)

func TestCommandsAreFoundByLinkOrByWord(t *testing.T) {
	type step = fakemaster.Step
	fakemaster.Start(t, fakemaster.Node{ID: "web1"})
	fakemaster.Tool(run).Check(t,
		step{Args: "/usr/bin/salt web1 test.ping", Out: "web1:\n    True\n"},
		step{Args: "brine salt-key -l acc", Out: "Accepted Keys:\nweb1\n"},
		step{Args: "brine help salt-cp", Out: "Usage: salt-cp ..."},
		step{Args: "brine version", Out: "brine ...\n"},
		step{Args: "brine stauts", Err: "status", Code: 64},
		step{Args: "brine job show", Err: "See `brine job show --help`", Code: 64},
		step{Args: "brine node move web1", Err: "the form is `brine node move NODE SITE`", Code: 64},
		step{Args: "brine relay --bandwidth 5", Err: "1KiB or more", Code: 64},
		step{Args: "brine relay --spool-bytes 512", Err: "64KiB or more", Code: 64},
		step{Args: "brine relay --link-timeout 1h", Err: "from 100ms to 5m0s", Code: 64},
		step{Args: "brine nodes", Out: "NODE...\nweb1 ..."},
		step{Args: "brine jobs --json", Out: `[..."function": "test.ping"...`},
		step{Args: "brine jobs list", Out: "JOB ..."},
		step{Args: "brine sites", Out: "SITE ..."},
		step{Args: "brine help ssh", Out: "Usage: salt-ssh ..."},
		step{Args: "brine job frob", Err: "there are list, show,", Code: 64},
		step{Args: "brine status web1", Err: "the form is `brine status`", Code: 64},
		step{Args: "brine status --out json", Err: "did you mean '--json'?", Code: 64},
		step{Args: "brine device remove -y r1", Err: "asks no question", Code: 64},
		step{Args: "brine apply -f /no/such.yaml", Err: "; check the path", Code: 1},
		step{Args: "brine lock nobody --reason test", Err: "brine: ", Code: 2},
		step{Args: "brine job show 1", Err: "brine: there is no job 1", Code: 1},
	)
}
