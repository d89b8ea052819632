//go:build linux

package e2e

import (
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/testbed/need"
	"github.com/brinemesh/brine/testbed/sandbox"
	"github.com/brinemesh/brine/testbed/stock"
)

const hostPassword = "tide-mark-4471"

// sshHost is a sandbox behind OpenSSH's server. Root has a key there, and ops a password.
type sshHost struct {
	*master
	box  *sandbox.Box
	port int
}

func (m *master) newSSHHost() sshHost {
	sshd := need.Program(m.T, "sshd")
	box, err := sandbox.New()
	m.check(err)
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	m.check(err)
	var serving sync.WaitGroup
	m.Cleanup(func() { listener.Close(); box.Close(); serving.Wait() })
	h := sshHost{m, box, listener.Addr().(*net.TCPAddr).Port}
	h.shell(`mkdir /run/sshd; for key in host client; do ssh-keygen -q -t ed25519 -N '' -f $key; done
		useradd -m -d /srv/ops -s /bin/bash ops; echo ops:` + hostPassword + ` | chpasswd; echo 'printf welcome' >/srv/ops/.bashrc
		printf '%s\n' 'HostKey /srv/host' 'AuthorizedKeysFile /srv/client.pub' 'StrictModes no' 'LogLevel QUIET' >config
		usermod -p '*' root`)
	m.check(m.Write("client.key", h.shell("cat client")+"\n"))
	serving.Go(func() {
		for conn, err := listener.AcceptTCP(); err == nil; conn, err = listener.AcceptTCP() {
			socket, _ := conn.File() // without it sshd fails, and so does the test
			conn.Close()
			server := box.Command(m.Context(), sshd, "-i", "-f", "/srv/config")
			server.Stdin, server.Stdout = socket, socket
			serving.Go(func() { _ = server.Run(); socket.Close() }) // a refused login is no failure here
		}
	})
	return h
}

func (h sshHost) shell(script string) string {
	h.Helper()
	out, err := h.box.Command(h.Context(), "sh", "-ec", script).CombinedOutput()
	if err != nil {
		h.Fatalf("%s: %v: %s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

// says runs one of Brine's commands, which must print some text, and succeed or not.
func (h sshHost) says(succeeds bool, want, program string, args ...string) {
	h.Helper()
	out, err := h.Command(h.Context(), h.tool(program), args...).CombinedOutput()
	if (err == nil) != succeeds || !strings.Contains(string(out), want) {
		h.Errorf("%s %v: %v, and no %q in:\n%s", program, args, err, want, out)
	}
}

func TestRosterHostsRunJobsOverSSH(t *testing.T) {
	t.Parallel()
	withMaster(t, func(m *master) {
		h := m.newSSHHost()
		roster := m.Join("hosts.yaml")
		m.check(m.Write("hosts.yaml", fmt.Sprintf(`
keyed: {host: 127.0.0.1, port: %d, priv: %s, host_key: %s, grains: {role: web}}
plain: {host: 127.0.0.1, port: %[1]d, user: ops, passwd: %[4]s}
wrong: {host: 127.0.0.1, port: %[1]d, user: ops, passwd: other, host_key: %[3]s}
option: {host: -oProxyCommand=true, passwd: other}
`, h.port, m.Join("client.key"), h.shell("cat host.pub"), hostPassword)))
		m.check(m.Write("pillar/top.sls", "base: {'role:web': [{match: grain}, web]}"))
		m.check(m.Write("pillar/web.sls", "word: salty"))
		m.check(m.Write("salt/motd.sls", "/srv/motd: {file.managed: [{source: 'salt://motd'}, {template: jinja}]}"))
		m.check(m.Write("salt/motd", "{{ grains.id }} is {{ pillar.word }}"))
		m.startBrine()
		stock.Await(m.T, "the master answers", func() bool { return m.Command(m.Context(), m.tool("nodes")).Run() == nil })
		ssh := func(succeeds bool, want string, args ...string) {
			m.Helper()
			h.says(succeeds, want, "ssh", append([]string{"--roster-file", roster}, args...)...)
		}

		ssh(true, "Succeeded: 1 (changed=1)", "keyed", "state.apply", "motd")
		m.expect("the file", h.shell("cat motd"), "'keyed is salty'")
		copied := h.shell("stat -c '%i %a' /root/.cache/brine-ssh/agent-*")
		m.expect("salt, by a grain", m.run("salt", "-G", "role:web", "cmd.run", "hostname"), "{'keyed': 'box'}")
		m.expect("the agent is copied once", h.shell("stat -c '%i 700' /root/.cache/brine-ssh/agent-*"), value.Repr(copied))

		ssh(false, "is unknown", "plain", "test.ping")
		ssh(true, "plain:\n    ops\n", "--accept-new", "plain", "cmd.run", "id -un")
		ssh(true, "True", "plain", "test.ping")
		ssh(false, "refused the login of ops", "wrong", "test.ping")
		ssh(false, "sudo", "--sudo", "plain", "test.ping")
		ssh(false, "no name or address", "option", "test.ping")
		ssh(false, "no options are passed", "--ssh-option", "ProxyCommand=true", "keyed", "test.ping")

		jid := m.submit("keyed", "cmd.run", "touch /srv/began; sleep 600")
		stock.Await(m.T, "the job has begun", func() bool { return h.shell("ls began 2>&- || true") != "" })
		m.run("salt", "keyed", "saltutil.kill_job", jid)
		stock.Await(m.T, "nothing is left running", func() bool {
			return h.shell("cat /proc/[0-9]*/comm 2>&- | grep '^agent-\\|^sleep' || true") == ""
		})

		h.shell("rm host host.pub; ssh-keygen -q -t ed25519 -N '' -f host")
		ssh(false, "the host key has changed", "--accept-new", "plain", "test.ping")
		h.says(true, "", "lock", "keyed", "--reason", "repairs")
		ssh(false, "repairs", "keyed", "state.apply", "motd")
		m.expectNoPasswordKept(roster)
	})
}

func (m *master) expectNoPasswordKept(roster string) {
	m.daemon.Stop()
	if strings.Contains(m.daemon.Output(), hostPassword) {
		m.Error("the password was logged")
	}
	m.check(filepath.WalkDir(m.Join(), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || path == roster {
			return err
		}
		data, err := os.ReadFile(path)
		if strings.Contains(string(data), hostPassword) {
			m.Errorf("%s has the password", path)
		}
		return err
	}))
}
