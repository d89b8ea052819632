package file

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/brinemesh/brine/agentshim/hostfs"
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
	if !hostfs.IsDir(filepath.Dir(a.Dest)) {
		return "Destination unavailable", nil
	}
	written := &value.Map{}
	for source, text := range a.Files.All() {
		name := a.Dest
		if hostfs.IsDir(name) {
			name = filepath.Join(name, filepath.Base(value.Str(source)))
		}
		err := hostfs.WriteText(name, value.Str(text))
		if written.Set(name, err == nil); err != nil {
			c.Logger().Error("a file from salt-cp was not written", "error", err)
		}
	}
	return written, nil
}

func (a chunkArgs) write() error {
	if a.Chunk == nil {
		return hostfs.MkdirAll(a.Dest, hostfs.Perms{})
	}
	data, err := a.decode()
	if err != nil {
		return fmt.Errorf("read the piece: %w", err)
	}
	if err := hostfs.MkdirAll(filepath.Dir(a.Dest), hostfs.Perms{}); err != nil {
		return err
	}
	if a.Append {
		return hostfs.Update(a.Dest, func(file *os.File) error {
			_, err := file.Seek(0, io.SeekEnd)
			if err == nil {
				_, err = file.Write(data)
			}
			return err
		})
	}
	var p hostfs.Perms
	if a.Mode >= 0 {
		p.Mode = hostfs.ModeFrom(uint32(a.Mode))
	}
	return hostfs.Write(a.Dest, bytes.NewReader(data), p)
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
