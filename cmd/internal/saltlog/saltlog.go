// Package saltlog logs as Salt's programs do: by its levels, in its format, to
// standard error and to log_file. Start at [Open].
package saltlog

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/outputter"
	"github.com/brinemesh/brine/internal/saltconf"
	"github.com/brinemesh/brine/policy/funcs/builtin"
)

// ParseLevel reads one of Salt's log levels.
func ParseLevel(name string) (slog.Level, bool) {
	switch name {
	case "all", "garbage", "trace", "debug":
		return slog.LevelDebug, true
	case "profile", "info":
		return slog.LevelInfo, true
	case "warn", "warning":
		return slog.LevelWarn, true
	case "error":
		return slog.LevelError, true
	case "critical":
		return builtin.LevelCritical, true
	}
	return builtin.LevelCritical + 1, name == "quiet"
}

// Open returns a log on stderr, and logs the config's warnings. With toFile, or
// if the config says anything of log_file, it writes to that file too.
func Open(conf *saltconf.Config, paths saltconf.Paths, stderr io.Writer, toFile bool) (log *slog.Logger, closeLog func(), err error) {
	level, _ := ParseLevel(paths.LogLevel)
	handlers, closeLog := []slog.Handler{lineHandler{out: stderr, level: level}}, func() {}
	if toFile || conf.IsSet("log_file") || conf.IsSet("log_level_logfile") {
		noFolder := os.MkdirAll(filepath.Dir(paths.LogFile), 0o755)
		file, err := os.OpenFile(paths.LogFile, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o640)
		if err != nil {
			return nil, nil, fmt.Errorf("open the log: %w; set log_file or root_dir to a place that this user can write", cmp.Or(noFolder, err))
		}
		level, _ := ParseLevel(cmp.Or(conf.Opts.Text("log_level_logfile"), paths.LogLevel))
		handlers, closeLog = append(handlers, lineHandler{out: file, level: level, dated: true}), func() { _ = file.Close() }
	}
	log = slog.New(slog.NewMultiHandler(handlers...))
	for _, warning := range conf.Warnings {
		log.Warn(warning.Error())
	}
	return log, closeLog, nil
}

// lineHandler writes records as Salt does: "[WARNING ] text".
type lineHandler struct {
	out   io.Writer
	level slog.Level
	dated bool
	attrs []slog.Attr
}

func (h lineHandler) Enabled(_ context.Context, level slog.Level) bool { return level >= h.level }
func (h lineHandler) WithGroup(string) slog.Handler                    { return h }

func (h lineHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	h.attrs = slices.Concat(h.attrs, attrs)
	return h
}

func (h lineHandler) Handle(_ context.Context, r slog.Record) error {
	var line strings.Builder
	if h.dated {
		line.WriteString(r.Time.Format("2006-01-02 15:04:05,000 "))
	}
	name := map[slog.Level]string{slog.LevelWarn: "WARNING", builtin.LevelCritical: "CRITICAL"}[r.Level]
	fmt.Fprintf(&line, "[%-8s] %s", cmp.Or(name, r.Level.String()), r.Message)
	r.AddAttrs(h.attrs...)
	r.Attrs(func(a slog.Attr) bool {
		line.WriteString(" " + a.String())
		return true
	})
	_, err := io.WriteString(h.out, outputter.Plain(line.String())+"\n")
	return err
}
