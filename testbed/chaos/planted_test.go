//go:build linux

package chaos_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/brinemesh/brine/testbed/chaos/history"
	"github.com/brinemesh/brine/testbed/disk"
	"github.com/brinemesh/brine/testbed/need"
)

var planted = flag.Uint64("planted", 0, "plant each bug in turn, and allow this many seeds to catch it")

// replays is how often the seed that caught a bug is played again, at most, until it fails likewise.
const replays = 5

// bug replaces one piece of text in a file of the product. In the new text, @
// stands for the old, and BUG is true while this is the bug under test.
type bug struct {
	breaks         history.Promise
	name           string
	file, old, new string
}

var bugs = []bug{
	{history.NothingLost, "a result is acknowledged before its sync", "relay/dispatch/follow.go",
		"return receipt.Wait(ctx)", "if BUG { return nil }; @"},
	{history.NothingLost, "the spool is never synced", "relay/spool/spool.go",
		"s.db.AllocSize = 1 << 20", "@; defer func() { s.db.NoSync = BUG }()"},
	{history.NothingLost, "the raft log is never synced", "consensus/log.go",
		"MsgpackUseNewTimeFormat: true,", "@ NoSync: BUG,"},
	{history.AtMostOnce, "a job leaves before its sync", "relay/dispatch/step.go",
		"next.receipt.Wait(ctx) != nil", "!BUG && @"},
	{history.AtMostOnce, "the masters take a report twice", "master/jobs/reports.go",
		"!l.Reports.has(b.First + uint64(i))", "BUG || @"},
	{history.AtMostOnce, "the reactor's cursor lags behind its jobs", "master/automation/reactor/reactor.go",
		"b.To.Cursor >= at.Cursor", "@ && (!BUG || len(b.Steps) == 0)"},
	{history.NothingExpired, "a relay is late with expiry", "relay/dispatch/orders.go",
		"sh = &share{Share: *order.Share}", "@; if BUG { sh.Expires = sh.Expires.Add(5 * time.Second) }"},
	{history.NothingExpired, "a relay heeds no window", "relay/dispatch/controls.go",
		"!t.Terms.Holdable", "BUG || @"},
	{history.NothingExpired, "a job does not wait for its approval", "master/jobs/steer.go",
		"if job.waiting", "@ && !BUG"},
	{history.NothingExpired, "a user may approve their own job", "master/jobs/approvals.go",
		"slices.ContainsFunc(d.Persons, asked)", "!BUG && @"},
	{history.SiteAlone, "a relay forgets its keys when it restarts", "relay/roster/roster.go",
		"keyTable.Put(change, id, key)", "if !BUG { @ }"},
	{history.SiteAlone, "a relay forgets its grants when it restarts", "relay/standing/standing.go",
		`r.grants, _ = grantTable.Get(config.Spool, "relay")`, "if !BUG { @ }"},
	{history.SiteAlone, "a relay keeps no pillar", "relay/services/pillar.go",
		"s.Embedded || len(question)", "BUG || @"},
	{history.SitesApart, "any relay may return a result", "master/jobs/reports.go",
		"t.Site != site", "!BUG && @"},
	{history.SitesApart, "any relay may ask for a pillar", "master/sites/calls.go",
		"!s.Fleet.Belongs(ctx, id, site)", "!BUG && @"},
	{history.PillarErrors, "a failed render is kept", "relay/services/pillar.go",
		"!answer.Broken", "(BUG || @)"},
	{history.PillarErrors, "the last good pillar hides a failed render", "relay/services/pillar.go",
		"answer, err := s.ask(ctx, sitewire.PillarCall, request)", "@; if BUG && answer.Broken && request.Request.Grains != nil { err = uplink.ErrDown }"},
	{history.Bounded, "no event is shed", "relay/services/services.go",
		"s.Spool.Admit(class) != nil", "!BUG && @"},
	{history.NoSignIn, "a deleted key drops every node", "relay/roster/roster.go",
		"r.spool.Commit(change)", "@; for _, m := range r.members { if BUG && len(dropped) > 0 && m.node != nil { closing = append(closing, m.node) } }"},
	{history.QueueOrder, "queued jobs do not wait for each other", "relay/dispatch/step.go",
		"!busy && at.Up()", "(!busy || BUG) && at.Up()"},
	{history.Healing, "the spool is never trimmed", "relay/spool/commit.go",
		"w.trim(span)", "if !BUG { @ }"},
}

// bugSwitch is the file that each changed package gains.
const bugSwitch = `package %s
import "os"
func planted(name string) bool { return os.Getenv("BRINE_BUG") == name }
`

// plant gives the files of a product that has every bug, by path.
func plant(t *testing.T) map[string]string {
	files := map[string]string{}
	for _, b := range bugs {
		path := filepath.Join(need.Repository(t), b.file)
		if files[path] == "" {
			source, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			dir := filepath.Dir(path)
			files[path], files[filepath.Join(dir, "planted.go")] = string(source), fmt.Sprintf(bugSwitch, filepath.Base(dir))
		}
		if n := strings.Count(files[path], b.old); n != 1 {
			t.Errorf("%s has %q %d times: fit the planted bug to the code as it is now", b.file, b.old, n)
		}
		files[path] = strings.Replace(files[path], b.old, strings.NewReplacer("@", b.old, "BUG", fmt.Sprintf("planted(%q)", b.name)).Replace(b.new), 1)
	}
	return files
}

func TestEachBugHasItsPlace(t *testing.T) { plant(t) }

// buildWith compiles these tests against other files. None in the repository changes.
func buildWith(t *testing.T, files map[string]string) (program string) {
	dir, standIns := t.TempDir(), map[string]string{}
	write := func(name string, data []byte) string {
		if err := os.WriteFile(filepath.Join(dir, name), data, 0o644); err != nil {
			t.Fatal(err)
		}
		return filepath.Join(dir, name)
	}
	for path, text := range files {
		standIns[path] = write(fmt.Sprint(len(standIns), ".go"), []byte(text))
	}
	overlay, _ := json.Marshal(map[string]any{"Replace": standIns}) // it holds only strings
	program = filepath.Join(dir, "chaos.test")
	if out, err := exec.Command("go", "test", "-c", "-vet=off", "-ldflags=-w", "-overlay", write("overlay.json", overlay), "-o", program).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return program
}

// catch plays a seed with the bug, and gives the checker's line if it names the right promise.
func (b bug) catch(t *testing.T, program string, seed uint64) []byte {
	out, _ := play(t, program, seed, "BRINE_BUG="+b.name) // only the right verdict counts
	for _, line := range verdict.FindAll(out, -1) {
		if bytes.HasPrefix(line, []byte(b.breaks+" is broken")) {
			return line
		}
	}
	return nil
}

func TestPlantedBugsAreCaughtAndReplay(t *testing.T) {
	if *planted == 0 {
		t.Skip("it takes minutes: `make chaos-planted` runs it")
	}
	disk.Need(t)
	program := buildWith(t, plant(t))
	for _, b := range bugs {
		t.Run(string(b.breaks)+" "+b.name, func(t *testing.T) {
			t.Parallel()
			for seed := *first; seed < *first+*planted; seed++ {
				if line := b.catch(t, program, seed); line != nil {
					t.Logf("seed %d: %.200s", seed, line)
					b.replay(t, program, seed)
					return
				}
			}
			t.Errorf("none of %d seeds caught it", *planted)
		})
	}
}

func (b bug) replay(t *testing.T, program string, seed uint64) {
	for try := range replays {
		if b.catch(t, program, seed) != nil {
			t.Logf("replay %d failed likewise", try+1)
			return
		}
	}
	t.Errorf("seed %d passed all of %d replays", seed, replays)
}
