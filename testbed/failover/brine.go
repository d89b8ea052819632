//go:build linux

package failover

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/saltcrypt"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/testbed/simminion"
	"github.com/brinemesh/brine/testbed/stock"
)

// brine is three master processes, and a relay with one simulated minion. A write is a job that is accepted.
type brine struct {
	program, dir string
	masters      [size]*exec.Cmd
	clients      [size]*client.Client
	relay        *exec.Cmd
	stopMinion   context.CancelFunc
}

// Brine starts a cluster in dir, given the folder that holds brine. It uses fixed ports on loopback.
func Brine(ctx context.Context, bin, dir string) (Cluster, error) {
	c := &brine{program: filepath.Join(bin, "brine"), dir: dir}
	ctx, c.stopMinion = context.WithCancel(ctx)
	if err := c.found(ctx); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *brine) found(ctx context.Context) (err error) {
	for i := range size {
		var join []string
		if c.clients[i], err = client.New(client.Config{URL: "unix:" + filepath.Join(c.data(i), "api.sock")}); err == nil && i > 0 {
			join, err = c.join(ctx, client.TokenRequest{Role: "master"})
		}
		if err == nil {
			err = c.start(i, join...)
		}
		if err != nil {
			return err
		}
	}
	join, err := c.join(ctx, client.TokenRequest{Role: "relay", Site: "lab"})
	if err == nil {
		c.relay, err = c.run(append([]string{"relay", "--data", filepath.Join(c.dir, "relay"), "--listen", "127.0.0.1"}, join...))
	}
	if err != nil {
		return err
	}
	return c.addMinion(ctx)
}

// join gives the flag with a new token.
func (c *brine) join(ctx context.Context, request client.TokenRequest) (flag []string, err error) {
	err = retry(ctx, func(ctx context.Context) error {
		token, err := c.clients[0].CreateToken(ctx, request)
		flag = []string{"--join=" + token.Token}
		return err
	})
	return flag, err
}

func (c *brine) addMinion(ctx context.Context) error {
	identity, err := simminion.NewIdentity(saltcrypt.DefaultBits)
	if err != nil {
		return err
	}
	minion := simminion.NewFleet(1, simminion.Config{ID: "web", Identity: identity, ReturnAddr: stock.ReturnAddr, PublishAddr: stock.PublishAddr})[0]
	err = retry(ctx, func(ctx context.Context) error {
		refused := minion.SignIn(ctx)
		if keys, err := c.clients[0].Keys(ctx); err == nil && len(keys.Nodes) > 0 {
			_, _ = c.clients[0].ChangeKeys(ctx, client.KeysRequest{Action: "accept", Keys: keys.Nodes}) // the next sign-in tells
		}
		return refused
	})
	if err != nil {
		return fmt.Errorf("sign a minion in: %w", err)
	}
	go func() { _ = minion.Run(ctx) }() // jobs are accepted with or without it
	return nil
}

func (c *brine) data(i int) string { return filepath.Join(c.dir, fmt.Sprint("m", i)) }

func host(i int) string { return fmt.Sprint("127.0.0.", 11+i) }

func (c *brine) run(args []string) (*exec.Cmd, error) {
	command := exec.Command(c.program, args...)
	if err := command.Start(); err != nil {
		return nil, err
	}
	return command, nil
}

func (c *brine) start(i int, flags ...string) (err error) {
	c.masters[i], err = c.run(append([]string{"master", "--data", c.data(i), "--listen", host(i)}, flags...))
	return err
}

func (c *brine) Start(i int) error { return c.start(i) }

func (c *brine) Leader(ctx context.Context) (leader int, err error) {
	for _, api := range c.clients {
		status, err := api.Status(ctx)
		if err != nil {
			return 0, err
		}
		at := slices.IndexFunc(status.Masters, func(m client.Master) bool { return m.Leader })
		if at < 0 || len(status.Masters) != size || len(status.Warnings) > 0 || len(status.Sites) == 0 || !status.Sites[0].Up {
			return 0, fmt.Errorf("the cluster is not well: %+v", status)
		}
		for i := range size {
			if strings.HasPrefix(status.Masters[at].Address, host(i)+":") {
				leader = i
			}
		}
	}
	return leader, nil
}

func (c *brine) Kill(i int) { kill(c.masters[i]) }

func kill(command *exec.Cmd) {
	if command != nil {
		_ = errors.Join(command.Process.Kill(), command.Wait()) // it may have ended already
	}
}

func (c *brine) Write(ctx context.Context, without int) error {
	_, err := c.clients[(without+1)%size].SubmitJob(ctx, client.JobRequest{Selector: client.Selector{Target: "*"}, Call: client.Call{Function: "test.ping"}})
	return err
}

func (c *brine) Close() {
	c.stopMinion()
	kill(c.relay)
	for i, api := range c.clients {
		if c.Kill(i); api != nil {
			api.Close()
		}
	}
}
