package api

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"net/http/httputil"
	"sync"

	"github.com/brinemesh/brine/internal/link"
	"github.com/brinemesh/brine/master/apierr"
)

const (
	// passedStream carries one HTTP request from a follower to the leader.
	passedStream = "api/passed"
	// socketHeader tells the leader that the request came from root, by the follower's socket.
	socketHeader = "Brine-Socket"
	// askedHeader tells it which master that is. A second value is a caller whom that master
	// has identified: every release overwrites this header, so no client can supply one.
	askedHeader = "Brine-Asked"
)

// MasterStreams gives the handlers for the other masters.
func (s *Server) MasterStreams() link.Mux {
	return link.Mux{passedStream: s.Office.Serve(s.passed.offer)}
}

// asked names the master that a request came to first.
func (s *Server) asked(r *http.Request) string {
	if name := r.Header.Get(askedHeader); name != "" && wayOf(r) == byMaster {
		return name
	}
	return s.Cluster.Name()
}

// pass has the leader serve a request. If it fails, nothing was sent or written.
func (s *Server) pass(w http.ResponseWriter, r *http.Request) error {
	if wayOf(r) == byMaster {
		return context.Canceled // this master's term ended while the request was on its way
	}
	vouched, err := s.vouch(r)
	if err != nil {
		return err
	}
	stream, err := s.Office.Dial(r.Context(), passedStream)
	if err != nil {
		return err
	}
	defer stream.Close()
	proxy := &httputil.ReverseProxy{
		Rewrite: func(p *httputil.ProxyRequest) {
			p.Out.URL.Scheme, p.Out.URL.Host = "http", "leader"
			p.Out.Header[askedHeader] = append([]string{s.Cluster.Name()}, vouched...)
			if p.Out.Header.Del(socketHeader); fromRoot(r) {
				p.Out.Header.Set(socketHeader, "true")
			}
		},
		Transport: &http.Transport{
			DialContext:       func(context.Context, string, string) (net.Conn, error) { return stream, nil },
			DisableKeepAlives: true, DisableCompression: true,
		},
		FlushInterval: -1,
		ErrorLog:      slog.NewLogLogger(s.Log.Handler(), slog.LevelDebug),
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) {
			if r.Method == http.MethodGet {
				s.fail(w, r, apierr.Unavailable("the leader was lost before it answered: try again"))
			} else {
				s.fail(w, r, apierr.Uncertain("the leader was lost before it answered: look whether the request took effect before you repeat it"))
			}
		},
	}
	proxy.ServeHTTP(w, r)
	return nil
}

// streamListener makes streams look like the connections of a listener.
type streamListener struct {
	streams chan net.Conn
	closed  chan struct{}
	once    sync.Once
}

func newStreamListener() *streamListener {
	return &streamListener{streams: make(chan net.Conn), closed: make(chan struct{})}
}

// offer returns once the stream has been served.
func (l *streamListener) offer(_ context.Context, stream *link.Stream) error {
	select {
	case l.streams <- stream:
		<-stream.Context().Done()
		return nil
	case <-l.closed:
		return net.ErrClosed
	case <-stream.Context().Done():
		return nil
	}
}

func (l *streamListener) Accept() (net.Conn, error) {
	select {
	case stream := <-l.streams:
		return stream, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *streamListener) Close() error {
	l.once.Do(func() { close(l.closed) })
	return nil
}

func (l *streamListener) Addr() net.Addr { return &net.UnixAddr{Net: "stream", Name: passedStream} }
