package jobs

import (
	"context"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/internal/value"
)

// maxInline is the largest value, compressed, that rides in raft itself.
const maxInline = 32 << 10

const blobIndex consensus.Table[struct{}] = "jobs.blobs" // by jid and hash

// stored is a job's arguments or a result: here, or in a blob.
type stored struct {
	Body sitewire.Body `cbor:"1,keyasint,omitzero"` // without its data if that is in a blob
	Blob string        `cbor:"2,keyasint,omitempty"`
	Size int64         `cbor:"3,keyasint,omitempty"` // of the blob
	// Like, if set, is the key of the target from whose result the data is a difference.
	Like string `cbor:"4,keyasint,omitempty"`
}

// sizeIn is the disk that v takes, together with the other bytes of its row.
func (v stored) sizeIn(row int) int64 {
	return consensus.Footprint(row+len(v.Body.Data)+len(v.Blob)+len(v.Like)) + v.Size
}

// stow moves a large body to a blob, which a majority has when it returns.
func (s *Store) stow(ctx context.Context, body sitewire.Body) (stored, error) {
	if len(body.Data) <= maxInline {
		return stored{Body: body}, nil
	}
	hash, err := s.config.Blobs.Put(ctx, body.Data)
	return stored{Body: sitewire.Body{Zstd: body.Zstd}, Blob: hash, Size: int64(len(body.Data))}, err
}

func (s *Store) fetch(ctx context.Context, v stored) (_ value.Packed, err error) {
	if v.Blob != "" {
		if v.Body.Data, err = s.config.Blobs.Get(ctx, v.Blob); err != nil {
			return nil, err
		}
	}
	if v.Like == "" {
		return v.Body.Value()
	}
	model, err := s.model(ctx, v.Like)
	if err != nil {
		return nil, err
	}
	return model.Restore(v.Body.Data)
}

func (v stored) keep(tx *consensus.Tx, jid string) {
	if v.Blob != "" {
		blobIndex.Put(tx, jid+v.Blob, struct{}{})
	}
}

func (s *Store) neededBlobs(yield func(hash string)) {
	s.config.Group.View(func(tx *consensus.Tx) {
		for key := range blobIndex.Scan(tx, "", "") {
			yield(key[jidLength:])
		}
	})
}
