package saltapi

import (
	"archive/tar"
	"cmp"
	"mime"
	"net/http"
	"net/url"
	"strings"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/caller"
)

// request is one that has been read, and whose caller is known if its route needs that.
type request struct {
	*http.Request
	w      http.ResponseWriter
	who    *caller.Caller
	text   string
	body   any
	status int
}

type guard bool

const (
	anyone   guard = false
	loggedIn guard = true
)

func (s *Server) addRoutes() {
	s.route("GET /{$}", anyone, func(*request) (any, error) { return value.MapOf("return", "Welcome", "clients", clientNames()), nil })
	s.route("POST /{$}", loggedIn, s.run)
	s.route("POST /run", anyone, s.run)
	s.route("POST /token", anyone, s.token)
	s.route("GET /keys", loggedIn, s.keys)
	s.route("GET /keys/{id}", loggedIn, s.keys)
	s.route("POST /keys", anyone, s.newKey)
	s.route("GET /stats", guard(!s.rest.StatsDisableAuth), func(*request) (any, error) { return &value.Map{}, nil })
	hook := "POST " + (&url.URL{Path: "/" + cmp.Or(strings.Trim(s.rest.WebhookURL, "/"), "hook")}).EscapedPath()
	s.route(hook, guard(!s.rest.WebhookDisableAuth), s.hook)
	s.route(hook+"/{tag...}", guard(!s.rest.WebhookDisableAuth), s.hook)
	s.mux.HandleFunc("GET /events", func(w http.ResponseWriter, r *http.Request) {
		if err := s.stream(w, r); err != nil {
			s.fail(w, r, err)
		}
	})
	if !s.rest.EnableSessions {
		return
	}
	s.route("GET /login", anyone, func(r *request) (any, error) {
		r.w.Header().Set("WWW-Authenticate", "Session")
		return value.MapOf("status", nil, "return", "Please log in"), nil
	})
	s.route("POST /login", anyone, s.logIn)
	s.route("POST /logout", loggedIn, s.logOut)
	s.route("GET /minions", loggedIn, s.minions)
	s.route("GET /minions/{id}", loggedIn, s.minions)
	s.route("POST /minions", loggedIn, s.startJobs)
	s.route("GET /jobs", loggedIn, func(r *request) (any, error) {
		return returned(s.execute(r, value.MapOf("client", "runner", "fun", "jobs.list_jobs")))
	})
	s.route("GET /jobs/{jid}", loggedIn, s.job)
}

// route adds one whose answer is what serve gives. If that is nil, serve has answered itself.
func (s *Server) route(pattern string, needs guard, serve func(*request) (any, error)) {
	s.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		if err := s.answer(&request{Request: r, w: w, status: http.StatusOK}, needs, serve); err != nil {
			s.fail(w, r, err)
		}
	})
}

func (s *Server) answer(r *request, needs guard, serve func(*request) (any, error)) (err error) {
	if needs == loggedIn {
		who, err := s.sessionOf(r.Request)
		if err != nil {
			return err
		}
		r.who = &who
	}
	mediaType, err := accepted(r.Request)
	if err != nil && r.Pattern != "POST /keys" {
		return err
	}
	if r.text, r.body, err = s.readBody(r.w, r.Request); err != nil {
		return err
	}
	out, err := serve(r)
	if err != nil || out == nil {
		return err
	}
	return write(r.w, mediaType, r.status, out)
}

// commands gives the body as Salt's lowstate: a list of mappings, or one.
func (r *request) commands() ([]*value.Map, error) {
	if one, ok := r.body.(*value.Map); ok && one.Len() > 0 {
		return []*value.Map{one}, nil
	}
	items, ok := value.Items(r.body)
	commands := make([]*value.Map, len(items))
	for i := 0; ok && i < len(items); i++ {
		commands[i], ok = items[i].(*value.Map)
	}
	if !ok || len(commands) > MaxCommands {
		return nil, refusal(http.StatusBadRequest, "Lowstates must be a list, of at most %d mappings", MaxCommands)
	}
	return commands, nil
}

// first gives the body's first command.
func (r *request) first() (*value.Map, error) {
	commands, err := r.commands()
	if err != nil || len(commands) == 0 {
		return nil, cmp.Or(err, refusal(http.StatusBadRequest, "the list is empty"))
	}
	return commands[0], nil
}

func returned(results []any, err error) (any, error) {
	return value.MapOf("return", value.NewList(results...)), err
}

func (s *Server) run(r *request) (any, error) {
	commands, err := r.commands()
	if err != nil {
		return nil, err
	}
	return returned(s.execute(r, commands...))
}

func (s *Server) minions(r *request) (any, error) {
	return returned(s.execute(r, value.MapOf("client", "local", "tgt", cmp.Or(r.PathValue("id"), "*"), "fun", "grains.items")))
}

func (s *Server) startJobs(r *request) (any, error) {
	commands, err := r.commands()
	if err != nil {
		return nil, err
	}
	for _, command := range commands {
		command.Set("client", "local_async")
	}
	started, err := s.execute(r, commands...)
	links := value.NewList()
	for _, job := range started {
		if job, _ := job.(*value.Map); job.Has("jid") {
			links.Items = append(links.Items, value.MapOf("href", "/jobs/"+job.Text("jid")))
		}
	}
	r.status = http.StatusAccepted
	return value.MapOf("return", value.NewList(started...), "_links", value.MapOf("jobs", links)), err
}

// one executes a command whose result is one mapping.
func (s *Server) one(r *request, command *value.Map) (*value.Map, error) {
	results, err := s.execute(r, command)
	if err != nil {
		return nil, err
	}
	result, ok := results[0].(*value.Map)
	if !ok {
		return nil, refusal(http.StatusBadRequest, "%s", value.Str(results[0]))
	}
	return result, nil
}

func (s *Server) job(r *request) (any, error) {
	info, err := s.one(r, value.MapOf("client", "runner", "fun", "jobs.list_job", "jid", r.PathValue("jid")))
	returns := &value.Map{}
	for id, result := range info.Map("Result").All() {
		result, _ := result.(*value.Map)
		returns.Set(id, result.Get("return"))
	}
	return value.MapOf("info", value.NewList(info), "return", value.NewList(returns)), err
}

func (s *Server) keys(r *request) (any, error) {
	command := value.MapOf("client", "wheel", "fun", "key.list_all")
	if id := r.PathValue("id"); id != "" {
		command.Update(value.MapOf("fun", "key.finger", "match", id))
	}
	result, err := s.one(r, command)
	return value.MapOf("return", result.Map("data").Get("return")), err
}

// newKey answers with a tar file of a key pair that is accepted already.
func (s *Server) newKey(r *request) (any, error) {
	command, err := r.first()
	if err != nil {
		return nil, err
	}
	command.Update(value.MapOf("client", "wheel", "fun", "key.gen_accept"))
	if id, ok := command.Delete("mid"); ok {
		command.Set("id_", id)
	}
	result, err := s.one(r, command)
	if err != nil {
		return nil, err
	}
	pair := result.Map("data").Map("return")
	if pair == nil {
		return nil, refusal(http.StatusBadRequest, "%s", value.Str(result.Map("data").Get("return")))
	}
	h := r.w.Header()
	h.Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": "saltkeys-" + value.Str(command.Get("id_")) + ".tar"}))
	h.Set("Content-Type", "application/x-tar")
	h.Set("Cache-Control", "no-store")
	archive := tar.NewWriter(r.w)
	for _, file := range [][2]string{{"minion.pub", pair.Text("pub")}, {"minion.pem", pair.Text("priv")}} {
		// These fail only if the caller has left.
		_ = archive.WriteHeader(&tar.Header{Name: file[0], Mode: 0o600, Size: int64(len(file[1]))})
		_, _ = archive.Write([]byte(file[1]))
	}
	_ = archive.Close()
	return nil, nil
}
