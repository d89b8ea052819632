//go:build linux

package migration

import (
	"flag"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/brinemesh/brine/testbed/need"
)

var whole = flag.Bool("estate", false, "move a whole estate, which takes minutes")

// maxGap is for how long no job may run at the switch.
const maxGap = 15 * time.Second

// estate is a machine with all of testdata/estate.txtar.
type estate struct {
	*machine
	ids     []string
	preview string // as Salt first gave it
}

func TestAnEstateMovesToBrineAndBack(t *testing.T) {
	if !*whole {
		t.Skip("`make migration` runs it")
	}
	e := &estate{machine: newMachine(t, "estate"), ids: []string{"db1", "web1", "web2"}}
	e.startSalt()
	e.works("salt")

	e.checkFirst()
	took := e.switchTo(e.installBrine, "salt-master")
	t.Logf("from the stop of salt-master until each minion had run a job from Brine: %v", took)
	if gap := slices.Max(slices.Collect(maps.Values(took))); gap >= maxGap {
		t.Errorf("for %v no job could run on some minion, and the limit is %v", gap, maxGap)
	}
	e.works("brine")

	e.sh(`for n in 2 3; do systemd-run --unit m$n brine master --data /srv/m$n --listen 127.0.0.$n --join "$(brine token create master)"; done`)
	e.await(`brine status --json | jq -e '[.masters[] | select(.up)] | length == 3'`)
	e.works("three")
	e.expectPreview("BRINE_URL=unix:/srv/m2/api.sock")
	e.expect(`BRINE_URL=unix:/srv/m3/api.sock salt-run --out=json pillar.show_pillar db1 | jq -c '[.password, .place]'`, `["swordfish","rack 7, db1, Linux"]`)

	e.swap("{}")
	e.expectRunning("brine-agent")
	e.works("agent")

	e.sh("cd /etc/salt/pki/master; cp master.pub minions_pre/stray")
	e.await("salt-key -y -r stray | grep -i 'stray.*rejected'")
	e.swap("{swap_to: salt-minion}")
	e.expectRunning("salt-minion")
	e.sh("systemctl stop m2 m3")
	t.Logf("and on the way back: %v", e.switchTo(e.installSalt, "salt-master", "salt-api"))
	e.works("back")
	e.expect("salt-key --out=json | jq -c '[.minions, .minions_rejected]'", `[["db1","web1","web2"],["stray"]]`)
}

func (e *estate) startSalt() {
	e.installSalt()
	e.sh(`bash -e /srv/prepare; systemctl start salt-master salt-api salt-minion
		systemd-run --unit web1 "$1/bin/salt-minion" -c /etc/salt/web1
		systemd-run --unit web2 "$2/bin/salt-minion" -c /etc/salt/web2`, need.Salt(e, "3008"), need.Salt(e, "3007"))
	e.await("test $(ls /var/cache/salt/master/minions/*/mine.p | wc -l) = 3")
	e.await("salt-run fileserver.file_list | grep shop/init.sls")
	e.awaitAnswers(time.Now(), e.ids...)
	e.preview = e.takePreview("")
	for _, sign := range []string{"+password swordfish", "+allow web1 web2", "rack 7, db1, Linux", "shop-8020.conf", "reloaded from Git"} {
		if !strings.Contains(e.preview, sign) {
			e.Fatalf("Salt's preview lacks %q:\n%s", sign, e.preview)
		}
	}
}

// checkFirst runs the check beside the running salt-master, and mends what it finds.
func (e *estate) checkFirst() {
	e.expect(`brine salt-master --check --json | jq -c '[.ready, [.options[] | select(.class == "blocking").option]]'`, `[false,["module_dirs","runner_dirs","ext_pillar"]]`)
	e.sh("echo 'brine_plugins: salt' >/etc/salt/master.d/brine.conf")
	e.expect(`brine salt-master --check --json | jq -c '[.ready, .problems, [.nodes[] | .details // .pillar]]'`, `[true,[],["same","same","same"]]`)
}

// switchTo replaces the master, and says how long each minion went without one.
func (e *estate) switchTo(install func(), units ...string) map[string]time.Duration {
	start := time.Now()
	e.sh("systemctl stop salt-master salt-api")
	e.Logf("the old master took %v to stop", time.Since(start).Round(100*time.Millisecond))
	install()
	e.sh(`systemctl start "$@"`, units...)
	return e.awaitAnswers(start, e.ids...)
}

// works uses every part of the estate.
func (e *estate) works(step string) {
	e.Log("step:", step)
	e.expectPreview("")
	e.expect(`salt-run --out=json shop.roll "$1" | jq -r .db1`, step, step)
	e.await("curl -s 127.0.0.1:8000")
	e.expect(`curl -s 127.0.0.1:8000/run -H 'Accept: application/json' -d username=ops -d password=open-sesame -d eauth=sharedsecret \
		-d client=local -d tgt=db1 -d fun=test.echo -d arg="$1" | jq -r '.return[0].db1'`, step, step)
	e.sh(`salt -t 60 db1 event.send shop/restock step="$1"`, step)
	e.await(`test -e "/run/restocked-$1"`, step)
}

// takePreview gives every node's highstate with test=True: all of it but the times.
func (e *estate) takePreview(environment string) string {
	return e.sh(environment + ` salt -t 120 --static --out=json '*' state.apply test=True | jq -S 'del(.[][]? | .start_time, .duration)'`)
}

func (e *estate) expectPreview(environment string) {
	e.Helper()
	if got := e.takePreview(environment); got != e.preview {
		difference, _ := e.try(`diff <(echo "$1") <(echo "$2")`, e.preview, got)
		e.Errorf("the preview differs from Salt's:\n%s", difference)
	}
}
