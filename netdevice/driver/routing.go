package driver

import "context"

// BGPGetter serves bgp.neighbors.
type BGPGetter interface {
	// BGPNeighbors lists the neighbour with an address, or with "" all of them.
	BGPNeighbors(ctx context.Context, address string) (BGPNeighbors, error)
}

// BGPNeighbors has neighbours by VRF, then remote AS.
type BGPNeighbors map[string]map[int][]BGPNeighbor

// Add records a neighbour in a VRF.
func (b BGPNeighbors) Add(vrf string, n BGPNeighbor) {
	if b[vrf] == nil {
		b[vrf] = map[int][]BGPNeighbor{}
	}
	b[vrf][n.RemoteAS] = append(b[vrf][n.RemoteAS], n)
}

// BGPNeighbor is one BGP session.
type BGPNeighbor struct {
	Up                     bool   `salt:"up"`
	LocalAS                int    `salt:"local_as"`
	RemoteAS               int    `salt:"remote_as"`
	RouterID               string `salt:"router_id"`
	LocalAddress           string `salt:"local_address"`
	RoutingTable           string `salt:"routing_table"`
	LocalAddressConfigured bool   `salt:"local_address_configured"`
	LocalPort              int    `salt:"local_port"`
	RemoteAddress          string `salt:"remote_address"`
	RemotePort             int    `salt:"remote_port"`
	Multihop               bool   `salt:"multihop"`
	Multipath              bool   `salt:"multipath"`
	RemovePrivateAS        bool   `salt:"remove_private_as"`
	ImportPolicy           string `salt:"import_policy"`
	ExportPolicy           string `salt:"export_policy"`
	InputMessages          int    `salt:"input_messages"`
	OutputMessages         int    `salt:"output_messages"`
	InputUpdates           int    `salt:"input_updates"`
	OutputUpdates          int    `salt:"output_updates"`
	MessagesQueuedOut      int    `salt:"messages_queued_out"`
	State                  string `salt:"connection_state"`
	PreviousState          string `salt:"previous_connection_state"`
	LastEvent              string `salt:"last_event"`
	Suppress4ByteAS        bool   `salt:"suppress_4byte_as"`
	LocalASPrepend         bool   `salt:"local_as_prepend"`
	Holdtime               int    `salt:"holdtime"`
	ConfiguredHoldtime     int    `salt:"configured_holdtime"`
	Keepalive              int    `salt:"keepalive"`
	ConfiguredKeepalive    int    `salt:"configured_keepalive"`
	ActivePrefixes         int    `salt:"active_prefix_count"`
	ReceivedPrefixes       int    `salt:"received_prefix_count"`
	AcceptedPrefixes       int    `salt:"accepted_prefix_count"`
	SuppressedPrefixes     int    `salt:"suppressed_prefix_count"`
	AdvertisedPrefixes     int    `salt:"advertised_prefix_count"`
	Flaps                  int    `salt:"flap_count"`
}

// RouteGetter serves route.show.
type RouteGetter interface {
	// Routes lists, by prefix, the routes to an address or prefix. A protocol other than "" keeps only its own.
	Routes(ctx context.Context, destination, protocol string) (map[string][]Route, error)
}

// Route is one next hop of a prefix. Age is in seconds.
type Route struct {
	Protocol        string         `salt:"protocol"`
	Active          bool           `salt:"current_active"`
	LastActive      bool           `salt:"last_active"`
	Age             int            `salt:"age"`
	NextHop         string         `salt:"next_hop"`
	Interface       string         `salt:"outgoing_interface"`
	SelectedNextHop bool           `salt:"selected_next_hop"`
	Preference      int            `salt:"preference"`
	InactiveReason  string         `salt:"inactive_reason"`
	RoutingTable    string         `salt:"routing_table"`
	Attributes      map[string]any `salt:"protocol_attributes"`
}
