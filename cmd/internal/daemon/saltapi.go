package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"time"

	"github.com/brinemesh/brine/cmd/internal/optparse"
	"github.com/brinemesh/brine/internal/saltconf"
	"github.com/brinemesh/brine/internal/wake"
)

// masterGrace is how long salt-api waits for the master's port before it says so.
const masterGrace = 10 * time.Second

// SaltAPI stands in for salt-api, so that what starts and watches it keeps
// working. The master serves the interface itself.
func SaltAPI(args []string, _ io.Reader, stdout, stderr io.Writer) int {
	var dir, pidFile string
	var background bool
	p := &optparse.Parser{
		Name: "salt-api", Usage: "[options]", Example: "  brine salt-api -c /etc/salt",
		About: "Checks rest_cherrypy and stays until it is stopped. The master itself serves that interface, whether this runs or not.",
	}
	p.Section("Running")
	p.String(&dir, "-c --config-dir DIR", "Salt's config folder (default: $SALT_CONFIG_DIR, or /etc/salt).")
	p.Bool(&background, "-d --daemon", "Go into the background.")
	p.String(&pidFile, "--pid-file FILE", "Where to write the process id.")
	p.Refuse("--saltfile FILE", "give the options on the command line")
	p.Section("Logging")
	for _, flag := range []string{"-l --log-level LEVEL", "--log-file FILE", "--log-file-level LEVEL"} {
		p.String(new(string), flag, "Makes no difference: see the master's log.")
	}
	return p.Run(args, stdout, stderr, func(words []string) error {
		if len(words) > 0 {
			return optparse.Usagef("unexpected argument '%s'", words[0])
		}
		conf, err := saltconf.ReadMaster(cmp.Or(dir, os.Getenv("SALT_CONFIG_DIR"), saltconf.DefaultDir))
		if err != nil {
			return err
		}
		rest, set, _ := conf.REST() // ReadMaster has checked it
		if !set {
			return errors.New("there is no rest_cherrypy in the master's config: add it, and restart the master")
		}
		ctx, stop := untilSignalled(context.Background())
		defer stop()
		if background && !inBackground() {
			return startInBackground(ctx)
		}
		return standBy(ctx, rest, cmp.Or(pidFile, conf.APIPIDFile), stderr)
	})
}

func standBy(ctx context.Context, rest saltconf.REST, pidPath string, stderr io.Writer) error {
	pidFile, err := openPIDFile(pidPath)
	if err == nil {
		defer pidFile.Close()
		defer removePID(pidFile)
		err = writePID(pidFile)
	}
	if err != nil {
		fmt.Fprintln(stderr, "salt-api: the process id was not written:", err)
	}
	_ = reportStart(nil)
	if notify := os.Getenv("NOTIFY_SOCKET"); notify != "" { // Salt's unit is of Type=notify
		if conn, err := net.Dial("unixgram", notify); err == nil {
			fmt.Fprint(conn, "READY=1")
			conn.Close()
		}
	}
	if address := hostPort(rest.Host, rest.Port); wake.Sleep(ctx, masterGrace) {
		if conn, err := net.DialTimeout("tcp", address, masterGrace); err != nil {
			fmt.Fprintf(stderr, "salt-api: nothing serves %s: start the master, or restart it if rest_cherrypy has changed\n", address)
		} else {
			conn.Close()
		}
	}
	<-ctx.Done()
	return nil
}
