package saltconf

import (
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/testbed/need"
)

func minion(t *testing.T, files ...string) *Minion {
	t.Helper()
	m, err := ReadMinion(folder(t, files...))
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func TestMinion(t *testing.T) {
	m := minion(t,
		"minion", "id: web1\nmaster: [a, b]\nroot_dir: /r\nenvironment: dev",
		"minion.d/grains.conf", "grains: {role: web}",
		"grains", "role: db\nrack: 4")
	want(t, "master", strings.Join(m.Master, " "), "a b")
	want(t, "pki_dir", m.PKIDir, "/r/etc/salt/pki/minion")
	want(t, "saltenv", m.Saltenv, "dev")
	want(t, "grains", value.Repr(m.Grains), "{'role': 'web', 'rack': 4}")
	want(t, "opts.test", m.Opts.Get("test"), any(false))
	want(t, "opts.mine_interval", m.Opts.Get("mine_interval"), any(int64(60)))
	want(t, "opts has pillarenv", m.Opts.Has("pillarenv"), true)
}

func TestMinionID(t *testing.T) {
	want(t, "set", minion(t, "minion", "id: set", "minion_id", "cached").ID, "set")
	want(t, "under root_dir", minion(t, "minion", "root_dir: DIR", "etc/salt/minion_id", "\ufeffa\r\n", "minion_id", "b").ID, "a")
	want(t, "in the folder", minion(t, "minion", "root_dir: DIR\nappend_domain: example.com", "minion_id", "b\n").ID, "b.example.com")
	want(t, "guessed", minion(t, "minion", "minion_id_caching: false", "minion_id", "b").ID, hostName())
}

func TestQualify(t *testing.T) {
	const hosts = "# 10.0.0.9 web.old web\n127.0.0.1 localhost\n10.0.0.1 web.example.com web\n"
	want(t, "listed", qualify("web", hosts), "web.example.com")
	want(t, "unlisted", qualify("db", hosts), "db")
}

func TestBadMinionConfigNamesFileLineAndKey(t *testing.T) {
	for text, message := range map[string]string{
		"master_port: 0":         "master_port: 0 is not between 1 and 65535",
		"disable_modules: [cmd]": "disable_modules: not supported",
		"brine_tokn: a":          "brine_tokn: Brine has no such option",
		"fileserver_backend: [gitfs]\nfile_client: local": "fileserver_backend: Brine lacks the backend 'gitfs'",
	} {
		dir := folder(t, "minion", "id: m\n"+text)
		if _, err := ReadMinion(dir); err == nil || !strings.HasPrefix(err.Error(), dir+"/minion:2: "+message) {
			t.Errorf("%s: got %v, want %q at line 2", text, err, message)
		}
	}
}

func TestOnlyTheAgentRefusesWhatADaemonWouldDo(t *testing.T) {
	want(t, "by default", minion(t, "minion", "schedule: {__mine_interval: {}}\nmaster_type: failover\nmodule_executors: [direct_call]\nfileserver_backend: [gitfs]").CheckAgent(), nil)
	m := minion(t, "minion", "engines: [logstash]\nlog_file: udp://loghost:514\nmaster_type: func")
	err := m.CheckAgent()
	for _, message := range []string{"/minion:1: engines: not supported", "/minion:2: log_file: ", "/minion:3: master_type: not supported"} {
		if err == nil || !strings.Contains(err.Error(), m.Dir+message) {
			t.Errorf("got %v, want %q", err, message)
		}
	}
}

func TestTheAgentDoesNotTakeAnotherUsersJobsAsRoot(t *testing.T) {
	need.Root(t)
	if err := minion(t, "minion", "user: nobody").CheckAgent(); err == nil || !strings.Contains(err.Error(), "start it as nobody") {
		t.Errorf("got %v", err)
	}
}
