// Demo starts three masters, a relay and three agents on loopback, runs a job,
// kills the leader and runs another. It needs no root, and leaves nothing behind.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/brinemesh/brine/master/client"
)

var nodes = []string{"db1", "web1", "web2"}

func main() {
	bin := flag.String("bin", "bin", "the `folder` that holds brine and brine-agent")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, *bin, os.Stdout)
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, bin string, out io.Writer) error {
	f, err := newFleet(bin, out)
	if err != nil {
		return err
	}
	for _, step := range []func(context.Context, *fleet) error{startMasters, startSite, runJob, killLeader, runJob} {
		if err := step(ctx, f); err != nil {
			f.stop()
			return fmt.Errorf("%w; the logs are in %s", err, f.dir)
		}
	}
	f.stop()
	f.say("That is all. For a fleet that stays up, run: %s dev", filepath.Join(bin, "brine"))
	return os.RemoveAll(f.dir)
}

func startMasters(ctx context.Context, f *fleet) error {
	f.say("Starting three masters.")
	for n := 1; n <= 3; n++ {
		name := fmt.Sprint("master", n)
		args := []string{"master", "--data", f.path(name), "--listen", "127.0.0.1:0", "--api-port", "0", "--log-format", "json"}
		if n > 1 {
			token, err := f.token(ctx, client.TokenRequest{Role: "master"})
			if err != nil {
				return err
			}
			args = append(args, "--join", token)
		}
		if err := f.start(name, "brine", args...); err != nil {
			return err
		}
		f.masters = append(f.masters, name)
		if err := f.await(ctx, name+" to join", func(s client.Status) bool { return leader(s) != "" && len(s.Masters) == n }); err != nil {
			return err
		}
	}
	return f.await(ctx, "every master to have a vote", func(s client.Status) bool { return len(s.Warnings) == 0 })
}

func startSite(ctx context.Context, f *fleet) error {
	f.say("Starting a relay for the site \"lab\", and three agents.")
	token, err := f.token(ctx, client.TokenRequest{Role: "relay", Site: "lab"})
	if err != nil {
		return err
	}
	err = f.start("relay", "brine", "relay", "--data", f.path("relay"), "--listen", "127.0.0.1", "--publish-port", "0", "--ret-port", "0",
		"--forward-port", "0", "--gossip-port", "0",
		"--log-format", "json", "--join", token)
	if err != nil {
		return err
	}
	if err := f.await(ctx, "the relay", func(client.Status) bool { return f.logged("relay", "ret_port") != "" }); err != nil {
		return err
	}
	for _, id := range nodes {
		config := fmt.Sprintf("id: %s\nroot_dir: %q\nmaster: 127.0.0.1\nmaster_port: %s\n", id, f.path(id), f.logged("relay", "ret_port"))
		if err := errors.Join(os.Mkdir(f.path(id), 0o700), os.WriteFile(f.path(id, "minion"), []byte(config), 0o600)); err != nil {
			return err
		}
		if err := f.start(id, "brine-agent", "-c", f.path(id)); err != nil {
			return err
		}
	}
	if err := f.await(ctx, "the agents' keys", func(s client.Status) bool { return s.PendingKeys == len(nodes) }); err != nil {
		return err
	}
	if err := f.show(ctx, "salt-key", "-y", "-A"); err != nil {
		return err
	}
	return showWhenWell(ctx, f)
}

// showWhenWell waits until the status shows the live masters, a leader, and every node.
func showWhenWell(ctx context.Context, f *fleet) error {
	err := f.await(ctx, "a leader and every node", func(s client.Status) bool {
		up := slices.DeleteFunc(slices.Clone(s.Masters), func(m client.Master) bool { return !m.Up })
		return leader(s) != "" && len(up) == len(f.masters) && len(s.Sites) == 1 && s.Sites[0].NodesUp == len(nodes)
	})
	if err != nil {
		return err
	}
	return f.show(ctx, "status")
}

func runJob(ctx context.Context, f *fleet) error {
	return f.show(ctx, "salt", "*", "cmd.run", "echo hello at $(date +%T)")
}

func killLeader(ctx context.Context, f *fleet) error {
	var i int
	err := f.await(ctx, "the leader", func(s client.Status) bool {
		i = slices.IndexFunc(f.masters, func(name string) bool { return f.logged(name, "name") == leader(s) })
		return i >= 0
	})
	if err != nil {
		return err
	}
	f.say("Killing the leader, %s, with SIGKILL.", f.logged(f.masters[i], "name"))
	began := time.Now()
	f.kill(f.masters[i])
	f.masters = slices.Delete(f.masters, i, i+1)
	if err := showWhenWell(ctx, f); err != nil {
		return err
	}
	f.say("Another master leads, and the site has moved to it, after %.1f s.", time.Since(began).Seconds())
	return nil
}

func leader(s client.Status) string {
	if i := slices.IndexFunc(s.Masters, func(m client.Master) bool { return m.Leader && m.Up }); i >= 0 {
		return s.Masters[i].Name
	}
	return ""
}
