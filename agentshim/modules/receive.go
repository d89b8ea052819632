package modules

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
)

// maxChunk is the most that one piece of a file holds, unpacked.
const maxChunk = 64 << 20

type receiveArgs struct {
	Files *value.Map `arg:"files,required" help:"The text of each file, by its path at the sender."`
	Dest  string     `arg:"dest,required" help:"File or folder to write to."`
}

type chunkArgs struct {
	Dest       string `arg:"dest,required" help:"File to write."`
	Chunk      any    `arg:"chunk,required" help:"A piece of it in base64, or None to make a folder."`
	Append     bool   `arg:"append" help:"This is not the first piece."`
	Compressed bool   `arg:"compressed" default:"true" help:"The piece is gzipped."`
	Mode       int    `arg:"mode" default:"-1" help:"The file's mode, as a number."`
}

// receiveFuncs are the functions that salt-cp calls.
func receiveFuncs() []*funcs.Func {
	return []*funcs.Func{
		funcs.Define("cp.recv", "Write the files that salt-cp sends.", receive),
		funcs.Define("cp.recv_chunked", "Write a piece of a file that salt-cp sends.", func(_ *funcs.Call, a chunkArgs) (any, error) {
			return true, a.write()
		}),
	}
}

func receive(c *funcs.Call, a receiveArgs) (any, error) {
	if !isDir(filepath.Dir(a.Dest)) {
		return "Destination unavailable", nil
	}
	written := &value.Map{}
	for source, text := range a.Files.All() {
		name := a.Dest
		if isDir(name) {
			name = filepath.Join(name, filepath.Base(value.Str(source)))
		}
		err := os.WriteFile(name, []byte(value.Str(text)), 0o666)
		if written.Set(name, err == nil); err != nil {
			c.Logger().Error("a file from salt-cp was not written", "error", err)
		}
	}
	return written, nil
}

func (a chunkArgs) write() error {
	if a.Chunk == nil {
		return os.MkdirAll(a.Dest, 0o777)
	}
	data, err := a.decode()
	if err != nil {
		return fmt.Errorf("read the piece: %w", err)
	}
	if err := os.MkdirAll(filepath.Dir(a.Dest), 0o777); err != nil {
		return err
	}
	flags := os.O_WRONLY | os.O_APPEND
	if !a.Append {
		flags = os.O_WRONLY | os.O_CREATE | os.O_TRUNC
	}
	file, err := os.OpenFile(a.Dest, flags, 0o666)
	if err != nil {
		return err
	}
	if !a.Append && a.Mode >= 0 { // first, so that a private file is never open to all
		err = os.NewSyscallError("chmod", syscall.Chmod(a.Dest, uint32(a.Mode)&0o7777))
	}
	if err == nil {
		_, err = file.Write(data)
	}
	return errors.Join(err, file.Close())
}

func (a chunkArgs) decode() ([]byte, error) {
	data, err := base64.StdEncoding.DecodeString(value.Str(a.Chunk))
	if err != nil || !a.Compressed {
		return data, err
	}
	packed, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	if data, err = io.ReadAll(io.LimitReader(packed, maxChunk+1)); len(data) > maxChunk {
		return nil, fmt.Errorf("it holds more than %d MiB", maxChunk>>20)
	}
	return data, err
}
