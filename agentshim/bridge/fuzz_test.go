package bridge_test

import (
	"context"
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/testbed/must"
	"github.com/brinemesh/brine/testbed/simminion"
)

// fuzz checks that whatever send sends causes no panic, and harms no other minion.
func fuzz(f *testing.F, send func(context.Context, *simminion.Minion, value.Packed)) {
	r := newRig(f)
	r.site.Tree = newTree(f, f.TempDir(), map[string]string{"base/a": "text", "dev/a": "text"})
	m, other := r.caller("web1"), r.caller("web2")
	f.Fuzz(func(t *testing.T, data []byte) {
		send(t.Context(), m, data)
		reply, err := other.Send(t.Context(), seal(other, "_file_envs"))
		expect(t, "another minion's request", must.Get(reply, err), "['base', 'dev']")
		if log := r.log.String(); strings.Contains(log, "panic while") {
			t.Error(log)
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
		f.Add([]byte(must.Get(value.Pack(envelope))))
	}
	fuzz(f, func(ctx context.Context, m *simminion.Minion, payload value.Packed) { _, _ = m.Exchange(ctx, payload) })
}

func FuzzSealedLoad(f *testing.F) {
	for _, load := range []*value.Map{
		value.MapOf("cmd", "_return", "jid", someJID, "return", []any{1}, "retcode", value.MapOf("a", 1, "b", "x"), "success", []any{true}),
		value.MapOf("cmd", "_return", "jid", "00300101000000000001", "return", false),
		value.MapOf("cmd", "_minion_event", "pretag", "a", "events", []any{nil, value.MapOf("tag", "b", "data", value.MapOf("id", 1))}),
		value.MapOf("cmd", "_pillar", "grains", &value.Map{}, "saltenv", 1.5, "ext", nil),
		value.MapOf("cmd", "_serve_file", "path", "a?saltenv=dev", "loc", 1, "gzip", 1),
		value.MapOf("cmd", "_mine", "data", value.MapOf("f", 1), "clear", true),
	} {
		f.Add([]byte(must.Get(value.Pack(load))))
	}
	fuzz(f, func(ctx context.Context, m *simminion.Minion, packed value.Packed) {
		if load, err := packed.Map(); err == nil {
			_, _ = m.Send(ctx, must.Get(m.Seal(load)))
		}
	})
}
