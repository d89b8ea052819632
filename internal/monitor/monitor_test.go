package monitor_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/monitor"
)

func TestPageFormat(t *testing.T) {
	var page monitor.Page
	page.Gauge("up", "Whether it is up.").AddBool(true, "site", "a\\b\"c\n\xff", "relay", "r1")
	page.Gauge("unused", "It has no samples.")
	page.Counter("bytes_total", "Bytes.").Add(1 << 40)
	page.Gauge("up", "Whether it is up.").Add(0.25, "site", "lab", "relay", "r2")
	want := `# HELP up Whether it is up.
# TYPE up gauge
up{site="a\\b\"c\n` + "\uFFFD" + `",relay="r1"} 1
up{site="lab",relay="r2"} 0.25
# HELP bytes_total Bytes.
# TYPE bytes_total counter
bytes_total 1099511627776
`
	if got := page.String(); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

type subject struct{ trouble error }

func (s subject) Ready() error { return s.trouble }

func (subject) Collect(_ context.Context, p *monitor.Page) { p.Gauge("own", "Its own.").Add(7) }

func TestHandler(t *testing.T) {
	trouble := errors.New("private detail")
	for _, c := range []struct {
		trouble error
		path    string
		status  int
		want    string
	}{
		{trouble, "/healthz", 200, "ok"},
		{nil, "/readyz", 200, "ok"},
		{trouble, "/readyz", 503, "not ready"},
		{nil, "/metrics", 200, "\nown 7\n# HELP go_goroutines"},
		{trouble, "/metrics", 200, "\nbrine_ready 0\n"},
		{nil, "/other", 404, ""},
	} {
		w := httptest.NewRecorder()
		monitor.Handler(subject{c.trouble}).ServeHTTP(w, httptest.NewRequest(http.MethodGet, c.path, nil))
		if got := w.Body.String(); w.Code != c.status || !strings.Contains(got, c.want) || strings.Contains(got, trouble.Error()) {
			t.Errorf("%s: got %d %q, want %d %q", c.path, w.Code, got, c.status, c.want)
		}
	}
}
