package autosign

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/saltconf"
	"github.com/brinemesh/brine/internal/sitewire"
)

type rig struct {
	*testing.T
	root  string
	judge *Judge
	log   strings.Builder
}

func newRig(t *testing.T, options string) *rig {
	r := &rig{T: t, root: t.TempDir()}
	r.write("master", "root_dir: "+r.root+"\npki_dir: /pki\nautosign_file: /sign\nautoreject_file: /reject\nautosign_grains_dir: /grains\n"+options)
	conf, err := saltconf.ReadMaster(r.root)
	r.must(err)
	r.judge = &Judge{Conf: conf, Log: slog.New(slog.NewTextHandler(&r.log, nil))}
	return r
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) write(name, text string) (path string) {
	path = filepath.Join(r.root, name)
	r.must(os.MkdirAll(filepath.Dir(path), 0o700))
	r.must(os.WriteFile(path, []byte(text), 0o600))
	return path
}

func (r *rig) expect(want endpoint.KeyState, grains map[string]string, ids ...string) {
	r.Helper()
	for _, id := range ids {
		if got := r.judge.byFiles(sitewire.SignIn{ID: id, Grains: grains}); got != want {
			r.Errorf("%s with %v is %s, want %s", id, grains, got, want)
		}
	}
}

func TestIDsMatchAsGlobsOrExpressions(t *testing.T) {
	r := newRig(t, "")
	r.expect(endpoint.Pending, nil, "web1")
	r.write("sign", "\ufeffweb*\r\n  # db1\r\n\r\n db\\d{2} \r\nmail|dns\r\n(broken\r\n")
	r.write("reject", "web-old?\n")
	r.expect(endpoint.Accepted, nil, "web1", "db12", "mail", "dns", "(broken")
	r.expect(endpoint.Pending, nil, "db1", "db123", "xdb12", "mailer", "WEB1", "# db1")
	r.expect(endpoint.Rejected, nil, "web-old1")
}

func TestAGrainMustHaveAListedValue(t *testing.T) {
	r := newRig(t, "")
	r.write("grains/uuid", "# lab\n\n1234\n")
	r.write("sign", "1234\n")
	r.expect(endpoint.Accepted, map[string]string{"os": "Debian", "uuid": "1234"}, "a")
	for _, grains := range []map[string]string{{"uuid": "123"}, {"uuid": ""}, {"uuid": "# lab"}, {"serial": "1234"}, {"../sign": "1234"}} {
		r.expect(endpoint.Pending, grains, "a")
	}
}

func TestAStubWorksOnceAndExpires(t *testing.T) {
	r := newRig(t, "autosign_timeout: 5")
	r.write("pki/minions_autosign/new", "")
	r.must(os.Chtimes(r.write("pki/minions_autosign/old", ""), time.Time{}, time.Now().Add(-6*time.Minute)))
	kept := r.write("pki/master.pem", "")
	r.expect(endpoint.Accepted, nil, "new")
	r.expect(endpoint.Pending, nil, "new", "old", "../master.pem", "..", ".")
	_, err := os.Stat(kept)
	r.must(err)
}

func TestAFileThatOthersMayWriteLetsNobodyIn(t *testing.T) {
	r := newRig(t, "")
	r.must(os.Chmod(r.write("sign", "*"), 0o664))
	r.expect(endpoint.Pending, nil, "a", "b")
	if strings.Count(r.log.String(), "chmod go-w") != 1 {
		t.Errorf("want one warning, got %q", &r.log)
	}
	r = newRig(t, "auto_accept: true\npermissive_pki_access: true")
	r.must(os.Chmod(r.write("reject", "b"), 0o664))
	r.expect(endpoint.Accepted, nil, "a")
	r.expect(endpoint.Rejected, nil, "b")
	r.must(os.Chmod(r.write("reject", "b"), 0o666))
	r.expect(endpoint.Pending, nil, "a", "b")
}
