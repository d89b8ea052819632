package sink

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

type webhook struct {
	url, secret string
	client      *http.Client
}

// Webhook posts each batch as {"stream": ..., "events": [...]}. Brine-Signature is
// "sha256=" and the HMAC, under secret, of Brine-Timestamp, a dot and the body.
func Webhook(address, secret string) (Sink, error) {
	if u, err := url.Parse(address); err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" {
		return nil, errors.New("its url must begin with https:// or http://")
	}
	if secret == "" {
		return nil, errors.New("it needs a secret to sign with")
	}
	return &webhook{address, secret, &http.Client{
		Transport:     &http.Transport{Proxy: http.ProxyFromEnvironment, IdleConnTimeout: time.Minute},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

func (w *webhook) Close() { w.client.CloseIdleConnections() }

func (w *webhook) Write(ctx context.Context, b Batch) error {
	body, err := json.Marshal(map[string]any{"stream": b.Stream, "events": b.Records})
	if err != nil {
		return errors.Join(ErrRejected, err)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, w.url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	stamp, mac := strconv.FormatInt(time.Now().Unix(), 10), hmac.New(sha256.New, []byte(w.secret))
	mac.Write([]byte(stamp + "."))
	mac.Write(body)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Brine-Timestamp", stamp)
	request.Header.Set("Brine-Signature", fmt.Sprintf("sha256=%x", mac.Sum(nil)))
	response, err := w.client.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err // without the URL, which may hold a token
	}
	defer response.Body.Close()
	_, _ = io.Copy(io.Discard, io.LimitReader(response.Body, 1<<16)) // so that the connection can serve again
	switch code := response.StatusCode; {
	case code == http.StatusRequestEntityTooLarge:
		return fmt.Errorf("%w: the webhook answered %d", ErrRejected, code)
	case code/100 != 2:
		return fmt.Errorf("the webhook answered %d %s", code, http.StatusText(code))
	}
	return nil
}
