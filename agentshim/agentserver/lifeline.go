package agentserver

import (
	"crypto/rand"
	"io"
	"net"
	"time"

	"github.com/brinemesh/brine/internal/agentwire"
	"github.com/brinemesh/brine/internal/wake"
)

func (a *session) offerLifeline() []byte {
	token := make([]byte, agentwire.LifelineToken)
	rand.Read(token)
	a.server.mu.Lock()
	defer a.server.mu.Unlock()
	a.token = string(token)
	a.server.lifelines[a.token] = a
	return token
}

func (a *session) dropLifeline() {
	a.server.mu.Lock()
	defer a.server.mu.Unlock()
	delete(a.server.lifelines, a.token)
	if a.lifeline != nil {
		a.lifeline.Close()
	}
}

// serveLifeline waits for a lifeline to break, and then tells its session.
func (s *Server) serveLifeline(nc net.Conn) {
	token := make([]byte, agentwire.LifelineToken)
	if _, err := io.ReadFull(nc, token); err != nil {
		return
	}
	_ = nc.SetDeadline(time.Time{}) // fails only if closed, as the read then will
	a := s.replaceLifeline(string(token), nil, nc)
	if a == nil {
		return
	}
	_, _ = nc.Read(token) // nothing is ever sent, so any outcome is the end
	s.replaceLifeline(string(token), nc, nil)
	wake.Nudge(a.suspect)
}

// replaceLifeline returns the token's session, if there is one and old was its lifeline.
func (s *Server) replaceLifeline(token string, old, next net.Conn) *session {
	s.mu.Lock()
	defer s.mu.Unlock()
	a := s.lifelines[token]
	if a == nil || a.lifeline != old {
		return nil
	}
	a.lifeline = next
	return a
}
