//go:build linux

package main

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/brinemesh/brine/internal/saltcrypt"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/testbed/simminion"
	"github.com/brinemesh/brine/testbed/stock"
	"github.com/brinemesh/brine/testbed/usage"
)

const (
	roundTrip   = 300 * time.Millisecond
	packetLoss  = 0.05
	fileBytes   = 5_000_000
	fileReaders = 20
)

// site is Brine's master, and behind a wire a relay with connected minions.
type site struct {
	*master
	api   *client.Client
	wire  *wire
	relay usage.Group
}

// openSite starts a site, which ends with the benchmark's process.
func openSite(ctx context.Context, s *settings, minions int) (*site, error) {
	identity, err := simminion.NewIdentity(saltcrypt.DefaultBits)
	if err != nil {
		return nil, err
	}
	far := &site{master: &master{side: s.brine(), fleet: newFleet("web", minions, identity, false)}}
	url := "unix:" + far.Join("master", "api.sock")
	if err := errors.Join(far.ConfigureMaster("auto_accept", true), os.Setenv("BRINE_URL", url)); err != nil {
		return nil, err
	}
	if far.wire, err = openWire(ctx, "127.0.0.2:4508", "127.0.0.1:4508"); err != nil {
		return nil, err
	}
	if _, err = far.Start(far.tool("master"), "--data", far.Join("master"), "--listen", "127.0.0.1", "--advertise", "127.0.0.2"); err != nil {
		return nil, err
	}
	if far.api, err = client.New(client.Config{URL: url}); err != nil {
		return nil, err
	}
	var token client.Token
	if err := retry(ctx, func() (err error) {
		token, err = far.api.CreateToken(ctx, client.TokenRequest{Role: "relay", Site: "far"})
		return err
	}); err != nil {
		return nil, err
	}
	tool := stock.Brine(s.bin, "relay")
	relay := exec.Command(tool[0], tool[1], "--data", far.Join("relay"), "--listen", "127.0.0.1", "--join", token.Token)
	relay.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := relay.Start(); err != nil {
		return nil, err
	}
	far.relay = usage.Group(relay.Process.Pid)
	return far, far.connect(ctx)
}

// measureWAN times a ping over a clean wire, and then over a slow and lossy one.
func measureWAN(ctx context.Context, s *settings) ([]row, error) {
	far, err := openSite(ctx, s, 1)
	if err != nil {
		return nil, err
	}
	near, err := far.timePing(ctx, 10*s.rounds)
	if err != nil {
		return nil, err
	}
	far.wire.impair(roundTrip/2, packetLoss)
	distant, err := far.timePing(ctx, 20*s.rounds)
	trips := float64(distant-near) / float64(roundTrip)
	return []row{{
		what: fmt.Sprintf("Ping at 300 ms, 5%% loss; on loopback %v", milliseconds(near)), brine: milliseconds(distant).String(),
		ratio: trips, target: "at most 1.5× a round trip more", met: trips <= 1.5,
	}}, err
}

// compareFile counts the bytes that cross a site's link while its minions fetch one file.
func compareFile(ctx context.Context, s *settings) ([]row, error) {
	content := make([]byte, fileBytes)
	_, _ = rand.Read(content) // never fails
	var salt atomic.Int64
	if !s.alone {
		if _, err := onSide(ctx, s, s.salt(), fileReaders, func(ctx context.Context, m *master) (struct{}, error) {
			for _, minion := range m.fleet {
				minion.Dial = func(ctx context.Context, addr string) (net.Conn, error) {
					conn, err := new(net.Dialer).DialContext(ctx, "tcp", addr)
					return metered{conn, &salt}, err
				}
			}
			return struct{}{}, m.share(ctx, content)
		}); err != nil {
			return nil, fmt.Errorf("under Salt: %w", err)
		}
	}
	far, err := openSite(ctx, s, fileReaders)
	if err != nil {
		return nil, err
	}
	before := far.wire.carried.Load()
	err = far.share(ctx, content)
	return []row{compared("Link bytes, a 5 MB file for 20 minions", mebibytes(salt.Load()), mebibytes(far.wire.carried.Load()-before), 15)}, err
}

// share puts a file in the state tree, and has every minion fetch it.
func (m *master) share(ctx context.Context, content []byte) error {
	if err := m.Write("salt/large.bin", string(content)); err != nil {
		return err
	}
	return m.each(func(minion *simminion.Minion) error {
		sum := sha256.New()
		for at := 0; at < len(content); {
			reply, err := minion.Request(ctx, "cmd", "_serve_file", "path", "large.bin", "saltenv", "base", "loc", at)
			chunk, _ := reply.(*value.Map)
			data, isBytes := chunk.Get("data").([]byte)
			if !isBytes {
				data = []byte(chunk.Text("data"))
			}
			if err != nil || len(data) == 0 {
				return errors.Join(fmt.Errorf("%s got nothing from byte %d on", minion.ID, at), err)
			}
			sum.Write(data)
			at += len(data)
		}
		if [sha256.Size]byte(sum.Sum(nil)) != sha256.Sum256(content) {
			return fmt.Errorf("%s got another file", minion.ID)
		}
		return nil
	})
}

// measureBacklog has a site that is cut off gather results, and then lets them drain.
func measureBacklog(ctx context.Context, s *settings) ([]row, error) {
	far, err := openSite(ctx, s, 200)
	if err != nil {
		return nil, err
	}
	far.wire.impair(0, 1)
	var memory [2]figure
	for i, count := range []int{s.results / 10, s.results - s.results/10} {
		if err := far.gather(ctx, count); err != nil {
			return nil, err
		}
		memory[i] = mebibytes(far.relay.RestingMemory(ctx))
	}
	far.wire.impair(0, 0)
	began := time.Now()
	err = retry(ctx, func() error { return far.drained(ctx, s.results) })
	return []row{
		grown(fmt.Sprintf("Relay memory, %d results waiting", s.results), memory[0], memory[1], 1.5),
		{what: "Time to drain them", brine: milliseconds(time.Since(began)).String()},
	}, err
}

// gather has the minions return that many results of their own runs.
func (far *site) gather(ctx context.Context, count int) error {
	var left atomic.Int64
	left.Store(int64(count))
	var minions errgroup.Group
	for _, minion := range far.fleet {
		minions.Go(func() (err error) {
			for err == nil && left.Add(-1) >= 0 {
				_, err = minion.Request(ctx, "cmd", "_return", "jid", "req", "fun", "test.echo", "fun_args", []string{"hello"}, "return", "hello", "retcode", 0)
			}
			return err
		})
	}
	return minions.Wait()
}

// drained fails until the relay's backlog has gone, and the masters hold that many results.
func (far *site) drained(ctx context.Context, results int) error {
	status, err := far.api.Status(ctx)
	if err != nil || !status.Sites[0].Up || status.Sites[0].Relays[0].Backlog > 0 || status.Sites[0].Relays[0].SpoolBytes == 0 {
		time.Sleep(time.Second)
		return errors.Join(fmt.Errorf("the backlog has not drained: %+v", status.Sites), err)
	}
	stored := 0
	for query := (client.JobQuery{Limit: 1000, Function: "test.echo"}); ; {
		page, err := far.api.Jobs(ctx, query)
		if stored += len(page); err != nil || len(page) == 0 && stored != results {
			return errors.Join(fmt.Errorf("the masters hold %d of %d results", stored, results), err)
		} else if len(page) == 0 {
			return nil
		}
		query.Before = page[len(page)-1].JID
	}
}
