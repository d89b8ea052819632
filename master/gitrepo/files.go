package gitrepo

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/brinemesh/brine/internal/suggest"
	"github.com/brinemesh/brine/internal/tree"
	"github.com/brinemesh/brine/internal/tree/archive"
)

// ErrNoFolder is wrapped by the error for a folder that a commit lacks.
var ErrNoFolder = errors.New("has no folder")

// Folder is a folder of a commit.
type Folder struct {
	Entries []tree.Entry
	// Submodules are the paths of those in it, whose files are not fetched.
	Submodules []string
}

// Files adds the files in a folder of a fetched commit to a builder. A link is
// served as what it leads to, which must be in the folder.
func (r *Repo) Files(ctx context.Context, id, folder string, builder *tree.Builder) (Folder, error) {
	root, err := r.folder(id, folder)
	if err != nil {
		return Folder{}, err
	}
	// Package archive has the rules for paths and links.
	in, out := io.Pipe()
	top := path.Base("repository/" + folder)
	w := &packer{repo: r, files: tar.NewWriter(out), top: top, left: r.remote.MaxBytes}
	written := make(chan error)
	go func() {
		err := w.addFolder(root, top)
		if err == nil {
			err = w.files.Close()
		}
		out.CloseWithError(err)
		written <- err
	}()
	entries, err := archive.Read(ctx, in, map[string]*tree.Builder{top: builder})
	in.Close()
	if failure := <-written; failure != nil && !errors.Is(failure, io.ErrClosedPipe) {
		err = failure
	} else if errors.Is(err, archive.ErrInvalid) {
		err = errors.New(strings.TrimPrefix(err.Error(), archive.ErrInvalid.Error()+": "))
	}
	return Folder{Entries: entries[top], Submodules: w.submodules}, err
}

func (r *Repo) folder(id, folder string) (*object.Tree, error) {
	c, err := r.commit(id)
	if err != nil {
		return nil, err
	}
	at, err := c.Tree()
	for step := range strings.FieldsFuncSeq(folder, func(r rune) bool { return r == '/' }) {
		if err != nil {
			break
		}
		var names []string
		var next *object.TreeEntry
		for i, e := range at.Entries {
			if e.Mode != filemode.Dir {
				continue
			}
			if names = append(names, e.Name); e.Name == step {
				next = &at.Entries[i]
			}
		}
		if next == nil {
			return nil, fmt.Errorf("commit %.12s %w '%s'%s", c.Hash, ErrNoFolder, folder, suggest.Hint(step, names))
		}
		at, err = object.GetTree(r.objects, next.Hash)
	}
	return at, err
}

// packer writes a Git tree as a tar stream.
type packer struct {
	repo       *Repo
	files      *tar.Writer
	top        string
	left       int64
	submodules []string
}

func (w *packer) addFolder(folder *object.Tree, name string) error {
	if err := w.files.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: name, Mode: 0o755}); err != nil {
		return err
	}
	for _, e := range folder.Entries {
		if err := w.add(e, name+"/"+e.Name); err != nil {
			return err
		}
	}
	return nil
}

func (w *packer) add(e object.TreeEntry, name string) error {
	switch e.Mode {
	case filemode.Submodule:
		w.submodules = append(w.submodules, strings.TrimPrefix(name, w.top+"/"))
		return nil
	case filemode.Dir:
		inner, err := object.GetTree(w.repo.objects, e.Hash)
		if err != nil {
			return fmt.Errorf("read %s: %w", name, err)
		}
		return w.addFolder(inner, name)
	}
	blob, err := object.GetBlob(w.repo.objects, e.Hash)
	if err != nil {
		return fmt.Errorf("read %s: %w", name, err)
	}
	if w.left -= blob.Size; w.left < 0 {
		return fmt.Errorf("at %s: %w", name, w.repo.tooLarge())
	}
	content, err := blob.Reader()
	if err != nil {
		return fmt.Errorf("read %s: %w", name, err)
	}
	defer content.Close()
	if e.Mode == filemode.Symlink {
		target, err := io.ReadAll(io.LimitReader(content, tree.MaxPath+1))
		if err != nil {
			return fmt.Errorf("read %s: %w", name, err)
		}
		return w.files.WriteHeader(&tar.Header{Typeflag: tar.TypeSymlink, Name: name, Linkname: string(target)})
	}
	header := &tar.Header{Typeflag: tar.TypeReg, Name: name, Size: blob.Size, Mode: 0o644}
	if e.Mode == filemode.Executable {
		header.Mode = 0o755
	}
	if err := w.files.WriteHeader(header); err != nil {
		return err
	}
	_, err = io.Copy(w.files, content)
	return err
}
