package mine

import (
	"cmp"
	"context"
	"errors"

	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/internal/value"
)

// Commands lists those of Salt's requests that are for [Store.Answer].
func Commands() []string { return []string{"_mine", "_mine_get", "_mine_delete", "_mine_flush"} }

// Answer serves a request of a node, whose id the caller has proved.
func (s *Store) Answer(ctx context.Context, request sitewire.NodeRequest) (sitewire.Answer, error) {
	reply, err := s.serve(ctx, request)
	if refused, ok := errors.AsType[*RefusedError](err); ok {
		s.config.Log.WarnContext(ctx, "mine request refused", "node", request.ID, "request", request.Command, "reason", refused.Reason)
		return sitewire.Answer{Refusal: refused.Reason}, nil
	} else if err != nil {
		return sitewire.Answer{}, err
	}
	packed, err := value.Pack(reply)
	return sitewire.Answer{Value: packed}, err
}

func (s *Store) serve(ctx context.Context, request sitewire.NodeRequest) (reply any, err error) {
	load, err := request.Load.Map()
	if err != nil {
		return nil, refusef("the request cannot be read: %v", err)
	}
	switch request.Command {
	case "_mine_get":
		kind := cmp.Or(load.Text("tgt_type"), load.Text("expr_form"))
		return s.Get(ctx, Query{Reader: request.ID, Target: load.Get("tgt"), TargetType: kind, Function: load.Get("fun")})
	case "_mine":
		if load.Map("data") == nil {
			return nil, refusef("data must be a dict of values by function, not %s", value.TypeName(load.Get("data")))
		}
		return true, s.Put(ctx, request.ID, load.Map("data"), value.Truthy(load.Get("clear")))
	case "_mine_delete":
		if load.Get("fun") == nil {
			return nil, refusef("fun must name the function to delete")
		}
		return true, s.Delete(ctx, request.ID, value.Str(load.Get("fun")))
	case "_mine_flush":
		return true, s.Flush(ctx, request.ID)
	}
	return nil, refusef("the mine has no request %.40q", request.Command)
}
