//go:build linux

package chaos

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/brinemesh/brine/internal/identity"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/testbed/chaos/history"
	"github.com/brinemesh/brine/testbed/need"
	"github.com/brinemesh/brine/testbed/stock"
)

// deployed is a fleet of real processes. A site has one relay, and its minions share its namespace.
type deployed struct {
	*run
	network *network
	brine   string
	daemons map[string]*daemon
	clients map[string]*client.Client
	minions map[string]*minion
}

// daemon is a master or a relay, through all its runs.
type daemon struct {
	argv    []string
	log     string
	process *os.Process
	ended   chan struct{}
}

// Deploy plays a schedule from [Deployed]. Call it under [need.OwnNetwork].
func Deploy(t *testing.T, schedule Schedule) *history.History {
	for _, program := range []string{"nft", "vde_switch", "wirefilter"} {
		need.Program(t, program)
	}
	d := &deployed{
		run: newRun(t, schedule), network: newNetwork(t), brine: filepath.Join(need.Binaries(t), "brine"),
		daemons: map[string]*daemon{}, clients: map[string]*client.Client{}, minions: map[string]*minion{},
	}
	d.fleet, d.history.StartDelay = d, minionStartDelay
	for _, name := range d.serverNames() {
		d.network.add(name)
	}
	d.network.delay(d.relays[0].name, "50+10")
	for _, name := range d.masters {
		d.addMaster(name)
	}
	for _, r := range d.relays {
		d.addRelay(r)
	}
	d.addMinions()
	d.hide()
	return d.play()
}

func (d *deployed) token(role, site string) string {
	token, err := d.clients[d.masters[0]].CreateToken(d.Context(), client.TokenRequest{Role: role, Site: site})
	d.must(err)
	return token.Token
}

func (d *deployed) addMaster(name string) {
	flags := []string{"--election-timeout", electionTimeout.String()}
	if len(d.clients) > 0 {
		flags = append(flags, "--join", d.token(identity.RoleMaster, ""))
	}
	c, err := client.New(client.Config{URL: "unix:" + filepath.Join(d.servers[name].dir(), "api.sock"), Msgpack: true})
	d.must(err)
	d.clients[name] = c
	d.addDaemon(name, "master", flags)
	stock.Await(d.T, name+" is in the cluster", func() bool {
		status, _ := c.Status(d.Context())
		return len(status.Masters) == len(d.clients) && d.leader() != ""
	})
}

func (d *deployed) addRelay(r relay) {
	flags := []string{"--join", d.token(identity.RoleRelay, r.site)}
	for _, name := range r.via {
		flags = append(flags, "--via", d.network.addresses[name])
	}
	d.addDaemon(r.name, "relay", flags)
}

func (d *deployed) addDaemon(name, role string, flags []string) {
	argv := inside(name, d.brine, role, "--data", d.servers[name].dir(), "--listen", d.network.addresses[name])
	p := &daemon{argv: append(argv, flags...), log: filepath.Join(d.TempDir(), name)}
	d.daemons[name] = p
	d.must(d.start(name))
	d.Cleanup(func() {
		if p.kill(); d.Failed() {
			d.Logf("%s printed:\n%s", name, p.output())
		}
	})
}

func (p *daemon) output() string {
	text, _ := os.ReadFile(p.log) // there is nothing to show without it
	return strings.TrimSpace(string(text))
}

func (p *daemon) kill() {
	_ = p.process.Kill() // it may have ended
	<-p.ended
}

func (d *deployed) start(server string) error {
	p := d.daemons[server]
	log, err := os.OpenFile(p.log, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	command, ended := exec.Command(p.argv[0], p.argv[1:]...), make(chan struct{})
	command.Stdout, command.Stderr = log, log
	if err := command.Start(); err != nil {
		return err
	}
	p.process, p.ended = command.Process, ended
	go func() {
		defer close(ended)
		_ = command.Wait() // its log says why
	}()
	return nil
}

// crash cannot see outputs, so it waits about as long as they would take.
func (d *deployed) crash(server string, f fault, off func()) (reap func()) {
	p := d.daemons[server]
	blow := sync.OnceFunc(func() { p.kill(); off() })
	time.AfterFunc(time.Duration(f.count)*10*time.Millisecond, blow)
	return blow
}

func (d *deployed) exited(server string) error {
	p := d.daemons[server]
	select {
	case <-p.ended:
		text := p.output()
		return fmt.Errorf("its log ends with %q", text[max(0, len(text)-500):])
	default:
		return nil
	}
}

func (d *deployed) block(from, to string, blocked bool) { d.network.block(from, to, blocked) }

func (d *deployed) strike(f fault) (mend func()) {
	switch f.kind {
	case history.Pause:
		process := d.daemons[f.who].process
		_ = process.Signal(syscall.SIGSTOP) // another fault may have ended it
		return func() { _ = process.Signal(syscall.SIGCONT) }
	case history.Lossy:
		return d.network.lose(f.who, 20)
	case history.Reboot:
		m := d.minions[f.who]
		m.daemon.Kill()
		return func() { m.start(d.T) }
	}
	d.Fatalf("%s cannot be struck on real processes", f.kind)
	return nil
}

func (d *deployed) client(master string) *client.Client { return d.clients[master] }

func (d *deployed) leader() string {
	ctx, cancel := context.WithTimeout(d.Context(), time.Second)
	defer cancel()
	c := d.clients[d.anyMaster(0)]
	status, _ := c.Status(ctx) // then nobody is known to lead
	for _, m := range status.Masters {
		for name, address := range d.network.addresses {
			if m.Leader && strings.HasPrefix(m.Address, address+":") {
				return name
			}
		}
	}
	return ""
}

func (d *deployed) tend()    {}
func (d *deployed) restore() {}

func (d *deployed) collect() {
	for _, name := range d.nodesOf("") {
		d.must(d.minions[name].tell(&d.history, d.began))
	}
}
