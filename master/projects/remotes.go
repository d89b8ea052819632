package projects

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/saltconf"
	"github.com/brinemesh/brine/internal/smallfile"
	"github.com/brinemesh/brine/internal/tree"
	"github.com/brinemesh/brine/master/gitrepo"
	"github.com/brinemesh/brine/policy/pillar"
)

// maxEnvs is the most environments that one remote may serve.
const maxEnvs = 1000

// accessTo says how to reach a remote of Salt's config. Without a privkey, it takes the key that ssh would.
func accessTo(r *saltconf.GitRemote, maxBytes int64) (gitrepo.Remote, error) {
	remote := gitrepo.Remote{
		URL: r.URL, Username: r.User, Password: r.Password, SkipVerify: !r.SSLVerify, PlainPassword: r.InsecureAuth,
		Proxy: r.Proxy, SSHPassphrase: r.Passphrase, MaxBytes: maxBytes,
	}
	if r.PrivateKey != "" {
		key, err := smallfile.Read(r.PrivateKey)
		if remote.SSHKey = string(key); err != nil {
			return remote, fmt.Errorf("read privkey: %w; each master needs that file", err)
		}
	}
	for _, name := range []string{"id_ed25519", "id_ecdsa", "id_rsa"} {
		if key, err := smallfile.Read(filepath.Join(gitrepo.SSHDir(), name)); err == nil && remote.SSHKey == "" {
			remote.SSHKey = string(key)
		}
	}
	return remote, nil
}

// resolve gives the id of the first kind of reference that has a name, or "".
func resolve(repo *gitrepo.Repo, name string, kinds ...string) string {
	for _, kind := range kinds {
		switch {
		case kind == "branch" && repo.Branches[name] != "":
			return repo.Branches[name]
		case kind == "tag" && repo.Tags[name] != "":
			return repo.Tags[name]
		case kind == "sha" && gitrepo.IsID(name):
			return strings.ToLower(name)
		}
	}
	return ""
}

func noBranch(repo *gitrepo.Repo, name string) error {
	const shown = 10
	branches := slices.Sorted(maps.Keys(repo.Branches))
	return fmt.Errorf("the repository has no branch or tag '%s'; its branches are %s", name, strings.Join(branches[:min(len(branches), shown)], ", "))
}

// offered lists the environments that a repository's branches and tags make.
func offered(r *saltconf.GitRemote, repo *gitrepo.Repo) (envs []string) {
	for kind, refs := range map[string]map[string]string{"branch": repo.Branches, "tag": repo.Tags} {
		for name := range refs {
			if name != r.Base && slices.Contains(r.RefTypes, kind) {
				envs = append(envs, name)
			}
		}
	}
	return envs
}

// gitfsParts says what each environment of a gitfs remote serves.
func gitfsParts(r *saltconf.GitRemote, repo *gitrepo.Repo) map[string]part {
	envs := []string{"base"}
	if !r.NoMapping {
		envs = append(envs, offered(r, repo)...)
	}
	for _, place := range r.Saltenvs { // a branch that is mapped is not also served by its own name
		envs = slices.DeleteFunc(envs, func(env string) bool { return env == place.Ref && env != "base" })
	}
	envs = slices.DeleteFunc(slices.AppendSeq(envs, maps.Keys(r.Saltenvs)), func(env string) bool { return !r.Exposes(env) })
	if r.AllSaltenvs+r.Fallback != "" && len(r.Whitelist) == 0 {
		envs = append(envs, tree.AnyEnv)
	}
	for _, name := range r.Whitelist { // no other environment is served, so none needs standing in for
		if r.AllSaltenvs+r.Fallback != "" && r.Exposes(name) && !strings.ContainsAny(name, `*?[]\+|(`) {
			envs = append(envs, name)
		}
	}
	parts := map[string]part{}
	for _, env := range envs {
		place := r.Place(env)
		if env == "base" {
			place.Ref = r.Base
		}
		id := cmp.Or(resolve(repo, cmp.Or(r.AllSaltenvs, place.Ref, env), r.RefTypes...), resolve(repo, r.Fallback, r.RefTypes...))
		if id != "" {
			parts[env] = part{ID: id, Folder: place.Root, Mountpoint: place.Mountpoint}
		}
	}
	return parts
}

// pillarParts says what each folder of a pillar remote holds.
func pillarParts(r *saltconf.GitRemote, repo *gitrepo.Repo) (map[string]part, error) {
	refs := map[string]string{r.Env: r.Branch}
	if r.Branch == saltconf.DynamicEnv && r.AllSaltenvs != "" {
		refs = map[string]string{tree.AnyEnv: r.AllSaltenvs}
	} else if r.Branch == saltconf.DynamicEnv {
		refs = map[string]string{tree.AnyEnv: r.Fallback}
		for _, name := range offered(r, repo) {
			refs[name] = name
		}
		refs["base"] = r.Base
	}
	parts := map[string]part{}
	for env, ref := range refs {
		if id := cmp.Or(resolve(repo, ref, r.RefTypes...), resolve(repo, r.Fallback, r.RefTypes...)); id != "" {
			parts[pillar.GitFolder(env)] = part{ID: id, Folder: r.Root, Mountpoint: r.Mountpoint}
		}
	}
	if len(parts) == 0 {
		return nil, noBranch(repo, cmp.Or(r.AllSaltenvs, r.Branch))
	}
	return parts, nil
}

// remoteParts says what a remote wants of its repository. A branch that has gone
// takes its environment along, but base is an error.
func remoteParts(r *saltconf.GitRemote, repo *gitrepo.Repo, before map[string]part) (parts map[string]part, err error) {
	if r.Role == saltconf.GitFS {
		parts = gitfsParts(r, repo)
	} else if parts, err = pillarParts(r, repo); err != nil {
		return nil, err
	}
	_, had := before["base"]
	_, has := parts["base"]
	switch {
	case len(parts) == 0, had && !has && r.Exposes("base"):
		return nil, noBranch(repo, r.Base)
	case len(parts) > maxEnvs:
		return nil, fmt.Errorf("its branches and tags make %d environments, and the limit is %d: choose some with saltenv_whitelist or ref_types", len(parts), maxEnvs)
	}
	return parts, nil
}
