// Package archive carries folders to a master as a tar stream.
//
// The stream, which may be gzipped, holds named parts as its top folders.
// [Write] makes one, and [Read] turns one into a tree's entries. Nothing in it
// is ever written to a filesystem.
package archive

import (
	"archive/tar"
	"bufio"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"

	"github.com/brinemesh/brine/internal/tree"
)

// MaxBytes is the most that the files of one archive may hold, unpacked.
const MaxBytes = 4 << 30

// sumRecord is the PAX record of an empty entry that stands for a content which
// the reader has already: its SHA-256, in hex.
const sumRecord = "BRINE.sha256"

// ErrInvalid marks an archive that is refused for what it holds.
var ErrInvalid = errors.New("bad archive")

func invalid(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrInvalid, fmt.Sprintf(format, args...))
}

// Read adds an archive's files to the builders of its parts, and returns the
// sorted entries of each part that it has. A link is served as what it leads
// to, which must be in the same part.
func Read(ctx context.Context, r io.Reader, builders map[string]*tree.Builder) (map[string][]tree.Entry, error) {
	stream, err := inflate(r)
	if err != nil {
		return nil, invalid("%v", err)
	}
	a := &reader{builders: builders, parts: map[string]*part{}}
	if err := a.readAll(ctx, stream); err != nil {
		return nil, err
	}
	entries := map[string][]tree.Entry{}
	for name, p := range a.parts {
		if entries[name], err = p.entries(); err != nil {
			return nil, err
		}
	}
	return entries, nil
}

func inflate(r io.Reader) (io.Reader, error) {
	buffered := bufio.NewReader(r)
	if magic, _ := buffered.Peek(2); string(magic) == "\x1f\x8b" { // an error comes again with the next read
		return gzip.NewReader(buffered)
	}
	return buffered, nil
}

// strictEnd turns the end of a stream into an error. Package tar stops reading
// at the end marker, but is also content with an archive cut between two files.
type strictEnd struct{ io.Reader }

func (s strictEnd) Read(p []byte) (int, error) {
	n, err := s.Reader.Read(p)
	if errors.Is(err, io.EOF) {
		if err = nil; n == 0 {
			err = io.ErrUnexpectedEOF
		}
	}
	return n, err
}

type reader struct {
	builders map[string]*tree.Builder
	parts    map[string]*part
	bytes    int64
	count    int
}

func (a *reader) readAll(ctx context.Context, stream io.Reader) error {
	// Headers and padding count too, so that no stream is endless.
	const maxStream, maxPadding = 2 * MaxBytes, 1 << 20
	files := tar.NewReader(strictEnd{io.LimitReader(stream, maxStream)})
	for {
		header, err := files.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return invalid("it is not a whole tar stream: %v", err)
		}
		if err := a.add(ctx, header, files); err != nil {
			return err
		}
	}
	if _, err := io.Copy(io.Discard, io.LimitReader(stream, maxPadding)); err != nil { // reaches gzip's checksum
		return invalid("%v", err)
	}
	return nil
}

func (a *reader) add(ctx context.Context, header *tar.Header, body io.Reader) error {
	if header.Typeflag == tar.TypeXGlobalHeader || header.Typeflag == tar.TypeDir && path.Clean(header.Name) == "." {
		return nil
	}
	p, rel, err := a.locate(header.Name)
	if err != nil {
		return err
	}
	e := tree.Entry{Path: rel, Mode: uint32(header.Mode & 0o7777)}
	switch header.Typeflag {
	case tar.TypeDir:
		e.Mode |= tree.ModeDir
	case tar.TypeSymlink:
		e.Mode, e.Link = tree.ModeLink|0o777, header.Linkname
	case tar.TypeLink:
		other, target, err := a.locate(header.Linkname)
		if e = p.find(target); err != nil || other != p || !e.IsFile() {
			return invalid("%.200q is a hard link to %.200q, which is not an earlier file in %s", header.Name, header.Linkname, p.name)
		}
		e.Path = rel
	case tar.TypeReg:
		e.Mode |= tree.ModeFile
		if e.Sum, err = a.store(ctx, a.builders[p.name], header, body); err != nil {
			return err
		}
	default:
		return invalid("%.200q is not a file, folder or link", header.Name)
	}
	return p.add(e)
}

func (a *reader) store(ctx context.Context, builder *tree.Builder, header *tar.Header, body io.Reader) (tree.Sum, error) {
	if text, named := header.PAXRecords[sumRecord]; named {
		sum, err := hex.DecodeString(text)
		if err != nil || len(sum) != len(tree.Sum{}) || header.Size != 0 || !builder.Has(tree.Sum(sum)) {
			return tree.Sum{}, invalid("%.200q names a content that the master does not have, or no longer: send it again", header.Name)
		}
		return tree.Sum(sum), nil
	}
	if header.Size > MaxBytes-a.bytes {
		return tree.Sum{}, invalid("%.200q takes it over the limit of %d GiB", header.Name, MaxBytes>>30)
	}
	a.bytes += header.Size
	sum, err := builder.Add(ctx, body)
	if store := (*tree.StoreError)(nil); err != nil && !errors.As(err, &store) {
		err = invalid("cannot read %.200q: %v", header.Name, err)
	}
	return sum, err
}

// locate splits a name into its part and the path within that.
func (a *reader) locate(name string) (*part, string, error) {
	if !tree.ValidPath(path.Clean(name)) || slices.Contains(strings.Split(name, "/"), "..") {
		return nil, "", invalid("%.200q is not a relative path inside the archive, of at most %d bytes", name, tree.MaxPath)
	}
	top, rel, _ := strings.Cut(path.Clean(name), "/")
	if a.builders[top] == nil {
		return nil, "", invalid("%.200q is not in one of the top folders %s", name, strings.Join(sortedKeys(a.builders), " and "))
	}
	if a.parts[top] == nil {
		a.parts[top] = &part{name: top, count: &a.count, root: &node{entry: tree.Entry{Mode: tree.ModeDir | 0o755}}}
	}
	return a.parts[top], rel, nil
}
