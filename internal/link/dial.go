package link

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"syscall"
	"time"
)

const (
	// headStart is how long one way of connecting runs before the next is tried beside it.
	headStart = 300 * time.Millisecond
	// quicGrace is how long QUIC may go on after the host has refused TCP.
	quicGrace = time.Second
	// maxProxyReply bounds the head of a proxy's reply.
	maxProxyReply = 16 << 10
)

// Dial connects to addr (host:port). It prefers QUIC, and tries TCP as well if
// QUIC has not answered soon. ctx covers only the dialling.
func Dial(ctx context.Context, addr string, config *tls.Config, options Options) (Conn, error) {
	conn, err := dial(ctx, addr, config, options.withDefaults())
	if err != nil {
		return nil, fmt.Errorf("connect to %s: %w", addr, err)
	}
	return conn, nil
}

// DialAny connects to whichever address answers first. Earlier ones have a head start.
func DialAny(ctx context.Context, addrs []string, config *tls.Config, options Options) (Conn, error) {
	if len(addrs) == 0 {
		return nil, errors.New("no address is known")
	}
	return Race(ctx, len(addrs), headStart, func(ctx context.Context, i int) (Conn, error) {
		return Dial(ctx, addrs[i], config, options)
	})
}

func dial(ctx context.Context, addr string, config *tls.Config, options Options) (Conn, error) {
	host, _, err := net.SplitHostPort(addr)
	if err != nil {
		return nil, err
	}
	if config.ServerName == "" && !config.InsecureSkipVerify {
		config = config.Clone()
		config.ServerName = host
	}
	switch {
	case options.TCPOnly:
		return dialTCP(ctx, addr, config, options)
	case options.UDPOnly:
		return dialQUIC(ctx, addr, config, options)
	}
	ctx, giveUp := context.WithCancel(ctx)
	defer giveUp()
	return Race(ctx, 2, headStart, func(ctx context.Context, i int) (Conn, error) {
		if i == 0 {
			return dialQUIC(ctx, addr, config, options)
		}
		began := time.Now()
		conn, err := dialTCP(ctx, addr, config, options)
		if errors.Is(err, syscall.ECONNREFUSED) {
			// Most likely nothing listens, which QUIC would learn only by its long timeout.
			time.AfterFunc(quicGrace+4*time.Since(began), giveUp)
		}
		return conn, err
	})
}

// Race starts n attempts, each when the one before has failed or had its head start, and keeps the first to succeed.
func Race(parent context.Context, n int, headStart time.Duration, attempt func(ctx context.Context, i int) (Conn, error)) (Conn, error) {
	type outcome struct {
		conn Conn
		err  error
	}
	ctx, cancel := context.WithCancel(parent)
	defer cancel()
	outcomes, settled := make(chan outcome), make(chan struct{})
	defer close(settled)
	var failures dialError
	for started, ended := 0, 0; ended < n; {
		var next <-chan time.Time
		if started < n {
			go func(i int) {
				conn, err := attempt(ctx, i)
				select {
				case outcomes <- outcome{conn, err}:
				case <-settled:
					if err == nil {
						conn.Close()
					}
				}
			}(started)
			started++
			next = time.After(headStart)
		}
		select {
		case <-next:
		case o := <-outcomes:
			if o.err == nil {
				return o.conn, nil
			}
			if ended++; len(failures) == 0 || !errors.Is(o.err, context.Canceled) {
				failures = append(failures, o.err)
			}
		}
	}
	return nil, failures
}

// dialError holds each attempt's failure, and prints them on one line.
type dialError []error

func (e dialError) Unwrap() []error { return e }
func (e dialError) Error() string {
	return strings.ReplaceAll(errors.Join(e...).Error(), "\n", "; ")
}

func dialTCP(ctx context.Context, addr string, config *tls.Config, options Options) (Conn, error) {
	connect, cancel := context.WithTimeout(ctx, max(setupTimeout, options.Timeout))
	defer cancel()
	var nc net.Conn
	var err error
	if options.Proxy != nil {
		nc, err = dialProxy(connect, options.Proxy, addr)
	} else {
		nc, err = options.network().Dial(connect, addr)
	}
	if err != nil {
		return nil, err
	}
	return overTLS(ctx, nc, config, options, true)
}

func dialProxy(ctx context.Context, proxy *url.URL, addr string) (net.Conn, error) {
	if proxy.Scheme != "http" {
		return nil, fmt.Errorf("proxy %s: only http:// proxies are supported", proxy.Redacted())
	}
	nc, err := new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(proxy.Hostname(), cmp.Or(proxy.Port(), "80")))
	if err == nil {
		defer context.AfterFunc(ctx, func() { nc.Close() })()
		if err = tunnel(nc, proxy.User, addr); err == nil {
			return nc, nil
		}
		nc.Close()
	}
	return nil, fmt.Errorf("proxy %s: %w", proxy.Redacted(), err)
}

func tunnel(nc net.Conn, user *url.Userinfo, addr string) error {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: addr}, Host: addr, Header: http.Header{}}
	if user != nil {
		password, _ := user.Password()
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	if err := request.Write(nc); err != nil {
		return err
	}
	// In TLS the dialler speaks first, so nothing is buffered beyond the reply.
	reply, err := http.ReadResponse(bufio.NewReader(io.LimitReader(nc, maxProxyReply)), request) //nolint:bodyclose // the body is the tunnel
	if err != nil {
		return err
	}
	if reply.StatusCode/100 != 2 {
		return fmt.Errorf("CONNECT was answered with %s", reply.Status)
	}
	return nil
}
