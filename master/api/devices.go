package api

import (
	"context"
	"errors"
	"net/http"

	"github.com/brinemesh/brine/internal/confmask"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/policy/access"
)

func (s *Server) deviceRoutes() {
	s.route("GET /devices", onLeader, access.Read, "List devices.", answer(func(*http.Request) ([]client.Device, error) { return s.Devices.List(), nil }))
	s.route("POST /devices", onLeader, access.Admin, "Add or change devices.", exchange(func(r *http.Request, specs []client.DeviceRequest) ([]client.DeviceChange, error) {
		return s.Devices.Add(r.Context(), user(r), specs)
	}))
	s.route("POST /devices/remove", onLeader, access.Admin, "Remove devices.", exchange(func(r *http.Request, ids []string) ([]client.DeviceChange, error) {
		return s.Devices.Remove(r.Context(), user(r), ids)
	}))
	s.route("GET /devices/history", leaderOrMe, access.Read, "List the saved configurations of a device.", answer(func(r *http.Request) ([]client.ConfigVersion, error) {
		return s.Devices.History(r.URL.Query().Get("id"))
	}).with("id: The device's."))
	s.route("GET /devices/diff", leaderOrMe, access.Read, "Compare two configurations of a device.", answer(func(r *http.Request) (client.ConfigDiff, error) {
		from, badFrom := number(r, "from")
		to, badTo := number(r, "to")
		if err := errors.Join(badFrom, badTo); err != nil {
			return client.ConfigDiff{}, err
		}
		return s.deviceDiff(r.Context(), r.URL.Query().Get("id"), int(from), int(to))
	}).with("id: The device's.", "from: The older version.", "to: The newer version."))
}

// deviceDiff also hides the secrets of the device's pillar, wherever they stand in its configuration.
func (s *Server) deviceDiff(ctx context.Context, id string, from, to int) (client.ConfigDiff, error) {
	diff, err := s.Devices.Diff(id, from, to)
	if err != nil {
		return client.ConfigDiff{}, err
	}
	view, err := s.Pillars.View(ctx, "")
	if err != nil {
		return client.ConfigDiff{}, err
	}
	held, err := view.Held(ctx, []string{id})
	if err != nil {
		return client.ConfigDiff{}, err
	}
	packed, _ := held.Get(id).(value.Packed)
	pillar, err := packed.Map()
	if err != nil {
		return client.ConfigDiff{}, err
	}
	diff.Diff = confmask.Secrets{}.With(pillar.Get("proxy")).HideIn(diff.Diff)
	return diff, nil
}
