//go:build linux

package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/saltcrypt"
	"github.com/brinemesh/brine/testbed/need"
	"github.com/brinemesh/brine/testbed/stock"
)

// Real minions with `transport: tcp`, and a real salt-proxy and deltaproxy over ZeroMQ, share the
// two ports. All check the master's signed key, and each is let in by another rule.
func TestMinionsThatAreSetUpOtherwise(t *testing.T) {
	withMaster(t, func(m *master) {
		m.write("pillar/top.sls", "base: {'*': [own]}")
		m.write("pillar/own.sls", `
owner: {{ grains.id }}
proxy: {{ {'proxytype': 'deltaproxy', 'ids': ['switch2']} if grains.id == 'router10' else {'proxytype': 'dummy'} }}`)
		m.write("salt/motd.sls", "{{ opts.root_dir }}/motd: {file.managed: [source: salt://motd, template: jinja]}")
		m.write("salt/motd", "{{ pillar.owner }}\n"+strings.Repeat("a long file\n", 100_000))
		m.write("autosign", "# by pattern\ntcp30?6\n(router|switch)\\d+\n")
		m.write("grains/serial", "# by grain\n4711\n")
		m.write("pki/minions_autosign/tcp3008", "")
		m.startBrine()
		m.awaitFiles(m.Join("s/*.sock"), 1)
		m.run("salt-key")
		finger, err := saltcrypt.Fingerprint(m.read("pki/master.pub"), "sha256")
		m.check(err)

		var roots []stock.Root
		for release, options := range map[string][]any{
			"3006": {"sign_pub_messages", true},
			"3007": {"signing_algorithm", "PKCS1v15-SHA224", "autosign_grains", []string{"serial"}, "grains", map[string]any{"serial": 4711}},
			"3008": {"sign_pub_messages", true, "always_verify_signature", true},
		} {
			root := m.wary("tcp"+release, append(options, "transport", "tcp", "master_finger", finger, "minion_sign_messages", true)...)
			root.Run(t, stock.Salt(need.Salt(t, release), "salt-minion"), "--disable-keepalive")
			roots = append(roots, root)
		}
		m.runProxy("3006", "switch1", "proxy")
		m.runProxy("3008", "router10", "deltaproxy") // earlier releases' wait a minute for themselves as they start
		m.awaitAnswers(6)
		m.awaitFiles(m.Join("pki/minions_autosign/*"), 0)

		versions := m.run("salt", "--static", "switch*", "pkg.version", "coreutils")
		m.expect("the proxies' answers", []any{versions.Get("switch1"), versions.Get("switch2")}, "['1.0', '1.0']")
		// No highstate: with minion_sign_messages, Salt may fail to pack its own request for the tops.
		m.run("salt", "--static", "tcp*", "state.apply", "motd")
		for _, root := range roots {
			motd, err := os.ReadFile(root.Join("motd"))
			m.check(err)
			m.expect("a large file made from pillar", []any{string(motd[:6]), len(motd)}, "['tcp300', 1200008]")
		}
	}, "transport", "tcp", "master_sign_pubkey", true, "require_minion_sign_messages", true,
		"autosign_file", "/autosign", "autosign_grains_dir", "/grains")
}

// wary sets up a minion that takes only a master whose key is signed.
func (m *master) wary(id string, options ...any) stock.Root {
	root := stock.NewRoot(m.T)
	options = append(options, "verify_master_pubkey_sign", true, "return_retry_tries", 1, "return_retry_timer", 3, "return_retry_timer_max", 4)
	m.check(root.ConfigureMinion(id, options...))
	m.check(root.Write("pki/master_sign.pub", m.read("pki/master_sign.pub")))
	return root
}

func (m *master) runProxy(release, id, kind string) {
	root := m.wary(id, "metaproxy", kind, "saltenv", "base") // without one, a proxy of 3008.4 hangs as it starts
	m.check(os.Rename(root.Join("etc/minion"), root.Join("etc/proxy")))
	root.Run(m.T, stock.Salt(need.Salt(m, release), "salt-proxy"), "--proxyid="+id, "--disable-keepalive")
}

func (m *master) write(path, text string) {
	m.Helper()
	m.check(m.Write(path, text))
}

func (m *master) read(path string) string {
	m.Helper()
	text, err := os.ReadFile(m.Join(path))
	m.check(err)
	return string(text)
}
