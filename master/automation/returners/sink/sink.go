// Package sink writes events and jobs to places outside the cluster: a file, a
// syslog, a webhook or PostgreSQL. Making a [Sink] opens nothing.
package sink

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/brinemesh/brine/internal/syslogs"
)

// ErrRejected marks a failure that the records cause, so that sending them again cannot help.
var ErrRejected = errors.New("rejected")

// Record is one event.
type Record struct {
	Cursor uint64          `json:"cursor"`
	Tag    string          `json:"tag"`
	Time   time.Time       `json:"time"`
	Node   string          `json:"node,omitempty"`
	Data   json.RawMessage `json:"data"`

	// AsEvent is set if it is wanted as an event. Part is set if it is wanted as part of a job.
	AsEvent bool `json:"-"`
	Part    Part `json:"-"`
}

// Part is what an event tells of a job.
type Part int

// The parts of a job.
const (
	Load Part = iota + 1
	Return
)

// Batch is records in the order of their cursors.
type Batch struct {
	// Stream names the log that the cursors count in, and this reader of it.
	Stream string
	// Master is the id in Salt's config.
	Master  string
	Records []Record
}

// Sink is a place to write to. It serves one goroutine.
type Sink interface {
	// Write returns nil only once the place has every record. After an error it may be given them again.
	Write(ctx context.Context, b Batch) error
	Close()
}

// lines is a sink that takes the JSON which Salt's rawfile_json and syslog write.
type lines func(lines ...string) error

func (lines) Close() {}

func (write lines) Write(_ context.Context, b Batch) error {
	var all []string
	for _, r := range b.Records {
		if r.AsEvent {
			tag, _ := json.Marshal(r.Tag) // text always encodes
			all = append(all, `{"tag": `+string(tag)+`, "data": `+string(r.Data)+`}`)
		}
		if r.Part == Return {
			all = append(all, string(r.Data))
		}
	}
	if len(all) == 0 {
		return nil
	}
	return write(all...)
}

// File appends a line of JSON for each record. It opens the file for each batch, so that can be rotated.
func File(path string) Sink {
	return lines(func(all ...string) error {
		if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
			return err
		}
		f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o640)
		if err != nil {
			return err
		}
		return errors.Join(appendWhole(f, strings.Join(all, "\n")+"\n"), f.Close())
	})
}

// appendWhole leaves no half line behind on a full disk.
func appendWhole(f *os.File, text string) error {
	before, err := f.Stat()
	if err != nil {
		return err
	}
	if _, err = f.WriteString(text); !before.Mode().IsRegular() {
		return err
	} else if err != nil {
		return errors.Join(err, f.Truncate(before.Size()))
	}
	return f.Sync()
}

// Syslog sends a message for each record. Its arguments are those of [syslogs.New].
func Syslog(address, level, facility, tag string) (Sink, error) {
	log, err := syslogs.New(address, level, facility, tag)
	return lines(func(all ...string) error {
		err := log.Write(all...)
		if errors.Is(err, syscall.EMSGSIZE) {
			return errors.Join(ErrRejected, err)
		}
		return err
	}), err
}
