package source

import (
	"crypto/tls"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/brinemesh/brine/internal/duration"
	"github.com/brinemesh/brine/internal/value"
)

// Client makes one request within a node's options http_connect_timeout and
// http_request_timeout. With verify False it accepts any certificate.
func Client(opts *value.Map, verify any) *http.Client {
	seconds := func(option string) time.Duration {
		return duration.Seconds(number(opts, option))
	}
	connect := seconds("http_connect_timeout")
	return &http.Client{Timeout: seconds("http_request_timeout"), Transport: &http.Transport{
		Proxy: http.ProxyFromEnvironment, DialContext: (&net.Dialer{Timeout: connect}).DialContext, TLSHandshakeTimeout: connect,
		TLSClientConfig: &tls.Config{InsecureSkipVerify: verify == false}, DisableKeepAlives: true, DisableCompression: true,
	}}
}

// MaxBody is a node's option http_max_body, where that is less than limit.
func MaxBody(opts *value.Map, limit int64) int64 {
	if n := number(opts, "http_max_body"); n > 0 && n < float64(limit) {
		return int64(n)
	}
	return limit
}

// number is 0, for no limit, if the option is not set.
func number(opts *value.Map, option string) float64 {
	n, _ := strconv.ParseFloat(value.Str(opts.Get(option)), 64)
	return n
}
