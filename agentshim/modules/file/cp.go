package file

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/brinemesh/brine/agentshim/hostfs"
	"github.com/brinemesh/brine/agentshim/source"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/funcs/builtin"
)

type saltenvArgs struct {
	Saltenv string `arg:"saltenv" help:"Environment to look in; the configured one, else base, unless given."`
}

type addressArgs struct {
	Path string `arg:"path,required" help:"A salt:// address, a URL or a path."`
}

type sourceArgs struct {
	addressArgs
	saltenvArgs
}

type cacheArgs struct {
	sourceArgs
	Hash      string `arg:"source_hash" help:"Download nothing if the cached copy has this hash."`
	VerifySSL any    `arg:"verify_ssl" help:"With False, accept any certificate."`
	UseETag   bool   `arg:"use_etag" help:"Download nothing if the ETag is unchanged."`
}

type cacheFilesArgs struct {
	Paths any `arg:"paths,required" help:"Addresses, as a list or between commas."`
	saltenvArgs
}

type cacheDirArgs struct {
	sourceArgs
	IncludeEmpty bool `arg:"include_empty" help:"Make empty folders too."`
	IncludePat   any  `arg:"include_pat" help:"Copy only what matches: a glob, or E@ and a regular expression."`
	ExcludePat   any  `arg:"exclude_pat" help:"Leave out what matches."`
}

type statFileArgs struct {
	sourceArgs
	Octal bool `arg:"octal" default:"true" help:"Return the permissions in octal, and not stat's number."`
}

type getArgs struct {
	addressArgs
	Dest string `arg:"dest,required" help:"Where to put the copy."`
	saltenvArgs
	Makedirs bool `arg:"makedirs" help:"Make the folders that lead there."`
	Template any  `arg:"template" help:"With jinja, render path and dest first."`
	Gzip     any  `arg:"gzip" help:"Makes no difference."`
}

type getURLArgs struct {
	addressArgs
	Dest funcs.Optional `arg:"dest" help:"Where to put the copy; the cache unless given. With None, the content is returned."`
	saltenvArgs
	Makedirs bool   `arg:"makedirs" help:"Make the folders that lead there."`
	Hash     string `arg:"source_hash" help:"Download nothing if the cached copy has this hash."`
}

type getTemplateArgs struct {
	addressArgs
	Dest     string `arg:"dest,required" help:"Where to put the result."`
	Template any    `arg:"template" default:"jinja" help:"Only jinja is supported."`
	saltenvArgs
	Makedirs  bool       `arg:"makedirs" help:"Make the folders that lead there."`
	Variables *value.Map `arg:"kwargs,kwargs" help:"Variables for the template; so are those of a dict named context."`
}

func (a sourceArgs) ref(c *funcs.Call) source.Ref {
	return source.Ref{URL: a.Path, Env: source.Env(c, a.Saltenv)}
}

func cpFuncs() []*funcs.Func {
	return []*funcs.Func{
		funcs.Define("cp.cache_file", "Copy a file to the cache; return its path, or False.", cacheFile),
		funcs.Define("cp.cache_files", "Copy files to the cache; return their paths.", func(c *funcs.Call, a cacheFilesArgs) (any, error) {
			return cacheAll(c, funcs.Words(a.Paths), a.saltenvArgs)
		}),
		funcs.Define("cp.cache_dir", "Copy a folder of the state tree to the cache; return the files' paths.", cacheDir),
		funcs.Define("cp.cache_master", "Copy the whole state tree to the cache; return the files' paths.", func(c *funcs.Call, a saltenvArgs) (any, error) {
			return cacheDir(c, cacheDirArgs{sourceArgs: sourceArgs{addressArgs{"salt://"}, a}})
		}),
		funcs.Define("cp.cache_local_file", "Copy a file of this host to the cache; return the copy's path, or ''.", func(c *funcs.Call, a pathArgs) (any, error) {
			path, err := source.Ref{URL: a.Path}.Keep(c, source.Content{Path: a.Path})
			return orIfMissing("", path, err)
		}),
		funcs.Define("cp.is_cached", "Return the path of a file's cached copy, or ''.", func(c *funcs.Call, a sourceArgs) (any, error) {
			return a.ref(c).Cached(c), nil
		}),
		funcs.Define("cp.cache_dest", "Return where a file's cached copy would be.", func(c *funcs.Call, a sourceArgs) (any, error) {
			if a.ref(c).Where() == source.Local {
				return strings.TrimPrefix(a.Path, "file://"), nil
			}
			return a.ref(c).CachePath(c)
		}),
		funcs.Define("cp.list_minion", "List the cached copies of the state tree's files.", listCached),
		funcs.Define("cp.stat_file", "Return a file's mode, or None.", func(c *funcs.Call, a statFileArgs) (any, error) {
			content, err := a.ref(c).Fetch(c)
			if a.Octal {
				return orIfMissing(nil, string(content.Mode), err)
			}
			return orIfMissing(nil, 0o100000|content.Mode.Bits(), err)
		}),
		funcs.Define("cp.get_file", "Copy a file of the state tree; return dest, or '' if there is no such file.", getFile),
		funcs.Define("cp.get_dir", "Copy a folder of the state tree into dest; return the files' paths.", getDir),
		funcs.Define("cp.get_url", "Fetch a file; return the copy's path.", getURL),
		funcs.Define("cp.get_template", "Render a template to a file; return dest, or '' if there is no such template.", getTemplate),
	}
}

func orIfMissing(fallback, result any, err error) (any, error) {
	if errors.Is(err, fs.ErrNotExist) {
		return fallback, nil
	}
	return result, err
}

func textOrBytes(data string) any {
	if utf8.ValidString(data) {
		return data
	}
	return []byte(data)
}

func cacheFile(c *funcs.Call, a cacheArgs) (any, error) {
	ref := a.ref(c)
	ref.Trust = source.Trust{Hash: a.Hash, VerifySSL: a.VerifySSL, UseETag: a.UseETag}
	path, err := ref.Cache(c)
	return orIfMissing(false, path, err)
}

func cacheAll(c *funcs.Call, addresses []string, env saltenvArgs) ([]any, error) {
	paths := make([]any, len(addresses))
	for i, address := range addresses {
		var err error
		if paths[i], err = cacheFile(c, cacheArgs{sourceArgs: sourceArgs{addressArgs{address}, env}}); err != nil {
			return nil, err
		}
	}
	return paths, nil
}

func cacheDir(c *funcs.Call, a cacheDirArgs) (any, error) {
	dir, env, _ := builtin.ParseSource(a.Path, source.Env(c, a.Saltenv))
	listing, err := builtin.Listing(c, env, strings.TrimPrefix(dir+"/", "/"))
	if err != nil {
		return nil, err
	}
	var addresses []string
	for _, name := range listing.Files {
		if passes, err := (source.Filter{Include: a.IncludePat, Exclude: a.ExcludePat}).Passes(name); err != nil {
			return nil, err
		} else if passes {
			addresses = append(addresses, "salt://"+name)
		}
	}
	paths, err := cacheAll(c, addresses, saltenvArgs{env})
	for _, name := range listing.Dirs {
		if cached, _ := (source.Ref{URL: "salt://" + name, Env: env}).CachePath(c); err == nil && a.IncludeEmpty && !hostfs.IsDir(cached) {
			paths, err = append(paths, cached), hostfs.MkdirAll(cached, hostfs.Perms{Mode: "0700"})
		}
	}
	return paths, err
}

func listCached(c *funcs.Call, a saltenvArgs) (any, error) {
	var paths []string
	for _, root := range []string{"salt://", "/"} {
		dir, err := source.Ref{URL: root, Env: source.Env(c, a.Saltenv)}.CachePath(c)
		if err != nil {
			return nil, err
		}
		all, err := hostfs.Walk(dir, -1)
		if err != nil {
			return nil, err
		}
		for _, entry := range all {
			if !entry.Dir {
				paths = append(paths, entry.Path)
			}
		}
	}
	return slices.Sorted(slices.Values(paths)), nil
}

// rendered gives the source and dest, after any template in them has been rendered.
func (a getArgs) rendered(c *funcs.Call) (source.Ref, string, error) {
	ref := sourceArgs{a.addressArgs, a.saltenvArgs}.ref(c)
	if err := source.CheckTemplate(a.Template); err != nil || !value.Truthy(a.Template) {
		return ref, a.Dest, err
	}
	from, errFrom := ref.Render(c, a.Template, source.Content{Text: a.Path})
	to, errTo := ref.Render(c, a.Template, source.Content{Text: a.Dest})
	ref.URL = from.Text
	return ref, to.Text, cmp.Or(errFrom, errTo)
}

// save writes content to dest, or into it if it is a folder. It returns the
// path, or False if the folder is missing.
func save(content source.Content, ref source.Ref, dest string, makedirs bool, mode hostfs.Mode) (any, error) {
	if hostfs.IsDir(dest) || strings.HasSuffix(dest, "/") {
		name, _, _ := strings.Cut(ref.URL, "?")
		dest = filepath.Join(dest, path.Base(name))
	}
	if !makedirs && !hostfs.IsDir(filepath.Dir(dest)) {
		return false, nil
	}
	if err := hostfs.MkdirAll(filepath.Dir(dest), hostfs.Perms{}); err != nil {
		return nil, err
	}
	return dest, content.Put(hostfs.Write, dest, hostfs.Perms{Mode: mode})
}

func getFile(c *funcs.Call, a getArgs) (any, error) {
	ref, dest, err := a.rendered(c)
	if err != nil {
		return nil, err
	}
	content, err := ref.Fetch(c)
	if err != nil {
		return orIfMissing("", nil, err)
	}
	if dest == "" {
		return ref.Keep(c, content)
	}
	return save(content, ref, dest, a.Makedirs, "")
}

func getDir(c *funcs.Call, a getArgs) (any, error) {
	ref, dest, err := a.rendered(c)
	if err != nil {
		return nil, err
	}
	dir, env, _ := builtin.ParseSource(ref.URL, ref.Env)
	listing, err := builtin.Listing(c, env, strings.TrimPrefix(dir+"/", "/"))
	place := func(name string) string {
		return filepath.Join(dest, filepath.Clean("/"+strings.TrimPrefix(name, path.Dir(dir)+"/")))
	}
	var paths []string
	for _, name := range listing.Files {
		if err == nil {
			paths = append(paths, place(name))
			_, err = getFile(c, getArgs{addressArgs: addressArgs{"salt://" + name}, Dest: place(name), saltenvArgs: saltenvArgs{env}, Makedirs: true})
		}
	}
	for _, name := range slices.Backward(listing.Dirs) {
		if err == nil && !hostfs.IsDir(place(name)) {
			paths, err = append(paths, place(name)), hostfs.MkdirAll(place(name), hostfs.Perms{})
		}
	}
	return slices.Sorted(slices.Values(paths)), err
}

func getURL(c *funcs.Call, a getURLArgs) (any, error) {
	ref := sourceArgs{a.addressArgs, a.saltenvArgs}.ref(c)
	ref.Hash = a.Hash
	content, err := ref.Fetch(c)
	switch dest := a.Dest.Or(""); {
	case err != nil:
		return orIfMissing(false, nil, err)
	case dest == nil:
		text, err := content.Read()
		return textOrBytes(text), err
	case ref.Where() == source.Local:
		return content.Path, nil
	case dest == "":
		return ref.Keep(c, content)
	default:
		return save(content, ref, value.Str(dest), a.Makedirs, "")
	}
}

func getTemplate(c *funcs.Call, a getTemplateArgs) (any, error) {
	ref := sourceArgs{a.addressArgs, a.saltenvArgs}.ref(c)
	content, err := ref.Fetch(c)
	if err = cmp.Or(source.CheckTemplate(a.Template), err); err != nil {
		return orIfMissing("", nil, err)
	}
	if content, err = ref.Render(c, a.Template, content, a.Variables, a.Variables.Map("context")); err != nil {
		return nil, err
	}
	if a.Dest == "" {
		return source.Ref{URL: "/rendered/" + ref.Env + "/" + strings.Replace(ref.String(), "://", "/", 1)}.Keep(c, content)
	}
	return save(content, ref, a.Dest, a.Makedirs, "0600")
}
