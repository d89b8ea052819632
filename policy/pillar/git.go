package pillar

import (
	"cmp"
	"fmt"
	"net/url"
	"path"
	"slices"

	"github.com/brinemesh/brine/internal/saltconf"
	"github.com/brinemesh/brine/internal/value"
)

// gitRemotes is the source git. Masters fetch its remotes, and show each on the
// disk under [saltconf.GitPillarDir], with a [GitFolder] for each environment.
type gitRemotes struct {
	Entries []any `arg:"remotes,rest" help:"Each is a branch and a URL, perhaps with parameters."`
}

// GitFolder names the folder of an environment, which as a branch may have slashes.
func GitFolder(env string) string { return url.PathEscape(env) }

func (*gitRemotes) check() ([]string, error) { return nil, nil }

// checkout is what a remote has for one request.
type checkout struct {
	env, dir string
	mounted  bool
}

// read compiles each remote as a pillar of its own, with its own top file.
func (g *gitRemotes) read(r *run, _ *value.Map) (merged, error) {
	checkouts, err := g.checkouts(r)
	all := merged{data: &value.Map{}}
	for i, c := range checkouts {
		if c.mounted || r.Pillarenv != "" && c.env != r.Pillarenv {
			continue
		}
		dirs := []string{c.dir}
		for j, other := range checkouts {
			if j != i && other.env == c.env && r.enabled("git_pillar_includes", true) {
				dirs = append(dirs, other.dir)
			}
		}
		r.merge(&all, r.within(c.env, dirs))
	}
	return all, err
}

func (g *gitRemotes) checkouts(r *run) (found []checkout, _ error) {
	remotes, err := saltconf.ReadGitRemotes(r.Opts, saltconf.GitPillar, g.Entries)
	for _, remote := range remotes {
		top := saltconf.GitPillarDir(remote.Name)
		if !r.roots.isDir(top) {
			return nil, fmt.Errorf("the remote %s has not been fetched: only masters do that, and `brine git list` tells why they have not", remote.Name)
		}
		c, folders := checkout{env: remote.Env, mounted: remote.Mountpoint != ""}, []string{remote.Env}
		if remote.Branch == saltconf.DynamicEnv {
			asked := cmp.Or(r.Pillarenv, r.Saltenv, "base")
			if asked == remote.Base {
				asked = "base"
			}
			if folders = []string{asked, anyEnv}; c.env == anyEnv {
				c.env = asked
			}
		}
		if i := slices.IndexFunc(folders, func(env string) bool {
			return isPlainName(GitFolder(env)) && r.roots.isDir(path.Join(top, GitFolder(env)))
		}); i >= 0 {
			c.dir = path.Join(top, GitFolder(folders[i]))
			found = append(found, c)
		}
	}
	return found, err
}

// within compiles the pillar that some folders alone give. Its failures are r's.
func (r *run) within(env string, dirs []string) merged {
	compiler := *r.Compiler
	compiler.Opts = r.Opts.Clone()
	compiler.Opts.Set("pillar_roots", value.MapOf(env, dirs))
	inner := compiler.newRun(r.ctx, Request{ID: r.ID, Site: r.Site, Grains: r.Grains, Saltenv: env, Pillarenv: r.Pillarenv})
	inner.explaining = r.explaining
	var topErrs []error
	inner.topFile, topErrs = inner.loadTop()
	data := inner.fromFiles(merged{})
	for _, err := range topErrs {
		inner.failInTop(err)
	}
	r.shown, r.failures = append(r.shown, inner.shown...), append(r.failures, inner.failures...)
	return data
}
