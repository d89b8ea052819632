package services

import (
	"context"
	"errors"

	"github.com/brinemesh/brine/internal/saltconf"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/relay/uplink"
)

var lastTops = answers{"tops"} // there is one question

// masterTops asks the masters only if they have any, and gives their last answer while the site is cut off.
func (s *Services) masterTops(ctx context.Context, request sitewire.NodeRequest) (value.Packed, error) {
	files, err := s.Files(ctx, request.ID)
	if err != nil {
		return nil, err
	}
	if options, err := files.Options().Map(); err != nil || !options.Has(saltconf.HasTops) {
		return value.Pack(&value.Map{})
	}
	answer, err := s.ask(ctx, sitewire.NodeCall, request)
	if err == nil && !answer.Broken {
		lastTops.keep(s, request.ID, "", answer.Value)
	} else if last, ok := lastTops.get(s, request.ID, ""); ok && errors.Is(err, uplink.ErrDown) {
		return last, nil
	}
	return answer.Value, err
}
