package siteclient

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/agentwire"
	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/link"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/internal/wake"
)

// Patience is how long a request waits for a relay, and is tried again.
const Patience = time.Minute

// final marks an error that trying again will not cure.
type final struct{ error }

func (f final) Unwrap() error { return f.error }

// persist calls try with a connection until it succeeds, fails for good, or
// Patience is over. An attempt that is under way is not cut short.
func (c *Client) persist(ctx context.Context, try func(link.Conn) error) error {
	waiting, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	err := errors.New("this node is not signed in at any relay")
	for pause := shortestPause; ; pause = min(2*pause, longestPause) {
		var conn *link.Conn
		if c.changed.Until(waiting, func() bool { conn = c.conn.Load(); return conn != nil }) != nil {
			break
		}
		if err = try(*conn); err == nil {
			return nil
		}
		if _, done := errors.AsType[final](err); done || errors.Is(err, link.ErrTooLarge) {
			return err
		}
		if !wake.Sleep(waiting, pause) {
			break
		}
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return fmt.Errorf("the site gave no answer within %v: %w", Patience, err)
}

// Ask makes one call whose reply is an agentwire.Reply. A refusal wraps
// [endpoint.ErrRefused].
func Ask(ctx context.Context, conn link.Conn, name string, request any) (value.Packed, error) {
	var reply agentwire.Reply
	if err := link.Call(ctx, conn, name, request, &reply); err != nil {
		return nil, err
	}
	if reply.Refusal != "" {
		return nil, final{fmt.Errorf("%w: %s", endpoint.ErrRefused, strings.TrimPrefix(reply.Refusal, endpoint.ErrRefused.Error()+": "))}
	}
	return reply.Value, nil
}

func (c *Client) ask(ctx context.Context, name string, request any) (reply value.Packed, err error) {
	err = c.persist(ctx, func(conn link.Conn) (err error) {
		reply, err = Ask(ctx, conn, name, request)
		return err
	})
	return reply, err
}

// Pillar has the node's pillar rendered. One that failed holds "_errors".
func (c *Client) Pillar(ctx context.Context, request endpoint.PillarRequest) (*value.Map, error) {
	pillar, err := c.ask(ctx, agentwire.PillarCall, request)
	if err != nil {
		return nil, fmt.Errorf("get pillar: %w", err)
	}
	return pillar.Map()
}

// Event fires an event on the masters. If the link breaks just then, it may be
// fired twice.
func (c *Client) Event(ctx context.Context, tag string, data any) error {
	return c.fire(ctx, agentwire.Request{Name: tag}, data)
}

// Beacon is [Client.Event] for data that stands at the top of the event.
func (c *Client) Beacon(ctx context.Context, tag string, data *value.Map) error {
	return c.fire(ctx, agentwire.Request{Name: tag, Bare: true}, data)
}

func (c *Client) fire(ctx context.Context, event agentwire.Request, data any) (err error) {
	if event.Load, err = value.Pack(data); err == nil {
		_, err = c.ask(ctx, agentwire.EventCall, event)
	}
	return err
}

// Return hands over the result of a run that the node began itself.
func (c *Client) Return(ctx context.Context, result endpoint.Result) error {
	_, err := c.ask(ctx, agentwire.ReturnCall, result)
	return err
}

// Call makes one of Salt's other requests, such as _mine_get. One that starts a
// job is sent at most once.
func (c *Client) Call(ctx context.Context, command string, load *value.Map) (any, error) {
	packed, err := value.Pack(load)
	if err != nil {
		return nil, err
	}
	var reply value.Packed
	err = c.persist(ctx, func(conn link.Conn) (err error) {
		reply, err = Ask(ctx, conn, agentwire.MasterCall, agentwire.Request{Name: command, Load: packed})
		if err != nil && (command == "minion_pub" || command == "minion_runner") {
			return final{err}
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return reply.Unpack()
}

// MasterTops gives what master_tops adds to the node's highstate.
func (f Files) MasterTops(ctx context.Context) (*value.Map, error) {
	reply, err := f.Client.Call(ctx, "_master_tops", &value.Map{})
	chosen, _ := reply.(*value.Map)
	return chosen, err
}

// Mine is the site's mine, as a funcs.Mine.
type Mine struct{ Client *Client }

// Get returns what the nodes of a target have stored for a function.
func (m Mine) Get(ctx context.Context, target any, targetType string, function any) (*value.Map, error) {
	reply, err := m.Client.Call(ctx, "_mine_get", value.MapOf("tgt", target, "tgt_type", targetType, "fun", function))
	if err != nil {
		return nil, err
	}
	data, _ := reply.(*value.Map)
	return data.Clone(), nil
}
