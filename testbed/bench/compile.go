//go:build linux

package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/brinemesh/brine/internal/value"
)

// service is an SLS of statesPerService states. It includes and requires the
// service whose number is half its own, so that the tree branches.
const (
	statesPerService = 10
	service          = `{%% from 'map.jinja' import config with context %%}
{%% set number, name = %[1]d, 'service%[1]d' %%}
{%% if number %%}
include: [services.service{{ number // 2 }}]
{%% endif %%}
{{ name }}-user:
  user.present:
    - name: {{ name }}
    - uid: {{ config.first_uid + number }}
{%% for part in config.parts %%}
/etc/{{ name }}/{{ part }}.conf:
  file.managed:
    - source: salt://files/{{ part }}.conf
    - user: {{ name }}
    - mode: '{{ config.mode }}'
    - context: {{ {'port': 8000 + loop.index, 'host': grains.id} | json }}
    - require:
      - user: {{ name }}-user
    - onchanges_in:
      - cmd: {{ name }}-reload
{%% endfor %%}
{{ name }}-reload:
  cmd.run:
    - name: systemctl reload {{ name }}
{%% if number %%}
    - require:
      - cmd: service{{ number // 2 }}-reload
{%% endif %%}
`
	serviceMap = `{% set config = salt['pillar.get']('services', {'first_uid': 3000, 'mode': '0640',
    'parts': ['main', 'log', 'tls', 'auth', 'cache', 'limits', 'routes', 'metrics']}, merge=True) %}`
)

// generate writes a masterless minion's tree whose SLS "all" has at least some
// number of states, and returns how many it has.
func generate(side side, states int) (int, error) {
	err := errors.Join(side.Write("salt/map.jinja", serviceMap), side.ConfigureMinion("web1", "file_client", "local",
		"file_roots", value.MapOf("base", []string{side.Join("salt")}), "pillar_roots", value.MapOf("base", []string{side.Join("pillar")})))
	services := (states + statesPerService - 1) / statesPerService
	var all strings.Builder
	for i := range services {
		fmt.Fprintf(&all, "  - services.service%d\n", i)
		err = errors.Join(err, side.Write(fmt.Sprintf("salt/services/service%d.sls", i), fmt.Sprintf(service, i)))
	}
	return services * statesPerService, errors.Join(err, side.Write("salt/all.sls", "include:\n"+all.String()))
}

type compilation struct {
	time   time.Duration
	memory int64 // at its peak
}

// compileGenerated has salt-call compile a generated tree down to its low data.
func compileGenerated(ctx context.Context, side side, states, rounds int) (c compilation, err error) {
	if states, err = generate(side, states); err != nil {
		return c, err
	}
	c.time, err = medianTime(rounds, func() error {
		// Holding the output would swell this process, and a child's peak starts from its parent's.
		command := side.Command(ctx, side.tool("salt-call"), "--local", "--out=json", "--out-file="+side.Join("low.json"), "state.show_low_sls", "all")
		if out, err := command.CombinedOutput(); err != nil {
			return fmt.Errorf("salt-call: %w\n%.1000s", err, out)
		}
		c.memory = command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss << 10
		return nil
	})
	if err != nil {
		return c, err
	}
	if got, err := countLines(side.Join("low.json"), `"__id__":`); err != nil || got != states {
		return c, errors.Join(err, fmt.Errorf("%d states were compiled, of %d", got, states))
	}
	return c, nil
}

func countLines(path, having string) (count int, err error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	lines := bufio.NewScanner(file)
	for lines.Scan() {
		if strings.Contains(lines.Text(), having) {
			count++
		}
	}
	return count, lines.Err()
}

func compareCompile(ctx context.Context, s *settings) ([]row, error) {
	salt, brine, err := inTurn(s, func(side side) (compilation, error) { return compileGenerated(ctx, side, s.states, s.rounds) })
	return []row{compared(fmt.Sprintf("Compile %d generated states", s.states), milliseconds(salt.time), milliseconds(brine.time), 20)}, err
}

// measureGrowth checks that ten times the states costs Brine about ten times as much.
func measureGrowth(ctx context.Context, s *settings) ([]row, error) {
	const aboutTen = 12
	few, errFew := compileGenerated(ctx, s.brine(), s.states, s.rounds)
	many, errMany := compileGenerated(ctx, s.brine(), 10*s.states, s.rounds)
	return []row{
		grown("Ten times the states: time", milliseconds(few.time), milliseconds(many.time), aboutTen),
		grown("Ten times the states: memory", mebibytes(few.memory), mebibytes(many.memory), aboutTen),
	}, errors.Join(errFew, errMany)
}
