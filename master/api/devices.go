package api

import (
	"errors"
	"net/http"

	"github.com/brinemesh/brine/master/client"
)

func (s *Server) deviceRoutes() {
	s.route("GET /devices", onLeader, answer(func(*http.Request) ([]client.Device, error) { return s.Devices.List(), nil }))
	s.route("POST /devices", onLeader, exchange(func(r *http.Request, specs []client.DeviceSpec) ([]client.DeviceChange, error) {
		return s.Devices.Add(r.Context(), user(r), specs)
	}))
	s.route("POST /devices/remove", onLeader, exchange(func(r *http.Request, ids []string) ([]client.DeviceChange, error) {
		return s.Devices.Remove(r.Context(), user(r), ids)
	}))
	s.route("GET /devices/history", leaderOrMe, answer(func(r *http.Request) ([]client.ConfigVersion, error) {
		return s.Devices.History(r.URL.Query().Get("id"))
	}))
	s.route("GET /devices/diff", leaderOrMe, answer(func(r *http.Request) (client.ConfigDiff, error) {
		from, badFrom := number(r, "from")
		to, badTo := number(r, "to")
		if err := errors.Join(badFrom, badTo); err != nil {
			return client.ConfigDiff{}, err
		}
		return s.Devices.Diff(r.URL.Query().Get("id"), int(from), int(to))
	}))
}
