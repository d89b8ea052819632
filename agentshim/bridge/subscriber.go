package bridge

import (
	"crypto/sha1"
	"net/netip"
	"sync"
	"time"

	"github.com/vmihailenco/msgpack/v5/msgpcode"

	"github.com/brinemesh/brine/agentshim/zmtp"
	"github.com/brinemesh/brine/internal/saltcrypt"
	"github.com/brinemesh/brine/internal/value"
)

// subscriber is a connection to the publish port.
type subscriber struct {
	server *server
	peer   *zmtp.Peer
	addr   netip.Addr
	once   sync.Once
	topic  []byte     // set for a minion with zmq_filtering
	named  string     // whom a minion with transport: tcp says it is, if that could be read
	order  sync.Mutex // keeps serials rising on the wire

	// Guarded by the binder's lock. A connection with neither field set rests.
	search *search   // set while it is being probed
	node   *node     // set while it is bound
	former *minion   // whose it was, while it rests
	rested time.Time // since when
	carriage
}

func (s *server) openSubscriber(peer *zmtp.Peer) zmtp.Handler {
	return &subscriber{server: s, peer: peer, addr: peer.Addr()}
}

// Message takes a subscription: the byte 1 and a topic. A minion subscribes to
// everything or, with zmq_filtering, to the hash of its id among others.
// With transport: tcp it sends its id, sealed under its publish key.
func (c *subscriber) Message(frames [][]byte) {
	if c.peer.Plain() {
		c.once.Do(func() {
			c.named = c.server.binder.author(c.addr, frames[1])
			c.server.binder.add(c)
		})
		return
	}
	message := frames[0]
	if len(message) != 1 && len(message) != 1+2*sha1.Size || message[0] != 1 {
		return
	}
	c.once.Do(func() {
		c.topic = message[1:]
		c.server.binder.add(c)
	})
}

func (c *subscriber) Closed() { c.server.binder.remove(c) }

// author returns the id of the minion at addr whose key a greeting is sealed under,
// or "". A greeting can be replayed, so it is only a hint whom to probe.
func (b *binder) author(addr netip.Addr, greeting value.Packed) string {
	envelope, _ := greeting.Map()
	sealed := bytesOf(envelope.Get("load"))
	for _, m := range b.roster.at(addr, func(*minion) bool { return true }) {
		if _, err := m.publish.Open("", sealed); err == nil {
			return m.id
		}
	}
	return ""
}

// fits reports whether m has the id, or the length of id, that the connection gave away.
func (c *subscriber) fits(m *minion) bool {
	if c.named != "" {
		return c.named == m.id
	}
	length := c.peer.IdentityLength()
	return length == 0 || length == len(m.id)
}

// publish seals a job and queues it. An error means that nothing was sent.
func (c *subscriber) publish(job *value.Map, key *publishKey, sign bool) error {
	c.order.Lock()
	defer c.order.Unlock()
	job.Set("serial", c.server.serial.Add(1))
	plain, err := value.Pack(job)
	if err != nil {
		return err
	}
	sealed := key.Seal("", plain)
	envelope := value.MapOf("enc", "aes", "load", sealed)
	if sign {
		// Minions follow sig_algo, and those in FIPS mode cannot verify SHA-1.
		signature, err := saltcrypt.PKCS1SHA224.Sign(c.server.key, sealed)
		if err != nil {
			return err
		}
		envelope.Set("sig", signature)
		envelope.Set("sig_algo", string(saltcrypt.PKCS1SHA224))
	}
	payload, err := value.Pack(envelope)
	if err != nil {
		return err
	}
	switch {
	case c.peer.Plain():
		body, err := value.Pack([]byte(payload))
		if err != nil {
			return err
		}
		return c.peer.Send([]byte{msgpcode.FixedMapLow}, body)
	case len(c.topic) > 0:
		return c.peer.Send(c.topic, payload)
	}
	return c.peer.Send(payload)
}

// sendProbe sends a probe. What it asks tells us whether to sign later jobs.
func (s *server) sendProbe(c *subscriber, p probe) {
	job := value.MapOf("jid", p.jid, "fun", "config.get", "arg", []string{"sign_pub_messages"},
		"tgt", "*", "tgt_type", "glob", "ret", "", "user", internalUser)
	send := func(sign bool) {
		if c.publish(job, p.key, sign) != nil {
			c.peer.Close()
		}
	}
	// A minion that was trusting may have changed its setting, so retries are signed.
	if !s.config.SignPublishes || p.guess != nil && p.guess.trusting.Load() && !p.retry {
		send(false)
		return
	}
	s.turns.take(p.guess != nil, c.peer.Done(), func() { send(true) })
}
