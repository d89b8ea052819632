// Package client is the Go client of a Brine master's API. Start at [New] or
// [FromEnv]. Any master of a cluster serves any request.
//
// A method that reads is named for what it gives, and one that acts begins with
// a verb. A Query picks what to read, a Request says what to do, and a Spec is the
// content of a [Resource]. A master's refusal is an [*Error], to be told apart with
// [HasCode]; if no master answers, the error is an [*UnreachableError].
//
// Arguments and results are JSON. A caller that needs Salt's exact data (bytes,
// keys that are not text, NaN) sets [Config.Msgpack] and uses the Packed fields.
package client

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"
)

// ValuesHeader asks for values in the Packed fields, when set to "msgpack".
const ValuesHeader = "Brine-Values"

const connectTimeout = 5 * time.Second

// Config says where a master is and who is calling.
type Config struct {
	URL     string // "unix:PATH" or "https://HOST:4510"
	Token   string // an API key or a session's token; optional on the Unix socket
	CA      string // the cluster's certificate, as PEM or a file's name; empty trusts the system's
	User    string // a name to record jobs under, such as sudo_alice; heeded on the Unix socket only
	Msgpack bool
	// Dial, if set, makes the connections, as through a tunnel.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
}

// Client calls one master. It is safe for concurrent use.
type Client struct {
	config Config
	base   string
	http   *http.Client

	idempotencyKey string
}

// FromEnv reads BRINE_URL, BRINE_TOKEN and BRINE_CA.
func FromEnv() Config {
	return Config{URL: os.Getenv("BRINE_URL"), Token: os.Getenv("BRINE_TOKEN"), CA: os.Getenv("BRINE_CA")}
}

// New returns a client. It connects on first use.
func New(config Config) (*Client, error) {
	if config.Dial == nil {
		config.Dial = (&net.Dialer{Timeout: connectTimeout}).DialContext
	}
	transport := &http.Transport{DialContext: config.Dial, TLSHandshakeTimeout: connectTimeout, IdleConnTimeout: time.Minute}
	c := &Client{config: config, base: strings.TrimRight(config.URL, "/"), http: &http.Client{Transport: transport}}
	switch path, unix := strings.CutPrefix(config.URL, "unix:"); {
	case unix:
		c.base = "http://brine"
		transport.DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) {
			return config.Dial(ctx, "unix", path)
		}
	case !strings.HasPrefix(config.URL, "https://"):
		return nil, fmt.Errorf("%q is not a master's address: set BRINE_URL to unix:DATA/api.sock or https://HOST:4510", config.URL)
	case config.CA != "":
		roots, err := readCA(config.CA)
		if err != nil {
			return nil, fmt.Errorf("%w; set BRINE_CA to a file that holds the output of `brine ca`", err)
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}
	}
	return c, nil
}

// readFile reads as much as any bundle of certificates could need.
func readFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, 4<<20))
}

func readCA(ca string) (*x509.CertPool, error) {
	text := []byte(ca)
	if !strings.Contains(ca, "-----BEGIN") {
		var err error
		if text, err = readFile(ca); err != nil {
			return nil, fmt.Errorf("read the cluster's certificate: %w", err)
		}
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(text) {
		return nil, errors.New("the CA holds no certificate")
	}
	return roots, nil
}

// Close drops idle connections.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// Error is a master's refusal or failure.
type Error struct {
	Status  int    `json:"status"`
	Code    string `json:"code"` // one of the Code constants
	Message string `json:"message"`
	// RetryAfter is the seconds to wait, with [CodeThrottled].
	RetryAfter int `json:"retry_after,omitempty"`
}

func (e *Error) Error() string { return e.Message }

// The codes of an [Error].
const (
	CodeInvalid      = "invalid"      // the request is wrong
	CodeUnauthorized = "unauthorized" // the token is missing or wrong
	CodeHeld         = "held"         // a lock or a closed window is in the way; nothing was sent
	CodeForbidden    = "forbidden"    // the caller's rights, or a rule, do not allow it
	CodeConflict     = "conflict"     // it exists, is in use, or has changed meanwhile
	CodeNotFound     = "not_found"
	CodeNoMatch      = "no_match"    // the target names no node; nothing was sent
	CodeUnavailable  = "unavailable" // nothing was done; try again
	CodeUncertain    = "uncertain"   // it may have been done
	CodeGap          = "gap"         // the events after the cursor are past retention
	CodeThrottled    = "throttled"   // too many requests or failed logins; nothing was done
	CodeInternal     = "internal"
)

// HasCode reports whether err is an [Error] with that code.
func HasCode(err error, code string) bool {
	var e *Error
	return errors.As(err, &e) && e.Code == code
}

// send makes one request. The body is a reader, nil, or a value to send as JSON.
func (c *Client) send(ctx context.Context, method, path string, body any) (io.ReadCloser, error) {
	reader, raw := body.(io.Reader)
	if !raw && body != nil {
		data, err := json.Marshal(body)
		if err != nil {
			return nil, err
		}
		reader = bytes.NewReader(data)
	}
	request, err := http.NewRequestWithContext(ctx, method, c.base+"/api/v1"+path, reader)
	if err != nil {
		return nil, err
	}
	c.setHeaders(request.Header, !raw && body != nil)
	response, err := c.http.Do(request)
	if err != nil {
		return nil, c.explain(err)
	}
	if response.StatusCode < http.StatusMultipleChoices {
		return response.Body, nil
	}
	defer response.Body.Close()
	failure := &Error{Status: response.StatusCode, Code: CodeInternal, Message: c.config.URL + " answered " + response.Status}
	_ = json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(failure) // without a body, the status will do
	return nil, failure
}

func (c *Client) setHeaders(h http.Header, isJSON bool) {
	if isJSON {
		h.Set("Content-Type", "application/json")
	}
	if c.config.Token != "" {
		h.Set("Authorization", "Bearer "+c.config.Token)
	}
	if c.config.User != "" {
		h.Set("Brine-User", c.config.User)
	}
	if c.idempotencyKey != "" {
		h.Set(IdempotencyHeader, c.idempotencyKey)
	}
	if c.config.Msgpack {
		h.Set(ValuesHeader, "msgpack")
	}
}

func (c *Client) explain(err error) error {
	if outer := (*url.Error)(nil); errors.As(err, &outer) {
		err = outer.Err
	}
	if dial := (*net.OpError)(nil); errors.As(err, &dial) && dial.Op == "dial" && dial.Net == "unix" {
		err = dial.Err // which does not repeat the path
	}
	cure := "check that the master is running, or set BRINE_URL to another"
	switch {
	case errors.Is(err, context.Canceled):
		return err
	case errors.As(err, &x509.UnknownAuthorityError{}):
		cure = "set BRINE_CA to a file that holds the output of `brine ca`"
	case errors.Is(err, os.ErrNotExist):
		cure = "start the master, or say where it is: with BRINE_URL, or with -c and a config folder that you may read"
	case errors.Is(err, os.ErrPermission):
		cure = "run as the master's user, or use its HTTPS address with BRINE_TOKEN"
	}
	return &UnreachableError{URL: c.config.URL, Err: err, Cure: cure}
}

// UnreachableError means that no master answered at a URL.
type UnreachableError struct {
	URL  string
	Err  error
	Cure string
}

// Cause is the error's text without the cure.
func (e *UnreachableError) Cause() string {
	return fmt.Sprintf("cannot reach the master at %s: %v", e.URL, e.Err)
}

func (e *UnreachableError) Error() string { return e.Cause() + "; " + e.Cure }

func (e *UnreachableError) Unwrap() error { return e.Err }

func call[T any](ctx context.Context, c *Client, method, path string, body any) (out T, err error) {
	reply, err := c.send(ctx, method, path, body)
	if err != nil {
		return out, err
	}
	defer reply.Close()
	if err := json.NewDecoder(reply).Decode(&out); err != nil {
		return out, fmt.Errorf("read the master's answer: %w", err)
	}
	_, _ = io.Copy(io.Discard, reply) // so that the connection is used again
	return out, nil
}

// stream yields each JSON value of a reply, and an error if it breaks off.
func stream[T any](ctx context.Context, c *Client, path string) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var none T
		reply, err := c.send(ctx, http.MethodGet, path, nil)
		if err != nil {
			yield(none, err)
			return
		}
		defer reply.Close()
		for decoder := json.NewDecoder(reply); ; {
			var item T
			if err := decoder.Decode(&item); err != nil {
				if !errors.Is(err, io.EOF) {
					yield(none, fmt.Errorf("read the master's answer: %w", err))
				}
				return
			}
			if !yield(item, nil) {
				return
			}
		}
	}
}
