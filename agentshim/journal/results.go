package journal

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"strings"

	"github.com/brinemesh/brine/internal/codec"
	"github.com/brinemesh/brine/internal/datadir"
	"github.com/brinemesh/brine/internal/endpoint"
)

// A result's file is a version byte, the result in CBOR, and a CRC-32 of both.
const (
	resultSuffix  = ".result"
	resultVersion = 1
)

var errDamaged = errors.New("its file is damaged")

type waiting struct {
	size      int64
	unwritten []byte // what the disk would not take
}

func (j *Journal) resultName(jid string) string { return j.dir.Join(jid + resultSuffix) }

func (j *Journal) findResults() error {
	datadir.RemovePartial(j.dir.Path)
	entries, err := os.ReadDir(j.dir.Path)
	for _, entry := range entries {
		jid, isResult := strings.CutSuffix(entry.Name(), resultSuffix)
		if info, err := entry.Info(); err == nil && isResult && endpoint.ValidJID(jid) {
			j.waiting[jid] = waiting{size: info.Size()}
		}
	}
	return err
}

// Finish keeps a job's result until [Journal.Forget]. From now on it outlives
// the process, and after [Journal.Sync] a power loss too. An error means that
// only memory holds it.
func (j *Journal) Finish(result endpoint.Result) error {
	body, err := codec.Marshal(result)
	if err != nil {
		return err
	}
	data := append([]byte{resultVersion}, body...)
	data = binary.BigEndian.AppendUint32(data, crc32.ChecksumIEEE(data))
	w := waiting{size: int64(len(data))}
	if err = os.WriteFile(j.resultName(result.JID), data, 0o600); err != nil {
		w.unwritten = data
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.waiting[result.JID] = w
	return err
}

// Sync makes a result durable, if it is still waiting. Most are taken by a
// relay sooner than a disk could sync them.
func (j *Journal) Sync(jid string) error {
	f, err := os.OpenFile(j.resultName(jid), os.O_WRONLY, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close(), datadir.SyncDir(j.dir.Path))
}

// Result returns a waiting result, or nil. A damaged one is reported once, and forgotten.
func (j *Journal) Result(jid string) (*endpoint.Result, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	w, ok := j.waiting[jid]
	if !ok {
		return nil, nil
	}
	result, err := j.read(jid, w)
	if errors.Is(err, errDamaged) || errors.Is(err, fs.ErrNotExist) {
		j.forget(jid)
	}
	if err != nil {
		return nil, fmt.Errorf("read the result of job %s: %w", jid, err)
	}
	return result, nil
}

func (j *Journal) read(jid string, w waiting) (result *endpoint.Result, err error) {
	data := w.unwritten
	if data == nil {
		if data, err = os.ReadFile(j.resultName(jid)); err != nil {
			return nil, err
		}
	}
	if !intact(data) || codec.Unmarshal(data[1:len(data)-crc32.Size], &result) != nil {
		return nil, errDamaged
	}
	return result, nil
}

func intact(data []byte) bool {
	end := len(data) - crc32.Size
	return end > 0 && crc32.ChecksumIEEE(data[:end]) == binary.BigEndian.Uint32(data[end:])
}

// Forget drops a result that a relay has taken.
func (j *Journal) Forget(jid string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.forget(jid)
}

func (j *Journal) forget(jid string) {
	if _, ok := j.waiting[jid]; ok {
		delete(j.waiting, jid)
		_ = os.Remove(j.resultName(jid)) // if it stays, it is sent again after a restart, which relays allow
	}
}
