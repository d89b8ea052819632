package bridge

import (
	"context"
	"errors"
	"time"

	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/saltcrypt"
	"github.com/brinemesh/brine/internal/value"
)

// command is one kind of sealed request.
type command struct {
	serve   func(*server, context.Context, *request) (any, error)
	refusal any  // the reply by which Salt refuses it
	once    bool // it changes something, so a replay is refused
	timeout time.Duration
}

const (
	requestTimeout = time.Minute // as long as a minion waits
	runnerTimeout  = 10 * time.Minute
)

// commandNamed is the fixed table of what a minion may ask. A request that only
// reads may be repeated, as minions do, since only its maker can open the reply.
func commandNamed(name string) command {
	c := command{timeout: requestTimeout, refusal: false}
	switch name {
	case "_return":
		c.serve = (*server).takeReturn
	case "_minion_event":
		c.serve, c.once = (*server).takeEvents, true
	case "_pillar":
		c.serve = (*server).servePillar
	case "_master_opts", "_file_envs", "_file_list", "_dir_list", "_file_list_emptydirs", "_symlink_list",
		"_file_hash", "_file_find", "_file_hash_and_stat", "_serve_file":
		c.serve = (*server).serveFiles
	case "_master_tops", "_mine_get", "pub_ret":
		c.serve, c.refusal = (*server).passOn, &value.Map{}
	case "_mine", "_mine_delete", "_mine_flush", "_file_recv", "revoke_auth":
		c.serve, c.once = (*server).passOn, true
	case "minion_pub":
		c.serve, c.once, c.refusal = (*server).passOn, true, &value.Map{}
	case "minion_runner":
		c.serve, c.once, c.refusal, c.timeout = (*server).passOn, true, &value.Map{}, runnerTimeout
	case "_register_resources":
		c.serve = (*server).takeResources
	default:
		c.serve = func(*server, context.Context, *request) (any, error) { return nil, refuse("there is no such request") }
	}
	return c
}

// passOn leaves a request to the masters.
func (s *server) passOn(ctx context.Context, q *request) (any, error) {
	q.load.Delete("ts")
	q.load.Delete("opts") // the minion's whole config, secrets included
	load, err := value.Pack(q.load)
	if err != nil {
		return nil, refuse("%v", err)
	}
	return s.site.Call(ctx, q.minion.id, q.load.Text("cmd"), load)
}

func (s *server) takeResources(_ context.Context, q *request) (any, error) {
	if value.Truthy(q.load.Get("resources")) {
		return nil, refuse("Salt resources are not supported")
	}
	return true, nil
}

// unsealed is a reply that is sent as it is.
type unsealed struct{ *value.Map }

// servePillar sends a pillar that is signed by the site, and sealed under a
// fresh key that only the minion's private key unwraps.
func (s *server) servePillar(ctx context.Context, q *request) (any, error) {
	pillar, err := s.renderPillar(ctx, q)
	if errors.Is(err, endpoint.ErrRefused) {
		pillar, err = value.Pack(value.MapOf("_errors", []string{err.Error()}))
	}
	if err != nil {
		return nil, err
	}
	public, err := saltcrypt.ParsePublic(q.minion.pem)
	if err != nil {
		return nil, err
	}
	key := saltcrypt.NewKey()
	wrapped, err := q.encryption.Encrypt(public, key.Text())
	if err != nil {
		return nil, refuse("%v", err)
	}
	data, err := value.Pack(value.MapOf("key", wrapped, "pillar", pillar, "nonce", q.nonce))
	if err != nil {
		return nil, err
	}
	signature, err := q.signing.Sign(s.key, data)
	if err != nil {
		return nil, refuse("%v", err)
	}
	signed, err := value.Pack(value.MapOf("data", []byte(data), "sig", signature))
	if err != nil {
		return nil, err
	}
	return unsealed{value.MapOf("key", wrapped, "pillar", key.Seal("", signed))}, nil
}

func (s *server) renderPillar(ctx context.Context, q *request) (value.Packed, error) {
	if value.Truthy(q.load.Get("ext")) {
		return nil, refuse("on-demand ext_pillar is not supported")
	}
	pillar, err := s.site.Pillar(ctx, q.minion.id, endpoint.PillarRequest{
		Grains:    q.packed("grains"),
		SaltEnv:   value.Text(q.load.Get("saltenv")),
		PillarEnv: value.Text(q.load.Get("pillarenv")),
		Override:  q.packed("pillar_override"),
		Extra:     q.packed("extra_minion_data"),
	})
	if err == nil && len(pillar) == 0 {
		return value.Pack(&value.Map{})
	}
	return pillar, err
}
