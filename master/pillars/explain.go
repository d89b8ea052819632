package pillars

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"

	"github.com/brinemesh/brine/internal/pyjson"
	"github.com/brinemesh/brine/internal/suggest"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/policy/pillar"
	"github.com/brinemesh/brine/policy/target"
)

// ExplainPillar serves [client.Client.ExplainPillar].
func (s *Service) ExplainPillar(ctx context.Context, query client.PillarQuery) (client.PillarExplanation, error) {
	grains, err := s.grainsToExplain(query)
	if err != nil {
		return client.PillarExplanation{}, err
	}
	view, err := s.View(ctx, "")
	if err != nil {
		return client.PillarExplanation{}, err
	}
	request := view.requestFor(query.Node)
	request.Grains, request.Pillarenv = grains, cmp.Or(query.Pillarenv, request.Pillarenv)
	var traced pillar.Explanation
	_, err = view.compile(ctx, query.Node, func(ctx context.Context, c *pillar.Compiler) { traced = c.Explain(ctx, request, query.Key) })
	return describe(traced), err
}

func (s *Service) grainsToExplain(query client.PillarQuery) (*value.Map, error) {
	fleet := s.config.Fleet
	grains, err := fleet.Grains(query.Node)
	switch {
	case query.Key == "":
		return nil, apierr.Invalid("name a key, such as app:port")
	case fleet.SiteOf(query.Node) == "":
		return nil, apierr.NotFound("no accepted node is named '%s'%s", query.Node, suggest.Or(query.Node, fleet.IDs(), "`brine node list` shows them"))
	case errors.Is(err, target.ErrUnknown):
		return nil, apierr.NotFound("%s has not sent its grains yet; start it, or use `salt-run pillar.show_pillar`", query.Node)
	}
	return grains, err
}

func describe(traced pillar.Explanation) client.PillarExplanation {
	e := client.PillarExplanation{Found: traced.Found, Nearby: traced.Keys, Steps: []client.PillarStep{}}
	if e.Found {
		e.Value = asJSON(traced.Value)
	}
	for _, step := range traced.Steps {
		e.Steps = append(e.Steps, client.PillarStep{
			Source: step.Source, File: step.Position.File, Line: step.Position.Line,
			Key: step.Key, Value: asJSON(step.Value), Effect: string(step.Effect),
		})
	}
	for _, err := range traced.Failures {
		e.Errors = append(e.Errors, err.Error())
	}
	return e
}

// asJSON gives what JSON has no form for, such as bytes or NaN, as Python prints it.
func asJSON(v any) json.RawMessage {
	text, err := pyjson.Dump(v, pyjson.Options{Default: func(odd any) (any, error) { return value.Str(odd), nil }})
	if err != nil || !json.Valid([]byte(text)) {
		quoted, _ := json.Marshal(value.Repr(v)) // a string always encodes
		return quoted
	}
	return json.RawMessage(text)
}
