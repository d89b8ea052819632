package gitrepo

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/netip"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/go-git/go-git/v5/plumbing/transport"
)

// Remote says where a repository is, and how to be let in.
type Remote struct {
	URL                string
	Username, Password string
	// CA holds certificates to trust beside the system's.
	CA string
	// SkipVerify accepts any certificate, and PlainPassword lets a password cross a network without TLS.
	SkipVerify, PlainPassword bool
	Proxy                     string

	SSHKey, SSHPassphrase string
	// HostKeys are lines of known_hosts, public keys or SHA256: fingerprints.
	// Without any, this user's and the system's known_hosts decide.
	HostKeys []string

	// MaxBytes bounds what is downloaded, and what that unpacks to.
	MaxBytes int64
}

// Check reports what is wrong with r, as far as that shows without a connection.
func (r Remote) Check() error {
	if _, err := r.endpoint(); err != nil {
		return err
	}
	if r.CA != "" && !x509.NewCertPool().AppendCertsFromPEM([]byte(r.CA)) {
		return errors.New("ca holds no certificate: give the text of a PEM file")
	}
	if r.SSHKey != "" {
		if _, err := r.signer(); err != nil {
			return err
		}
	}
	_, err := parsePins(r.HostKeys)
	return err
}

func (r Remote) endpoint() (*transport.Endpoint, error) {
	at, err := transport.NewEndpoint(r.URL)
	switch {
	case err != nil, strings.ContainsFunc(r.URL, unicode.IsControl),
		!slices.Contains([]string{"https", "http", "ssh", "git", "file"}, at.Protocol),
		at.Protocol == "file" && (at.Host != "" || !path.IsAbs(strings.TrimPrefix(r.URL, "file://"))),
		at.Protocol != "file" && (at.Host == "" || at.Path == ""):
		return nil, fmt.Errorf("the url %.200q names no repository: write https://HOST/PATH, ssh://USER@HOST/PATH, USER@HOST:PATH or an absolute path", Redact(r.URL))
	case at.Protocol == "http" && r.Password != "" && !r.PlainPassword && !isLoopback(at.Host):
		return nil, fmt.Errorf("the password would go to %s unencrypted: use an https url", at.Host)
	}
	return at, nil
}

func isLoopback(host string) bool {
	address, _ := netip.ParseAddr(strings.Trim(host, "[]"))
	return host == "localhost" || address.IsLoopback()
}

// Redact returns a URL without the password or token that it may hold.
func Redact(url string) string {
	scheme, rest, _ := strings.Cut(url, "://")
	authority, _, _ := strings.Cut(rest, "/")
	at := strings.LastIndexByte(authority, '@')
	if at < 0 || scheme == "ssh" && !strings.Contains(authority[:at], ":") {
		return url
	}
	return scheme + "://" + rest[at+1:]
}

// failure names the repository, and adds the likeliest cure.
func (r *Repo) failure(ctx context.Context, err error) error {
	switch {
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case errors.Is(err, transport.ErrAuthenticationRequired) && r.remote.Password == "":
		err = errors.New("the server asks for credentials: set username and password")
	case errors.Is(err, transport.ErrAuthenticationRequired), errors.Is(err, transport.ErrAuthorizationFailed):
		err = errors.New("the server refused the credentials: check username and password")
	case errors.Is(err, transport.ErrRepositoryNotFound):
		err = errors.New("there is no such repository: check the url, and that the credentials may read it")
	case errors.Is(err, transport.ErrEmptyRemoteRepository):
		err = errors.New("the repository has no commit yet")
	case errors.As(err, new(*tls.CertificateVerificationError)):
		err = fmt.Errorf("%w; if the server has a CA of its own, set ca", err)
	}
	return fmt.Errorf("fetch %s: %.600s", Redact(r.remote.URL), strings.ReplaceAll(err.Error(), r.remote.URL, Redact(r.remote.URL)))
}
