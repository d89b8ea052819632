package inventory

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/netbox"
	"github.com/brinemesh/brine/master/client"
)

const (
	netBoxPage    = 250
	netBoxTimeout = time.Minute // for each page
)

// FromNetBox lists the devices that filters such as role=switch pick, or else the active
// ones. Unless site is given, each is in the site that has the slug of its NetBox site.
func FromNetBox(ctx context.Context, address, token string, filters []string, site string) (specs []client.DeviceRequest, _ error) {
	if err := netbox.Check(address); err != nil {
		return nil, err
	}
	if token == "" {
		return nil, errors.New("set NETBOX_TOKEN to a token that may read devices")
	}
	query := url.Values{}
	for _, filter := range filters {
		field, is, ok := strings.Cut(filter, "=")
		if !ok {
			return nil, fmt.Errorf("'%s' is not a filter such as role=switch", filter)
		}
		query.Add(field, is)
	}
	if !query.Has("status") {
		query.Set("status", "active")
	}
	address = strings.TrimSuffix(strings.TrimRight(address, "/"), "/api") + "/api"
	api := netbox.Client{URL: address, Token: token, PageSize: netBoxPage, Do: (&http.Client{Timeout: netBoxTimeout}).Do}
	devices, err := api.List(ctx, "dcim/devices", query)
	for _, device := range devices {
		if name := device.Text("name"); name != "" { // a patch panel need have none
			specs = append(specs, client.DeviceRequest{ID: name, Site: cmp.Or(site, device.Map("site").Text("slug"))})
		}
	}
	if err == nil && len(specs) == 0 {
		err = fmt.Errorf("NetBox has no named device with %s", query.Encode())
	}
	return specs, err
}
