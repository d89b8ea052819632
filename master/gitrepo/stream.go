package gitrepo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/transport"
)

// maxOffer bounds the list of a server's references.
const maxOffer = 64 << 20

// stream is a session with git-upload-pack over SSH or git://. go-git's own
// cannot be cancelled while they connect, and bound no handshake.
type stream struct {
	conn net.Conn
	in   io.Writer
	out  io.Reader
	// lastWords gives what the server printed as it ended.
	lastWords func() string
}

// dial makes a connection that ends with ctx. Its deadline holds until the references have come.
func dial(ctx context.Context, address string) (*stream, error) {
	conn, err := (&net.Dialer{Timeout: connectTimeout}).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { conn.Close() })
	conn.SetDeadline(time.Now().Add(2 * connectTimeout))
	return &stream{conn: conn, in: conn, out: conn, lastWords: func() string { return "" }}, nil
}

func addressOf(at *transport.Endpoint, usualPort int) string {
	return net.JoinHostPort(strings.Trim(at.Host, "[]"), strconv.Itoa(cmp.Or(at.Port, usualPort)))
}

func dialDaemon(ctx context.Context, at *transport.Endpoint) (session, error) {
	s, err := dial(ctx, addressOf(at, 9418))
	if err != nil {
		return nil, err
	}
	return s, (&packp.GitProtoRequest{RequestCommand: transport.UploadPackServiceName, Pathname: at.Path, Host: at.Host}).Encode(s.in)
}

func (s *stream) AdvertisedReferencesContext(context.Context) (*packp.AdvRefs, error) {
	offer := packp.NewAdvRefs()
	switch err := offer.Decode(io.LimitReader(s.out, maxOffer)); {
	case errors.Is(err, packp.ErrEmptyInput):
		return nil, fmt.Errorf("the server gave no repository: check the url, and that the key may read it. It said: %s", s.lastWords())
	case errors.Is(err, packp.ErrEmptyAdvRefs), err == nil && offer.IsEmpty():
		return nil, transport.ErrEmptyRemoteRepository
	case err != nil:
		return nil, err
	}
	s.conn.SetDeadline(time.Time{})
	transport.FilterUnsupportedCapabilities(offer.Capabilities)
	return offer, nil
}

func (s *stream) UploadPack(_ context.Context, request *packp.UploadPackRequest) (*packp.UploadPackResponse, error) {
	if err := request.UploadRequest.Encode(s.in); err != nil {
		return nil, err
	}
	if err := pktline.NewEncoder(s.in).EncodeString("done\n"); err != nil {
		return nil, err
	}
	response := packp.NewUploadPackResponse(request)
	return response, response.Decode(io.NopCloser(s.out))
}

// Close first says that nothing is wanted, or a server would log a broken connection.
func (s *stream) Close() error {
	s.conn.SetDeadline(time.Now().Add(time.Second))
	_ = pktline.NewEncoder(s.in).Flush() // after a pack, the server has gone
	return s.conn.Close()
}
