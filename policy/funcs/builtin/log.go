package builtin

import (
	"log/slog"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
)

// LevelCritical is the level of log.critical, above [slog.LevelError].
const LevelCritical = slog.LevelError + 4

type logArgs struct {
	Message any `arg:"message,required" help:"What to log."`
}

func logFuncs() []*funcs.Func {
	at := func(name, levelName string, level slog.Level) *funcs.Func {
		return funcs.Define("log."+name, "Log a message at the level "+levelName+", and return True.", func(c *funcs.Call, a logArgs) (any, error) {
			if log := c.Logger(); log.Enabled(c.Ctx, level) {
				log.Log(c.Ctx, level, value.Str(a.Message))
			}
			return true, nil
		})
	}
	return []*funcs.Func{
		at("debug", "debug", slog.LevelDebug), at("info", "info", slog.LevelInfo), at("warning", "warning", slog.LevelWarn),
		at("error", "error", slog.LevelError), at("exception", "error", slog.LevelError), at("critical", "critical", LevelCritical),
	}
}
