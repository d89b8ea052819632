package pillar

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/brinemesh/brine/internal/netbox"
	"github.com/brinemesh/brine/internal/value"
)

// netBox is the source netbox: the device or virtual machine that has the node's id as its name.
type netBox struct {
	URL       string `arg:"api_url,required" help:"The address of NetBox's API."`
	Token     string `arg:"api_token,required" help:"A token that may read."`
	Devices   bool   `arg:"devices" default:"true" help:"Look among devices."`
	Machines  bool   `arg:"virtual_machines" help:"Look among virtual machines."`
	Ports     bool   `arg:"interfaces" help:"Read the interfaces, for the next two."`
	Addresses bool   `arg:"interface_ips" help:"Add the interfaces with their addresses."`
	Connected bool   `arg:"connected_devices" help:"Add the devices at the other end of its cables."`
	Site      bool   `arg:"site_details" default:"true" help:"Add all of its site."`
	Prefixes  bool   `arg:"site_prefixes" default:"true" help:"Add its site's prefixes."`
	Proxy     bool   `arg:"proxy_return" default:"true" help:"Add the key proxy, from its platform and primary address."`
	Username  string `arg:"proxy_username" help:"The user in proxy."`
	Key       string `arg:"destination_pillar_key" default:"netbox" help:"Where to put the data, with colons between keys."`
	PageSize  int    `arg:"api_query_result_limit" help:"How many objects to ask for at a time."`
}

func (s *netBox) check() ([]string, error) {
	switch {
	case !s.Devices && !s.Machines:
		return nil, errors.New("one of devices and virtual_machines must be true")
	case s.Addresses && !s.Ports && !s.Connected:
		return nil, errors.New("interface_ips needs interfaces: true")
	case s.PageSize < 0:
		return nil, errors.New("api_query_result_limit must be above 0")
	}
	return nil, netbox.Check(s.URL)
}

// read differs from Salt in that a NetBox that fails is an error: states must not run on half a pillar.
func (s *netBox) read(r *run, _ *value.Map) (merged, error) {
	if r.HTTP == nil {
		return merged{}, errors.New("NetBox cannot be asked from here")
	}
	q := netBoxQuery{netBox: s, ctx: r.ctx, api: netbox.Client{URL: s.URL, Token: s.Token, PageSize: s.PageSize, Do: r.HTTP}}
	node := q.find(r.ID)
	if node == nil || s.Proxy && (node.Get("platform") == nil || node.Get("primary_ip") == nil) {
		return merged{}, q.err // as in Salt, a node that can have no proxy gets nothing
	}
	q.addInterfaces(node)
	q.addSite(node)
	const source = "ext_pillar netbox"
	found := r.single(source, node).under(strings.Split(s.Key, ":"))
	if proxy := q.proxyOf(node); proxy != nil {
		found.replace(r.single(source, value.MapOf("proxy", proxy)))
	}
	return found, q.err
}

// netBoxQuery keeps the first failure, and asks nothing after it.
type netBoxQuery struct {
	*netBox
	ctx context.Context
	api netbox.Client
	err error
}

func (q *netBoxQuery) list(kind, field string, is any) (found []*value.Map) {
	if q.err == nil {
		found, q.err = q.api.List(q.ctx, kind, url.Values{field: {value.Str(is)}})
	}
	return found
}

func (q *netBoxQuery) get(kind string, brief *value.Map) (found *value.Map) {
	if q.err == nil {
		found, q.err = q.api.Get(q.ctx, kind, brief.Get("id"))
	}
	return found.Clone()
}

func (q *netBoxQuery) find(id string) *value.Map {
	var nodes []*value.Map
	look := func(kind, nodeType string) {
		for _, node := range q.list(kind, "name", id) {
			node.Set("node_type", nodeType)
			nodes = append(nodes, node)
		}
	}
	if q.Devices {
		look("dcim/devices", "device")
	}
	if q.Machines {
		look("virtualization/virtual-machines", "virtual-machine")
	}
	if len(nodes) > 1 {
		q.err = fmt.Errorf("NetBox has %d objects named %s: rename all but one", len(nodes), id)
	}
	if len(nodes) != 1 {
		return nil
	}
	return nodes[0]
}

func (q *netBoxQuery) addInterfaces(node *value.Map) {
	if !q.Addresses && !q.Connected {
		return
	}
	kind, owner := "dcim/interfaces", "device"
	if node.Text("node_type") != owner {
		kind, owner = "virtualization/interfaces", "virtual_machine"
	}
	ports := q.list(kind, owner+"_id", node.Get("id"))
	var addresses []*value.Map
	if q.Addresses && len(ports) > 0 {
		addresses = q.list("ipam/ip-addresses", owner+"_id", node.Get("id"))
	}
	listed := value.NewList()
	for _, port := range ports {
		if port.Delete(owner); len(addresses) > 0 {
			port.Set("ip_addresses", addressesOf(port, addresses))
		}
		listed.Items = append(listed.Items, port)
	}
	if len(ports) > 0 {
		node.Set("interfaces", listed)
	}
	if q.Connected {
		node.Set("connected_devices", q.neighbours(ports))
	}
}

func addressesOf(port *value.Map, addresses []*value.Map) *value.List {
	own := value.NewList()
	for _, address := range addresses {
		if address.Get("assigned_object_id") == port.Get("id") {
			for _, key := range []string{"assigned_object_type", "assigned_object_id", "assigned_object"} {
				address.Delete(key)
			}
			own.Items = append(own.Items, address)
		}
	}
	return own
}

// neighbours gives the devices at the far ends of some interfaces, by NetBox's id.
func (q *netBoxQuery) neighbours(ports []*value.Map) *value.Map {
	found := &value.Map{}
	for _, port := range ports {
		ends, _ := value.Items(port.Get("connected_endpoints"))
		for _, end := range ends {
			far, _ := end.(*value.Map)
			id, known := far.Map("device").Get("id").(int64)
			if _, seen := found.Lookup(id); known && !seen {
				found.Set(id, q.get("dcim/devices", far.Map("device")))
			}
		}
	}
	return found
}

func (q *netBoxQuery) addSite(node *value.Map) {
	site := node.Map("site")
	if site == nil {
		return // a virtual machine need have none
	}
	if q.Site {
		site = q.get("dcim/sites", site)
		node.Set("site", site)
	}
	if q.Prefixes {
		prefixes := value.NewList()
		for _, prefix := range q.list("ipam/prefixes", "site_id", site.Get("id")) {
			prefix.Delete("site")
			prefix.Delete("scope")
			prefixes.Items = append(prefixes.Items, prefix)
		}
		site.Set("prefixes", prefixes)
	}
}

// proxyOf takes the driver from the platform's napalm_driver, which since NetBox 3.6 can only be a custom field.
func (q *netBoxQuery) proxyOf(node *value.Map) *value.Map {
	if !q.Proxy {
		return nil
	}
	platform := q.get("dcim/platforms", node.Map("platform"))
	driver := cmp.Or(platform.Text("napalm_driver"), platform.Map("custom_fields").Text("napalm_driver"))
	if driver == "" {
		return nil
	}
	host, _, _ := strings.Cut(node.Map("primary_ip").Text("address"), "/")
	proxy := value.MapOf("host", host, "driver", driver, "proxytype", "napalm")
	if q.Username != "" {
		proxy.Set("username", q.Username)
	}
	return proxy
}
