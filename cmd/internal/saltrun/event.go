package saltrun

import (
	"context"
	"fmt"
	"regexp"

	"github.com/brinemesh/brine/cmd/internal/remote"
	"github.com/brinemesh/brine/internal/glob"
	"github.com/brinemesh/brine/internal/pyjson"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/policy/funcs"
)

// eventRunner prints as it goes, so it runs here, on the masters' stream of events.
const eventRunner = "state.event"

type eventArgs struct {
	Tag     string `arg:"tagmatch" default:"*" help:"A glob or regular expression that tags must match."`
	Count   int    `arg:"count" default:"-1" help:"Stop after this many events."`
	Quiet   bool   `arg:"quiet" help:"Wait for the events without printing them."`
	SockDir string `arg:"sock_dir" help:"Not supported: use -c or BRINE_URL."`
	Pretty  bool   `arg:"pretty" help:"Indent the data and sort its keys."`
	Node    string `arg:"node" default:"master" help:"Only master is supported."`
}

func (c *command) eventFunc() *funcs.Func {
	return funcs.Define(eventRunner, "Print each new event: its tag, a tab, and its data as JSON.", c.events)
}

func (c *command) printEvents(ctx context.Context, args []any, kwargs *value.Map) error {
	node := funcs.Node{Table: funcs.NewTable([]*funcs.Func{c.eventFunc()})}
	result, err := node.Run(ctx, funcs.Job{Function: eventRunner, Args: args, Kwargs: kwargs})
	if err != nil || c.quiet {
		return err
	}
	return c.out.Print(result.Value, "", 0) // as in Salt, a count that runs out ends with None
}

func (c *command) events(call *funcs.Call, a eventArgs) (any, error) {
	if a.SockDir != "" || a.Node != "master" {
		return nil, fmt.Errorf("%s does not support sock_dir or node; choose the master with -c or BRINE_URL", eventRunner)
	}
	style := pyjson.Options{SortKeys: a.Pretty, Default: func(v any) (any, error) { return value.Str(v), nil }}
	if a.Pretty {
		style.Indent = "    "
	}
	pattern, _ := regexp.Compile(`\A(?:` + a.Tag + `)\z`) // most globs are no expressions
	for event, err := range remote.FollowEvents(call.Ctx, c.master.Client, client.LatestCursor) {
		if err != nil {
			return nil, err
		}
		if !glob.Match(a.Tag, event.Tag) && (pattern == nil || !pattern.MatchString(event.Tag)) {
			continue
		}
		if !a.Quiet {
			c.out.Linef("%s\t%s", remote.Word(event.Tag), eventJSON(event, style))
		}
		if err := c.out.Flush(); err != nil {
			return nil, err
		}
		if a.Count > 0 {
			a.Count--
		}
		if a.Count == 0 {
			break
		}
	}
	return nil, nil
}

// eventJSON never fails, so that one node's odd event cannot end the stream.
func eventJSON(event client.Event, style pyjson.Options) string {
	data, err := value.Packed(event.PackedData).Unpack()
	if m, ok := data.(*value.Map); ok && !m.Has("_stamp") {
		m.Set("_stamp", event.Time.UTC().Format("2006-01-02T15:04:05.000000"))
	}
	text := ""
	if err == nil {
		text, err = pyjson.Dump(data, style)
	}
	if err != nil {
		text, _ = pyjson.Dump(value.MapOf("error", err.Error()), style)
	}
	return text
}
