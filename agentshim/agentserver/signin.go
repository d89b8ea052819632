package agentserver

import (
	"context"
	"fmt"
	"net"
	"sync/atomic"
	"time"

	"github.com/brinemesh/brine/internal/agentwire"
	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/link"
	"github.com/brinemesh/brine/internal/saltcrypt"
	"github.com/brinemesh/brine/internal/wake"
)

const (
	// maxWaiting is how many pending agents stay connected, to hear at once that
	// they are accepted. The others are told to come back.
	maxWaiting = 1024
	// A pending key is looked for in the relay's memory often, and presented to
	// the masters again at a minion's pace.
	lookEvery    = 200 * time.Millisecond
	presentEvery = 10 * time.Second
	lingerTime   = 2 * time.Second
)

// session is one agent's connection.
type session struct {
	server  *Server
	conn    link.Conn
	cancel  context.CancelFunc
	id, key string
	shown   endpoint.Shown
	visited bool // the relay made the connection, and knows the host by its SSH key

	token      string
	lifeline   net.Conn      // guarded by server.mu
	suspect    chan struct{} // has a value when the lifeline has broken
	takingJobs atomic.Bool
}

// accepted reports whether the key that the agent proved is its id's accepted key.
func (a *session) accepted() bool {
	key, ok := a.server.site.Key(a.id)
	return ok && (a.visited || saltcrypt.Same(key, a.key))
}

// signIn returns nil once the agent is accepted.
func (a *session) signIn(ctx context.Context) error {
	greeting, cancel := context.WithTimeout(ctx, greetTimeout)
	defer cancel()
	stream, err := a.conn.Accept(greeting)
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { stream.Close() })()
	if err = a.readHello(stream); err == nil {
		err = a.awaitAcceptance(stream)
	}
	if err == nil {
		return stream.Close()
	}
	// Closing the connection at once could lose the last message.
	stream.Fail(err)
	select {
	case <-a.conn.Done():
	case <-ctx.Done():
	case <-time.After(lingerTime):
	}
	return err
}

func (a *session) readHello(stream *link.Stream) (err error) {
	if stream.Name != agentwire.SignInStream {
		return fmt.Errorf("sign in before opening %.40q", stream.Name)
	}
	stream.SetLimit(agentwire.MaxSignIn)
	if err := stream.SetReadDeadline(time.Now().Add(greetTimeout)); err != nil {
		return err
	}
	var hello agentwire.Hello
	if err := stream.Recv(&hello); err != nil {
		return err
	}
	if hello.Version != agentwire.Version {
		return fmt.Errorf("the agent speaks version %d and the relay version %d: upgrade the older one", hello.Version, agentwire.Version)
	}
	if err := endpoint.CheckID(hello.ID); err != nil {
		return err
	}
	a.id, a.shown = hello.ID, hello.Grains
	a.key, err = agentwire.KeyOf(a.conn.Peer())
	return err
}

func (a *session) awaitAcceptance(stream *link.Stream) error {
	ctx := stream.Context()
	state := a.present(ctx)
	if err := a.welcome(stream, state); err != nil {
		return err
	}
	defer a.server.waiting.Add(-1)
	if a.server.waiting.Add(1) <= maxWaiting && state == endpoint.Pending {
		for presented := time.Now(); state == endpoint.Pending && wake.Sleep(ctx, lookEvery); {
			if a.accepted() || time.Since(presented) >= presentEvery {
				state, presented = a.present(ctx), time.Now()
			}
		}
		if err := a.welcome(stream, state); err != nil {
			return err
		}
	}
	if state != endpoint.Accepted {
		return fmt.Errorf("the key of %s is %s", a.id, state)
	}
	return nil
}

// present asks where the key stands. It counts as accepted only once the relay
// holds it, since every request is checked against the relay's copy.
func (a *session) present(ctx context.Context) endpoint.KeyState {
	state := a.server.site.SignIn(ctx, a.id, a.key, a.shown)
	if state == endpoint.Accepted && !a.accepted() {
		return endpoint.Pending
	}
	return state
}

func (a *session) welcome(stream *link.Stream, state endpoint.KeyState) error {
	secrets := a.server.secrets
	welcome := agentwire.Welcome{Version: agentwire.Version, State: state, PublicKey: secrets.PublicKey, KeySignature: secrets.KeySignature}
	if state == endpoint.Accepted && a.conn.Transport() == link.QUIC {
		welcome.Lifeline = a.offerLifeline()
	}
	return stream.Send(welcome)
}
