package saltcp

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/brinemesh/brine/cmd/internal/remote"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/client"
)

const (
	chunkSize  = 256 << 10
	maxEntries = 100_000
)

// entry is a file or an empty folder to copy.
type entry struct {
	local, remote string
	info          fs.FileInfo
}

// plan lists what is to be copied, and where to, files first. Links are followed.
func plan(sources []string, dest string) (entries []entry, err error) {
	for _, source := range sources {
		if entries, err = walk(entries, source, path.Join(dest, filepath.Base(source))); err != nil {
			return nil, err
		}
	}
	if only := &entries[0]; len(entries) == 1 && only.local == sources[0] && !only.info.IsDir() && strings.TrimRight(dest, `/\`) == dest {
		only.remote = dest
	}
	var files, folders []entry
	for _, e := range entries {
		if e.info.IsDir() {
			folders = append(folders, e)
		} else {
			files = append(files, e)
		}
	}
	return append(files, folders...), nil
}

func walk(entries []entry, local, remote string) ([]entry, error) {
	info, err := os.Stat(local)
	switch {
	case err != nil:
		return nil, err
	case len(entries) >= maxEntries:
		return nil, fmt.Errorf("there are more than %d files to copy; use file.recurse or an archive", maxEntries)
	case !info.IsDir() && !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is neither a regular file nor a folder", local)
	}
	var children []os.DirEntry
	if info.IsDir() {
		if children, err = os.ReadDir(local); err != nil {
			return nil, err
		}
	}
	if len(children) == 0 {
		return append(entries, entry{local, remote, info}), nil
	}
	for _, child := range children {
		if entries, err = walk(entries, filepath.Join(local, child.Name()), path.Join(remote, child.Name())); err != nil {
			return nil, err
		}
	}
	return entries, nil
}

// copyInChunks resolves the target once, so that no node joins in the middle of a file.
func (c *command) copyInChunks(ctx context.Context, selector client.Selector, sources []string, dest string) error {
	entries, err := plan(sources, dest)
	if err != nil {
		return err
	}
	preview, err := remote.Match(ctx, c.master.Client, selector)
	if err != nil {
		return err
	}
	for _, id := range preview.Strangers {
		c.results[id], c.failed = "Nothing was sent: the minion has no accepted key.", true
	}
	for _, e := range entries {
		if e.info.IsDir() {
			_, err = c.sendChunk(ctx, preview.Matched, value.MapOf("dest", e.remote, "chunk", nil))
		} else {
			err = c.copyFile(ctx, preview.Matched, e)
		}
		if err != nil {
			return fmt.Errorf("copy %s, which nodes may now hold in part: %w", e.local, err)
		}
	}
	return nil
}

// copyFile sends each piece to the nodes that took all those before it.
func (c *command) copyFile(ctx context.Context, nodes []string, e entry) error {
	file, err := os.Open(e.local)
	if err != nil {
		return err
	}
	defer file.Close()
	for first := true; len(nodes) > 0; first = false {
		chunk, err := io.ReadAll(io.LimitReader(file, chunkSize))
		if err != nil || len(chunk) == 0 && !first {
			return err
		}
		kwargs := value.MapOf("dest", e.remote, "chunk", c.encode(chunk), "append", !first, "compressed", !c.noCompress, "mode", unixMode(e.info.Mode()))
		if nodes, err = c.sendChunk(ctx, nodes, kwargs); err != nil {
			return err
		}
	}
	return nil
}

// sendChunk returns the nodes that took the piece.
func (c *command) sendChunk(ctx context.Context, nodes []string, kwargs *value.Map) (took []string, err error) {
	err = c.send(ctx, remote.List(nodes), "cp.recv_chunked", kwargs, func(o remote.Outcome, result any) {
		files, ok := c.results[o.ID].(*value.Map)
		if !ok {
			files = value.NewMap(1)
			c.results[o.ID] = files
		}
		if files.Set(kwargs.Get("dest"), result); result == true {
			took = append(took, o.ID)
		}
	})
	c.failed = c.failed || len(took) < len(nodes)
	return took, err
}

func (c *command) encode(chunk []byte) string {
	if !c.noCompress {
		var packed bytes.Buffer
		zipper := gzip.NewWriter(&packed)
		_, _ = zipper.Write(chunk) // writing to memory cannot fail
		_ = zipper.Close()
		chunk = packed.Bytes()
	}
	return base64.StdEncoding.EncodeToString(chunk)
}

func unixMode(mode fs.FileMode) int64 {
	bits := int64(mode.Perm())
	for i, special := range [...]fs.FileMode{fs.ModeSticky, fs.ModeSetgid, fs.ModeSetuid} {
		if mode&special != 0 {
			bits |= 0o1000 << i
		}
	}
	return bits
}
