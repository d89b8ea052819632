package docker

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/pyjson"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
)

const (
	defaultURL = "unix:///var/run/docker.sock"
	maxAnswer  = 16 << 20
	// maxSilence is how long the engine may say nothing, as while it unpacks a layer.
	maxSilence = 10 * time.Minute
)

// engine is a host's Docker or Podman.
type engine struct {
	c        *funcs.Call
	url      string
	patience time.Duration
}

func engineOf(c *funcs.Call) engine {
	configured, _ := c.Invoke("config.get", []any{"docker.url"}, nil) // without it there is no setting
	return engine{c, cmp.Or(value.Text(configured), os.Getenv("DOCKER_HOST"), defaultURL), maxSilence}
}

type patienceArgs struct {
	Seconds int `arg:"client_timeout" help:"Seconds for which the engine may say nothing; 600 unless given."`
}

func (a patienceArgs) engine(c *funcs.Call) engine {
	e := engineOf(c)
	e.patience = cmp.Or(time.Duration(a.Seconds)*time.Second, e.patience)
	return e
}

// refusal is an answer of the engine that reports a failure.
type refusal struct {
	status  int
	message string
}

func (r *refusal) Error() string { return fmt.Sprintf("Error %d: %s", r.status, r.message) }

// query spells keys and values, given in turn. None is left out.
func query(pairs ...any) string {
	values := url.Values{}
	for pair := range slices.Chunk(pairs, 2) {
		if v := value.From(pair[1]); v != nil {
			text, isText := v.(string)
			if !isText {
				text = strings.ToLower(value.Str(v))
			}
			values.Set(value.Str(pair[0]), text)
		}
	}
	return "?" + values.Encode()
}

// pathOf keeps a name from being read as more of the path. Only images have slashes.
func pathOf(kind, name string) string {
	escaped := url.PathEscape(name)
	if kind == "images" && !strings.Contains(name, "..") {
		escaped = strings.ReplaceAll(escaped, "%2F", "/")
	}
	return "/" + kind + "/" + escaped
}

// exchange makes a request, and hands each line of its answer to take.
func (e engine) exchange(method, path string, header http.Header, body io.Reader, take func(line string) error) error {
	scheme, address, _ := strings.Cut(e.url, "://")
	network := map[string]string{"unix": "unix", "tcp": "tcp", "http": "tcp"}[scheme]
	if network == "" || os.Getenv("DOCKER_TLS_VERIFY") != "" {
		return fmt.Errorf("the engine at %s cannot be used: only unix:// and tcp:// without TLS are supported", e.url)
	}
	ctx, cancel := context.WithCancelCause(e.c.Ctx)
	defer cancel(nil)
	silence := time.AfterFunc(e.patience, func() { cancel(fmt.Errorf("the engine said nothing for %v", e.patience)) })
	defer silence.Stop()
	request, err := http.NewRequestWithContext(ctx, method, "http://docker"+path, body)
	if err != nil {
		return err
	}
	request.Header = header
	transport := http.Transport{DisableKeepAlives: true, DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, address)
	}}
	reply, err := transport.RoundTrip(request)
	if err != nil {
		return fmt.Errorf("the engine at %s does not answer (%w); start it, or set docker.url", e.url, err)
	}
	defer reply.Body.Close()
	lines := bufio.NewScanner(reply.Body)
	lines.Buffer(nil, maxAnswer)
	if reply.StatusCode >= http.StatusMultipleChoices && reply.StatusCode != http.StatusNotModified {
		lines.Scan()
		return &refusal{reply.StatusCode, cmp.Or(parseObject(lines.Text()).Text("message"), lines.Text(), reply.Status)}
	}
	for err == nil && lines.Scan() {
		silence.Reset(e.patience)
		err = take(lines.Text())
	}
	return cmp.Or(err, lines.Err())
}

func parseObject(text string) *value.Map {
	parsed, _ := pyjson.Load(text)
	object, _ := parsed.(*value.Map)
	return object
}

// call sends and receives JSON. body may be nil.
func (e engine) call(method, path string, body *value.Map) (answer any, err error) {
	text := ""
	if body != nil {
		if text, err = pyjson.Dump(body, pyjson.Options{}); err != nil {
			return nil, err
		}
	}
	err = e.exchange(method, path, http.Header{"Content-Type": {"application/json"}}, strings.NewReader(text), func(line string) (err error) {
		if strings.HasPrefix(line, "{") || strings.HasPrefix(line, "[") { // Podman also says a bare OK
			answer, err = pyjson.Load(line)
		}
		return err
	})
	return answer, err
}

func (e engine) post(path string, body *value.Map) (*value.Map, error) {
	answer, err := e.call(http.MethodPost, path, body)
	object, _ := answer.(*value.Map)
	return object, err
}

// follow makes a request whose answer is a stream of progress, in which a failure may come late.
func (e engine) follow(path string, header http.Header, body io.Reader, see func(event *value.Map)) error {
	return e.exchange(http.MethodPost, path, header, body, func(line string) error {
		event := parseObject(line)
		if failure := cmp.Or(event.Map("errorDetail").Text("message"), event.Text("error")); failure != "" {
			return errors.New(failure)
		}
		see(event)
		return nil
	})
}

// inspect describes one of the containers, images, networks or volumes.
func (e engine) inspect(kind, name string) (*value.Map, error) {
	if name == "" {
		return nil, errors.New("the name is empty")
	}
	path := pathOf(kind, name)
	if kind == "containers" || kind == "images" {
		path += "/json"
	}
	answer, err := e.call(http.MethodGet, path, nil)
	object, _ := answer.(*value.Map)
	return object, err
}

// find is inspect that gives nil for what does not exist. A name is never taken
// for the start of another's id, as the engine would take it.
func (e engine) find(kind, name string) (*value.Map, error) {
	const shortID = 12
	found, err := e.inspect(kind, name)
	if refused, ok := errors.AsType[*refusal](err); ok && refused.status == http.StatusNotFound {
		return nil, nil
	}
	if kind != "images" && len(name) < shortID && strings.TrimPrefix(found.Text("Name"), "/") != name {
		return nil, err
	}
	return found, err
}

func (e engine) remove(kind, name string, force bool) error {
	_, err := e.call(http.MethodDelete, pathOf(kind, name)+query("force", force), nil)
	return err
}
