package simminion

import (
	"context"
	"crypto/sha1"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/glob"
	"github.com/brinemesh/brine/internal/saltcrypt"
	"github.com/brinemesh/brine/internal/value"
)

const (
	backlog   = 64  // publishes read ahead of the one being handled
	jidsNoted = 100 // Salt's minion_jid_queue_hwm
)

// Subscription is a connection to the publish port.
type Subscription struct{ socket *socket }

// Subscribe connects to the publish port. Run does so by itself; this is for a
// test that plays salt-call or an eavesdropper.
func (m *Minion) Subscribe(ctx context.Context) (*Subscription, error) {
	s, err := m.open(ctx, m.PublishAddr, "SUB", len(m.ID))
	if err != nil {
		return nil, err
	}
	topics := appendFrame(nil, 0, []byte{1})
	if m.Filtering {
		topics = appendFrame(appendFrame(nil, 0, []byte("\x01broadcast")), 0, fmt.Appendf(nil, "\x01%x", sha1.Sum([]byte(m.ID))))
	}
	if _, err := s.Write(topics); err != nil {
		s.Close()
		return nil, err
	}
	return &Subscription{s}, nil
}

// Close drops the connection.
func (s *Subscription) Close() { s.socket.Close() }

// Next waits for a publish.
func (s *Subscription) Next() (Publish, error) {
	payload, err := s.socket.receive()
	if err != nil {
		return Publish{}, err
	}
	envelope, err := value.Packed(payload).Map()
	return Publish{envelope}, err
}

// Publish is a job as it comes off the wire.
type Publish struct{ Envelope *value.Map }

// Open returns the job, if it is sealed under key.
func (p Publish) Open(key *saltcrypt.Key) (*value.Map, error) {
	plain, err := key.Open("", bytesOf(p.Envelope.Get("load")))
	if err != nil {
		return nil, err
	}
	return value.Packed(plain).Map()
}

// listen serves one subscription until it fails. As in libzmq, pings are
// answered even while the minion is busy.
func (m *Minion) listen(ctx context.Context) (connected bool, err error) {
	subscription, err := m.Subscribe(ctx)
	if err != nil {
		return false, err
	}
	reading, stop := context.WithCancel(ctx)
	defer stop()
	context.AfterFunc(reading, subscription.Close)
	publishes := make(chan Publish, backlog)
	m.tasks.Go(func() {
		defer close(publishes)
		for p, err := subscription.Next(); err == nil; p, err = subscription.Next() {
			select {
			case publishes <- p:
			case <-reading.Done():
			}
		}
	})
	if !m.Started() {
		if err := m.start(ctx); err != nil {
			return true, err
		}
	}
	for p := range publishes {
		job, err := m.unseal(ctx, p)
		if errors.Is(err, ErrRejected) {
			return true, err
		}
		if err == nil && m.admit(job) {
			m.tasks.Go(func() { m.runJob(ctx, job) })
		}
	}
	return true, nil
}

// unseal opens a publish, signing in once if need be.
func (m *Minion) unseal(ctx context.Context, p Publish) (*value.Map, error) {
	if m.DemandSigned {
		algorithm := saltcrypt.Signing(p.Envelope.Text("sig_algo"))
		if err := algorithm.Verify(m.masterKey(), bytesOf(p.Envelope.Get("load")), bytesOf(p.Envelope.Get("sig"))); err != nil {
			return nil, err
		}
	}
	job, err := p.Open(m.Keys().Publish)
	if !errors.Is(err, saltcrypt.ErrWrongKey) {
		return job, err
	}
	if err := m.authenticate(ctx); err != nil {
		return nil, err
	}
	return p.Open(m.Keys().Publish)
}

// admit reports whether a job is new and meant for this minion.
func (m *Minion) admit(job *value.Map) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if serial, ok := job.Get("serial").(int64); ok {
		if serial <= m.serial {
			return false
		}
		m.serial = serial
	}
	jid := job.Text("jid")
	if !m.matches(job) || slices.Contains(m.seen, jid) {
		return false
	}
	m.seen = append(m.seen[max(0, len(m.seen)+1-jidsNoted):], jid)
	m.running[jid] = job
	return true
}

// matches knows the glob and list matchers only.
func (m *Minion) matches(job *value.Map) bool {
	switch job.Text("tgt_type") {
	case "", "glob":
		return glob.Match(job.Text("tgt"), m.ID)
	case "list":
		return slices.Contains(append(value.Strings(job.Get("tgt")), strings.Split(job.Text("tgt"), ",")...), m.ID)
	}
	return false
}
