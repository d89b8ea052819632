package gitrepo

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/storer"
	"github.com/go-git/go-git/v5/plumbing/transport"
	"github.com/go-git/go-git/v5/storage/filesystem"
	"github.com/go-git/go-git/v5/storage/filesystem/dotgit"

	"github.com/brinemesh/brine/internal/smallfile"
)

// Objects are cached up to these sizes: all together, and each.
const (
	cachedBytes = 16 * cache.MiByte
	largeObject = 4 << 20
)

// openStorage reads the objects in common, and HEAD in own. They differ for a linked worktree.
func openStorage(own, common string) *filesystem.Storage {
	files := osfs.New(own)
	if common != own {
		files = dotgit.NewRepositoryFilesystem(files, osfs.New(common))
	}
	return filesystem.NewStorageWithOptions(files, cache.NewObjectLRU(cachedBytes),
		filesystem.Options{KeepDescriptors: true, LargeObjectThreshold: largeObject, AlternatesFS: osfs.New("/")})
}

// openLocal reads a repository in place: its commits, and never its working files.
func (r *Repo) openLocal(dir string) error {
	own, err := findGitDir(dir)
	if err != nil {
		return err
	}
	r.objects = openStorage(own, pointedTo(filepath.Join(own, "commondir"), own))
	if head, err := storer.ResolveReference(r.objects, plumbing.HEAD); err == nil {
		r.Head = head.Hash().String()
	}
	refs, err := r.objects.IterReferences()
	if err != nil {
		return err
	}
	err = refs.ForEach(func(ref *plumbing.Reference) error {
		if ref.Type() == plumbing.HashReference {
			r.addRef(ref.Name().String(), ref.Hash())
		}
		return nil
	})
	if err == nil && r.Head == "" && len(r.Branches)+len(r.Tags) == 0 {
		return transport.ErrEmptyRemoteRepository
	}
	return err
}

func findGitDir(dir string) (string, error) {
	inside := filepath.Join(dir, ".git")
	for _, candidate := range []string{pointedTo(inside, inside), dir, dir + ".git"} {
		if _, err := os.Stat(filepath.Join(candidate, "HEAD")); err == nil {
			return candidate, nil
		} else if errors.Is(err, fs.ErrPermission) {
			return "", err
		}
	}
	return "", transport.ErrRepositoryNotFound
}

// pointedTo returns the folder that a file of Git's names, or fallback if there is no such file.
func pointedTo(file, fallback string) string {
	text, err := smallfile.Read(file)
	if err != nil {
		return fallback
	}
	dir := strings.TrimSpace(strings.TrimPrefix(string(text), "gitdir:"))
	if filepath.IsAbs(dir) {
		return dir
	}
	return filepath.Join(filepath.Dir(file), dir)
}
