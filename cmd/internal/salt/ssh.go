package salt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/cmd/internal/optparse"
	"github.com/brinemesh/brine/cmd/internal/remote"
	"github.com/brinemesh/brine/cmd/internal/sshroster"
	"github.com/brinemesh/brine/internal/suggest"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/internal/wake"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/policy/target"
)

// A relay is given this long to take up hosts that are new to it.
const takeUpWait, takeUpLook = 10 * time.Second, 50 * time.Millisecond

// rosterOptions are those that salt-ssh has beyond salt's.
type rosterOptions struct {
	file      string
	defaults  value.Map // of a roster's fields
	acceptNew bool
}

// SSH is salt-ssh. It tells the masters of the roster's hosts that its target
// picks, and then is salt for just those.
func SSH(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	c := &command{stderr: stderr, roster: &rosterOptions{}}
	p := c.parser()
	p.Name, p.About = "salt-ssh", "Run a function on a roster's hosts, which need only an SSH server. A relay logs in and brings the agent."
	p.Example = "  brine ssh --accept-new '*' test.ping\n  brine ssh --roster-file hosts.yaml 'web*' state.apply nginx test=True"
	c.roster.declare(p)
	return c.run(ctx, p, args, stdin, stdout)
}

func (o *rosterOptions) declare(p *optparse.Parser) {
	p.Section("Roster (targets are globs, -E or -L, on its ids)")
	p.String(&o.file, "--roster-file FILE", "The roster (default: the config's roster_file, or roster in the config folder).")
	p.Func("--roster KIND", "Only flat is read.", func(kind string) error {
		if kind != "flat" {
			return errors.New("only flat rosters are read: write the hosts to a YAML file")
		}
		return nil
	})
	field := func(names, key, help string) {
		p.Func(names, help, func(text string) error { o.defaults.Set(key, text); return nil })
	}
	field("--user NAME", "user", "Who logs in where the roster does not say (default root).")
	field("--priv FILE", "priv", "The private key where the roster names none.")
	field("--site SITE", "site", "Whose relays log in where the roster does not say. Needed if there are several.")
	p.Func("--sudo", "Run as root through sudo where the roster does not say.", func(string) error { o.defaults.Set("sudo", true); return nil })
	p.Bool(&o.acceptNew, "--accept-new", "Pin the key of a host that has none pinned, unchecked. A changed key is still refused.")
	p.Refuse("-i --ignore-host-keys --no-host-keys", "host keys are always checked; --accept-new pins those of new hosts")
	p.Refuse("--ssh-option --remote-port-forwards VALUE", "no options are passed to SSH")
	p.Refuse("-r --raw --raw-shell", "use cmd.run, which needs no Python on the host")
	p.Refuse("--passwd --priv-passwd TEXT", "other users could see it; put it in the roster")
	p.Refuse("-w --wipe -W --rand-thin-dir --regen-thin", "the agent is kept in ~/.cache/brine-ssh, and replaced when it is out of date")
	p.Refuse("--max-procs N", "use --batch-size")
	p.Refuse("--key-deploy", "apply an ssh_auth.present state")
}

func (c *command) executeOnRoster(ctx context.Context, words []string) error {
	config := c.master.Opts
	roster, err := sshroster.Read(cmp.Or(c.roster.file, config.Text("roster_file"), filepath.Join(c.master.Dir, "roster")))
	if err != nil {
		return err
	}
	ids, err := pickHosts(roster.IDs(), c.targeting.Selector(words[0]))
	if err != nil {
		return err
	}
	if c.preview {
		return c.out.Print(value.From(ids), "", 0)
	}
	request, kwargs, err := c.request(words[0], words[1], words[2:])
	if err != nil {
		return err
	}
	if err := c.addHosts(ctx, roster, ids); err != nil {
		return err
	}
	request.Selector = remote.List(ids)
	return c.send(ctx, request, kwargs)
}

func pickHosts(ids []string, selector client.Selector) (picked []string, _ error) {
	if !slices.Contains([]string{"", "list", "pcre"}, selector.TargetType) {
		return nil, optparse.Usagef("a roster is targeted by a glob, -E or -L; `salt` takes any target, once a host has had a job")
	}
	matcher, err := target.Compile(selector.Target, selector.TargetType, target.Options{})
	if err != nil {
		return nil, err
	}
	for _, id := range ids {
		if matches, err := matcher.Match(target.Facts{Name: id}); err != nil {
			return nil, err
		} else if matches && strings.Contains(id, ",") {
			return nil, fmt.Errorf("the roster's id %.80q has a comma: give each host an entry of its own", id)
		} else if matches {
			picked = append(picked, id)
		}
	}
	if len(picked) == 0 {
		return nil, fmt.Errorf("no host in the roster matches %.80q%s", selector.Target, suggest.Or(selector.Target, ids, "add it there, or name another with --roster-file"))
	}
	return picked, nil
}

// addHosts gives the masters the hosts' logins, and waits for their relays.
func (c *command) addHosts(ctx context.Context, roster sshroster.Roster, ids []string) (err error) {
	config, defaults := c.master.Opts, &value.Map{}
	for _, key := range []string{"user", "port", "passwd", "priv", "priv_passwd", "sudo", "sudo_user", "timeout"} {
		if v := config.Get("ssh_" + key); value.Truthy(v) {
			defaults.Set(key, v)
		}
	}
	defaults.Update(&c.roster.defaults)
	defaults.Update(config.Map("roster_defaults"))
	specs := make([]client.DeviceRequest, len(ids))
	for i, id := range ids {
		if specs[i], err = roster.Spec(id, defaults, filepath.Join(config.Text("pki_dir"), "ssh", "salt-ssh.rsa")); err != nil {
			return fmt.Errorf("in the roster, %w", err)
		}
		specs[i].SSH.AcceptNew = c.roster.acceptNew
	}
	if _, err := c.master.AddDevices(ctx, specs); err != nil {
		return err
	}
	untaken := func(d client.Device) bool {
		_, picked := slices.BinarySearch(ids, d.ID)
		return picked && (d.Relay == "" || d.Problem == "connecting")
	}
	for deadline := time.Now().Add(takeUpWait); time.Now().Before(deadline); wake.Sleep(ctx, takeUpLook) {
		if known, err := c.master.Devices(ctx); err != nil || !slices.ContainsFunc(known, untaken) {
			return err
		}
	}
	return nil // the job will say which hosts it cannot reach
}
