// Package vitals is what a relay says of itself on its own machine, where it
// can be asked while the masters cannot hear it: metrics, readiness, and a
// socket in its folder for `brine doctor --relay`.
package vitals

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/brinemesh/brine/internal/codec"
	"github.com/brinemesh/brine/internal/monitor"
	"github.com/brinemesh/brine/internal/wake"
	"github.com/brinemesh/brine/relay/uplink"
)

// Version is the version of [Vitals]. Fields may be added within it.
const Version = 1

const (
	socketName = "vitals.sock"
	maxBytes   = 1 << 20
	timeout    = 5 * time.Second
)

// Vitals is how a relay stands.
type Vitals struct {
	Version int          `cbor:"1,keyasint"`
	Name    string       `cbor:"2,keyasint"`
	Uplink  uplink.State `cbor:"3,keyasint"`
	// Serving is set once the relay has its site's secrets, and so takes nodes.
	Serving bool `cbor:"4,keyasint,omitempty"`
	Nodes   int  `cbor:"5,keyasint,omitempty"`
	NodesUp int  `cbor:"6,keyasint,omitempty"`
}

// Source gives a relay's vitals. It is a [monitor.Subject].
type Source func() Vitals

// Ready says why nodes should use another relay. Being cut off is no reason.
func (s Source) Ready() error {
	switch v := s(); {
	case !v.Serving:
		return errors.New("the relay has yet to get its site's keys")
	case v.Uplink.Health.Trouble != "":
		return errors.New(v.Uplink.Health.Trouble)
	}
	return nil
}

// Collect adds the relay's metrics to a page.
func (s Source) Collect(_ context.Context, p *monitor.Page) {
	v := s()
	h := v.Uplink.Health
	p.Gauge("brine_relay_linked", "Whether the relay has a session with the leader.").AddBool(v.Uplink.Linked)
	if v.Uplink.Linked {
		p.Gauge("brine_relay_round_trip_seconds", "The round trip to its master.").Add(h.RoundTrip.Seconds(), "transport", v.Uplink.Transport)
		p.Gauge("brine_relay_forwarders", "Relays between it and its master.").Add(float64(max(len(v.Uplink.Path)-1, 0)))
	}
	p.Gauge("brine_relay_nodes", "The site's accepted nodes.").Add(float64(v.Nodes))
	p.Gauge("brine_relay_nodes_up", "Nodes that are attached to this relay.").Add(float64(v.NodesUp))
	p.Gauge("brine_relay_backlog", "Reports that the masters lack.").Add(float64(h.Backlog))
	p.Gauge("brine_relay_spool_bytes", "The size of the spool.").Add(float64(h.SpoolBytes))
	p.Gauge("brine_relay_spool_limit_bytes", "The size that the spool may reach.").Add(float64(h.SpoolLimit))
	p.Counter("brine_relay_shed_total", "Events dropped because the spool was filling.").Add(float64(h.Shed))
	p.Gauge("brine_relay_clock_skew_seconds", "The wall clock less the masters' time.").Add(h.ClockSkew.Seconds())
}

// Listen binds the socket for [Ask], in a folder that the caller has locked.
func Listen(dir string) (net.Listener, error) {
	path := filepath.Join(dir, socketName)
	_ = os.Remove(path) // a dead relay's; Listen says so if it is still there
	return net.Listen("unix", path)
}

// Serve answers [Ask] until ctx ends, and closes the listener.
func (s Source) Serve(ctx context.Context, l net.Listener) {
	defer l.Close()
	defer context.AfterFunc(ctx, func() { l.Close() })()
	for ctx.Err() == nil {
		conn, err := l.Accept()
		if err != nil {
			wake.Sleep(ctx, time.Second) // out of descriptors, most likely
			continue
		}
		conn.SetDeadline(time.Now().Add(timeout))
		if data, err := codec.Marshal(s()); err == nil {
			_, _ = conn.Write(data) // it fails only if the caller has left
		}
		conn.Close()
	}
}

// Ask gives the vitals of the relay that runs in a folder.
func Ask(ctx context.Context, dir string) (v Vitals, _ error) {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", filepath.Join(dir, socketName))
	if err != nil {
		return v, err
	}
	defer conn.Close()
	conn.SetDeadline(time.Now().Add(timeout))
	data, err := io.ReadAll(io.LimitReader(conn, maxBytes))
	if err == nil {
		err = codec.Unmarshal(data, &v)
	}
	if err == nil && v.Version != Version {
		err = fmt.Errorf("it speaks version %d, and this release %d", v.Version, Version)
	}
	return v, err
}
