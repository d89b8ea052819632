// Package api serves a master's HTTP API, which package client describes, on
// Unix sockets and over HTTPS. A master that does not lead passes each request
// on to the one that does.
//
// Each feature adds its routes in a file of its own, through [Server.route].
package api

import (
	"log/slog"
	"net/http"
	"time"

	"github.com/brinemesh/brine/master/audit"
	"github.com/brinemesh/brine/master/automation/calls"
	"github.com/brinemesh/brine/master/automation/deeds"
	"github.com/brinemesh/brine/master/automation/drift"
	"github.com/brinemesh/brine/master/automation/enrollment"
	"github.com/brinemesh/brine/master/automation/reactor"
	"github.com/brinemesh/brine/master/automation/returners"
	"github.com/brinemesh/brine/master/automation/rollout"
	"github.com/brinemesh/brine/master/automation/runbook"
	"github.com/brinemesh/brine/master/automation/scheduler"
	"github.com/brinemesh/brine/master/cluster"
	"github.com/brinemesh/brine/master/console"
	"github.com/brinemesh/brine/master/control"
	"github.com/brinemesh/brine/master/devices"
	"github.com/brinemesh/brine/master/events"
	"github.com/brinemesh/brine/master/fleet"
	"github.com/brinemesh/brine/master/gate"
	"github.com/brinemesh/brine/master/groups"
	"github.com/brinemesh/brine/master/idempotency"
	"github.com/brinemesh/brine/master/jobs"
	"github.com/brinemesh/brine/master/leader"
	"github.com/brinemesh/brine/master/login"
	"github.com/brinemesh/brine/master/login/throttle"
	"github.com/brinemesh/brine/master/pillars"
	"github.com/brinemesh/brine/master/plugins"
	"github.com/brinemesh/brine/master/projects"
	"github.com/brinemesh/brine/master/releases"
	"github.com/brinemesh/brine/master/resource"
	"github.com/brinemesh/brine/master/revision"
	"github.com/brinemesh/brine/master/status"
	"github.com/brinemesh/brine/master/tokens"
	"github.com/brinemesh/brine/master/users"
	"github.com/brinemesh/brine/policy/funcs"
)

const prefix = "/api/v1"

// Config holds a server's collaborators.
type Config struct {
	Cluster   *cluster.Cluster
	Office    *leader.Office
	Groups    *groups.Store
	Control   *control.Store
	Gate      *gate.Gate
	Jobs      *jobs.Store
	Fleet     *fleet.Fleet
	Devices   *devices.Store
	Events    *events.Log
	Revisions *revision.Store
	Projects  *projects.Service
	Plugins   *plugins.Plugins
	Pillars   *pillars.Service
	Calls     *calls.Service
	Doer      *deeds.Doer
	Reactor   *reactor.Reactor
	Scheduler *scheduler.Scheduler
	Returners *returners.Service
	Tokens    *tokens.Store
	Users     *users.Directory
	Logins    *login.Service
	Once      *idempotency.Keys
	Status    *status.Reporter
	Releases  releases.Census
	Audit     *audit.Log
	Resources *resource.Store

	Rollouts    *rollout.Store
	Drift       *drift.Store
	Runbooks    *runbook.Service
	Enrollments *enrollment.Service

	// Runners are offered beside the built-in ones.
	Runners []*funcs.Func
	// Address is the HOST:PORT at which browsers reach this master, or "".
	Address string
	Log     *slog.Logger
}

// Server is safe for concurrent use.
type Server struct {
	Config
	mux    *http.ServeMux
	routes []route
	passed *streamListener

	rate, refusals *throttle.Limiter
}

// New returns a server with all its routes.
func New(config Config) *Server {
	s := &Server{Config: config, mux: http.NewServeMux(), passed: newStreamListener()}
	s.rate, s.refusals = throttle.New(RequestBurst, time.Second/RequestRate), throttle.New(RefusalBurst, time.Second)
	s.jobRoutes()
	s.controlRoutes()
	s.fleetRoutes()
	s.deviceRoutes()
	s.eventRoutes()
	s.runnerRoutes()
	s.automationRoutes()
	s.rolloutRoutes()
	s.runbookRoutes()
	s.publishRoutes()
	s.gitRoutes()
	s.pillarRoutes()
	s.trustRoutes()
	s.sessionRoutes()
	s.userRoutes()
	s.documentRoutes()
	s.memberRoutes()
	s.monitorRoutes()
	s.resourceRoutes()
	s.auditRoutes()
	s.exportRoutes()
	s.inventoryRoutes()
	s.browseRoutes()
	console.Mount(s.mux)
	s.mux.HandleFunc("/", s.noRoute)
	return s
}
