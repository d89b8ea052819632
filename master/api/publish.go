package api

import (
	"context"
	"encoding/hex"
	"errors"
	"io"
	"net/http"

	"github.com/brinemesh/brine/internal/tree/archive"
	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/master/audit"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/revision"
	"github.com/brinemesh/brine/policy/access"
)

func (s *Server) publishRoutes() {
	s.route("GET /revisions/contents", onLeader, access.Admin, "List the hashes of what is published.", answer(s.contents))
	s.route("POST /revisions", onLeader, access.Admin, "Publish an archive of states and pillar.", answer(s.publish).with(
		"env: The saltenv.", "allow_empty: true publishes a tree without files.", "drop_folders: true stops serving the folders of a Salt config."))
}

func (s *Server) contents(r *http.Request) (map[string][]string, error) {
	contents, err := s.Revisions.Contents(r.Context())
	texts := map[string][]string{}
	for part, sums := range contents {
		texts[part] = make([]string, len(sums))
		for i, sum := range sums {
			texts[part][i] = hex.EncodeToString(sum[:])
		}
	}
	return texts, err
}

func (s *Server) publish(r *http.Request) (client.PublishResult, error) {
	// A caller that is still sending might not get to read a refusal.
	defer func() { _, _ = io.Copy(io.Discard, io.LimitReader(r.Body, archive.MaxBytes)) }()
	var request revision.Publication
	flags := map[string]*bool{"allow_empty": &request.AllowEmpty, "drop_folders": &request.DropFolders}
	for name, values := range r.URL.Query() {
		switch text := values[0]; {
		case name == "env":
			request.Env = text
		case flags[name] != nil && (text == "true" || text == "false"):
			*flags[name] = text == "true"
		default:
			return client.PublishResult{}, apierr.Invalid("%.40s=%.40s is not env=NAME, allow_empty=true or drop_folders=true", name, text)
		}
	}
	outcome, err := s.Revisions.Publish(r.Context(), request, r.Body)
	if errors.Is(err, revision.ErrRefused) {
		err = apierr.Invalid("%v", err)
	}
	if err != nil {
		return client.PublishResult{}, err
	}
	entry := audit.By(r.Context()).Did("revision.publish", outcome.Revision.ID, "env", request.Env)
	if err := s.Audit.Record(context.WithoutCancel(r.Context()), entry); err != nil {
		return client.PublishResult{}, apierr.Uncertain("it is published, but the audit log does not say so: %v; publish it again", err)
	}
	return client.PublishResult{Revision: outcome.Revision.ID, States: client.FileCounts(outcome.States), Pillar: client.FileCounts(outcome.Pillar)}, nil
}
