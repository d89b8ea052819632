// Package siteclient is a node's connection to its site.
//
// A [Client] signs in with a minion's config and key, stays connected to one of
// the relays that the option master lists, and offers the site's services:
// pillar, files, events and Salt's other requests. Those wait out a reconnection.
package siteclient

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brinemesh/brine/internal/agentwire"
	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/link"
	"github.com/brinemesh/brine/internal/saltconf"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/internal/wake"
)

const (
	// The pause after a round of failed attempts doubles between these.
	shortestPause = 100 * time.Millisecond
	longestPause  = 4 * time.Second

	welcomeTimeout = time.Minute
)

// errRefused marks a relay that answered, but would not or may not be used.
var errRefused = errors.New("cannot sign in")

// Client is safe for concurrent use.
type Client struct {
	conf   *saltconf.Minion
	log    *slog.Logger
	tls    *tls.Config
	relays []string
	shown  endpoint.Shown

	conn    atomic.Pointer[link.Conn] // nil while not signed in
	changed wake.Signal
}

// Show has the client show its key with the grains that autosign_grains names,
// and any ticket. Call it before Run.
func (c *Client) Show(grains *value.Map) {
	c.shown = endpoint.Show(grains, append(slices.Clone(c.conf.AutosignGrains), endpoint.TicketGrain)).Bounded()
}

// New reads the node's key, or makes one. It connects in [Client.Run].
func New(conf *saltconf.Minion, log *slog.Logger) (*Client, error) {
	if err := endpoint.CheckID(conf.ID); err != nil {
		return nil, conf.Errorf("id", "%v", err)
	}
	c := &Client{conf: conf, log: log}
	for _, host := range conf.Master {
		if _, _, err := net.SplitHostPort(host); err != nil {
			host = net.JoinHostPort(strings.Trim(host, "[]"), strconv.Itoa(conf.MasterPort))
		}
		c.relays = append(c.relays, host)
	}
	if len(c.relays) == 0 {
		return nil, conf.Errorf("master", "name at least one relay")
	}
	if value.Truthy(conf.Opts.Get("random_master")) || value.Truthy(conf.Opts.Get("master_shuffle")) {
		rand.Shuffle(len(c.relays), func(i, j int) { c.relays[i], c.relays[j] = c.relays[j], c.relays[i] })
	}
	certificate, err := loadKey(conf)
	if err != nil {
		return nil, err
	}
	c.tls = agentwire.TLS(certificate)
	return c, nil
}

// Run stays signed in until ctx ends, trying the relays in turn. It calls serve
// with each connection, and closes that when serve returns.
func (c *Client) Run(ctx context.Context, serve func(context.Context, link.Conn) error) {
	reported := map[string]time.Time{} // by relay, so that an outage does not fill the log
	for pause := shortestPause; ; pause = min(2*pause, longestPause) {
		for _, relay := range c.relays {
			began := time.Now()
			signedIn, err := c.visit(ctx, relay, serve)
			switch {
			case ctx.Err() != nil:
				return
			case signedIn:
				c.log.Warn("lost the relay", "relay", relay, "reason", err)
				clear(reported)
				if time.Since(began) > longestPause {
					pause = shortestPause
				}
			case time.Since(reported[relay]) > 10*time.Minute:
				c.log.Warn("cannot use the relay; will keep trying", "relay", relay, "reason", err)
				reported[relay] = time.Now()
			}
			if errors.Is(err, errRefused) && len(c.relays) == 1 {
				wake.Sleep(ctx, c.conf.AcceptanceWaitTime)
			}
		}
		if !wake.Sleep(ctx, pause/2+rand.N(pause/2)) {
			return
		}
	}
}

func (c *Client) visit(ctx context.Context, relay string, serve func(context.Context, link.Conn) error) (signedIn bool, err error) {
	conn, err := link.Dial(ctx, relay, c.tls, agentwire.LinkOptions())
	if err != nil {
		return false, err
	}
	var lifeline sync.WaitGroup
	defer lifeline.Wait()
	defer conn.Close()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { conn.Close() })

	welcome, err := c.signIn(ctx, conn)
	if err != nil {
		return false, err
	}
	c.log.Info("signed in", "relay", relay, "transport", conn.Transport())
	if len(welcome.Lifeline) == agentwire.LifelineToken {
		lifeline.Go(func() { holdLifeline(ctx, conn, welcome.Lifeline) })
	}
	c.conn.Store(&conn)
	c.changed.Fire()
	defer c.conn.Store(nil)
	return true, serve(ctx, conn)
}

// signIn waits for as long as the key is pending.
func (c *Client) signIn(ctx context.Context, conn link.Conn) (agentwire.Welcome, error) {
	stream, err := conn.Open(ctx, agentwire.SignInStream)
	if err != nil {
		return agentwire.Welcome{}, err
	}
	defer stream.Close()
	stream.SetLimit(agentwire.MaxSignIn)
	hello := agentwire.Hello{Version: agentwire.Version, ID: c.conf.ID, Grains: c.shown}
	err = errors.Join(stream.SetDeadline(time.Now().Add(welcomeTimeout)), stream.Send(hello))
	for err == nil {
		var welcome agentwire.Welcome
		if err = stream.Recv(&welcome); err != nil {
			break
		}
		if err := trust(c.conf, conn.Peer(), welcome); err != nil {
			return welcome, fmt.Errorf("%w: %w", errRefused, err)
		}
		switch welcome.State {
		case endpoint.Accepted:
			return welcome, nil
		case endpoint.Pending:
			c.log.Warn("waiting for this node's key to be accepted", "with", "salt-key -a "+c.conf.ID)
			err = stream.SetDeadline(time.Time{})
		case endpoint.Denied:
			return welcome, fmt.Errorf("%w: another key holds the id %s; change id, or run `salt-key -d %[2]s`", errRefused, c.conf.ID)
		default:
			return welcome, fmt.Errorf("%w: this node's key is %s; `salt-key -d %s` lets it ask again", errRefused, welcome.State, c.conf.ID)
		}
	}
	if _, answered := errors.AsType[*link.RemoteError](err); answered {
		err = fmt.Errorf("%w: %w", errRefused, err)
	}
	return agentwire.Welcome{}, err
}

// Over returns a client of a connection that a relay has made. It must not be run.
func Over(conn link.Conn) *Client {
	c := &Client{}
	c.conn.Store(&conn)
	return c
}
