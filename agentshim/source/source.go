// Package source gets what a state's source argument names: a file of the state
// tree, of the web or of this host. Describe one with a [Ref], or pick it from a
// list with [Choose]; then [Ref.Fetch] gives its [Content].
package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/brinemesh/brine/agentshim/hostfs"
	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/funcs/builtin"
)

// Trust holds the arguments that say how a source is checked.
type Trust struct {
	Hash       string `arg:"source_hash,keyword" help:"The source's hash, or the address of a list of hashes. A salt:// source needs none."`
	HashName   string `arg:"source_hash_name,keyword" help:"The name to look for in that list."`
	SkipVerify bool   `arg:"skip_verify,keyword" help:"Take a download with no hash, and use its cached copy from then on."`
	UseETag    bool   `arg:"use_etag,keyword" help:"Take a download with no hash, and fetch it again when its ETag changes."`
	VerifySSL  any    `arg:"verify_ssl,keyword" help:"With False, accept any certificate."`
}

// Ref names a source.
type Ref struct {
	URL string // a salt://, file://, http:// or https:// address, or a path
	Env string
	Trust
}

// Where tells the kinds of source apart.
type Where int

// The kinds of source.
const (
	Local Where = iota
	Tree
	Web
	unsupported
)

// Where tells where the source lies.
func (r Ref) Where() Where {
	switch scheme, _, found := strings.Cut(strings.ToLower(r.URL), "://"); {
	case !found || scheme == "file" || filepath.IsAbs(r.URL):
		return Local
	case scheme == "salt":
		return Tree
	case scheme == "http" || scheme == "https":
		return Web
	}
	return unsupported
}

// String is the address without its credentials.
func (r Ref) String() string {
	if u, err := url.Parse(r.URL); err == nil && u.User != nil {
		u.User = nil
		return strings.Replace(u.String(), "://", "://<redacted>@", 1)
	}
	return r.URL
}

// Check refuses addresses, alone or in a list, that cannot be fetched.
func Check(sources any) error {
	for _, r := range candidates(sources, Ref{}) {
		if r.Where() == unsupported {
			return fmt.Errorf("the source %s is not supported; use salt://, http://, https:// or a path", r)
		}
	}
	return nil
}

func candidates(sources any, like Ref) (refs []Ref) {
	items := value.Listed(sources)
	for _, item := range items {
		r := like
		if pair, ok := item.(*value.Map); ok && pair.Len() == 1 {
			var hash any
			if item, hash = pair.At(0); value.Truthy(hash) {
				r.Hash = value.Str(hash)
			}
		}
		r.URL = value.Str(item)
		refs = append(refs, r)
	}
	return refs
}

// ErrNoneFound reports a list of sources of which none exists.
var ErrNoneFound = errors.New("none of the specified sources were found")

// Choose returns like with an address: sources itself or, of a list, the first
// that exists. An item may be a dict from an address to its hash.
func Choose(c *funcs.Call, sources any, like Ref) (Ref, error) {
	_, isList := value.Items(sources)
	for _, r := range candidates(sources, like) {
		if !isList {
			return r, nil
		}
		if found, err := r.exists(c); found || err != nil {
			return r, err
		}
	}
	return like, ErrNoneFound
}

func (r Ref) exists(c *funcs.Call) (bool, error) {
	if r.Where() == Web {
		return r.answers(c), c.Ctx.Err()
	}
	_, err := r.Fetch(c)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

// missing is an [fs.ErrNotExist] in Salt's words.
type missing string

func (m missing) Error() string      { return string(m) }
func (missing) Is(target error) bool { return target == fs.ErrNotExist }

// Fetch gets the content, and does not check it: see [Ref.Verify]. If there is
// no such file here or in the tree, the error is an [fs.ErrNotExist].
func (r Ref) Fetch(c *funcs.Call) (Content, error) {
	switch r.Where() {
	case Tree:
		content, err := r.fromTree(c)
		if errors.Is(err, fs.ErrNotExist) {
			err = missing(fmt.Sprintf("Source file %s not found in saltenv '%s'", r, r.Env))
		}
		return content, err
	case Web:
		return r.fromWeb(c)
	case Local:
		path := hostfs.Expand(c.Ctx, strings.TrimPrefix(r.URL, "file://"))
		if info := hostfs.Stat(path, true); info != nil {
			return Content{Path: path, Mode: hostfs.ModeOf(info.Mode())}, nil
		}
		return Content{}, missing("Local file source " + path + " does not exist")
	}
	return Content{}, Check(r.URL)
}

// A state tree may offer more than [funcs.Files].
type (
	onDisk interface {
		Find(env, name string) (string, fs.FileInfo, error)
	}
	streamed interface {
		Stat(ctx context.Context, env, name string) (endpoint.FileInfo, error)
		Stream(ctx context.Context, env, name string, take func(size int64, content io.Reader) error) error
	}
)

func (r Ref) fromTree(c *funcs.Call) (Content, error) {
	name, env, _ := builtin.ParseSource(r.URL, r.Env)
	switch files := c.Files.(type) {
	case onDisk:
		path, info, err := files.Find(env, name)
		if err != nil {
			return Content{}, err
		}
		return Content{Path: path, Mode: hostfs.ModeOf(info.Mode())}, nil
	case streamed:
		info, err := files.Stat(c.Ctx, env, name)
		if err != nil {
			return Content{}, err
		}
		content := Content{Mode: hostfs.ModeFrom(info.Mode)}
		if content.Path, err = r.CachePath(c); err != nil || (Sum{"sha256", info.Hash}).Fits(content) {
			return content, err
		}
		return content, files.Stream(c.Ctx, env, name, func(_ int64, data io.Reader) error { return store(content.Path, data) })
	}
	data, err := builtin.ReadSource(c, r.URL, r.Env)
	return Content{Text: string(data)}, err
}

// Env is the environment to use if given is empty.
func Env(c *funcs.Call, given string) string { return cmp.Or(given, c.Opts.Text("saltenv"), "base") }
