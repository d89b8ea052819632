//go:build unix

package returners_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/brinemesh/brine/master/automation/returners/sink"
	"github.com/brinemesh/brine/testbed/must"
	"github.com/brinemesh/brine/testbed/need"
	"github.com/brinemesh/brine/testbed/stock"
)

// database is Debian's PostgreSQL, on a socket in a folder of its own.
type database struct {
	t        *testing.T
	bin, dir string
}

func newDatabase(t *testing.T) database {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	need.Root(t)
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin")
	if len(found) == 0 {
		need.Missing(t, "PostgreSQL's server is not installed")
	}
	d := database{t, found[len(found)-1], shortDir(t)}
	must.Get(0, os.Chmod(d.dir, 0o777)) //nolint:gosec // for the user postgres
	d.run("initdb", "-N", "-E", "UTF8", "-A", "trust", "-D", d.dir+"/data")
	d.start()
	t.Cleanup(func() { _ = d.command("pg_ctl", "-D", d.dir+"/data", "-m", "immediate", "stop").Run() })
	return d
}

func (d database) command(program string, args ...string) *exec.Cmd {
	command := exec.Command("runuser", append([]string{"-u", "postgres", "--", filepath.Join(d.bin, program)}, args...)...) //nolint:noctx // it also runs after the test's context has ended
	command.Dir = d.dir
	return command
}

func (d database) run(program string, args ...string) string {
	d.t.Helper()
	out, err := d.command(program, args...).CombinedOutput()
	if err != nil {
		d.t.Fatalf("%s: %v\n%s", program, err, out)
	}
	return strings.TrimSpace(string(out))
}

func (d database) start() {
	d.run("pg_ctl", "-D", d.dir+"/data", "-l", d.dir+"/log", "-o", "-F -c listen_addresses= -k "+d.dir, "-w", "start")
}

func (d database) query(sql string) string {
	d.t.Helper()
	return d.run("psql", "-XAt", "-h", d.dir, "-c", sql)
}

func (d database) await(sql, want string) {
	d.t.Helper()
	stock.Await(d.t, sql+" gives "+want, func() bool {
		out, _ := d.command("psql", "-XAt", "-h", d.dir, "-c", sql).Output()
		return strings.TrimSpace(string(out)) == want
	})
}

func TestPostgreSQL(t *testing.T) {
	d := newDatabase(t)
	t.Run("it is stopped and started midway", func(t *testing.T) {
		r := start(t, shortDir(t), `event_return: pgjsonb
event_return_whitelist: [app/*]
master_job_cache: pgjsonb
returner.pgjsonb.user: postgres
returner.pgjsonb.db: postgres
returner.pgjsonb.host: `+d.dir)
		const odd = "'); DROP TABLE jids; --\x00\\u0000"
		for n := range 40 {
			switch r.send("app/"+strings.Repeat("long", 3*n), "n", n, "odd", odd); n {
			case 10:
				d.await("SELECT count(*) > 0 FROM salt_events", "t")
				d.run("pg_ctl", "-D", d.dir+"/data", "-m", "immediate", "-w", "stop")
			case 30:
				r.await("the outage shows", inTrouble)
				d.start()
			}
		}
		d.await("SELECT count(*), count(DISTINCT jid), bool_and(success::bool), min(fun) FROM salt_returns JOIN jids USING (jid)", "40|40|t|runner.event.send")
		got := d.query(`SELECT count(*), count(DISTINCT data->'n'), min(master_id), min(data->>'odd') FROM salt_events`)
		if want := "40|40|m|" + strings.ReplaceAll(odd, "\x00", "\ufffd"); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	})
	batch := sink.Batch{Stream: "s", Records: []sink.Record{{Cursor: 1, Tag: "again", Data: []byte("{}"), AsEvent: true}}}
	writeTwice := func(user string) string {
		s := must.Get(sink.Postgres(fmt.Sprintf("host=%s user=%s dbname=postgres", d.dir, user), "", false))
		defer s.Close()
		must.Get(0, s.Write(t.Context(), batch))
		must.Get(0, s.Write(t.Context(), batch))
		return d.query("WITH gone AS (DELETE FROM salt_events WHERE tag = 'again' RETURNING 1) SELECT count(*) FROM gone")
	}
	if got := writeTwice("postgres"); got != "1" {
		t.Errorf("a batch that was sent again gave %s rows", got)
	}
	d.query("DROP TABLE brine_cursors; CREATE USER salt; REVOKE CREATE ON SCHEMA public FROM public; GRANT ALL ON salt_events, salt_events_id_seq TO salt")
	if got := writeTwice("salt"); got != "2" {
		t.Errorf("a user who may create no table wrote %s rows", got)
	}
}
