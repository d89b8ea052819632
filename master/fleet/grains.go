package fleet

import (
	"context"
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/events"
	"github.com/brinemesh/brine/policy/target"
)

// MaxGrains is the size of a node's grains, in bytes, beyond which they are not kept.
const MaxGrains = 1 << 20

// decodedGrainBytes bounds the grains that are kept decoded, by their packed size.
const decodedGrainBytes = 16 << 20

const grains consensus.Table[sitewire.Body] = "grains"

type digest [sha256.Size]byte

type newGrains struct {
	ID     string        `cbor:"1,keyasint"`
	Digest digest        `cbor:"2,keyasint"`
	Body   sitewire.Body `cbor:"3,keyasint"`
	Time   sitewire.Time `cbor:"4,keyasint,omitempty"`
}

// SetGrains stores an accepted node's grains, if they have changed.
func (f *Fleet) SetGrains(ctx context.Context, id string, packed value.Packed) error {
	if len(packed) > MaxGrains {
		return fmt.Errorf("the grains of %s have %d bytes, and the limit is %d", id, len(packed), MaxGrains)
	}
	sum := digest(sha256.Sum256(packed))
	if m, ok := f.member(id); !ok || m.grains == sum {
		return nil
	}
	_, err := f.putGrains.Submit(ctx, newGrains{id, sum, sitewire.BodyOf(packed), sitewire.At(time.Now())})
	return err
}

// ForgetGrains drops a node's grains, until it next sends them.
func (f *Fleet) ForgetGrains(ctx context.Context, id string) error {
	_, err := f.putGrains.Submit(ctx, newGrains{ID: id})
	return err
}

func (f *Fleet) applyGrains(tx *consensus.Tx, in newGrains) (none struct{}, _ error) {
	if old, _ := nodes.Get(tx, in.ID); old.State == endpoint.Accepted {
		next := old
		next.Grains = in.Digest
		if in.Digest == (digest{}) {
			grains.Delete(tx, in.ID)
		} else {
			grains.Put(tx, in.ID, in.Body)
		}
		f.put(tx, in.ID, old, next)
		if in.Time != 0 && next != old {
			refresh := events.New("minion/refresh/"+in.ID, in.Time, "Minion data cache refresh", in.ID)
			refresh.Node = in.ID
			f.events.Append(tx, refresh)
		}
	}
	return none, nil
}

// HasGrains reports whether a node's grains are known.
func (f *Fleet) HasGrains(id string) bool {
	m, _ := f.member(id)
	return m.grains != digest{}
}

// PackedGrains gives a node's last grains, or [target.ErrUnknown].
func (f *Fleet) PackedGrains(id string) (value.Packed, error) {
	var body sitewire.Body
	known := false
	if f.group.View(func(tx *consensus.Tx) { body, known = grains.Get(tx, id) }); !known {
		return nil, target.ErrUnknown
	}
	return body.Value()
}

// Grains is PackedGrains, decoded. The caller must not change the map.
func (f *Fleet) Grains(id string) (*value.Map, error) {
	m, _ := f.member(id)
	if cached, ok := f.decoded.Get(m.grains); ok {
		return cached, nil
	}
	packed, err := f.PackedGrains(id)
	if err != nil {
		return nil, err
	}
	decoded, err := packed.Map()
	if err == nil {
		f.decoded.Put(sha256.Sum256(packed), decoded, len(packed))
	}
	return decoded, err
}
