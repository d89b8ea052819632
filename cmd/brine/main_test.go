package main

import (
	"testing"

	"github.com/spf13/cobra"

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
		step{Args: "brine node move web1", Err: "the form is `brine node move ID SITE`", Code: 64},
		step{Args: "brine relay --bandwidth 5", Err: "1KiB or more", Code: 64},
		step{Args: "brine relay --spool-bytes 512", Err: "64KiB or more", Code: 64},
		step{Args: "brine relay --link-timeout 1h", Err: "from 100ms to 5m0s", Code: 64},
		step{Args: "brine job show 1", Err: "brine: there is no job 1", Code: 1},
	)
}

func TestEveryCommandHasAnExample(t *testing.T) {
	var visit func(commands []*cobra.Command)
	visit = func(commands []*cobra.Command) {
		for _, c := range commands {
			if c.Short == "" || c.Example == "" {
				t.Errorf("%s lacks a summary or an example", c.CommandPath())
			}
			visit(c.Commands())
		}
	}
	visit(commands())
}
