package saltapi

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/brinemesh/brine/internal/duration"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/client"
)

// command is one item of a lowstate, with a client that calls as its author.
type command struct {
	*value.Map
	api  *client.Client
	user string
	// patience is how long to wait for a silent node.
	patience time.Duration
}

// clients are Salt's ways to run a command. Each gives the items that it adds to the answer.
func clients() map[string]func(command, context.Context) ([]any, error) {
	return map[string]func(command, context.Context) ([]any, error){
		"local": command.local, "local_async": command.localAsync, "local_batch": command.localBatch, "local_subset": command.local,
		"runner": command.onMasters, "runner_async": command.onMasters, "wheel": command.onMasters, "wheel_async": command.onMasters,
	}
}

func clientNames() []string { return slices.Sorted(maps.Keys(clients())) }

// execute runs commands in turn, until one is refused.
func (s *Server) execute(r *request, commands ...*value.Map) (results []any, _ error) {
	for _, fields := range commands {
		more, err := s.executeOne(r, fields)
		if err != nil {
			return nil, err
		}
		results = append(results, more...)
	}
	return results, nil
}

func (s *Server) executeOne(r *request, fields *value.Map) ([]any, error) {
	name := fields.Text("client")
	run := clients()[name]
	switch {
	case run == nil:
		return nil, refusal(http.StatusBadRequest, "Invalid client specified: '%.80s'; there are %s", name, value.Repr(value.From(clientNames())))
	case !slices.Contains(s.Salt.NetapiEnableClients, name):
		return nil, refusal(http.StatusBadRequest, "Client disabled: '%s'. Add to 'netapi_enable_clients' master config option to enable.", name)
	}
	who, err := s.authorOf(r, fields)
	if err != nil {
		return nil, err
	}
	api, err := s.ClientFor(who)
	if err != nil {
		return nil, err
	}
	defer api.Close()
	c := command{Map: fields, api: api, user: who.User, patience: seconds(fields.Get("timeout"))}
	if c.patience == 0 {
		c.patience = max(s.Salt.Timeout, time.Second)
	}
	return run(c, r.Context())
}

// need refuses a command that lacks a field, with the status that Salt gives.
func (c command) need(keys ...string) error {
	for _, key := range keys {
		if c.Get(key) == nil {
			return refusal(http.StatusInternalServerError, "the client %s needs the field %s", c.Text("client"), key)
		}
	}
	return nil
}

// keywords gives the field kwarg.
func (c command) keywords() (*value.Map, error) {
	kwargs, ok := c.Get("kwarg").(*value.Map)
	if !ok && value.Truthy(c.Get("kwarg")) {
		return nil, refusal(http.StatusBadRequest, "kwarg must be a mapping, not %s", value.TypeName(c.Get("kwarg")))
	}
	return kwargs.Clone(), nil
}

// seconds reads a number, or its text; anything else is 0.
func seconds(v any) time.Duration {
	n, err := strconv.ParseFloat(value.Str(v), 64)
	if err != nil || !(n > 0) {
		return 0
	}
	return duration.Seconds(min(n, maxTokenLife.Seconds()))
}

func unpack(packed value.Packed) any {
	data, err := packed.Unpack()
	if err != nil {
		return "The return cannot be read: " + err.Error()
	}
	return data
}
