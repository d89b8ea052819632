package bridge_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/testbed/simminion"
)

// survives checks that whatever send sends causes no panic, and harms no other minion.
func survives(t *testing.T, send func(context.Context, *simminion.Minion)) {
	simulate(t, func(r *rig) {
		other, _ := r.run(simminion.Config{ID: "web2"})
		ctx, cancel := context.WithTimeout(r.Context(), time.Second)
		defer cancel()
		send(ctx, r.caller("web1"))
		r.expectAnswers(other)
		if log := r.log.String(); strings.Contains(log, "panic while") {
			r.Error(log)
		}
	})
}

func FuzzEnvelope(f *testing.F) {
	for _, envelope := range []any{
		signIn(3, "web3", "token", []byte{1}, "enc_algo", "OAEP-SHA224"),
		signIn(3, "web2"),
		unsealed(3, "cmd", "ping"),
		value.MapOf("enc", "aes", "version", 3, "id", "web2", "load", make([]byte, 64)),
	} {
		f.Add([]byte(must(value.Pack(envelope))))
	}
	f.Fuzz(func(t *testing.T, payload []byte) {
		survives(t, func(ctx context.Context, m *simminion.Minion) { _, _ = m.Exchange(ctx, value.Packed(payload)) })
	})
}

func FuzzSealedLoad(f *testing.F) {
	for _, load := range []*value.Map{
		value.MapOf("cmd", "_return", "jid", someJID, "return", []any{1}, "retcode", value.MapOf("a", 1, "b", "x"), "success", []any{true}),
		value.MapOf("cmd", "_return", "jid", "00300101000000000001", "return", false),
		value.MapOf("cmd", "_minion_event", "pretag", "a", "events", []any{nil, value.MapOf("tag", "b", "data", value.MapOf("id", 1))}),
		value.MapOf("cmd", "_pillar", "grains", &value.Map{}, "saltenv", 1.5, "ext", nil),
		value.MapOf("cmd", "_serve_file", "path", "a?saltenv=b", "loc", 1, "gzip", 1),
		value.MapOf("cmd", "_mine", "data", value.MapOf("f", 1), "clear", true),
	} {
		f.Add([]byte(must(value.Pack(load))))
	}
	f.Fuzz(func(t *testing.T, packed []byte) {
		if load, err := value.Packed(packed).Map(); err == nil {
			survives(t, func(ctx context.Context, m *simminion.Minion) { _, _ = m.Send(ctx, must(m.Seal(load))) })
		}
	})
}
