// Package archive is the file format of a backup: a gzipped tar of
//
//	manifest.json   a [Manifest]
//	state.db        the replicated state
//	blobs/HASH      each blob that the state needs
//	missing/HASH    an empty file for each that no master could supply
//
// in that order. Gzip's checksum shows a file that is damaged or cut short.
package archive

import (
	"archive/tar"
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"time"

	"github.com/brinemesh/brine/consensus/blobs"
)

const (
	version                   = 1
	manifestName, stateName   = "manifest.json", "state.db"
	blobFolder, missingFolder = "blobs/", "missing/"
	maxManifest               = 64 << 10
)

// ErrDamaged is wrapped by the error for a file that is no good backup.
var ErrDamaged = errors.New("the backup is damaged or cut short")

// Manifest says what a backup is of.
type Manifest struct {
	Version int       `json:"version"`
	Made    time.Time `json:"made"`
	Master  string    `json:"master"`
	// Stale says that there was no quorum, so the master may have lacked the last changes.
	Stale      bool   `json:"stale,omitempty"`
	Generation string `json:"generation"`
	CA         []byte `json:"ca"`
	Secrets    []byte `json:"secrets"`
}

// Writer writes one backup. Without Close, what it wrote reads as cut short.
type Writer struct {
	zip  *gzip.Writer
	tar  *tar.Writer
	made time.Time
}

// NewWriter begins a backup with its manifest and its state.
func NewWriter(to io.Writer, m Manifest, state io.Reader, stateSize int64) (*Writer, error) {
	m.Version = version
	manifest, err := json.MarshalIndent(m, "", "  ")
	if err != nil {
		return nil, err
	}
	zip, _ := gzip.NewWriterLevel(to, gzip.BestSpeed) // fails only for a bad level
	w := &Writer{zip: zip, tar: tar.NewWriter(zip), made: m.Made}
	if err := w.add(manifestName, bytes.NewReader(manifest), int64(len(manifest))); err != nil {
		return nil, err
	}
	return w, w.add(stateName, state, stateSize)
}

// Blob adds a blob.
func (w *Writer) Blob(hash string, data []byte) error {
	return w.add(blobFolder+hash, bytes.NewReader(data), int64(len(data)))
}

// Missing notes a blob that could not be had.
func (w *Writer) Missing(hash string) error { return w.add(missingFolder+hash, io.MultiReader(), 0) }

func (w *Writer) add(name string, content io.Reader, size int64) error {
	if err := w.tar.WriteHeader(&tar.Header{Name: name, Size: size, Mode: 0o600, ModTime: w.made}); err != nil {
		return err
	}
	_, err := io.Copy(w.tar, content)
	return err
}

// Close completes the backup.
func (w *Writer) Close() error {
	if err := w.tar.Close(); err != nil {
		return err
	}
	return w.zip.Close()
}

// Contents is what a backup turned out to hold.
type Contents struct {
	Manifest
	Blobs, Missing int
}

// Sink takes the parts of a backup. They are known to be good only once [Read] has returned nil.
type Sink interface {
	State(io.Reader) error
	Blob(data []byte) error
}

// Copy copies a backup, and checks it on the way.
func Copy(to io.Writer, from io.Reader) (Contents, error) {
	buffer := bufio.NewWriterSize(to, 64<<10)
	contents, err := Read(io.TeeReader(from, buffer), discard{})
	return contents, cmp.Or(buffer.Flush(), err) // a failed write is no damage
}

type discard struct{}

func (discard) State(io.Reader) error { return nil }
func (discard) Blob([]byte) error     { return nil }

// Read reads a backup to its end. The sink's errors are passed on as they are.
func Read(from io.Reader, sink Sink) (c Contents, err error) {
	zip, err := unzip(from)
	if err != nil {
		return c, err
	}
	parts := tar.NewReader(zip)
	if c.Manifest, err = readManifest(parts); err != nil {
		return c, err
	}
	if err := expect(parts, stateName); err != nil {
		return c, err
	}
	if err := sink.State(blaming{parts}); err != nil {
		return c, err
	}
	for {
		header, err := parts.Next()
		if errors.Is(err, io.EOF) {
			_, err = io.Copy(io.Discard, blaming{zip}) // up to the checksum
			return c, err
		} else if err != nil {
			return c, damaged(err)
		}
		if err := c.take(header, parts, sink); err != nil {
			return c, err
		}
	}
}

// Peek refuses what does not begin as a backup that this release reads. Read the result in place of from.
func Peek(from io.Reader) (io.Reader, error) {
	var seen bytes.Buffer
	zip, err := unzip(io.TeeReader(from, &seen))
	if err == nil {
		_, err = readManifest(tar.NewReader(zip))
	}
	return io.MultiReader(&seen, from), err
}

func unzip(from io.Reader) (*gzip.Reader, error) {
	zip, err := gzip.NewReader(from)
	if errors.Is(err, gzip.ErrHeader) || errors.Is(err, io.EOF) {
		return nil, errors.New("this is not a backup: make one with `brine backup`")
	} else if err != nil {
		return nil, damaged(err)
	}
	return zip, nil
}

func readManifest(parts *tar.Reader) (m Manifest, err error) {
	if err := expect(parts, manifestName); err != nil {
		return m, err
	}
	if err := json.NewDecoder(io.LimitReader(parts, maxManifest)).Decode(&m); err != nil {
		return m, damaged(err)
	}
	if m.Version > version {
		return m, fmt.Errorf("the backup is of version %d, and this release reads up to %d: upgrade Brine", m.Version, version)
	}
	return m, nil
}

func expect(parts *tar.Reader, name string) error {
	header, err := parts.Next()
	if err == nil && header.Name != name {
		err = fmt.Errorf("it holds %.80q in the place of %s", header.Name, name)
	}
	return damaged(err)
}

func (c *Contents) take(header *tar.Header, content io.Reader, sink Sink) error {
	folder, hash := path.Split(header.Name)
	if folder == missingFolder {
		c.Missing++
		return nil
	}
	if folder != blobFolder || header.Size > blobs.MaxSize {
		return damaged(fmt.Errorf("%.80q does not belong in it", header.Name))
	}
	data, err := io.ReadAll(blaming{content})
	if err != nil {
		return err
	}
	if blobs.Hash(data) != hash {
		return damaged(fmt.Errorf("%.80q does not match its hash", header.Name))
	}
	c.Blobs++
	return sink.Blob(data)
}

// blaming marks a reader's errors as damage, which tells them apart from a writer's.
type blaming struct{ io.Reader }

func (b blaming) Read(p []byte) (int, error) {
	n, err := b.Reader.Read(p)
	if errors.Is(err, io.EOF) {
		return n, io.EOF
	}
	return n, damaged(err)
}

func damaged(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %s", ErrDamaged, err.Error())
}
