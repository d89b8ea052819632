package saltconf

import (
	"maps"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/brinemesh/brine/internal/pyjson"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/testbed/need"
)

func saltDefaults(t *testing.T, release string) (master, minion *value.Map) {
	t.Helper()
	const script = `import json, salt.config as c
print(json.dumps({"master": c.DEFAULT_MASTER_OPTS, "minion": c.DEFAULT_MINION_OPTS},
    default=lambda v: dict(v) if hasattr(v, "keys") else list(v)))`
	out, err := exec.Command(filepath.Join(need.Salt(t, release), "bin", "python"), "-c", script).Output()
	if err != nil {
		t.Fatal(err)
	}
	both, err := pyjson.Load(string(out))
	if err != nil {
		t.Fatal(err)
	}
	return both.(*value.Map).Map("master"), both.(*value.Map).Map("minion")
}

func TestEverySaltOptionIsClassed(t *testing.T) {
	for _, release := range []string{"3006", "3007", "3008"} {
		master, minion := saltDefaults(t, release)
		for defaults, options := range map[*value.Map]catalogue{master: masterCatalogue(), minion: minionCatalogue()} {
			known := maps.Collect(options.all())
			for key, fallback := range defaults.All() {
				e, ok := known[key.(string)]
				if !ok {
					t.Errorf("%s of Salt %s is in no table of %T", key, release, options.fields)
				}
				if release == "3008" && e.class >= refused && !e.allows(fallback) {
					t.Errorf("%s is refused at its default, %s", key, value.Repr(fallback))
				}
			}
		}
	}
}

func TestDefaultsAreSalts(t *testing.T) {
	saltMaster, saltMinion := saltDefaults(t, "3008")
	master, err := ReadMaster("")
	if err != nil {
		t.Fatal(err)
	}
	minion, err := ReadMinion("")
	if err != nil {
		t.Fatal(err)
	}
	for ours, salts := range map[*value.Map]*value.Map{master.Opts: saltMaster, minion.Opts: saltMinion} {
		for key, v := range ours.All() {
			// Salt works these two out later.
			derived := key == "id" || key == "master_pubkey_signature"
			if theirs, ok := salts.Lookup(key); ok && !derived && !value.Equal(v, theirs) {
				t.Errorf("%s %s = %s, but Salt has %s", ours.Text("__role"), key, value.Repr(v), value.Repr(theirs))
			}
		}
	}
}
