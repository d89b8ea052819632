// Package daemon holds the commands that keep running: salt-master, master,
// relay and dev. [SaltMaster] is the fullest of them.
package daemon

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/pflag"

	"github.com/brinemesh/brine/cmd/internal/optparse"
	"github.com/brinemesh/brine/internal/idle"
)

// untilSignalled gives a context that ends when the process is asked to stop.
// A second signal ends the process at once. Meanwhile, spare memory is given back.
func untilSignalled(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	go idle.Server.Trim(ctx)
	return ctx, stop
}

// logFlags say how a daemon logs to standard error.
type logFlags struct{ level, format string }

func (f *logFlags) declare(flags *pflag.FlagSet) {
	flags.StringVarP(&f.level, "log-level", "l", cmp.Or(f.level, "info"), "Log from this `LEVEL` up: debug, info, warning or error.")
	flags.StringVar(&f.format, "log-format", "text", "The log's `FORMAT`: text or json.")
}

func (f *logFlags) open(out io.Writer) (*slog.Logger, error) {
	var level slog.Level
	if level.UnmarshalText([]byte(strings.Replace(f.level, "warning", "warn", 1))) != nil {
		return nil, optparse.Usagef("--log-level is debug, info, warning or error, not '%s'", f.level)
	}
	switch options := (&slog.HandlerOptions{Level: level}); f.format {
	case "text":
		return slog.New(slog.NewTextHandler(out, options)), nil
	case "json":
		return slog.New(slog.NewJSONHandler(out, options)), nil
	}
	return nil, optparse.Usagef("--log-format is text or json, not '%s'", f.format)
}

// declareJoin refuses an empty token, which is what a failed `brine token create`
// leaves in a script. A master would take that for none, and found a cluster.
func declareJoin(flags *pflag.FlagSet, token *string) {
	flags.Func("join", "A `TOKEN` for the first start.", func(text string) error {
		if *token = text; text == "" {
			return errors.New("the token is empty: make one with `brine token create`")
		}
		return nil
	})
}

// stopped drops the error of a daemon that was asked to stop.
func stopped(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return nil
	}
	return err
}

func needData(dir, example string) error {
	if dir == "" {
		return optparse.Usagef("name the folder for its data, as in --data %s", example)
	}
	return nil
}

func declareHTTP(flags *pflag.FlagSet, address *string) {
	flags.StringVar(address, "http", "", "Serve /metrics, /healthz and /readyz at this `IP:PORT`, in plain HTTP and to anyone.")
}
