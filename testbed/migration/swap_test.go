//go:build linux

package migration

import (
	"testing"
	"time"
)

func TestTheSwapStateGoesBackUnlessTheAgentConnects(t *testing.T) {
	if testing.Short() {
		t.Skip("starts real Salt")
	}
	m := newMachine(t)
	m.installBrine()
	m.sh("systemctl start salt-master salt-minion")
	m.awaitAnswers(time.Now(), "db1")
	m.expect("brine check --json /srv/salt | jq -r .states.swap.risk", "red")

	m.sh("salt db1 state.apply swap pillar='{swap_to: minion}' >/srv/refused || true; grep 'swap_to must be' /srv/refused")

	// This agent runs, but dials a port where nothing listens.
	m.sh(`cd /srv/salt/swap; mv brine-agent-* /srv/agent
		printf '#!/bin/sh\nexec /srv/agent "$@" --master 127.0.0.1:9\n' >brine-agent-$(uname -m)`)
	m.swap("{swap_seconds: 2}")
	m.expectRunning("salt-minion")
	m.sh("grep 'brine-agent did not connect' /run/brine-swap.log")

	m.sh("mv /srv/agent /srv/salt/swap/brine-agent-$(uname -m)")
	m.swap("{}")
	m.expectRunning("brine-agent")
	m.expect("salt --out=json db1 state.apply swap | jq -c '[.db1[] | [.result, .changes]] | unique'", "[[true,{}]]")
}
