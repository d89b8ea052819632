//go:build linux

package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const (
	restURL     = "http://127.0.0.1:8000"
	restOptions = `rest_cherrypy: {host: 127.0.0.1, port: 8000, disable_ssl: true}
netapi_enable_clients: [local]
sharedsecret: bench
external_auth: {sharedsecret: {bench: [test.ping]}}
`
)

// compareSaltAPI times a ping through rest_cherrypy's interface, for a caller who has logged in.
func compareSaltAPI(ctx context.Context, s *settings) ([]row, error) {
	salt, brine, err := inTurn(s, func(side side) (time.Duration, error) {
		if err := side.Write("etc/master.d/api.conf", restOptions); err != nil {
			return 0, err
		}
		return onSide(ctx, s, side, 1, func(ctx context.Context, m *master) (time.Duration, error) { return m.timeRESTPing(ctx, 10*s.rounds) })
	})
	return []row{compared("test.ping through salt-api", milliseconds(salt), milliseconds(brine), 10)}, err
}

func (m *master) timeRESTPing(ctx context.Context, count int) (time.Duration, error) {
	server, err := m.Start(m.tool("salt-api"))
	if err != nil {
		return 0, err
	}
	defer server.Kill()
	if err := m.connect(ctx); err != nil {
		return 0, err
	}
	var token string
	if err := retry(ctx, func() (err error) {
		_, token, err = postForm(ctx, "/login", "", url.Values{"username": {"bench"}, "password": {"bench"}, "eauth": {"sharedsecret"}})
		return err
	}); err != nil {
		return 0, fmt.Errorf("%w\nsalt-api printed:\n%.2000s", err, server.Output())
	}
	id := m.fleet[0].ID
	return medianTime(count, func() error {
		answer, _, err := postForm(ctx, "/", token, url.Values{"client": {"local"}, "tgt": {id}, "fun": {"test.ping"}})
		if err == nil && answer != `{"return": [{"`+id+`": true}]}` {
			err = fmt.Errorf("the answer is %q", answer)
		}
		return err
	})
}

// postForm gives the answer, and the token that came with it.
func postForm(ctx context.Context, path, token string, form url.Values) (answer, newToken string, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, restURL+path, strings.NewReader(form.Encode()))
	if err != nil {
		return "", "", err
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	request.Header.Set("X-Auth-Token", token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", "", err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("POST %s: %s", path, response.Status)
	}
	return string(text), response.Header.Get("X-Auth-Token"), err
}
