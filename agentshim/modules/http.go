package modules

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/brinemesh/brine/agentshim/hostfs"
	"github.com/brinemesh/brine/agentshim/source"
	"github.com/brinemesh/brine/internal/duration"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
)

type httpArgs struct {
	URL        string     `arg:"url,required" help:"An http or https address."`
	Method     string     `arg:"method,keyword" default:"GET" help:"The request's method."`
	Params     *value.Map `arg:"params,keyword" help:"Parameters to add to the address."`
	Data       any        `arg:"data,keyword" help:"The request's body: text, or a dict to send as a form."`
	HeaderDict *value.Map `arg:"header_dict,keyword" help:"The request's headers."`
	Username   string     `arg:"username,keyword" help:"Name for basic authentication."`
	Password   string     `arg:"password,keyword" help:"Password for it."`
	VerifySSL  any        `arg:"verify_ssl,keyword" help:"With False, accept any certificate."`
	Timeout    float64    `arg:"timeout,keyword" help:"Seconds that the whole exchange may take; the option http_request_timeout unless given."`
	Decode     bool       `arg:"decode,keyword" help:"Also return the body as data, under dict."`
	DecodeType string     `arg:"decode_type,keyword" default:"auto" help:"One of json, yaml and plain; auto goes by the content type."`
	Status     bool       `arg:"status,keyword" help:"Also return the status."`
	Headers    bool       `arg:"headers,keyword" help:"Also return the reply's headers."`
	Text       bool       `arg:"text,keyword" help:"Also return the body under text."`
	RaiseError bool       `arg:"raise_error,keyword" default:"true" help:"Return an error for a status of 400 or more."`
}

func httpFuncs() []*funcs.Func {
	return []*funcs.Func{funcs.Define("http.query", "Make an HTTP request, and return the reply or an error.", httpQuery)}
}

// httpQuery returns a failed exchange as a result with an error, as Salt does.
func httpQuery(c *funcs.Call, a httpArgs) (any, error) {
	request, err := a.request(c)
	if err != nil {
		return nil, err
	}
	reply, body, err := a.exchange(c, request)
	switch {
	case err != nil && a.Status:
		return value.MapOf("status", 0, "error", err.Error()), c.Ctx.Err()
	case err != nil:
		return value.MapOf("error", err.Error()), c.Ctx.Err()
	case reply.code >= http.StatusBadRequest && a.RaiseError:
		return value.MapOf("body", body, "status", reply.code, "error", fmt.Sprintf("HTTP %d: %s", reply.code, http.StatusText(reply.code))), nil
	}
	result := value.MapOf("body", body)
	if a.Status {
		result.Set("status", int64(reply.code))
	}
	if a.Headers {
		headers := map[string]any{}
		for name, texts := range reply.header {
			headers[name] = strings.Join(texts, ",")
		}
		result.Set("headers", value.From(headers))
	}
	if a.Decode {
		err = a.decode(c, result, reply.header.Get("Content-Type"))
	}
	if a.Text {
		result.Set("text", body)
	}
	return result, err
}

func (a httpArgs) request(c *funcs.Call) (*http.Request, error) {
	body := ""
	fields, isForm := a.Data.(*value.Map)
	if isForm {
		body = encodeForm(fields)
	} else if a.Data != nil {
		body = value.Str(a.Data)
	}
	request, err := http.NewRequestWithContext(c.Ctx, a.Method, a.URL, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.URL.RawQuery = strings.Trim(request.URL.RawQuery+"&"+encodeForm(a.Params), "&")
	if a.Data != nil {
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	for name, text := range a.HeaderDict.All() {
		request.Header.Set(value.Str(name), value.Str(text))
	}
	if request.Host = cmp.Or(request.Header.Get("Host"), request.Host); a.Username != "" {
		request.SetBasicAuth(a.Username, a.Password)
	}
	return request, nil
}

func encodeForm(fields *value.Map) string {
	var pairs []string
	for name, field := range fields.All() {
		pairs = append(pairs, url.QueryEscape(value.Str(name))+"="+url.QueryEscape(value.Str(field)))
	}
	return strings.Join(pairs, "&")
}

type httpReply struct {
	code   int
	header http.Header
}

func (a httpArgs) exchange(c *funcs.Call, request *http.Request) (httpReply, string, error) {
	client, limit := source.Client(c.Opts, a.VerifySSL), source.MaxBody(c.Opts, hostfs.MaxRead)
	client.Timeout = cmp.Or(duration.Seconds(a.Timeout), client.Timeout)
	response, err := client.Do(request)
	if err != nil {
		return httpReply{}, "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, limit+1))
	if int64(len(body)) > limit {
		err = fmt.Errorf("the reply is larger than %d bytes", limit)
	}
	return httpReply{response.StatusCode, response.Header}, string(body), err
}

func (a httpArgs) decode(c *funcs.Call, result *value.Map, contentType string) error {
	format := a.DecodeType
	if format == "auto" {
		format = "plain"
		for _, known := range []string{"xml", "json", "yaml"} {
			if strings.Contains(cmp.Or(contentType, "json"), known) {
				format = known
			}
		}
	}
	if format == "plain" {
		result.Set("text", result.Get("body"))
		return nil
	}
	data, err := c.Invoke("slsutil.deserialize", []any{format, result.Get("body")}, nil)
	result.Set("dict", data)
	return err
}
