package siteclient

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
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
	err = f.Stream(ctx, env, path, func(size int64, content io.Reader) error {
		if size > MaxReadFile {
			return fmt.Errorf("salt://%s is larger than %d MiB, the limit for a file that is read whole", path, MaxReadFile>>20)
		}
		whole := bytes.NewBuffer(make([]byte, 0, size+bytes.MinRead))
		_, err := whole.ReadFrom(content)
		data = whole.Bytes()
		return err
	})
	return data, err
}

// Stream hands a file of any size to take, and again if the connection fails
// meanwhile. content ends in an error unless all of it has arrived intact.
func (f Files) Stream(ctx context.Context, env, path string, take func(size int64, content io.Reader) error) error {
	return f.Client.persist(ctx, func(conn link.Conn) error {
		stream, err := conn.Open(ctx, agentwire.FileStream)
		if err != nil {
			return err
		}
		defer stream.Close()
		defer context.AfterFunc(ctx, func() { stream.Close() })()
		if err := stream.Send(agentwire.FileRequest{Env: env, Path: path}); err != nil {
			return err
		}
		d := download{receive: stream.Recv, path: path, hash: sha256.New()}
		switch err := stream.Recv(&d.File); {
		case err != nil:
			return err
		case d.Hash == "" || d.Size < 0:
			return notFound(env, path)
		}
		if err = take(d.Size, &d); err != nil && d.failure == nil {
			return final{err}
		}
		return d.failure
	})
}

// download reads a file's chunks, counting Size down.
type download struct {
	agentwire.File
	receive func(any) error
	path    string
	hash    hash.Hash
	chunk   []byte
	failure error
}

func (d *download) Read(p []byte) (int, error) {
	for len(d.chunk) == 0 && d.failure == nil {
		if d.Size <= 0 {
			if hex.EncodeToString(d.hash.Sum(nil)) == d.Hash {
				return 0, io.EOF
			}
			d.failure = errors.New("salt://" + d.path + " arrived damaged")
		} else if d.failure = d.receive(&d.chunk); errors.Is(d.failure, io.EOF) {
			d.failure = io.ErrUnexpectedEOF
		}
		d.hash.Write(d.chunk)
		d.Size -= int64(len(d.chunk))
	}
	n := copy(p, d.chunk)
	d.chunk = d.chunk[n:]
	return n, d.failure
}
