package api

import (
	"net/http"
	"strings"

	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/inventory"
	"github.com/brinemesh/brine/policy/access"
)

func (s *Server) inventoryRoutes() {
	parameters := []string{"target: Only the nodes that this picks.", "target_type: How the target is read.", "grains: The grains to give, with commas between, or * for all."}
	s.route("GET /inventory", onLeader, access.Read, "List nodes with their addresses, groups and grains.", answer(s.inventory).with(parameters...))
	s.route("GET /inventory/prometheus", onLeader, access.Read, "List nodes for Prometheus's HTTP service discovery.",
		answer(s.scrapeGroups).with(append(parameters, "port: The exporters' port.")...))
}

func (s *Server) inventory(r *http.Request) ([]client.InventoryNode, error) {
	query := r.URL.Query()
	return inventory.Lister{Fleet: s.Fleet, Groups: s.Groups, Preview: s.preview}.List(r.Context(), client.InventoryQuery{
		Selector: client.Selector{Target: query.Get("target"), TargetType: query.Get("target_type")},
		Grains:   strings.FieldsFunc(query.Get("grains"), func(c rune) bool { return c == ',' }),
	})
}

func (s *Server) scrapeGroups(r *http.Request) ([]client.ScrapeGroup, error) {
	port, err := number(r, "port")
	if err != nil || port < 1 || port > 65535 {
		return nil, apierr.Invalid("port must be that of the exporters, 1 to 65535, such as 9100")
	}
	nodes, err := s.inventory(r)
	return inventory.ScrapeGroups(nodes, int(port)), err
}
