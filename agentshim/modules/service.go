package modules

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/proc"
	"github.com/brinemesh/brine/policy/funcs"
)

// services answers questions about one init system.
type services interface {
	all(ctx context.Context) ([]string, error)
	available(ctx context.Context, name string) (bool, error)
	enabled(ctx context.Context, name string) (bool, error)
	running(ctx context.Context, name string) (bool, error)
}

func hostServices() services {
	if isDir("/run/systemd/system") {
		return systemd{}
	}
	return initScripts{etc: "/etc"}
}

func serviceFuncs() []*funcs.Func {
	ask := func(name, doc string, question func(services, context.Context, string) (bool, error), want bool) *funcs.Func {
		return funcs.Define(name, doc, func(c *funcs.Call, a nameArgs) (any, error) {
			answer, err := question(hostServices(), c.Ctx, a.Name)
			return answer == want, err
		})
	}
	return []*funcs.Func{
		ask("service.available", "Tell whether a service exists.", services.available, true),
		ask("service.missing", "Tell whether a service does not exist.", services.available, false),
		ask("service.enabled", "Tell whether a service starts at boot.", services.enabled, true),
		ask("service.disabled", "Tell whether a service does not start at boot.", services.enabled, false),
		ask("service.status", "Tell whether a service is running.", services.running, true),
		funcs.Define("service.get_all", "List the services.", func(c *funcs.Call, _ funcs.None) (any, error) {
			names, err := hostServices().all(c.Ctx)
			slices.Sort(names)
			return names, err
		}),
	}
}

func succeeds(ctx context.Context, argv ...string) (bool, error) {
	result, err := proc.Query(ctx, argv...)
	return err == nil && result.Status == 0, err
}

type systemd struct{}

func (systemd) all(ctx context.Context) ([]string, error) {
	text, err := proc.Output(ctx, "systemctl", "list-unit-files", "--no-legend", "--no-pager")
	var names []string
	for line := range strings.Lines(text) {
		unit, _, _ := strings.Cut(line, " ")
		names = append(names, strings.TrimSuffix(unit, ".service"))
	}
	return names, err
}

func (systemd) available(ctx context.Context, name string) (bool, error) {
	state, err := proc.Output(ctx, "systemctl", "show", "--property=LoadState", "--", name)
	return state != "LoadState=not-found", err
}

func (systemd) enabled(ctx context.Context, name string) (bool, error) {
	return succeeds(ctx, "systemctl", "is-enabled", "--", name)
}

func (systemd) running(ctx context.Context, name string) (bool, error) {
	return succeeds(ctx, "systemctl", "is-active", "--", name)
}

// initScripts is SysV init or OpenRC.
type initScripts struct{ etc string }

func (s initScripts) all(context.Context) ([]string, error) {
	paths, err := filepath.Glob(s.etc + "/init.d/*")
	paths = slices.DeleteFunc(paths, func(path string) bool { return proc.Which(path) == "" })
	return each(paths, filepath.Base), err
}

func (s initScripts) available(ctx context.Context, name string) (bool, error) {
	names, err := s.all(ctx)
	return slices.Contains(names, name), err
}

func (s initScripts) enabled(_ context.Context, name string) (bool, error) {
	sysv, _ := filepath.Glob(s.etc + "/rc[2-5S].d/S[0-9][0-9]*")
	openrc, _ := filepath.Glob(s.etc + "/runlevels/*/*")
	return slices.ContainsFunc(sysv, func(link string) bool { return filepath.Base(link)[len("S00"):] == name }) ||
		slices.Contains(each(openrc, filepath.Base), name), nil
}

func (s initScripts) running(ctx context.Context, name string) (bool, error) {
	if ok, err := s.available(ctx, name); !ok {
		return false, err
	}
	return succeeds(ctx, s.etc+"/init.d/"+name, "status")
}
