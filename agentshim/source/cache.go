package source

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/brinemesh/brine/agentshim/hostfs"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/funcs/builtin"
)

// CachePath is where Salt keeps its copy of a source, whether or not there is one.
func (r Ref) CachePath(c *funcs.Call) (string, error) {
	root, name, env := "localfiles", strings.TrimPrefix(r.URL, "file://"), "."
	switch r.Where() {
	case Tree:
		root = "files"
		name, env, _ = builtin.ParseSource(r.URL, r.Env)
	case Web:
		u, err := url.Parse(r.URL)
		if err != nil {
			return "", fmt.Errorf("the address is faulty: %w", errors.Unwrap(err))
		}
		if name = strings.TrimSuffix(u.Path+"-"+u.RawQuery, "-"); len(name) > 255 || strings.HasSuffix("/"+name, "/") {
			name = fmt.Sprintf("%x", sha256.Sum256([]byte(name)))
		}
		root, env = "extrn_files", r.Env
		name = strings.ReplaceAll(u.Host, ":", "") + filepath.Clean("/"+name)
	}
	dir := c.Opts.Text("cachedir")
	if dir == "" || !filepath.IsLocal(env) {
		return "", fmt.Errorf("there is no cache for the environment '%s'", env)
	}
	return filepath.Join(dir, root, env, filepath.Clean("/"+name)), nil
}

// Cached is the path of the cached copy, or "".
func (r Ref) Cached(c *funcs.Call) string {
	if path, err := r.CachePath(c); err == nil && hostfs.IsFile(path) {
		return path
	}
	return ""
}

// Cache brings the cached copy up to date, and returns its path. A file of this
// host needs no copy.
func (r Ref) Cache(c *funcs.Call) (string, error) {
	content, err := r.Fetch(c)
	if err != nil || r.Where() != Tree {
		return content.Path, err
	}
	return r.Keep(c, content)
}

// Keep makes content the cached copy, and returns its path.
func (r Ref) Keep(c *funcs.Call, content Content) (string, error) {
	path, err := r.CachePath(c)
	if err != nil || path == content.Path {
		return path, err
	}
	if same, _ := content.Equal(Content{Path: path}); same {
		return path, nil
	}
	data, err := content.Open()
	if err != nil {
		return "", err
	}
	defer data.Close()
	return path, store(path, data)
}

// Forget removes the cached copy, if there is one.
func (r Ref) Forget(c *funcs.Call) error {
	if path := r.Cached(c); path != "" && r.Where() != Local {
		return errors.Join(os.Remove(path), hostfs.Remove(path+etagSuffix))
	}
	return nil
}

// store writes to the cache. What an older tree had in the way is removed.
func store(path string, data io.Reader) error {
	if hostfs.IsDir(path) {
		if err := hostfs.Remove(path); err != nil {
			return err
		}
	}
	dir := filepath.Dir(path)
	for !hostfs.Taken(dir) && dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
	}
	if hostfs.IsFile(dir) {
		if err := os.Remove(dir); err != nil {
			return err
		}
	}
	if err := hostfs.MkdirAll(filepath.Dir(path), hostfs.Perms{Mode: "0700"}); err != nil {
		return err
	}
	return hostfs.Replace(path, data, hostfs.Perms{Mode: "0600"})
}

// Backups is the part of the cache that holds older versions of managed files.
func Backups(c *funcs.Call) hostfs.Backups {
	return hostfs.Backups(filepath.Join(c.Opts.Text("cachedir"), "file_backup"))
}
