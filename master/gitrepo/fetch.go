package gitrepo

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"
	"github.com/go-git/go-git/v5/plumbing/transport"
	githttp "github.com/go-git/go-git/v5/plumbing/transport/http"
)

// connectTimeout bounds dialling, and each handshake.
const connectTimeout = 15 * time.Second

// session is a conversation with a server. It gives one pack.
type session interface {
	AdvertisedReferencesContext(context.Context) (*packp.AdvRefs, error)
	UploadPack(context.Context, *packp.UploadPackRequest) (*packp.UploadPackResponse, error)
	io.Closer
}

func (r *Repo) connect(ctx context.Context, at *transport.Endpoint) (err error) {
	switch at.Protocol {
	case "ssh":
		r.server, err = r.remote.dialSSH(ctx, at)
	case "git":
		r.server, err = dialDaemon(ctx, at)
	default:
		r.server, err = r.remote.dialHTTP(at)
	}
	if err != nil {
		return err
	}
	offer, err := r.server.AdvertisedReferencesContext(ctx)
	if err != nil {
		return err
	}
	if offer.Head != nil {
		r.Head = offer.Head.String()
	}
	for name, id := range offer.References {
		r.addRef(name, id)
	}
	r.offered = offer.Capabilities
	return nil
}

func (r Remote) dialHTTP(at *transport.Endpoint) (session, error) {
	way := &http.Transport{
		Proxy: http.ProxyFromEnvironment, DialContext: (&net.Dialer{Timeout: connectTimeout}).DialContext,
		TLSClientConfig: &tls.Config{InsecureSkipVerify: r.SkipVerify}, TLSHandshakeTimeout: connectTimeout,
		ResponseHeaderTimeout: time.Minute, DisableKeepAlives: true,
	}
	if r.Proxy != "" {
		way.Proxy = func(*http.Request) (*url.URL, error) { return url.Parse(r.Proxy) }
	}
	if r.CA != "" {
		roots, err := x509.SystemCertPool()
		if err != nil {
			roots = x509.NewCertPool()
		}
		roots.AppendCertsFromPEM([]byte(r.CA))
		way.TLSClientConfig.RootCAs = roots
	}
	auth := &githttp.BasicAuth{Username: at.User, Password: at.Password}
	if r.Password != "" {
		auth.Password = r.Password
	}
	if r.Username != "" {
		auth.Username = r.Username
	} else if auth.Username == "" {
		auth.Username = "git" // a token goes with any name, but not with none
	}
	client := githttp.NewClient(&http.Client{Transport: way})
	if at.User == "" && auth.Password == "" {
		return client.NewUploadPackSession(at, nil)
	}
	at.User, at.Password = "", "" // errors quote the URL
	return client.NewUploadPackSession(at, auth)
}

// Fetch makes commits readable. Call it once. If one of them is no tip of a
// branch or tag, all history is fetched to find it.
func (r *Repo) Fetch(ctx context.Context, ids ...string) error {
	if r.server == nil || len(ids) == 0 {
		return nil
	}
	if err := r.download(ctx, r.request(ids)); err != nil {
		return r.failure(ctx, err)
	}
	return nil
}

func (r *Repo) request(ids []string) *packp.UploadPackRequest {
	request := packp.NewUploadPackRequestFromCapabilities(r.offered)
	tips := slices.AppendSeq(slices.Collect(maps.Values(r.Branches)), maps.Values(r.Tags))
	if slices.ContainsFunc(ids, func(id string) bool { return id != r.Head && !slices.Contains(tips, id) }) {
		ids = tips
	} else if r.offered.Supports(capability.Shallow) {
		request.Depth = packp.DepthCommits(1)
		_ = request.Capabilities.Set(capability.Shallow) // only one that needs a value fails
	}
	for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
		request.Wants = append(request.Wants, plumbing.NewHash(id))
	}
	return request
}

func (r *Repo) download(ctx context.Context, request *packp.UploadPackRequest) (err error) {
	if err := os.MkdirAll(r.scratch, 0o700); err != nil {
		return err
	}
	if r.temp, err = os.MkdirTemp(r.scratch, ""); err != nil {
		return err
	}
	response, err := r.server.UploadPack(ctx, request)
	if err != nil {
		return err
	}
	defer response.Close()
	var stream io.Reader = response
	if request.Capabilities.Supports(capability.Sideband64k) {
		stream = sideband.NewDemuxer(sideband.Sideband64k, response)
	} else if request.Capabilities.Supports(capability.Sideband) {
		stream = sideband.NewDemuxer(sideband.Sideband, response)
	}
	pack, err := os.CreateTemp(r.temp, "")
	if err != nil {
		return err
	}
	defer pack.Close()
	size, err := io.Copy(pack, io.LimitReader(stream, r.remote.MaxBytes+1))
	if err != nil {
		return err
	} else if size > r.remote.MaxBytes {
		return r.tooLarge()
	}
	if err := r.checkUnpacked(io.NewSectionReader(pack, 0, size)); err != nil {
		return err
	}
	r.objects = openStorage(r.temp, r.temp)
	return packfile.UpdateObjectStorage(r.objects, io.NewSectionReader(pack, 0, size))
}

// checkUnpacked adds up a pack's objects before indexing it, which holds each in memory.
func (r *Repo) checkUnpacked(pack io.Reader) error {
	scanner := packfile.NewScanner(pack)
	_, count, err := scanner.Header()
	if err != nil {
		return err
	}
	left := r.remote.MaxBytes
	for range count {
		header, err := scanner.NextObjectHeader()
		if err != nil {
			return err
		}
		if left -= header.Length; left < 0 {
			return r.tooLarge()
		}
	}
	return nil
}

func (r *Repo) tooLarge() error {
	return fmt.Errorf("the repository is too large: it holds more than %d MiB; move large files out of it, or raise max_megabytes", r.remote.MaxBytes>>20)
}
