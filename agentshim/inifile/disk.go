package inifile

import (
	"cmp"
	"errors"
	"io/fs"

	"github.com/brinemesh/brine/agentshim/hostfs"
	"github.com/brinemesh/brine/agentshim/textedit"
)

// Format holds the arguments that say how a file is written.
type Format struct {
	Separator string `arg:"separator" default:"=" help:"What stands between a key and its value."`
	Encoding  string `arg:"encoding" help:"The file's encoding; utf-8 unless given."`
	NoSpaces  bool   `arg:"no_spaces" help:"Write no spaces round the separator."`
}

// Edit reads a file, which need not exist, and lets change work on it. save
// writes the result, and is nil if nothing has changed.
func (f Format) Edit(path string, change func(*File)) (save func() error, err error) {
	encoding, errEncoding := textedit.FindEncoding(f.Encoding)
	text, err := hostfs.Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	text, errDecode := encoding.Decode(text)
	if err = cmp.Or(errEncoding, err, errDecode); err != nil {
		return nil, err
	}
	file := parse(text, cmp.Or(f.Separator, "="))
	before := file.Text(!f.NoSpaces)
	if change(file); file.Text(!f.NoSpaces) == before {
		return nil, nil
	}
	text, err = encoding.Encode(file.Text(!f.NoSpaces), "strict")
	return func() error { return hostfs.WriteText(path, text) }, err
}
