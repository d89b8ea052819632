package saltconf

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/suggest"
	"github.com/brinemesh/brine/internal/value"
)

// ReadGitRemotes reads a list of remotes. opts has the defaults of their parameters.
func ReadGitRemotes(opts *value.Map, role string, entries []any) ([]GitRemote, error) {
	remotes := make([]GitRemote, len(entries))
	for i, entry := range entries {
		var err error
		if remotes[i], err = readGitRemote(opts, role, entry); err != nil {
			return nil, fmt.Errorf("remote %d: %w", i+1, err)
		}
	}
	return remotes, nil
}

func readGitRemote(opts *value.Map, role string, entry any) (GitRemote, error) {
	own := &value.Map{}
	if m, _ := entry.(*value.Map); m.Len() == 1 {
		var listed any
		var ok bool
		entry, listed = m.At(0)
		if own, ok = value.JoinMaps(listed); !ok {
			return GitRemote{}, errors.New("its parameters must be a list, such as '- root: salt'")
		}
	}
	id, _ := entry.(string)
	if strings.TrimSpace(id) == "" {
		return GitRemote{}, errors.New("it must be a URL, alone or with a list of parameters indented below it")
	}
	inherited := strings.Fields(map[string]string{GitFS: gitfsParams, GitPillar: gitPillarParams}[role])
	valid := slices.Concat(inherited, strings.Fields(ownGitParams))
	for key := range own.All() {
		if name := value.Str(key); !slices.Contains(valid, name) {
			return GitRemote{}, fmt.Errorf("%s has no parameter '%s'%s", role, name, suggest.Hint(name, valid))
		}
	}
	params := value.MapOf("base", "master", "ssl_verify", true, "update_interval", 60, "ref_types", []string{"branch", "tag", "sha"})
	for _, name := range inherited {
		if v := opts.Get(role + "_" + name); v != nil {
			params.Set(name, v)
		}
	}
	params.Update(own)
	r := GitRemote{Role: role, ID: id, URL: id}
	if err := r.take(params); err != nil {
		return r, err
	}
	if role == GitPillar {
		r.takeBranch(cmp.Or(value.Text(opts.Get("git_pillar_branch")), "master"))
	} else if err := r.takeSaltenvs(opts.Get("gitfs_saltenv"), own.Get("saltenv")); err != nil {
		return r, err
	}
	return r, r.takeName(value.Text(own.Get("name")))
}

func (r *GitRemote) take(p *value.Map) error {
	r.Base, r.Fallback, r.AllSaltenvs, r.Env = value.Text(p.Get("base")), value.Text(p.Get("fallback")), value.Text(p.Get("all_saltenvs")), value.Text(p.Get("env"))
	r.User, r.Password, r.PrivateKey, r.Passphrase = value.Text(p.Get("user")), value.Text(p.Get("password")), value.Text(p.Get("privkey")), value.Text(p.Get("passphrase"))
	r.Proxy, r.GitPlace = value.Text(p.Get("proxy")), r.with(p)
	r.SSLVerify, r.InsecureAuth = value.Truthy(p.Get("ssl_verify")), value.Truthy(p.Get("insecure_auth"))
	r.NoMapping = value.Truthy(p.Get("disable_saltenv_mapping"))
	for key, field := range map[string]*[]string{
		"ref_types": &r.RefTypes, "saltenv_whitelist": &r.Whitelist, "saltenv_blacklist": &r.Blacklist,
	} {
		if v := p.Get(key); value.Truthy(v) {
			*field = words(v)
		}
	}
	for i, kind := range r.RefTypes {
		if r.RefTypes[i] = strings.ToLower(kind); !slices.Contains([]string{"branch", "tag", "sha"}, r.RefTypes[i]) {
			return fmt.Errorf("ref_types: '%s' is not branch, tag or sha", kind)
		}
	}
	interval, err := convert(p.Get("update_interval"), r.Interval)
	if err != nil {
		return fmt.Errorf("update_interval: %w", err)
	}
	r.Interval, _ = interval.(time.Duration)
	return nil
}

// words reads a list, or text with commas between its items.
func words(v any) []string {
	if _, isList := value.Items(v); isList {
		return value.Strings(v)
	}
	return strings.Split(strings.ReplaceAll(value.Str(v), " ", ""), ",")
}

// with returns the place as some parameters change it.
func (p GitPlace) with(params *value.Map) GitPlace {
	for key, field := range map[string]*string{"root": &p.Root, "mountpoint": &p.Mountpoint} {
		if params.Has(key) {
			*field = path.Clean("/" + strings.TrimPrefix(value.Text(params.Get(key)), "salt://"))[1:]
		}
	}
	p.Ref = cmp.Or(value.Text(params.Get("ref")), p.Ref)
	return p
}

// takeSaltenvs reads lists of environments with their own ref, root or mountpoint. The last counts most.
func (r *GitRemote) takeSaltenvs(lists ...any) error {
	r.Saltenvs = map[string]GitPlace{}
	for _, list := range lists {
		envs, ok := value.JoinMaps(list)
		for key, listed := range envs.All() {
			params, isList := value.JoinMaps(listed)
			r.Saltenvs[value.Str(key)] = r.Place(value.Str(key)).with(params)
			ok = ok && isList && !slices.ContainsFunc(params.Keys(), func(key any) bool { return key != "ref" && key != "root" && key != "mountpoint" })
		}
		if !ok && list != nil {
			return errors.New("saltenv must be a list of environments, each with a list of ref, root and mountpoint")
		}
	}
	return nil
}

func (r *GitRemote) takeBranch(usual string) {
	r.Branch = usual
	if fields := strings.Fields(r.ID); len(fields) > 1 {
		r.Branch, r.URL = fields[0], strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(r.ID), fields[0]))
	}
	switch {
	case r.Env != "":
	case r.Branch == r.Base:
		r.Env = "base"
	default:
		r.Env = r.Branch
	}
}

func (r *GitRemote) takeName(name string) error {
	if strings.ContainsAny(name, "/\x00") {
		return fmt.Errorf("the name '%s' has a slash", name)
	}
	digest := sha256.Sum256(fmt.Append(nil, r.ID, "\n", r.Root, "\n", r.Mountpoint, "\n", r.Env))
	r.Name = r.Role + ":" + cmp.Or(name, fmt.Sprintf("%x", digest[:4]))
	return nil
}
