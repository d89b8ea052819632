package siteclient

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"

	"github.com/brinemesh/brine/internal/agentwire"
	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/link"
	"github.com/brinemesh/brine/internal/value"
)

// MaxReadFile is the size of the largest file that [Files.Read] returns.
const MaxReadFile = 64 << 20

// Files is the site's state tree, as a funcs.ServedFiles. During a job, the relay
// serves that job's revision.
type Files struct{ Client *Client }

func (f Files) call(ctx context.Context, name string, request, reply any) error {
	return f.Client.persist(ctx, func(conn link.Conn) error { return link.Call(ctx, conn, name, request, reply) })
}

// Envs lists the environments.
func (f Files) Envs(ctx context.Context) ([]string, error) {
	var tree agentwire.Tree
	err := f.call(ctx, agentwire.TreeCall, nil, &tree)
	return tree.Envs, err
}

// Options returns the master's options for compiling states.
func (f Files) Options(ctx context.Context) (*value.Map, error) {
	var tree agentwire.Tree
	if err := f.call(ctx, agentwire.TreeCall, nil, &tree); err != nil {
		return nil, err
	}
	return tree.Options.Map()
}

// Listing returns the files, folders and links under a prefix.
func (f Files) Listing(ctx context.Context, env, prefix string) (endpoint.Listing, error) {
	var listing agentwire.Listing
	err := f.call(ctx, agentwire.ListCall, agentwire.FileRequest{Env: env, Path: prefix}, &listing)
	return endpoint.Listing(listing), err
}

// List returns every file of an environment, sorted.
func (f Files) List(ctx context.Context, env string) ([]string, error) {
	listing, err := f.Listing(ctx, env, "")
	return listing.Files, err
}

// Stat describes a file. If there is none, the error wraps [fs.ErrNotExist].
func (f Files) Stat(ctx context.Context, env, path string) (endpoint.FileInfo, error) {
	var file agentwire.File
	err := f.call(ctx, agentwire.FileStream, agentwire.FileRequest{Env: env, Path: path, StatOnly: true}, &file)
	if err == nil && file.Hash == "" {
		err = notFound(env, path)
	}
	return endpoint.FileInfo(file), err
}

func notFound(env, path string) error {
	return final{fmt.Errorf("salt://%s in environment '%s': %w", path, env, fs.ErrNotExist)}
}

// Read returns a whole file. If there is none, the error wraps [fs.ErrNotExist].
func (f Files) Read(ctx context.Context, env, path string) (data []byte, err error) {
	err = f.Client.persist(ctx, func(conn link.Conn) (err error) {
		data, err = download(ctx, conn, env, path)
		return err
	})
	return data, err
}

func download(ctx context.Context, conn link.Conn, env, path string) ([]byte, error) {
	stream, err := conn.Open(ctx, agentwire.FileStream)
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	defer context.AfterFunc(ctx, func() { stream.Close() })()
	if err := stream.Send(agentwire.FileRequest{Env: env, Path: path}); err != nil {
		return nil, err
	}
	var file agentwire.File
	switch err := stream.Recv(&file); {
	case err != nil:
		return nil, err
	case file.Hash == "":
		return nil, notFound(env, path)
	case file.Size < 0 || file.Size > MaxReadFile:
		return nil, final{fmt.Errorf("salt://%s is larger than %d MiB, the limit for a file that is read whole", path, MaxReadFile>>20)}
	}
	data := make([]byte, 0, file.Size)
	for int64(len(data)) < file.Size {
		var chunk []byte
		if err := stream.Recv(&chunk); err != nil {
			return nil, err
		}
		data = append(data, chunk...)
	}
	if sum := sha256.Sum256(data); hex.EncodeToString(sum[:]) != file.Hash {
		return nil, errors.New("salt://" + path + " arrived damaged")
	}
	return data, nil
}
