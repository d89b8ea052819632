package jobs

import (
	"context"
	"errors"
	"weak"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/internal/squeeze"
	"github.com/brinemesh/brine/master/jobs/internal/alike"
)

// A job's first large result is its model, and its later ones are stored as
// their differences from that. They are dropped together.
const (
	minModelled  = 1 << 10 // bytes, compressed
	modelsAtHand = 16
)

// large reports whether a result is worth storing against a model, or being one.
func (v stored) large() bool { return v.Body.Zstd && int64(len(v.Body.Data))+v.Size >= minModelled }

// offerModel makes a target's result the model of its job, if that has none yet.
func (j *edited) offerModel(id string, result stored) {
	if j.Model == "" && j.Open > 0 && result.large() {
		j.Model = id
	}
}

// stowResult is [Store.stow] for the result that a report carries.
func (s *Store) stowResult(ctx context.Context, r sitewire.Report) (stored, error) {
	body, like := r.Result.Return, ""
	// The id of a job that a relay has started may yet change.
	if (stored{Body: body}).large() && r.JID != "" && r.Run == nil {
		if shrunk, key := s.shrink(ctx, r.JID, body); shrunk != nil && len(shrunk) < len(body.Data) {
			body, like = sitewire.Body{Data: shrunk}, key
		}
	}
	v, err := s.stow(ctx, body)
	v.Like = like
	return v, err
}

// shrink gives a result's difference from its job's model, and that model's key.
// It gives nil where that cannot be done, and the result is then stored whole.
func (s *Store) shrink(ctx context.Context, jid string, body sitewire.Body) (shrunk []byte, key string) {
	var h header
	if s.config.Group.View(func(tx *consensus.Tx) { h, _ = headers.Get(tx, jid) }); h.Model == "" {
		return nil, ""
	}
	result, err := squeeze.Expand(body.Data, alike.MaxBytes)
	if err != nil {
		return nil, ""
	}
	model, err := s.model(ctx, jid+h.Model)
	if err != nil {
		return nil, ""
	}
	return model.Shrink(result), jid + h.Model
}

// model prepares the result of the target with that key. One that is not in use is left to the collector.
func (s *Store) model(ctx context.Context, key string) (*alike.Model, error) {
	held, _ := s.models.Get(key)
	if model := held.Value(); model != nil {
		return model, nil
	}
	var t target
	if s.config.Group.View(func(tx *consensus.Tx) { t, _ = targets.Get(tx, key) }); !t.State.Returned() || t.Return.Like != "" {
		return nil, errors.New("the result that it was stored against is gone")
	}
	result, err := s.fetch(ctx, t.Return)
	if err != nil {
		return nil, err
	}
	model, err := alike.NewModel(result[:min(len(result), alike.MaxBytes)])
	if err == nil {
		s.models.Put(key, weak.Make(model), 1)
	}
	return model, err
}
