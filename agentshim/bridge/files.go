package bridge

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io/fs"
	"path"
	"strings"

	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/value"
)

// serveFiles answers the file server's requests. Names are only ever keys into
// the site's tree, so none can reach outside it.
func (s *server) serveFiles(ctx context.Context, q *request) (any, error) {
	files, err := s.site.Files(ctx, q.minion.id)
	if err != nil {
		return nil, err
	}
	env := value.Text(q.load.Get("saltenv"))
	list := func() endpoint.Listing { return files.List(env, strings.Trim(q.load.Text("prefix"), "/")) }
	switch q.load.Text("cmd") {
	case "_master_opts":
		return files.Options(), nil
	case "_file_envs":
		return files.Envs(), nil
	case "_file_list":
		return list().Files, nil
	case "_dir_list":
		return list().Dirs, nil
	case "_file_list_emptydirs":
		return list().EmptyDirs, nil
	case "_symlink_list":
		return list().Links, nil
	}
	file := findFile(files, env, q.load.Text("path"))
	switch q.load.Text("cmd") {
	case "_file_hash":
		return file.hash(), nil
	case "_file_hash_and_stat":
		return []any{file.hash(), file.stat()}, nil
	case "_file_find":
		if !file.found {
			return value.MapOf("path", "", "rel", ""), nil
		}
		return value.MapOf("path", file.path, "rel", file.path, "stat", file.stat()), nil
	}
	return file.chunk(ctx, files, q.load, s.config.FileChunk)
}

// file is a name that was looked up in a tree.
type file struct {
	endpoint.FileInfo
	env, path string
	found     bool
}

// findFile looks up a name, which may choose its environment with ?saltenv=
// unless a leading | says that a question mark is part of it.
func findFile(files endpoint.Files, env, name string) file {
	name, escaped := strings.CutPrefix(name, "|")
	if !escaped {
		var query string
		name, query, _ = strings.Cut(name, "?")
		for option := range strings.SplitSeq(query, "&") {
			if chosen, ok := strings.CutPrefix(option, "saltenv="); ok {
				env = chosen
			}
		}
	}
	f := file{env: env, path: path.Clean(name)}
	if fs.ValidPath(f.path) {
		f.FileInfo, f.found = files.Stat(env, f.path)
	}
	return f
}

func (f file) hash() any {
	if !f.found {
		return ""
	}
	return value.MapOf("hsum", f.Hash, "hash_type", "sha256")
}

// stat is Python's os.stat, of which a revision keeps the mode and the size.
func (f file) stat() any {
	if !f.found {
		return nil
	}
	return []any{f.Mode, 0, 0, 1, 0, 0, f.Size, 0, 0, 0}
}

func (f file) chunk(ctx context.Context, files endpoint.Files, load *value.Map, limit int) (any, error) {
	offset, ok := load.Get("loc").(int64)
	if !f.found || !ok || offset < 0 {
		return value.MapOf("data", "", "dest", ""), nil
	}
	if offset >= f.Size {
		return value.MapOf("data", []byte{}, "dest", f.path), nil
	}
	data, err := files.Read(ctx, f.env, f.path, offset, limit)
	if err != nil {
		return nil, err
	}
	level, _ := load.Get("gzip").(int64)
	if level < gzip.BestSpeed || level > gzip.BestCompression {
		return value.MapOf("data", data, "dest", f.path), nil
	}
	var zipped bytes.Buffer
	writer, _ := gzip.NewWriterLevel(&zipped, int(level)) // the level has been checked
	_, err = writer.Write(data)
	err = errors.Join(err, writer.Close())
	return value.MapOf("data", zipped.Bytes(), "dest", f.path, "gzip", level), err
}
