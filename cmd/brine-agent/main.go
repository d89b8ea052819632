// Brine-agent is Brine's own node: it takes a salt-minion's place, with that
// minion's config and key. It also answers to salt-call.
package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/brinemesh/brine/agentshim/agent"
	"github.com/brinemesh/brine/cmd/internal/optparse"
	"github.com/brinemesh/brine/cmd/internal/saltcall"
	"github.com/brinemesh/brine/cmd/internal/saltlog"
	"github.com/brinemesh/brine/cmd/internal/version"
	"github.com/brinemesh/brine/internal/agentwire"
	"github.com/brinemesh/brine/internal/idle"
	"github.com/brinemesh/brine/internal/saltconf"
	"github.com/brinemesh/brine/policy/funcs"
)

func main() {
	if args, ok := saltCallArgs(os.Args); ok {
		os.Exit(saltCall().Main(args, os.Stdin, os.Stdout, os.Stderr))
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	if len(os.Args) == 2 && os.Args[1] == agentwire.VisitCommand {
		os.Exit(visit(ctx))
	}
	go idle.Agent.Trim(ctx)
	os.Exit(run(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

// visit runs one job for the relay that has copied this program to a host.
func visit(ctx context.Context) int {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // a lost relay must end the job's commands, not only this process
	if err := agent.Visit(ctx, os.Stdin, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return 0
}

// saltCall is salt-call with a way to the masters.
func saltCall() saltcall.Tool {
	caller := &agent.Caller{Release: version.Brine()}
	return saltcall.Tool{
		Functions: caller.Funcs,
		Connect: func(ctx context.Context, node *funcs.Node, conf *saltconf.Minion, patience time.Duration) (saltcall.Master, error) {
			return caller, caller.Connect(ctx, node, conf, patience)
		},
	}
}

// saltCallArgs reports whether the program was called as salt-call, through a
// link or by its first argument.
func saltCallArgs(argv []string) ([]string, bool) {
	for i, word := range argv[:min(2, len(argv))] {
		if strings.TrimSuffix(filepath.Base(word), ".exe") == "salt-call" {
			return argv[i+1:], true
		}
	}
	return nil, false
}

// flags are the options of the command line.
type flags struct {
	configDir string
	settings  []saltconf.Setting
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	var f flags
	p := &optparse.Parser{
		Name: "brine-agent", Usage: "[options]", About: "Runs this host's jobs, in place of salt-minion.",
		Example: "  brine-agent\n  brine-agent -c /etc/salt -l info\n  brine-agent salt-call --local grains.items",
	}
	set := func(key string) func(string) error {
		return func(text string) error {
			f.settings = append(f.settings, saltconf.Setting{Key: key, Value: text})
			return nil
		}
	}
	p.Section("Configuration")
	p.String(&f.configDir, "-c --config-dir DIR", "The minion's config folder (default: $SALT_CONFIG_DIR, or /etc/salt).")
	p.Func("--master HOST", "Use this relay, whatever the config says.", set("master"))
	p.Func("--id ID", "Use this id.", set("id"))
	p.Section("Logging")
	p.Func("-l --log-level LEVEL", "What to log: quiet, critical, error, warning, info or debug.", set("log_level"))
	p.Func("--log-file FILE", "Where to log, besides standard error.", set("log_file"))
	p.Func("--log-file-level LEVEL", "What to log there.", set("log_level_logfile"))
	p.Bool(new(bool), "--disable-keepalive", "Makes no difference: the agent is one process.")
	p.Refuse("-d --daemon", "run it in the foreground, under the system's service manager")
	p.Refuse("--pid-file FILE", "the service manager knows the process")
	p.Refuse("-u --user USER", "start it as that user")
	p.Refuse("--saltfile FILE", "give the options on the command line")
	return p.Run(args, stdout, stderr, func(words []string) error {
		if len(words) > 0 {
			return optparse.Usagef("unexpected argument '%s'; to run a function, use `brine-agent salt-call`", words[0])
		}
		return f.serve(ctx, stderr)
	})
}

func (f *flags) serve(ctx context.Context, stderr io.Writer) error {
	dir := cmp.Or(f.configDir, os.Getenv("SALT_CONFIG_DIR"))
	if _, err := os.Stat(dir); dir != "" && err != nil {
		return fmt.Errorf("read the config folder: %w", err)
	}
	conf, err := saltconf.ReadMinion(cmp.Or(dir, saltconf.DefaultDir), f.settings...)
	if err != nil {
		return err
	}
	log, closeLog, err := saltlog.Open(&conf.Config, conf.Paths, stderr, true)
	if err != nil {
		return err
	}
	defer closeLog()
	return agent.Run(ctx, agent.Config{Conf: conf, Log: log, Release: version.Brine(), Argv: os.Args})
}
