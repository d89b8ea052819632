package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/brinemesh/brine/testbed/fakemaster"
)

func TestCommandsAreFoundByLinkOrByWord(t *testing.T) {
	type step = fakemaster.Step
	fakemaster.Start(t, fakemaster.Node{ID: "web1"})
	checksums := filepath.Join(t.TempDir(), "checksums.txt")
	if err := os.WriteFile(checksums, []byte(strings.Repeat("a", 64)+"  brine-agent-linux-amd64\n"), 0o600); err != nil {
		t.Fatal(err)
	}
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
		step{Args: "brine upgrade apply nobody --to v1.1.0 --checksums " + checksums, Err: "no node matches", Code: 2},
		step{Args: "brine get group --json --yaml", Err: "--json and --yaml do not go together", Code: 64},
		step{Args: "brine events --since 2h", Err: "--since takes a whole number, not '2h'. Start after this CURSOR", Code: 64},
		step{Args: "brine relay --ret-port 70000", Err: "--ret-port takes a number from 0 to 65535", Code: 64},
		step{Args: "brine relay --listen 127.0.0.1:1 --data " + t.TempDir(), Err: "--listen, --publish-port and --ret-port", Code: 1},
		step{Args: "brine job show 1", Err: "brine: there is no job 1", Code: 1},
	)
}
