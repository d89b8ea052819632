package bridge_test

import (
	"context"
	"errors"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/saltcrypt"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/testbed/must"
	"github.com/brinemesh/brine/testbed/simminion"
)

const someJID = "20300101000000000001"

func unsealed(version any, fields ...any) *value.Map {
	return value.MapOf("enc", "clear", "version", version, "load", value.MapOf(fields...))
}

func signIn(version any, id string, fields ...any) *value.Map {
	return unsealed(version, append([]any{"cmd", "_auth", "id", id, "nonce", strings.Repeat("0", 32), "pub", identity().Public}, fields...)...)
}

func (r *rig) expectBadLoad(m *simminion.Minion, what string, envelope any) {
	r.Helper()
	expect(r, what, must.Get(m.Exchange(r.Context(), envelope)), "'bad load'")
}

func seal(m *simminion.Minion, command string, fields ...any) *simminion.Sealed {
	return must.Get(m.Seal(value.MapOf(append([]any{"cmd", command}, fields...)...)))
}

func TestOnlySignInAndPingNeedNoSession(t *testing.T) {
	simulate(t, func(r *rig) {
		r.site.OnCall = func(_, command string, _ *value.Map) (any, error) { return command, nil }
		m := r.caller("web1")
		expect(r, "ping", must.Get(m.Exchange(r.Context(), unsealed(3, "cmd", "ping"))), "{'cmd': 'ping'}")
		expect(r, "a sealed request", r.ask(m, "_mine"), "'_mine'")
		for _, command := range []string{"publish", "runner", "wheel", "mk_token", "get_token", "_prep_auth_info", "_send_pub", "_syndic_return"} {
			r.expectBadLoad(m, command, unsealed(3, "cmd", command, "id", "web1"))
			expect(r, "sealed "+command, r.ask(m, command), "False")
		}
		for _, command := range []string{"_pillar", "_return", "_mine", "_file_list"} {
			r.expectBadLoad(m, command, unsealed(3, "cmd", command, "id", "web1"))
		}
	})
}

func TestKeyStates(t *testing.T) {
	simulate(t, func(r *rig) {
		r.site.AutoAccept = false
		m := simminion.New(r.complete(simminion.Config{ID: "web1"}))
		impostor := simminion.New(r.complete(simminion.Config{ID: "web1", Identity: otherIdentity()}))
		check := func(m *simminion.Minion, want error) {
			r.Helper()
			if err := m.SignIn(r.Context()); !errors.Is(err, want) {
				r.Errorf("got %v, want %v", err, want)
			}
		}
		check(m, simminion.ErrPending)
		r.site.SetKey("web1", identity().Public, endpoint.Accepted)
		check(m, nil)
		check(m, nil) // with a token, now that it knows the site's key
		check(impostor, simminion.ErrRejected)
		r.site.SetKey("web1", identity().Public, endpoint.Rejected)
		check(m, simminion.ErrRejected)
	})
}

func TestMinionSpeaksOnlyForItself(t *testing.T) {
	simulate(t, func(r *rig) {
		m, other := r.caller("web1"), r.caller("web2")
		for _, command := range []string{"_return", "_pillar", "_mine", "_minion_event", "revoke_auth"} {
			forged := seal(m, command, "id", "web2", "jid", someJID, "tag", "x").Envelope
			r.expectBadLoad(m, command+" with another id inside", forged)
			forged.Set("id", "web2")
			r.expectBadLoad(m, command+" with another id throughout", forged)
		}
		expect(r, "a return for a resource", r.ask(m, "_return", "jid", someJID, "resource_id", "web2"), "False")
		expect(r, "resources", r.ask(m, "_register_resources", "resources", value.MapOf("vm", []any{"web2"})), "False")
		expect(r, "no resources", r.ask(m, "_register_resources", "resources", &value.Map{}), "True")
		expect(r, "its own return", r.ask(m, "_return", "jid", someJID), "None")
		expect(r, "results", []any{len(r.site.Results("web1")), len(r.site.Results("web2"))}, "[1, 0]")
		expect(r, "pillar, with another's grains", must.Get(other.Pillar(r.Context(), m.Grains)), "{'owner': 'web2'}")
	})
}

func TestSessionEndsWithItsKey(t *testing.T) {
	simulate(t, func(r *rig) {
		m := r.caller("web1")
		request := seal(m, "_pillar")
		expect(r, "while accepted", must.Get(m.Send(r.Context(), request)), "{'owner': 'web1'}")
		r.site.SetKey("web1", identity().Public, endpoint.Rejected)
		r.expectBadLoad(m, "once rejected", request.Envelope)
		r.site.SetKey("web1", otherIdentity().Public, endpoint.Accepted)
		r.expectBadLoad(m, "once another key has the id", request.Envelope)
	})
}

func TestNoDowngrade(t *testing.T) {
	simulate(t, func(r *rig) {
		m := r.caller("web1")
		for _, version := range []any{nil, 0, 2, "3"} {
			r.expectBadLoad(m, "a sign-in", signIn(version, "web2"))
			request := seal(m, "_return", "jid", someJID).Envelope
			request.Set("version", version)
			r.expectBadLoad(m, "a request", request)
		}
		r.expectLogged("upgrade it")
		expect(r, "accepted", r.site.Accepted(), "['web1']")
		must.Get(m.Exchange(r.Context(), signIn(3, "web2")))
		expect(r, "accepted with version 3", r.site.Accepted(), "['web1', 'web2']")
	})
}

func TestReplayChangesNothing(t *testing.T) {
	simulate(t, func(r *rig) {
		calls := make(chan string, 10)
		r.site.OnCall = func(_, command string, _ *value.Map) (any, error) { calls <- command; return true, nil }
		m := r.caller("web1")
		for _, command := range []string{"_minion_event", "_mine_flush", "minion_pub", "minion_runner", "_mine_get"} {
			request := seal(m, command, "tag", "deploy")
			expect(r, command, must.Get(m.Send(r.Context(), request)), "True")
			expect(r, command+" again", value.Truthy(must.Get(m.Send(r.Context(), request))), value.Repr(command == "_mine_get"))
		}
		expect(r, "events and calls", []any{len(r.site.Events()), len(calls)}, "[1, 5]")
		r.expectBadLoad(m, "no nonce", seal(m, "_mine_flush", "nonce", nil).Envelope)
	})
}

func TestAgeIsCheckedOnlyWithATTL(t *testing.T) {
	simulate(t, func(r *rig) {
		m := r.caller("web1")
		expect(r, "a bad clock", r.ask(m, "_pillar", "ts", 0), "{'owner': 'web1'}")
		r.config.RequestTTL = time.Minute
		r.restart()
		request := seal(m, "_pillar")
		time.Sleep(59 * time.Second)
		expect(r, "in time", must.Get(m.Send(r.Context(), request)), "{'owner': 'web1'}")
		time.Sleep(2 * time.Second)
		r.expectBadLoad(m, "too late", request.Envelope)
		r.expectLogged("check its clock")
	})
}

// A simulated minion checks every signature, as a real one does.
func TestServerProvesItself(t *testing.T) {
	simulate(t, func(r *rig) {
		m := r.caller("web1")
		reply := must.Get(m.Exchange(r.Context(), seal(m, "_pillar").Envelope)).(*value.Map)
		if _, err := m.Keys().Session.Open("", reply.Get("pillar").([]byte)); !errors.Is(err, saltcrypt.ErrWrongKey) {
			r.Errorf("the session key opens the pillar: %v", err)
		}
		r.secrets.PrivateKey, r.secrets.PublicKey, _ = saltcrypt.Generate(saltcrypt.MinBits)
		r.restart()
		if err := m.SignIn(r.Context()); err == nil {
			r.Error("a server with another key was believed")
		}
		r.expectLogged("minion_master.pub")
		r.caller("web1") // one that has cached no key is not given the old key's signature
	})
}

func TestNamesAreChecked(t *testing.T) {
	simulate(t, func(r *rig) {
		m := r.caller("web-1.example.com")
		for _, id := range []string{"", "..", "../minions/web1", "a\nb", "a\x00", strings.Repeat("a", 256)} {
			r.expectBadLoad(m, "the id "+id, signIn(3, id))
		}
		for _, jid := range []any{"../../etc", "", nil, 20300101000000000, someJID + "/x"} {
			expect(r, "the jid "+value.Repr(jid), r.ask(m, "_return", "jid", jid), "False")
		}
		expect(r, "a good jid", r.ask(m, "_return", "jid", someJID), "None")
		expect(r, "kept", []any{r.site.Accepted(), len(r.site.Results(m.ID))}, "[['web-1.example.com'], 1]")
		expect(r, "an upload that the site refuses", r.ask(m, "_file_recv", "path", []any{"..", "x"}), "False")
	})
}

// stuckSite answers no call until it is cancelled.
type stuckSite struct {
	endpoint.Site
	ended chan time.Time
}

func (s stuckSite) Call(ctx context.Context, _, _ string, _ value.Packed) (value.Packed, error) {
	<-ctx.Done()
	s.ended <- time.Now()
	return nil, ctx.Err()
}

func TestHandlersHaveADeadline(t *testing.T) {
	simulate(t, func(r *rig) {
		stuck, begun := stuckSite{r.site, make(chan time.Time, 1)}, time.Now()
		r.served = stuck
		r.restart()
		m := r.caller("web1")
		go func() { _, _ = m.Request(r.Context(), "cmd", "_mine_get") }()
		expect(r, "meanwhile", r.ask(r.caller("web2"), "_pillar"), "{'owner': 'web2'}")
		expect(r, "the wait", (<-stuck.ended).Sub(begun).String(), "'1m0s'")
	})
}

func TestEventTags(t *testing.T) {
	simulate(t, func(r *rig) {
		m, job := r.caller("web1"), "salt/job/"+someJID
		allowed := []string{"myco/deploy", "minion_start", "salt/minion/web1/start", "salt/beacon/web1/load/", job + "/prog/web1/0", "salt/custom"}
		for _, tag := range allowed {
			expect(r, tag, must.Get(m.Fire(r.Context(), tag, "x")), "True")
		}
		for _, tag := range []string{
			"", someJID, job + "/new", job + "/ret/web1", job + "/prog/web2/0", job + "/start/web2", job + "/prog/web1/ret/web2",
			"salt/auth", "salt/key", "salt/run/1/ret", "salt/wheel/1/new", "salt/cluster/peer", "brine/anything", "salt/minion/web2/start",
			"salt/beacon/web2/load/", "minion/refresh/web2", "a\nsalt/auth", strings.Repeat("x", 2000),
		} {
			expect(r, tag, must.Get(m.Fire(r.Context(), tag, "x")), "False")
			expect(r, "in a list, "+tag, r.ask(m, "_minion_event", "events", []any{value.MapOf("tag", tag)}), "False")
		}
		expect(r, "a huge event", must.Get(m.Fire(r.Context(), "big", strings.Repeat("x", 1<<20))), "False")
		expect(r, "events", len(r.site.Events()), value.Repr(int64(len(allowed))))
	})
}

func TestEventsAreStampedAndCarryNoCredentials(t *testing.T) {
	simulate(t, func(r *rig) {
		m := r.caller("web1")
		r.ask(m, "_minion_event", "tag", "one", "data", value.MapOf("a", 1), "ts", 5)
		r.ask(m, "_minion_event", "pretag", "salt", "events", []any{value.MapOf("tag", "key", "data", value.MapOf("id", "web2"))})
		var got []any
		for _, event := range r.site.Events() {
			got = append(got, []any{event.Node, event.Tag, event.Data})
		}
		expect(r, "events", got, "[['web1', 'one', {'id': 'web1', 'ts': 5, 'cmd': '_minion_event', 'tag': 'one', 'data': {'a': 1}}], "+
			"['web1', 'key', {'id': 'web1'}]]")
	})
}

func TestMinionCannotConfigureTheMaster(t *testing.T) {
	simulate(t, func(r *rig) {
		r.site.OnCall = func(_, _ string, load *value.Map) (any, error) { return load, nil }
		r.site.OnPillar = func(_ string, q endpoint.PillarRequest) (any, error) {
			return value.MapOf("env", q.PillarEnv, "override", q.Override), nil
		}
		m := r.caller("web1")
		expect(r, "pillar", r.ask(m, "_pillar", "pillarenv", 2030, "pillar_override", value.MapOf("a", 1)), "{'env': '2030', 'override': {'a': 1}}")
		expect(r, "on-demand pillar", r.ask(m, "_pillar", "ext", value.MapOf("cmd_yaml", "id")),
			"{'_errors': ['refused: on-demand ext_pillar is not supported']}")
		expect(r, "what the masters are told", r.ask(m, "_master_tops", "opts", value.MapOf("password", "x")), "{'id': 'web1', 'cmd': '_master_tops'}")
	})
}

func TestMalformedRequestsAreRefusedAndTheLogIsBounded(t *testing.T) {
	simulate(t, func(r *rig) {
		m := r.caller("web1")
		for what, envelope := range map[string]any{
			"not msgpack":     value.Packed("\xc1"),
			"not a map":       []any{1},
			"deep":            value.Packed(strings.Repeat("\x91", 1000) + "\x01"),
			"large and plain": unsealed(3, "cmd", "ping", "padding", make([]any, 1<<20)),
			"a bad key":       signIn(3, "web2", "pub", "key"),
			"a bad algorithm": signIn(3, "web2", "enc_algo", "ROT13"),
			"a long nonce":    signIn(3, "web2", "nonce", strings.Repeat("0", 99)),
			"not sealed":      value.MapOf("enc", "aes", "version", 3, "id", "web1", "load", 7),
		} {
			r.expectBadLoad(m, what, envelope)
		}
		for range 100 {
			r.expectBadLoad(m, "nothing", nil)
		}
		expect(r, "lines logged", strings.Count(r.log.String(), "\n"), "20")
		if _, err := m.Request(r.Context(), "cmd", "_return", "jid", someJID, "return", make([]byte, 33<<20)); err == nil {
			r.Error("a request of 33 MiB was taken")
		}
		expect(r, "a large return", r.ask(m, "_return", "jid", someJID, "return", make([]byte, 2<<20)), "None")
	})
}

func TestOtherProtocols(t *testing.T) {
	simulate(t, func(r *rig) {
		others := make(chan net.Conn, 1)
		r.config.Other = func(conn net.Conn) { others <- conn }
		r.restart()
		for _, first := range []string{"\x82\xa4tail\x80\xa4body\x80", "GET / HTTP/1.1", "\x16\x03\x01"} {
			conn := must.Get(r.network.Host(natAddr).Dial(r.Context(), returnAddr))
			must.Get(io.WriteString(conn, first))
			conn.Close()
		}
		r.expectLogged("not a head and a body")
		r.expectLogged("transport: ws are not served")
		expect(r, "TLS", must.Get(io.ReadAll(<-others)), `b'\x16\x03\x01'`)
	})
}
