package agentserver

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/brinemesh/brine/internal/agentwire"
	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/link"
	"github.com/brinemesh/brine/internal/value"
)

const (
	callTimeout = 5 * time.Minute // for a call, and for each chunk of a file
	chunkSize   = 256 << 10
)

var errNotAccepted = errors.New("this key is no longer accepted")

// dispatch checks the agent's key again for each stream. No request carries an
// id: it is always the one that the connection proved.
func (a *session) dispatch(ctx context.Context, _ *x509.Certificate, stream *link.Stream) error {
	if !a.accepted() {
		a.cancel()
		return errNotAccepted
	}
	site := a.server.site
	switch stream.Name {
	case agentwire.JobStream:
		return a.serveJobs(ctx, stream)
	case agentwire.FileStream:
		return a.serveFile(ctx, stream)
	case agentwire.ReturnCall:
		return answer(ctx, stream, a.takeResult)
	case agentwire.EventCall:
		return answer(ctx, stream, a.takeEvent)
	case agentwire.PingCall:
		return answer(ctx, stream, func(context.Context, struct{}) (any, error) { return nil, nil })
	case agentwire.PillarCall:
		return answer(ctx, stream, func(ctx context.Context, request endpoint.PillarRequest) (any, error) {
			return reply(site.Pillar(ctx, a.id, request))
		})
	case agentwire.MasterCall:
		return answer(ctx, stream, func(ctx context.Context, request agentwire.Request) (any, error) {
			return reply(site.Call(ctx, a.id, request.Name, request.Load))
		})
	case agentwire.TreeCall:
		return answer(ctx, stream, a.describeTree)
	case agentwire.ListCall:
		return answer(ctx, stream, a.list)
	}
	return fmt.Errorf("this relay has no service %.40q: upgrade it", stream.Name)
}

// answer serves one call, within callTimeout.
func answer[Request any](ctx context.Context, stream *link.Stream, serve func(context.Context, Request) (any, error)) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	var request Request
	if err := receive(stream, &request); err != nil {
		return err
	}
	response, err := serve(ctx, request)
	if err != nil {
		return err
	}
	return stream.Send(response)
}

func receive(stream *link.Stream, request any) error {
	if err := stream.SetDeadline(time.Now().Add(callTimeout)); err != nil {
		return err
	}
	return stream.Recv(request)
}

func reply(v value.Packed, err error) (any, error) {
	if errors.Is(err, endpoint.ErrRefused) {
		return agentwire.Reply{Refusal: err.Error()}, nil
	}
	return agentwire.Reply{Value: v}, err
}

// checkResult refuses data that the masters and their clients could not read.
func checkResult(result endpoint.Result) error {
	if err := errors.Join(result.Return.Check(), result.Args.Check()); err != nil {
		return fmt.Errorf("%w: %w", endpoint.ErrRefused, err)
	}
	return nil
}

func (a *session) takeResult(ctx context.Context, result endpoint.Result) (any, error) {
	if err := checkResult(result); err != nil {
		return reply(nil, err)
	}
	return reply(nil, a.server.site.Return(ctx, a.id, result))
}

// takeEvent gives an event the shape that a minion's has, under the proved id.
func (a *session) takeEvent(ctx context.Context, event agentwire.Request) (any, error) {
	if !endpoint.MayFire(a.id, event.Name) {
		return reply(nil, fmt.Errorf("%w: a node may not fire the event %.100q", endpoint.ErrRefused, event.Name))
	}
	data, unread := value.MapOf("id", a.id, "cmd", "_minion_event", "pretag", nil, "data", event.Load, "tag", event.Name), event.Load.Check()
	if event.Bare && unread == nil {
		data, unread = event.Load.Map()
		data = data.Clone()
		data.Set("id", a.id)
	}
	load, err := value.Pack(data)
	if err := errors.Join(err, unread); err != nil {
		return reply(nil, fmt.Errorf("%w: %w", endpoint.ErrRefused, err))
	}
	return reply(nil, a.server.site.Event(ctx, a.id, event.Name, load))
}

func (a *session) describeTree(ctx context.Context, _ struct{}) (any, error) {
	files, err := a.server.site.Files(ctx, a.id)
	if err != nil {
		return nil, err
	}
	return agentwire.Tree{Envs: files.Envs(), Options: files.Options()}, nil
}

func (a *session) list(ctx context.Context, request agentwire.FileRequest) (any, error) {
	files, err := a.server.site.Files(ctx, a.id)
	if err != nil {
		return nil, err
	}
	return agentwire.Listing(files.List(request.Env, request.Path)), nil
}

// serveFile sends a whole file from one revision, whatever is published meanwhile.
func (a *session) serveFile(ctx context.Context, stream *link.Stream) error {
	var request agentwire.FileRequest
	if err := receive(stream, &request); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stalled := time.AfterFunc(callTimeout, cancel)
	defer stalled.Stop()
	files, err := a.server.site.Files(ctx, a.id)
	if err != nil {
		return err
	}
	info, _ := files.Stat(request.Env, request.Path)
	if err := stream.Send(agentwire.File(info)); err != nil || request.StatOnly {
		return err
	}
	for offset := int64(0); offset < info.Size; {
		stalled.Reset(callTimeout)
		chunk, err := files.Read(ctx, request.Env, request.Path, offset, chunkSize)
		if err == nil && len(chunk) == 0 {
			err = io.ErrUnexpectedEOF
		}
		if err := errors.Join(err, stream.SetDeadline(time.Now().Add(callTimeout))); err != nil {
			return err
		}
		if err := stream.Send(chunk); err != nil {
			return err
		}
		offset += int64(len(chunk))
	}
	return nil
}
