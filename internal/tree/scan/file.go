package scan

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"
	"time"

	"github.com/brinemesh/brine/internal/tree"
)

const (
	// tick is the coarsest step of a file's times. A second edit within one step
	// can leave the signature as the first one made it.
	tick = 2 * time.Second
	// maxSkew is how far behind ours a file server's clock is allowed to be.
	maxSkew = 10 * time.Minute

	readAttempts = 3
)

var errUnstable = errors.New("it keeps changing while it is read")

// signature is what stat tells of a file. It is zero for one that is not there.
type signature struct {
	device, inode, links uint64
	size                 int64
	modified, changed    int64 // in Unix nanoseconds
	mode                 uint32
}

func (s signature) sameFile(other signature) bool {
	return s.inode != 0 && s.device == other.device && s.inode == other.inode
}

func stat(path string) (signature, error) {
	info, err := os.Stat(path)
	if err != nil {
		return signature{}, err
	}
	return signatureOf(info), nil
}

func signatureOf(info fs.FileInfo) signature {
	sig := signature{size: info.Size(), modified: info.ModTime().UnixNano(), mode: uint32(info.Mode().Perm())}
	sig.changed = sig.modified
	switch {
	case info.IsDir():
		sig.mode |= tree.ModeDir
	case info.Mode().IsRegular():
		sig.mode |= tree.ModeFile
	}
	sig.addSystem(info)
	return sig
}

// knownFile is what an earlier walk read.
type knownFile struct {
	signature signature
	sum       tree.Sum
	firstSeen time.Time
	// settled holds if the content was read after its signature's tick was over,
	// so that any later edit changes the signature.
	settled bool
}

// file fills in a file's entry. A shared file can be edited by another name.
func (r *rootWalk) file(ctx context.Context, e *tree.Entry, whole string, sig signature, shared bool) error {
	known, thisWalk := r.files[whole]
	if !thisWalk {
		known = r.known[whole]
	}
	if known.signature != sig || !known.settled && !thisWalk || !r.builder.Has(known.sum) {
		sum, read, err := r.readSteady(ctx, whole)
		if err != nil {
			return err
		}
		if read != known.signature {
			known.firstSeen = time.Now()
		}
		known.signature, known.sum = read, sum
		known.settled = r.began.Sub(known.firstSeen) > tick || r.began.Sub(time.Unix(0, read.changed)) > maxSkew
	}
	if shared {
		r.witnesses[whole] = known.signature
		r.unsure = r.unsure || !known.settled
	}
	r.files[whole] = known
	e.Sum, e.Mode = known.sum, known.signature.mode
	return nil
}

func (r *rootWalk) readSteady(ctx context.Context, whole string) (sum tree.Sum, sig signature, err error) {
	for range readAttempts {
		if sum, sig, err = r.read(ctx, whole); !errors.Is(err, errUnstable) {
			break
		}
	}
	return sum, sig, err
}

func (r *rootWalk) read(ctx context.Context, whole string) (tree.Sum, signature, error) {
	// If a pipe has taken the file's place, opening it must not wait.
	f, err := os.OpenFile(whole, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return tree.Sum{}, signature{}, err
	}
	defer f.Close()
	before, err := f.Stat()
	switch {
	case err != nil:
		return tree.Sum{}, signature{}, err
	case !before.Mode().IsRegular():
		return tree.Sum{}, signature{}, errUnstable
	case before.Size() > tree.MaxFileSize:
		return tree.Sum{}, signature{}, fmt.Errorf("it is larger than %d GiB", tree.MaxFileSize>>30)
	}
	sum, err := r.add(ctx, f, before.Size())
	if err != nil {
		return tree.Sum{}, signature{}, err
	}
	after, err := f.Stat()
	if err != nil || signatureOf(after) != signatureOf(before) {
		return tree.Sum{}, signature{}, errUnstable
	}
	return sum, signatureOf(after), nil
}

// add hashes a large file first, which is far cheaper than storing it again.
func (r *rootWalk) add(ctx context.Context, f *os.File, size int64) (tree.Sum, error) {
	if size >= tree.PackSize {
		hash := sha256.New()
		if _, err := io.Copy(hash, io.NewSectionReader(f, 0, size)); err != nil {
			return tree.Sum{}, err
		}
		if sum := tree.Sum(hash.Sum(nil)); r.builder.Has(sum) {
			return sum, nil
		}
	}
	return r.builder.Add(ctx, io.NewSectionReader(f, 0, size))
}
