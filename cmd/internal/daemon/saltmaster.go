package daemon

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/brinemesh/brine/cmd/internal/optparse"
	"github.com/brinemesh/brine/cmd/internal/preflight"
	"github.com/brinemesh/brine/cmd/internal/saltlog"
	"github.com/brinemesh/brine/internal/saltconf"
)

type saltMasterFlags struct {
	configDir   string
	settings    []saltconf.Setting
	background  bool
	check, json bool
}

// SaltMaster is the drop-in for salt-master.
func SaltMaster(args []string, _ io.Reader, stdout, stderr io.Writer) int {
	var f saltMasterFlags
	p := &optparse.Parser{
		Name: "salt-master", Usage: "[options]", About: "Runs a master and a relay from Salt's config and keys, in place of salt-master.",
		Example: "  brine salt-master --check\n  systemctl stop salt-master\n  brine salt-master -c /etc/salt",
	}
	set := func(key string) func(string) error {
		return func(text string) error {
			f.settings = append(f.settings, saltconf.Setting{Key: key, Value: text})
			return nil
		}
	}
	p.Section("Checking")
	p.Bool(&f.check, "--check", "Change nothing: judge each option, and compare every minion's pillar with Salt's.")
	p.Bool(&f.json, "--json", "With --check: print JSON.")
	p.Section("Running")
	p.String(&f.configDir, "-c --config-dir DIR", "Salt's config folder (default: $SALT_CONFIG_DIR, or /etc/salt).")
	p.Bool(&f.background, "-d --daemon", "Go into the background once it serves.")
	p.Func("--pid-file FILE", "Where to write the process id.", set("pidfile"))
	p.Func("-u --user USER", "Run as this user, if root started it.", set("user"))
	p.Bool(new(bool), "--disable-keepalive", "Makes no difference: the master is one process.")
	p.Refuse("--saltfile FILE", "give the options on the command line")
	p.Section("Logging")
	p.Func("-l --log-level LEVEL", "What to log: quiet, critical, error, warning, info or debug.", set("log_level"))
	p.Func("--log-file FILE", "Where to log, besides standard error.", set("log_file"))
	p.Func("--log-file-level LEVEL", "What to log there.", set("log_level_logfile"))
	return p.Run(args, stdout, stderr, func(words []string) error {
		if len(words) > 0 {
			return optparse.Usagef("unexpected argument '%s'", words[0])
		}
		ctx, stop := untilSignalled(context.Background())
		defer stop()
		dir := cmp.Or(f.configDir, os.Getenv("SALT_CONFIG_DIR"))
		if _, err := os.Stat(dir); dir != "" && err != nil {
			return fmt.Errorf("read the config folder: %w", err)
		}
		if dir = cmp.Or(dir, saltconf.DefaultDir); f.check {
			return f.examine(ctx, dir, stdout)
		}
		if f.json {
			return optparse.Usagef("--json goes with --check")
		}
		return stopped(ctx, f.serve(ctx, dir, stderr))
	})
}

func (f *saltMasterFlags) examine(ctx context.Context, dir string, stdout io.Writer) error {
	report, err := preflight.Run(ctx, dir, f.settings...)
	if err != nil {
		return err
	}
	if f.json {
		err = json.NewEncoder(stdout).Encode(report)
	} else {
		err = report.Print(stdout)
	}
	if err == nil && !report.Ready {
		err = errors.New("it is not safe to switch yet: mend what is blocking, failed or different, and check again")
	}
	return err
}

func (f *saltMasterFlags) serve(ctx context.Context, dir string, stderr io.Writer) error {
	conf, err := saltconf.ReadMaster(dir, f.settings...)
	if err != nil {
		return err
	}
	if f.background && !inBackground() {
		return startInBackground(ctx)
	}
	log, closeLog, err := saltlog.Open(&conf.Config, conf.Paths, stderr, true)
	if err != nil {
		return reportStart(err)
	}
	defer closeLog()
	pidFile, unwritten := openPIDFile(conf.PIDFile) // while it may still be root
	if unwritten == nil {
		defer pidFile.Close()
	}
	if err := becomeUser(conf, filepath.Join(conf.RootDir, dataDir), conf.SockDir, conf.PKIDir); err != nil {
		return reportStart(err)
	}
	d, err := openDropIn(ctx, conf, log)
	if err != nil {
		return reportStart(err)
	}
	if err := cmp.Or(unwritten, writePID(pidFile)); err != nil {
		log.Warn("the process id was not written", "error", err)
	} else {
		defer removePID(pidFile)
	}
	var report sync.Once
	d.hasKeys = func() { report.Do(func() { _ = reportStart(nil) }) }
	err = stopped(ctx, d.run(ctx))
	report.Do(func() { _ = reportStart(err) })
	if err != nil && inBackground() {
		log.Error("stopped", "error", err)
	}
	return err
}

// openPIDFile leaves the file as it is, since another master may be running.
func openPIDFile(path string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o644)
}

func writePID(file *os.File) error {
	if err := file.Truncate(0); err != nil {
		return err
	}
	_, err := file.WriteString(strconv.Itoa(os.Getpid()))
	return err
}

func removePID(file *os.File) {
	if os.Remove(file.Name()) != nil {
		_ = file.Truncate(0) // its folder is root's
	}
}
