//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/internal/wake"
	"github.com/brinemesh/brine/testbed/stock"
	"github.com/brinemesh/brine/testbed/usage"
)

// maxAgentSize is in bytes.
const maxAgentSize = 25e6

// nodeTool is salt-minion or salt-call on Salt's side, and brine-agent on Brine's.
func (s *settings) nodeTool(side side, program string, agentArgs ...string) stock.Tool {
	if side.Root == s.salt().Root {
		return side.tool(program)
	}
	return append(stock.Tool{filepath.Join(s.bin, "brine-agent")}, agentArgs...)
}

// nodeFigures are those of a real node under a master of its own.
type nodeFigures struct {
	memory, own int64 // at rest; the second without mapped files
	ping        time.Duration
}

func measureNode(ctx context.Context, s *settings, side side, program stock.Tool) (f nodeFigures, err error) {
	host := stock.Root(string(side.Root) + "-node")
	if err := errors.Join(side.configure("auto_accept", true), host.ConfigureMinion("web1")); err != nil {
		return f, err
	}
	master, err := side.Start(side.tool("salt-master"))
	if err != nil {
		return f, err
	}
	defer master.Kill()
	node, err := host.Start(program)
	if err != nil {
		return f, err
	}
	defer node.Kill()
	ping := func() error {
		out, err := side.Command(ctx, side.tool("salt"), "web1", "test.ping").CombinedOutput()
		if string(out) != "web1:\n    True\n" {
			return errors.Join(err, fmt.Errorf("salt printed %q; the node printed:\n%.2000s", out, node.Output()))
		}
		return err
	}
	for end := time.Now().Add(patience); ping() != nil; {
		if time.Now().After(end) || !wake.Sleep(ctx, 200*time.Millisecond) {
			return f, ping()
		}
	}
	f.memory = usage.Group(node.PID()).RestingMemory(ctx)
	f.own = usage.Group(node.PID()).Rollup("Pss_Anon")
	f.ping, err = medianTime(10*s.rounds, ping)
	return f, err
}

// compareStock runs a real salt-minion under each master.
func compareStock(ctx context.Context, s *settings) ([]row, error) {
	salt, brine, err := inTurn(s, func(side side) (nodeFigures, error) {
		return measureNode(ctx, s, side, stock.Salt(s.env, "salt-minion"))
	})
	return []row{compared("salt ID test.ping, a real salt-minion on both", milliseconds(salt.ping), milliseconds(brine.ping), 4)}, err
}

// compareAgent runs salt-minion under Salt's master, and brine-agent under Brine's.
func compareAgent(ctx context.Context, s *settings) ([]row, error) {
	salt, brine, err := inTurn(s, func(side side) (nodeFigures, error) {
		return measureNode(ctx, s, side, s.nodeTool(side, "salt-minion"))
	})
	info, statErr := os.Stat(filepath.Join(s.bin, "brine-agent"))
	if err = errors.Join(err, statErr); err != nil {
		return nil, err
	}
	size := float64(info.Size())
	own := row{what: "The same, without mapped files", brine: mebibytes(brine.own).String()}
	if !s.alone {
		own.salt = mebibytes(salt.own).String()
	}
	return []row{
		compared("salt ID test.ping, brine-agent against salt-minion", milliseconds(salt.ping), milliseconds(brine.ping), 40),
		compared("Node's memory, idle", mebibytes(salt.memory), mebibytes(brine.memory), 6),
		own,
		{"Size of brine-agent", "", figure{size / 1e6, "MB"}.String(), size / maxAgentSize, "at most 25 MB", size <= maxAgentSize},
	}, nil
}

// settledStates is an SLS of 200 states, none of which starts a command.
const settledStates = `{%% for n in range(50) %%}
%[1]s/app{{ n }}: {file.directory: [mode: '0750', makedirs: true]}
%[1]s/app{{ n }}/rendered.conf:
  file.managed:
    - source: salt://app.conf
    - template: jinja
    - context: {port: {{ 8000 + n }}}
    - require: [file: %[1]s/app{{ n }}]
%[1]s/app{{ n }}/plain.conf: {file.managed: [contents: 'number {{ n }}', mode: '0640']}
reload{{ n }}: {cmd.run: [name: 'true', onchanges: [file: %[1]s/app{{ n }}/rendered.conf]]}
{%% endfor %%}
`

// compareApply times a masterless run that finds nothing to change.
func compareApply(ctx context.Context, s *settings) ([]row, error) {
	salt, brine, err := inTurn(s, func(side side) (time.Duration, error) {
		err := errors.Join(side.Write("salt/all.sls", fmt.Sprintf(settledStates, side.Join("out"))),
			side.Write("salt/app.conf", "listen {{ grains.id }}:{{ port }}\n"),
			side.ConfigureMinion("web1", "file_client", "local", "file_roots", value.MapOf("base", []string{side.Join("salt")}),
				"pillar_roots", value.MapOf("base", []string{side.Join("pillar")})))
		if err != nil {
			return 0, err
		}
		want := "Succeeded: 200 (changed=200)\n" // of the first run, which is not timed
		return medianTime(s.rounds, func() error {
			out, err := side.Command(ctx, s.nodeTool(side, "salt-call", "salt-call"), "--local", "--no-color", "state.apply", "all").CombinedOutput()
			if !strings.Contains(string(out), want) {
				return errors.Join(err, fmt.Errorf("salt-call did not print %q, but:\n%s", want, out[max(0, len(out)-1000):]))
			}
			want = "Succeeded: 200\n"
			return err
		})
	})
	return []row{compared("Apply 200 states that change nothing", milliseconds(salt), milliseconds(brine), 30)}, err
}
