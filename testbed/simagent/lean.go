package simagent

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/brinemesh/brine/internal/agentwire"
	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/link"
	"github.com/brinemesh/brine/internal/wake"
)

// Lean makes agents of which one machine can bear tens of thousands, together
// with their relays. They take TLS over TCP, ask for the slowest heartbeat there
// is, and take turns to sign in. Their keys and grains must be known already,
// since they only take jobs.
type Lean struct {
	tls   *tls.Config
	turns chan struct{}
}

// NewLean takes the agents' one private key, and how many may sign in at once.
func NewLean(privateKey string, atOnce int) (*Lean, error) {
	certificate, err := agentwire.Certificate(privateKey)
	config := agentwire.TLS(certificate)
	config.CurvePreferences = []tls.CurveID{tls.X25519}
	return &Lean{config, make(chan struct{}, atOnce)}, err
}

// New returns an agent that has not yet connected to the relay at host:port.
func (l *Lean) New(id, relay string) *Agent {
	return &Agent{id: id, stay: func(ctx context.Context, serve func(context.Context, link.Conn) error) {
		for again := true; again; again = wake.Sleep(ctx, time.Second+rand.N(3*time.Second)) {
			if conn, err := l.connect(ctx, id, relay); err == nil {
				_ = errors.Join(serve(ctx, conn), conn.Close()) // whatever ended it, the agent comes back
			}
		}
	}}
}

func (l *Lean) connect(ctx context.Context, id, relay string) (link.Conn, error) {
	l.turns <- struct{}{}
	defer func() { <-l.turns }()
	options := agentwire.LinkOptions()
	options.TCPOnly, options.Timeout = true, link.MaxTimeout
	conn, err := link.Dial(ctx, relay, l.tls, options)
	if err != nil {
		return nil, err
	}
	var welcome agentwire.Welcome
	err = link.Call(ctx, conn, agentwire.SignInStream, agentwire.Hello{Version: agentwire.Version, ID: id}, &welcome)
	if err != nil || welcome.State != endpoint.Accepted {
		return nil, errors.Join(fmt.Errorf("%s is not signed in", id), err, conn.Close())
	}
	return conn, nil
}
