package bridge

import (
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/vmihailenco/msgpack/v5/msgpcode"

	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/value"
)

var errAway = errors.New("the minion is not connected")

// node is a minion on a connection that has been proved its own.
type node struct {
	subscriber *subscriber
	minion     *minion
	carrier    *minion // whose key its jobs are sealed under: its own, or its deltaproxy's
	since      time.Time
	attached   atomic.Bool // false while it misses pings, and once unbound
	unbound    chan struct{}
}

func newNode(c *subscriber, m *minion) *node {
	return &node{subscriber: c, minion: m, carrier: m, since: time.Now(), unbound: make(chan struct{})}
}

// Deliver implements [endpoint.Node].
func (n *node) Deliver(job *endpoint.Job) error {
	options, err := job.Options.Map()
	if err != nil {
		return fmt.Errorf("options of job %s: %w", job.JID, err)
	}
	fields := n.newJob(job.JID, job.Fun, job.Args, job.User)
	for _, name := range []string{"ret", "ret_config", "ret_kwargs", "metadata", "module_executors", "executor_opts", "id"} {
		if option := options.Get(name); option != nil {
			fields.Set(name, option)
		}
	}
	functions := strings.Split(job.Fun, ",")
	if len(functions) > 1 {
		fields.Set("fun", value.From(functions))
	}
	if worthFollowing(functions) {
		fields.Set("start_event", true)
		fields.Set("ret", withCopy(fields.Text("ret")))
		if n.minion.litter.add() {
			n.subscriber.server.roster.changed.Store(true)
		}
	}
	return n.send(fields)
}

func (n *node) newJob(jid, function string, args value.Packed, user string) *value.Map {
	if len(args) == 0 {
		args = value.Packed{msgpcode.FixedArrayLow}
	}
	return value.MapOf("jid", jid, "fun", function, "arg", args,
		"tgt", []string{n.minion.id}, "tgt_type", "list", "ret", "", "user", user)
}

func (n *node) send(job *value.Map) error {
	s, m := n.subscriber.server, n.carrier
	if !n.attached.Load() {
		return errAway
	}
	return n.subscriber.publish(job, &m.publish, s.config.SignPublishes && !m.trusting.Load())
}

// Close implements [endpoint.Node].
func (n *node) Close() { n.subscriber.server.binder.release(n.minion) }
