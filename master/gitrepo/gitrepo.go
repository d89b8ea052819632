// Package gitrepo reads commits from a Git repository, with no git program.
//
// [Open] lists the branches and tags. [Repo.Fetch] downloads some of their tips,
// without history, and [Repo.Files] turns a folder of one into a tree's entries.
// No clone outlives [Repo.Close], so there is no lock or index that a killed
// process could leave behind.
package gitrepo

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/storage/filesystem"
)

// maxRefs is the most branches and tags that a repository may have.
const maxRefs = 100_000

// Repo is an open repository. It serves one goroutine.
type Repo struct {
	// Head is the id of the default branch's tip, or "".
	Head string
	// Branches and Tags give ids by short name.
	Branches, Tags map[string]string

	remote  Remote
	scratch string
	server  session // nil for a repository on this machine
	offered *capability.List
	objects *filesystem.Storage
	temp    string
}

// Open connects to a repository. What is fetched lies below the folder scratch
// until Close. The connection ends with ctx.
func Open(ctx context.Context, remote Remote, scratch string) (*Repo, error) {
	at, err := remote.endpoint()
	if err != nil {
		return nil, err
	}
	r := &Repo{Branches: map[string]string{}, Tags: map[string]string{}, remote: remote, scratch: scratch}
	if at.Protocol == "file" {
		err = r.openLocal(at.Path)
	} else {
		err = r.connect(ctx, at)
	}
	if err == nil && len(r.Branches)+len(r.Tags) > maxRefs {
		err = fmt.Errorf("it has more than %d branches and tags", maxRefs)
	}
	if err != nil {
		r.Close()
		return nil, r.failure(ctx, err)
	}
	return r, nil
}

// Close ends the connection, and removes what was fetched.
func (r *Repo) Close() {
	if r.server != nil {
		r.server.Close()
	}
	if r.objects != nil {
		r.objects.Close()
	}
	if r.temp != "" {
		os.RemoveAll(r.temp)
	}
}

func (r *Repo) addRef(name string, id plumbing.Hash) {
	if branch, ok := strings.CutPrefix(name, "refs/heads/"); ok {
		r.Branches[branch] = id.String()
	} else if tag, ok := strings.CutPrefix(name, "refs/tags/"); ok {
		r.Tags[tag] = id.String()
	}
}

// IsID reports whether text is a whole commit id.
func IsID(text string) bool { return plumbing.IsHash(text) }

// Commit describes a commit.
type Commit struct {
	ID      string    `cbor:"1,keyasint"`
	Author  string    `cbor:"2,keyasint,omitempty"`
	Subject string    `cbor:"3,keyasint,omitempty"`
	Time    time.Time `cbor:"4,keyasint"`
}

// Commit describes the commit that a fetched id is, or tags.
func (r *Repo) Commit(id string) (Commit, error) {
	c, err := r.commit(id)
	if err != nil {
		return Commit{}, err
	}
	short := func(text string) string { return strings.ToValidUTF8(fmt.Sprintf("%.200s", text), "?") }
	subject, _, _ := strings.Cut(c.Message, "\n")
	when := time.Unix(min(max(c.Committer.When.Unix(), 0), 1<<33), 0).UTC() // JSON has no form for every year
	return Commit{ID: c.Hash.String(), Author: short(c.Author.Name), Subject: short(subject), Time: when}, nil
}

func (r *Repo) commit(id string) (*object.Commit, error) {
	found, err := object.GetObject(r.objects, plumbing.NewHash(id))
	if tag, ok := found.(*object.Tag); ok {
		found, err = tag.Object()
	}
	if c, ok := found.(*object.Commit); ok && err == nil {
		return c, nil
	}
	if err == nil || errors.Is(err, plumbing.ErrObjectNotFound) {
		return nil, fmt.Errorf("%s has no commit %s", Redact(r.remote.URL), id)
	}
	return nil, fmt.Errorf("read commit %s: %w", id, err)
}
