//go:build linux

package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/pyjson"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/testbed/simdevice"
	"github.com/brinemesh/brine/testbed/stock"
	"github.com/brinemesh/brine/testbed/usage"
)

const (
	// proxies is how many salt-proxy processes run, so that what they share is not charged to one.
	proxies        = 3
	maxDeviceBytes = 500_000
)

type deviceFigures struct {
	each          int64 // bytes
	calm, hanging time.Duration
}

// compareDevices weighs a device on a relay against a salt-proxy, and times live devices beside hanging ones.
func compareDevices(ctx context.Context, s *settings) ([]row, error) {
	var salt deviceFigures
	var err error
	if !s.alone {
		if salt, err = onSide(ctx, s, s.salt(), 0, weighProxies); err != nil {
			return nil, fmt.Errorf("under Salt: %w", err)
		}
	}
	brine, err := onSide(ctx, s, s.brine(), 0, func(ctx context.Context, m *master) (deviceFigures, error) { return measureDevices(ctx, s, m) })
	each := mebibytes(brine.each)
	return []row{
		compared(fmt.Sprintf("Memory per device, %d simulated", s.devices), mebibytes(salt.each), each, 100),
		{"The same, against its limit", "", each.String(), float64(brine.each) / maxDeviceBytes, "under 0.5 MB", brine.each < maxDeviceBytes},
		grown("net.facts, a tenth hanging", milliseconds(brine.calm), milliseconds(brine.hanging), 1.2),
	}, err
}

// weighProxies runs Salt's dummy proxy, which loads no NAPALM and holds no session: no real one is lighter.
func weighProxies(ctx context.Context, m *master) (f deviceFigures, err error) {
	if err := errors.Join(m.Write("pillar/top.sls", "base: {'*': [proxy]}"), m.Write("pillar/proxy.sls", "proxy: {proxytype: dummy}")); err != nil {
		return f, err
	}
	m.stop()
	if err := errors.Join(m.ConfigureMaster("auto_accept", true), m.start(ctx)); err != nil {
		return f, err
	}
	var groups []usage.Group
	for i := range proxies {
		root, id := stock.Root(m.Join(fmt.Sprint("p", i))), fmt.Sprint("proxy", i)
		// Without a saltenv, a proxy of Salt 3008.4 hangs as it starts, reading the top file.
		if err := root.Write("etc/proxy", fmt.Sprintf("root_dir: %s\nmaster: 127.0.0.1\nsaltenv: base\nenable_fqdns_grains: false\n", root)); err != nil {
			return f, err
		}
		daemon, err := root.Start(m.tool("salt-proxy"), "--proxyid="+id, "--disable-keepalive")
		if err != nil {
			return f, err
		}
		defer daemon.Kill()
		groups = append(groups, usage.Group(daemon.PID()))
		err = retry(ctx, func() error {
			if answers, _, err := m.JSON(ctx, m.tool("salt"), "--timeout=30", id, "test.ping"); answers.Get(id) != true {
				return errors.Join(err, fmt.Errorf("%s answered %.300s, and printed:\n%.2000s", id, value.Repr(answers), daemon.Output()))
			}
			return nil
		})
		if err != nil {
			return f, err
		}
	}
	groups[proxies-1].RestingMemory(ctx)
	for _, g := range groups {
		f.each += g.Memory() / proxies
	}
	return f, nil
}

func measureDevices(ctx context.Context, s *settings, m *master) (f deviceFigures, err error) {
	var doomed []*simdevice.Device
	var ids []string
	for i := range s.devices {
		device, err := simdevice.Start("127.0.0.1:0", simdevice.Config{Hostname: fmt.Sprint("sw", i)})
		if err != nil {
			return f, err
		}
		defer device.Close()
		kind := "live"
		if i%10 == 9 {
			kind, doomed = "doomed", append(doomed, device)
		}
		ids = append(ids, fmt.Sprint(kind, "-", device.Port()))
	}
	pillar := fmt.Sprintf("proxy: {driver: ios, host: 127.0.0.1, username: %s, passwd: %s, optional_args: {port: {{ grains.id.split('-')[1] }} }}",
		simdevice.User, simdevice.Password)
	if err := errors.Join(m.Write("pillar/top.sls", "base: {'*-*': [proxy]}"), m.Write("pillar/proxy.sls", pillar)); err != nil {
		return f, err
	}
	idle := m.RestingMemory(ctx)
	if out, err := m.Command(ctx, append(m.tool("device"), "add"), ids...).CombinedOutput(); err != nil {
		return f, fmt.Errorf("add the devices: %w: %s", err, out)
	}
	if err := retry(ctx, func() error { return m.awaitFacts(ctx, "*-*", "", len(ids)) }); err != nil {
		return f, err
	}
	f.each = (m.RestingMemory(ctx) - idle) / int64(len(ids))

	live := len(ids) - len(doomed)
	if f.calm, err = medianTime(s.rounds, func() error { return m.awaitFacts(ctx, "live-*", "live", live) }); err != nil {
		return f, err
	}
	for _, device := range doomed {
		device.Hang(true)
	}
	f.hanging, err = medianTime(s.rounds, func() error { return m.awaitFacts(ctx, "*-*", "live", live) })
	return f, err
}

// awaitFacts sends net.facts to a target, and returns once that many devices whose ids have a prefix have given theirs.
func (m *master) awaitFacts(ctx context.Context, target, prefix string, count int) error {
	ctx, stop := context.WithTimeout(ctx, patience)
	command := m.Command(ctx, m.tool("salt"), "--out=json", "--out-indent=-1", target, "net.facts")
	output, err := command.StdoutPipe()
	if err == nil {
		err = command.Start()
	}
	defer func() { stop(); _ = command.Wait() }() // it would wait for those that hang
	if err != nil {
		return err
	}
	for lines := bufio.NewScanner(output); count > 0 && lines.Scan(); {
		data, _ := pyjson.Load(lines.Text())
		answers, _ := data.(*value.Map)
		for id, answer := range answers.All() {
			if !strings.HasPrefix(value.Str(id), prefix) {
				continue
			}
			if name, _ := value.Traverse(answer, "out:hostname", ":"); !strings.HasPrefix(value.Str(name), "sw") {
				return fmt.Errorf("%v answered %.200s", id, value.Repr(answer))
			}
			count--
		}
	}
	if count > 0 {
		return fmt.Errorf("%d devices did not answer", count)
	}
	return nil
}
