// Package connect finds the master that a command talks to: the one that
// BRINE_URL names, or else the one whose socket Salt's config folder leads to.
// Start at [Open].
package connect

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/brinemesh/brine/cmd/internal/optparse"
	"github.com/brinemesh/brine/internal/saltconf"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/client"
)

// ConfigDirHelp describes the option that names Salt's config folder.
const ConfigDirHelp = "Salt's config folder (default: $SALT_CONFIG_DIR, or /etc/salt). BRINE_URL names another master."

// Master is a client, with the settings of Salt's config.
type Master struct {
	*client.Client
	URL  string
	Dir  string // the config folder
	Opts *value.Map

	config client.Config
}

// Open reads the config in dir, or in the default folder if dir is empty. A
// default folder that is missing stands for Salt's defaults. Nothing is dialled
// yet. Values will come packed, and so exact.
func Open(dir string) (*Master, error) { return open(dir, true) }

// OpenJSON is [Open] for a caller that wants values as JSON, not packed.
func OpenJSON(dir string) (*Master, error) { return open(dir, false) }

func open(dir string, packed bool) (*Master, error) {
	config := client.FromEnv()
	if _, err := os.Stat(dir); dir != "" && err != nil {
		return nil, fmt.Errorf("read the config folder: %w", err)
	}
	salt, err := saltconf.ReadClient(cmp.Or(dir, os.Getenv("SALT_CONFIG_DIR"), "/etc/salt"))
	if err != nil {
		return nil, err
	}
	if config.URL == "" {
		config.URL = "unix:" + localSocket(salt.SockDir, dir != "" || os.Getenv("SALT_CONFIG_DIR") != "")
	}
	config.Msgpack = packed
	if user := os.Getenv("SUDO_USER"); user != "" {
		config.User = "sudo_" + user
	}
	c, err := client.New(config)
	return &Master{Client: c, URL: config.URL, Dir: salt.Dir, Opts: salt.Opts, config: config}, err
}

// usualSocket is that of a `brine master` whose data is where the packages put it.
const usualSocket = "/var/lib/brine/api.sock"

// localSocket gives the socket in Salt's sock_dir. If no config folder was named
// and nothing is there, it gives that of this machine's `brine master`, if any.
func localSocket(sockDir string, named bool) string {
	socket := filepath.Join(sockDir, "api.sock")
	if !named && missing(socket) && !missing(usualSocket) {
		return usualSocket
	}
	return socket
}

func missing(path string) bool {
	_, err := os.Stat(path)
	return errors.Is(err, fs.ErrNotExist)
}

// Patience is how long to wait for a silent node: seconds if that is above
// zero, and else the config's timeout.
func (m *Master) Patience(seconds int) time.Duration {
	configured, _ := m.Opts.Get("timeout").(int64)
	return time.Duration(cmp.Or(int64(seconds), max(configured, 0), 5)) * time.Second
}

// Flags are the options that all of Salt's tools for a master share.
type Flags struct {
	tool, dir, saltfile string
	debug               bool
	eauth               eauth
}

// Declare adds the options to p. It takes -l only if the tool has not.
func (f *Flags) Declare(p *optparse.Parser) {
	f.tool = p.Name
	p.Section("Connection")
	p.String(&f.dir, "-c --config-dir DIR", ConfigDirHelp)
	p.String(&f.saltfile, "--saltfile FILE", "Take config_dir from this file (default: ./Saltfile or ~/.salt/Saltfile).")
	names := "-l --log-level LEVEL"
	if p.Has("-l") {
		names = "--log-level LEVEL"
	}
	p.Func(names, "At debug and below, say on standard error which master is called.", func(level string) error {
		switch level {
		case "all", "garbage", "trace", "debug":
			f.debug = true
		case "profile", "info", "warning", "error", "critical", "quiet":
		default:
			return fmt.Errorf("invalid choice: '%s'", level)
		}
		return nil
	})
	p.Refuse("--log-file --log-file-level VALUE", "the tools keep no log; redirect standard error instead")
	p.Refuse("--hard-crash", "errors are always reported in full")
	f.eauth.declare(p)
}

// Open is [Open] with the folder that the options name.
func (f *Flags) Open(stderr io.Writer) (*Master, error) {
	dir, err := saltfileDir(f.saltfile, f.tool)
	if err != nil {
		return nil, err
	}
	m, err := Open(cmp.Or(f.dir, dir))
	if err != nil {
		return nil, err
	}
	if f.debug {
		slog.New(slog.NewTextHandler(stderr, &slog.HandlerOptions{Level: slog.LevelDebug})).Debug("calling a master", "url", m.URL)
	}
	return m, f.eauth.apply(m, stderr)
}

// saltfileDir returns the config folder that a Saltfile gives a tool, if any.
func saltfileDir(name, tool string) (string, error) {
	options, name, err := optparse.Saltfile(name, tool)
	for key := range options.All() {
		if key != "config_dir" {
			return "", fmt.Errorf("%s: %s: Brine reads only config_dir from a Saltfile; give %s on the command line", name, tool, value.Str(key))
		}
	}
	return options.Text("config_dir"), err
}
