package source

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/brinemesh/brine/agentshim/hostfs"
	"github.com/brinemesh/brine/policy/funcs"
)

// A download fails if it grows beyond MaxDownload, or brings nothing for MaxSilence.
const (
	MaxDownload = 100 << 30
	MaxSilence  = time.Minute
)

const etagSuffix = ".etag"

func (r Ref) fromWeb(c *funcs.Call) (Content, error) {
	path, err := r.CachePath(c)
	if err != nil {
		return Content{}, err
	}
	content, cached := Content{Path: path}, hostfs.IsFile(path)
	if sum, _ := parseSum(r.Hash); cached && (sum.Fits(content) || r.SkipVerify && !r.UseETag) {
		return content, nil
	}
	header := http.Header{}
	if etag, _ := hostfs.Read(path + etagSuffix); cached && r.UseETag && etag != "" {
		header.Set("If-None-Match", strings.TrimSpace(etag))
	}
	err = r.request(c, http.MethodGet, header, func(reply *http.Response, body io.Reader) error {
		if reply.StatusCode == http.StatusNotModified {
			return nil
		}
		if err := errors.Join(hostfs.Remove(path+etagSuffix), store(path, body)); err != nil || !r.UseETag {
			return err
		}
		return store(path+etagSuffix, strings.NewReader(reply.Header.Get("ETag")))
	})
	if err != nil {
		return Content{}, fmt.Errorf("Failed to cache %s: %w", r, err) //nolint:staticcheck // Salt's words
	}
	return content, nil
}

func (r Ref) answers(c *funcs.Call) bool {
	return r.request(c, http.MethodHead, http.Header{}, func(*http.Response, io.Reader) error { return nil }) == nil
}

func (r Ref) request(c *funcs.Call, method string, header http.Header, take func(*http.Response, io.Reader) error) error {
	ctx, cancel := context.WithCancelCause(c.Ctx)
	defer cancel(nil)
	silence := time.AfterFunc(MaxSilence, func() { cancel(fmt.Errorf("the server sent nothing for %v", MaxSilence)) })
	defer silence.Stop()
	request, err := http.NewRequestWithContext(ctx, method, r.URL, nil)
	if err != nil {
		return withoutAddress(err)
	}
	request.Header = header
	reply, err := Client(c.Opts, r.VerifySSL).Do(request)
	if err != nil {
		return withoutAddress(err)
	}
	defer reply.Body.Close()
	if reply.StatusCode >= http.StatusMultipleChoices && (reply.StatusCode != http.StatusNotModified || header.Get("If-None-Match") == "") {
		return fmt.Errorf("HTTP %d: %s", reply.StatusCode, http.StatusText(reply.StatusCode))
	}
	return take(reply, &watched{body: reply.Body, silence: silence, limit: MaxBody(c.Opts, MaxDownload)})
}

// withoutAddress keeps credentials out of an error.
func withoutAddress(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err
	}
	return err
}

// watched holds a body to the limits of a download.
type watched struct {
	body        io.Reader
	silence     *time.Timer
	size, limit int64
}

func (w *watched) Read(p []byte) (int, error) {
	w.silence.Reset(MaxSilence)
	n, err := w.body.Read(p)
	if w.size += int64(n); w.size > w.limit {
		err = fmt.Errorf("it is larger than %d bytes; see the option http_max_body", w.limit)
	}
	return n, err
}
