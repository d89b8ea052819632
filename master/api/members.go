package api

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"time"

	"github.com/brinemesh/brine/master/audit"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/policy/access"
)

// backupStall is how long a caller may leave a backup unread. Meanwhile the state file cannot reuse its pages.
const backupStall = time.Minute

func (s *Server) memberRoutes() {
	// Not on the leader, whose term the removal may end.
	s.route("POST /masters/remove", onMe, access.Admin, "Remove a master.", exchange(func(r *http.Request, m client.MemberRequest) (string, error) {
		return s.Cluster.RemoveMaster(context.WithoutCancel(r.Context()), user(r), m.Name)
	}))
	s.route("POST /relays/revoke", onLeader, access.Admin, "Revoke a relay.", exchange(func(r *http.Request, m client.MemberRequest) (string, error) {
		return m.Name, s.Cluster.Revoke(r.Context(), user(r), m.Name)
	}))
	s.route("GET /backup", onMe, access.Admin, "Download a backup.", handler{serve: s.backup})
}

func (s *Server) backup(w http.ResponseWriter, r *http.Request) error {
	// A backup matters most when there is no quorum, so one that cannot be audited is only logged.
	unaudited := s.Cluster.Group.Check()
	if unaudited == nil {
		unaudited = s.Audit.Record(r.Context(), audit.By(r.Context()).Did("backup.take", s.Cluster.Name()))
	}
	s.Log.Info("a backup is being taken", "user", user(r), "audited", unaudited == nil)
	w.Header().Set("Content-Type", "application/gzip")
	w.Header().Set("Cache-Control", "no-store")
	out := &download{Writer: w, control: http.NewResponseController(w)}
	buffer := bufio.NewWriterSize(out, 64<<10)
	err := s.Cluster.Backup(r.Context(), buffer)
	if err == nil {
		err = buffer.Flush()
	}
	if err != nil && out.begun {
		s.Log.Warn("a backup broke off", "error", err)
		panic(http.ErrAbortHandler) // so that the caller sees it break off
	}
	return err
}

// download is a reply that its reader may not stall.
type download struct {
	io.Writer
	control *http.ResponseController
	begun   bool
}

func (d *download) Write(p []byte) (int, error) {
	d.begun = true
	if err := d.control.SetWriteDeadline(time.Now().Add(backupStall)); err != nil {
		return 0, err
	}
	return d.Writer.Write(p)
}
