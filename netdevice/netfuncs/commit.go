package netfuncs

import (
	"errors"
	"fmt"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/netdevice/change"
	"github.com/brinemesh/brine/netdevice/driver"
	"github.com/brinemesh/brine/netdevice/line"
	"github.com/brinemesh/brine/policy/funcs"
)

type commitArgs struct {
	ID string `arg:"jid,required" help:"The commit_id that the commit returned."`
}

type saveArgs struct {
	Source  string `arg:"source" default:"running" help:"Only running."`
	Startup bool   `arg:"startup,keyword" help:"Also make it the configuration that the device boots with."`
}

type restoreArgs struct {
	Version  int  `arg:"version,required" help:"A version that brine device history lists."`
	Test     bool `arg:"test,keyword" help:"Only show the difference."`
	RevertIn any  `arg:"revert_in,keyword" help:"Undo the restore after this long, unless net.confirm_commit is run."`
}

// action defines a function without arguments that returns nothing but a remark.
func action(name, doc string, do func(visit) (change.Outcome, error)) *funcs.Func {
	return funcs.Define(name, doc, func(c *funcs.Call, _ funcs.None) (any, error) {
		out, err := use(c, do)
		return reply(nil, out.Warning, err), nil
	})
}

func commitFuncs() []*funcs.Func {
	return []*funcs.Func{
		action("net.commit", "Commit the candidate.", visit.commitCandidate),
		action("net.discard_config", "Drop the candidate.", func(v visit) (change.Outcome, error) {
			return change.Outcome{}, v.SetCandidate(v.ctx, driver.Change{})
		}),
		action("net.rollback", "Return to the configuration from before the last commit.", func(v visit) (change.Outcome, error) {
			return v.Rollback(v.ctx, v.by)
		}),
		funcs.Define("net.compare_config", "Return what committing the candidate would change.", func(c *funcs.Call, _ funcs.None) (any, error) {
			diff, err := use(c, visit.compare)
			return reply(diff, "", err), nil
		}),
		funcs.Define("net.config_changed", "Say whether committing the candidate would change anything, or why not.", func(c *funcs.Call, _ funcs.None) (any, error) {
			return changedPair(use(c, visit.compare)), nil
		}),
		funcs.Define("net.config_control", "Commit the candidate if that changes anything, and say whether it did, or why not.", func(c *funcs.Call, _ funcs.None) (any, error) {
			out, err := use(c, visit.commitCandidate)
			return changedPair(out.Diff, err), nil
		}),
		funcs.Define("net.confirm_commit", "Keep a commit that would be reverted.", func(c *funcs.Call, a commitArgs) (any, error) {
			return verdict(confirm(c, a.ID)), nil
		}),
		funcs.Define("net.cancel_commit", "Drop a commit that is scheduled.", func(c *funcs.Call, a commitArgs) (any, error) {
			return verdict(cancel(c, a.ID)), nil
		}),
		funcs.Define("net.save_config", "Save the running configuration in the device's history, if it is new.", func(c *funcs.Call, a saveArgs) (any, error) {
			comment, err := use(c, a.save)
			return reply(nil, comment, err), nil
		}),
		funcs.Define("net.restore", "Make a version from the device's history the running configuration.", func(c *funcs.Call, a restoreArgs) (any, error) {
			result, err := use(c, func(v visit) (loaded, error) { return a.restore(v, c.ID) })
			return result.reply(err), nil
		}),
	}
}

func (v visit) compare() (string, error) {
	candidate, err := v.Candidate(v.ctx)
	if err != nil || candidate.Text == "" {
		return "", err
	}
	return v.Diff(v.ctx, candidate)
}

func (v visit) commitCandidate() (out change.Outcome, err error) {
	candidate, err := v.Candidate(v.ctx)
	if err != nil || candidate.Text == "" {
		return out, err
	}
	if out, err = v.Commit(v.ctx, v.by, candidate, 0); err != nil {
		return out, fmt.Errorf("%w; the candidate is kept until net.discard_config", err)
	}
	return out, v.SetCandidate(v.ctx, driver.Change{})
}

func changedPair(diff string, err error) value.Tuple {
	switch {
	case err != nil:
		return value.Tuple{false, err.Error()}
	case diff == "":
		return value.Tuple{false, "Configuration was not changed on the device."}
	}
	return value.Tuple{true, ""}
}

func verdict(comment string, err error) *value.Map {
	if err != nil {
		comment = err.Error()
	}
	return value.MapOf("result", err == nil, "comment", comment)
}

func confirm(c *funcs.Call, id string) (string, error) {
	out, err := use(c, func(v visit) (change.Outcome, error) { return v.Confirm(v.ctx, id) })
	if errors.Is(err, change.ErrNoCommit) {
		err = fmt.Errorf("commit #%.80s is not waiting to be confirmed; `brine device history %s` shows whether it was reverted", id, c.ID)
	}
	return loaded{Outcome: out, comment: "Commit #" + id + " confirmed."}.remarks(), err
}

func cancel(c *funcs.Call, id string) (string, error) {
	_, err := use(c, func(v visit) (any, error) { return nil, v.Cancel(v.ctx, id) })
	if errors.Is(err, change.ErrNoCommit) {
		err = fmt.Errorf("commit #%.80s is not scheduled", id)
	}
	return "Commit #" + id + " cancelled.", err
}

func (a saveArgs) save(v visit) (string, error) {
	if a.Source != "running" {
		return "", errors.New("only the running configuration is saved; net.config returns the others")
	}
	if err := v.Check(v.ctx); err != nil {
		return "", err
	}
	if v.Store.Share(v.ctx); !a.Startup {
		return "The running configuration is in the device's history.", nil
	}
	saver, err := line.As[driver.Saver](v.ctx, v.Line)
	if err == nil {
		_, err = saver.Save(v.ctx)
	}
	return "The running configuration is in the device's history, and the device boots with it.", err
}

func (a restoreArgs) restore(v visit, id string) (l loaded, err error) {
	revert, err := v.when("revert", a.RevertIn, nil)
	if err != nil {
		return l, err
	}
	l.Outcome, err = v.Restore(v.ctx, v.by, a.Version, a.Test, revert)
	if l.comment = revertNotice(l.Outcome, id, revert); l.Diff == "" {
		l.comment = "Already configured."
	}
	return l, err
}
