package simminion

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/brinemesh/brine/internal/saltcrypt"
	"github.com/brinemesh/brine/internal/value"
)

// ErrBadLoad reports a request that the server would not take as this minion's.
var ErrBadLoad = errors.New("bad load")

// Exchange sends any value to the return port, and returns the reply as it came.
func (m *Minion) Exchange(ctx context.Context, envelope any) (any, error) {
	return m.exchange(ctx, m.requests, envelope)
}

func (m *Minion) exchange(ctx context.Context, c *channel, envelope any) (any, error) {
	payload, err := value.Pack(envelope)
	if err != nil {
		return nil, err
	}
	reply, err := c.exchange(ctx, m, payload)
	if err != nil {
		return nil, err
	}
	return value.Packed(reply).Unpack()
}

// Sealed is a request ready to send. A test may alter it, or send it twice.
type Sealed struct {
	Envelope *value.Map
	key      *saltcrypt.Key
	nonce    string
}

// Seal adds credentials to a load, except those that it has, and seals it. The
// minion must have signed in.
func (m *Minion) Seal(load *value.Map) (*Sealed, error) {
	key := m.Keys().Session
	if key == nil {
		return nil, errors.New("the minion has not signed in")
	}
	full := value.MapOf("id", m.ID, "nonce", newNonce(), "ts", time.Now().Unix(), "tok", m.Identity.token)
	full.Update(load)
	plain, err := value.Pack(full)
	if err != nil {
		return nil, err
	}
	envelope := value.MapOf("enc", "aes", "load", key.Seal("", plain), "version", 3, "id", m.ID,
		"enc_algo", string(encryption), "sig_algo", string(signing))
	return &Sealed{Envelope: envelope, key: key, nonce: full.Text("nonce")}, nil
}

// Send sends a sealed request once, and opens the reply.
func (m *Minion) Send(ctx context.Context, request *Sealed) (any, error) {
	reply, err := m.Exchange(ctx, request.Envelope)
	if err != nil || reply == nil {
		return nil, err
	}
	if pillar, ok := reply.(*value.Map); ok {
		return m.openPillar(pillar, request.nonce)
	}
	plain, err := request.key.Open(request.nonce, bytesOf(reply))
	if errors.Is(err, saltcrypt.ErrWrongKey) {
		return nil, ErrBadLoad
	}
	if err != nil {
		return nil, err
	}
	return value.Packed(plain).Unpack()
}

// Request makes a request whose load is the given keys and values. If it is not
// taken, the minion signs in and makes it once more.
func (m *Minion) Request(ctx context.Context, pairs ...any) (any, error) {
	return m.request(ctx, value.MapOf(pairs...))
}

func (m *Minion) request(ctx context.Context, load *value.Map) (any, error) {
	if sealed, err := m.Seal(load); err == nil {
		if reply, err := m.Send(ctx, sealed); !errors.Is(err, ErrBadLoad) {
			return reply, err
		}
	}
	if err := m.SignIn(ctx); err != nil {
		return nil, err
	}
	sealed, err := m.Seal(load)
	if err != nil {
		return nil, err
	}
	return m.Send(ctx, sealed)
}

// Fire sends an event.
func (m *Minion) Fire(ctx context.Context, tag string, data any) (any, error) {
	return m.Request(ctx, "cmd", "_minion_event", "pretag", nil, "data", data, "tag", tag)
}

// Pillar asks for the pillar that goes with some grains.
func (m *Minion) Pillar(ctx context.Context, grains *value.Map) (*value.Map, error) {
	reply, err := m.Request(ctx, "cmd", "_pillar", "grains", grains, "saltenv", nil, "pillarenv", nil,
		"pillar_override", &value.Map{}, "extra_minion_data", &value.Map{}, "ver", "2")
	pillar, ok := reply.(*value.Map)
	if err == nil && !ok {
		err = fmt.Errorf("the pillar is %.100s", value.Repr(reply))
	}
	return pillar, err
}

func (m *Minion) openPillar(reply *value.Map, nonce string) (any, error) {
	key, err := m.unwrapKey(reply.Get("key"))
	if err != nil {
		return nil, fmt.Errorf("the pillar's key: %w", err)
	}
	plain, err := key.Open("", bytesOf(reply.Get("pillar")))
	if err != nil {
		return nil, err
	}
	signed, err := value.Packed(plain).Map()
	if err != nil {
		return nil, err
	}
	if err := signing.Verify(m.masterKey(), bytesOf(signed.Get("data")), bytesOf(signed.Get("sig"))); err != nil {
		return nil, fmt.Errorf("the pillar's signature: %w", err)
	}
	data, err := value.Packed(bytesOf(signed.Get("data"))).Map()
	if err != nil {
		return nil, err
	}
	if data.Text("nonce") != nonce || !value.Equal(data.Get("key"), reply.Get("key")) {
		return nil, errors.New("the pillar answers another request")
	}
	return data.Get("pillar"), nil
}
