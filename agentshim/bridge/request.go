package bridge

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/vmihailenco/msgpack/v5"
	"github.com/vmihailenco/msgpack/v5/msgpcode"

	"github.com/brinemesh/brine/agentshim/zmtp"
	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/value"
)

// protocolVersion is the first in which a request proves who sent it.
const protocolVersion = 3

// badLoad is the reply that makes a minion sign in and ask again.
const badLoad = "bad load"

// requester is a connection to the return port.
type requester struct {
	*server
	peer *zmtp.Peer
}

func (s *server) openRequester(peer *zmtp.Peer) zmtp.Handler { return &requester{s, peer} }

func (r *requester) Closed() {}

// Message answers one request. Its last frame is the payload, and any before
// that are ZeroMQ's return address, or the head that transport: tcp wants back.
func (r *requester) Message(frames [][]byte) {
	last := len(frames) - 1
	reply, err := r.answer(frames[last])
	if err != nil {
		r.complaints.warn("refused a request", "from", r.peer.Addr(), "error", err)
		reply = badLoad
	}
	if reply == nil {
		return
	}
	if frames[last], err = value.Pack(reply); err == nil {
		err = r.peer.Send(frames...)
	}
	if err != nil {
		r.peer.Close() // the minion asks again on a new connection
	}
}

// answer returns the reply to a payload, or nil to withhold it.
func (r *requester) answer(payload value.Packed) (any, error) {
	envelope, err := openEnvelope(payload)
	if err != nil {
		return nil, err
	}
	if envelope.Text("enc") == "aes" {
		return r.answerSealed(envelope)
	}
	switch load := envelope.Map("load"); load.Text("cmd") {
	case "_auth":
		if err := checkVersion(envelope, load.Text("id")); err != nil {
			return nil, err
		}
		return r.signIn(load)
	case "ping":
		return value.MapOf("cmd", "ping"), nil
	default:
		return nil, fmt.Errorf("%.40q is not served on the minion port", load.Text("cmd"))
	}
}

// openEnvelope decodes a payload that nobody has vouched for. A large one must
// be flat, as sealed ones are, since nested data swells as it is decoded.
func openEnvelope(payload value.Packed) (*value.Map, error) {
	if len(payload) > maxSignIn && !isFlat(payload) {
		return nil, fmt.Errorf("a request of more than %d KiB is not sealed", maxSignIn>>10)
	}
	return payload.Map()
}

// isFlat reports whether payload is a map of few fields, none of them nested.
func isFlat(payload value.Packed) bool {
	decoder := msgpack.NewDecoder(bytes.NewReader(payload))
	fields, err := decoder.DecodeMapLen()
	if err != nil || fields > 16 {
		return false
	}
	for range 2 * fields {
		code, err := decoder.PeekCode()
		flat := msgpcode.IsString(code) || msgpcode.IsBin(code) || msgpcode.IsFixedNum(code)
		if err != nil || !flat || decoder.Skip() != nil {
			return false
		}
	}
	return true
}

func checkVersion(envelope *value.Map, id string) error {
	if version, _ := envelope.Get("version").(int64); version < protocolVersion {
		return fmt.Errorf("minion %.80q speaks protocol version %d, and only version %d is served: upgrade it to Salt 3006.12, 3007.4 or later",
			id, version, protocolVersion)
	}
	return nil
}

// request is a sealed request whose sender has been proved.
type request struct {
	algorithms
	minion *minion
	nonce  string
	load   *value.Map // without credentials; the fields in opaque are still packed
}

// opaque names the fields that are passed on undecoded.
var opaque = []string{"return", "fun_args", "arg", "data", "grains", "pillar_override", "extra_minion_data", "opts"}

func (q *request) packed(field string) value.Packed {
	data, _ := q.load.Get(field).(value.Packed)
	return data
}

// authenticate is the one way from an envelope to a request.
func (s *server) authenticate(envelope *value.Map) (*request, error) {
	id := envelope.Text("id")
	if err := checkVersion(envelope, id); err != nil {
		return nil, err
	}
	m := s.accepted(id)
	if m == nil {
		return nil, errStaleKey
	}
	plain, err := m.session.Open("", bytesOf(envelope.Get("load")))
	if err != nil {
		return nil, errStaleKey
	}
	load, err := value.Packed(plain).Map(opaque...)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", id, err)
	}
	q := &request{algorithms: algorithmsOf(envelope), minion: m, nonce: load.Text("nonce"), load: load}
	if load.Text("id") != id {
		return nil, fmt.Errorf("%s claims to be %.80q", id, load.Text("id"))
	}
	if len(q.nonce) != nonceLength {
		return nil, fmt.Errorf("%s sent no valid nonce", id)
	}
	sent, _ := load.Get("ts").(int64)
	if ttl := s.config.RequestTTL; ttl > 0 && time.Since(time.Unix(sent, 0)) > ttl {
		return nil, fmt.Errorf("a request from %s is older than request_server_ttl: check its clock", id)
	}
	// The token is a constant, and proves less than the session key does.
	for _, credential := range []string{"tok", "sig", "nonce"} {
		load.Delete(credential)
	}
	return q, nil
}

// errStaleKey is routine: it is how a minion learns that it must sign in.
var errStaleKey = errors.New("the request is not sealed with an accepted minion's session key")

func (r *requester) answerSealed(envelope *value.Map) (any, error) {
	q, err := r.authenticate(envelope)
	if errors.Is(err, errStaleKey) {
		return badLoad, nil
	}
	if err != nil {
		return nil, err
	}
	r.peer.Vouch()
	name := q.load.Text("cmd")
	command := commandNamed(name)
	result, err := r.run(command, q)
	switch {
	case errors.Is(err, endpoint.ErrRefused):
		r.complaints.warn("refused a minion's request", "node", q.minion.id, "request", fmt.Sprintf("%.40s", name), "error", err)
		result = command.refusal
	case err != nil:
		if r.ctx.Err() == nil {
			r.complaints.warn("left a minion's request for it to repeat", "node", q.minion.id, "request", name, "error", err)
		}
		return nil, nil
	}
	if reply, ok := result.(unsealed); ok {
		return reply.Map, nil
	}
	plain, err := value.Pack(result)
	if err != nil {
		return nil, err
	}
	return q.minion.session.Seal(q.nonce, plain), nil
}

func (s *server) run(c command, q *request) (any, error) {
	if c.once && !q.minion.nonces.fresh(q.nonce) {
		return nil, errReplay
	}
	ctx, cancel := context.WithTimeout(s.ctx, c.timeout)
	defer cancel()
	return c.serve(s, ctx, q)
}

var errReplay = refuse("it repeats an earlier request")

func refuse(format string, args ...any) error {
	return fmt.Errorf("%w: %s", endpoint.ErrRefused, fmt.Sprintf(format, args...))
}

// bytesOf reads a binary field, which is decoded as text if it happens to be UTF-8.
func bytesOf(v any) []byte {
	if text, ok := v.(string); ok {
		return []byte(text)
	}
	data, _ := v.([]byte)
	return data
}
