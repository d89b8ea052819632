package agent

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/brinemesh/brine/agentshim/journal"
	"github.com/brinemesh/brine/agentshim/source"
	"github.com/brinemesh/brine/agentshim/standing"
	"github.com/brinemesh/brine/agentshim/successor"
	"github.com/brinemesh/brine/internal/duration"
	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/link"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/internal/wake"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/funcs/jobrun"
)

const (
	upgradeFunction = "agent.upgrade"
	maxUpgradeWait  = time.Hour
)

// upgrade is a job of agent.upgrade. Its result waits in the journal while the agents
// change places, so the masters hear of success only from a new one that is connected.
type upgrade struct {
	job      *endpoint.Job
	result   endpoint.Result
	next     *successor.Successor // nil unless one is ready
	patience time.Duration
}

type upgradeKey struct{}

type upgradeArgs struct {
	Version string     `arg:"version,required" help:"The version that the new agent must report."`
	Source  string     `arg:"source,required" help:"The salt:// or web folder that holds each brine-agent-OS-ARCH."`
	SHA256  *value.Map `arg:"sha256,required" help:"Their checksums, by OS-ARCH."`
	Timeout float64    `arg:"timeout,keyword" default:"60" help:"Seconds to wait for other jobs to end, and then for the new agent to connect."`
}

func (a *agent) upgradeFuncs() []*funcs.Func {
	return []*funcs.Func{funcs.Define(upgradeFunction, "Replace the agent with another build, if that connects. See brine upgrade.", a.prepareUpgrade)}
}

// prepareUpgrade does what can be done while the agent is in service.
func (a *agent) prepareUpgrade(c *funcs.Call, args upgradeArgs) (any, error) {
	u, _ := c.Ctx.Value(upgradeKey{}).(*upgrade)
	switch {
	case u == nil:
		return nil, errors.New("an upgrade must be a job of its own, from the masters: use brine upgrade")
	case args.Version == a.release:
		return value.MapOf("old", a.release, "new", a.release), nil
	case a.argv == nil || runtime.GOOS == "windows":
		return nil, errors.New("an agent on Windows or in brine dev cannot replace itself: stop it, and install the new one")
	case !(args.Timeout > 0 && args.Timeout <= maxUpgradeWait.Seconds()):
		return nil, fmt.Errorf("timeout must be above 0 and at most %g seconds", maxUpgradeWait.Seconds())
	case !a.upgrading.CompareAndSwap(false, true):
		return nil, errors.New("another upgrade is under way")
	}
	u.patience = duration.Seconds(args.Timeout)
	next, err := stage(c, args, u.patience)
	if err == nil && !a.awaitOthers(c.Ctx, u.patience) {
		next.Discard()
		err = fmt.Errorf("other jobs still run after %v; see saltutil.running", u.patience)
	}
	if err != nil {
		a.upgrading.Store(false)
		return nil, err
	}
	u.next = next
	return value.MapOf("old", a.release, "new", args.Version), nil
}

func stage(c *funcs.Call, args upgradeArgs, patience time.Duration) (*successor.Successor, error) {
	wanted := successor.Build{Version: args.Version, SHA256: args.SHA256.Text(successor.Platform)}
	name := "brine-agent-" + successor.Platform
	if wanted.SHA256 == "" {
		return nil, fmt.Errorf("this host needs %s, and no checksum is given for that", name)
	}
	program, err := os.Executable()
	if err == nil {
		program, err = filepath.EvalSymlinks(program)
	}
	if err != nil {
		return nil, fmt.Errorf("find the agent's own program: %w", err)
	}
	folder, query, asks := strings.Cut(args.Source, "?")
	ref := source.Ref{URL: strings.TrimSuffix(folder, "/") + "/" + name, Env: source.Env(c, "")}
	if asks {
		ref.URL += "?" + query
	}
	content, err := ref.Fetch(c)
	if err != nil {
		return nil, err
	}
	defer ref.Forget(c) //nolint:errcheck // a copy in the cache only takes room
	data, err := content.Open()
	if err != nil {
		return nil, err
	}
	defer data.Close()
	next, err := successor.Stage(c.Ctx, program, wanted, data, patience)
	if err != nil {
		return nil, fmt.Errorf("%s was refused: %w", name, err)
	}
	return next, nil
}

// awaitOthers reports whether the upgrade has become the only open job.
func (a *agent) awaitOthers(ctx context.Context, patience time.Duration) bool {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for len(a.jobs.ids()) > 1 {
		if !wake.Sleep(ctx, 50*time.Millisecond) {
			return false
		}
	}
	return true
}

// runUpgrade is finish(work) for a job of agent.upgrade. If a successor is ready, it ends the agent's service.
func (a *agent) runUpgrade(ctx context.Context, job *endpoint.Job, started func()) {
	u := &upgrade{job: job}
	if u.result = a.work(context.WithValue(ctx, upgradeKey{}, u), job, started); u.next == nil {
		a.finish(u.result)
		return
	}
	a.leaving.Store(u)
	a.hangUp()
}

// handOver lets the successor connect, and then become this process. If it returns,
// that has failed, and the journal says why.
func (u *upgrade) handOver(ctx context.Context, config Config) {
	defer u.next.Discard()
	config.Log.Info("trying a new agent", "version", u.next.Version)
	err := u.next.Try(ctx, config.Argv[1:], connectedMark(config.Conf.CacheDir))
	if err == nil {
		err = keepResult(config.Conf.CacheDir, u.result)
	}
	if err == nil {
		err = u.next.TakeOver(config.Argv)
	}
	text := fmt.Sprintf("ERROR: went back to %s from %s: %v", config.Release, u.next.Version, err)
	err = errors.Join(err, keepResult(config.Conf.CacheDir, jobrun.ResultOf(u.job, funcs.Result{Value: text, Retcode: 1, Out: "nested"})))
	config.Log.Error("the upgrade has failed, and this agent carries on", "version", u.next.Version, "error", err)
}

func keepResult(cacheDir string, result endpoint.Result) error {
	j, err := journal.Open(standing.AgentFolder(cacheDir))
	if err != nil {
		return err
	}
	return errors.Join(j.Finish(result), j.Sync(result.JID), j.Close())
}

// standTrial signs in once and leaves the mark, on the terms of [successor.Trial].
func (a *agent) standTrial(ctx context.Context, limit time.Duration) error {
	ctx, end := context.WithTimeout(ctx, limit)
	defer end()
	err := errors.New("no relay has answered")
	a.site.Run(ctx, func(context.Context, link.Conn) error {
		defer end()
		err = a.markConnected()
		return err
	})
	return err
}
