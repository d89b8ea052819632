// Package netbox reads from NetBox's REST API.
package netbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/internal/pyjson"
	"github.com/brinemesh/brine/internal/value"
)

// Limits on what is read.
const (
	MaxPageBytes = 32 << 20
	MaxItems     = 100_000
)

// Client reads one NetBox.
type Client struct {
	URL   string // of the API, such as https://netbox.example.com/api
	Token string
	// PageSize is how many items to ask for at a time; NetBox decides if it is 0.
	PageSize int
	Do       func(*http.Request) (*http.Response, error)
}

// Check refuses an address that cannot be a NetBox's.
func Check(address string) error {
	if u, err := url.Parse(address); err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil || u.RawQuery != "" {
		return errors.New("the address of NetBox must be like https://netbox.example.com/api, without a password or a query")
	}
	return nil
}

// Get gives one object of a kind such as "dcim/sites".
func (c Client) Get(ctx context.Context, kind string, id any) (*value.Map, error) {
	return c.fetch(ctx, kind+"/"+url.PathEscape(value.Str(id)), nil)
}

// List gives every object of a kind that a filter picks. It counts the pages itself:
// behind a proxy, NetBox's link to the next one may name another host.
func (c Client) List(ctx context.Context, kind string, filter url.Values) (all []*value.Map, _ error) {
	query := url.Values{}
	maps.Copy(query, filter)
	if c.PageSize > 0 {
		query.Set("limit", strconv.Itoa(c.PageSize))
	}
	for {
		query.Set("offset", strconv.Itoa(len(all)))
		page, err := c.fetch(ctx, kind, query)
		if err != nil {
			return nil, err
		}
		items, isList := value.Items(page.Get("results"))
		for _, item := range items {
			object, isMap := item.(*value.Map)
			all, isList = append(all, object), isList && isMap
		}
		switch {
		case !isList:
			return nil, fmt.Errorf("NetBox gave no list of %s: check that the address ends in /api", kind)
		case len(all) > MaxItems:
			return nil, fmt.Errorf("NetBox has more than %d of %s: narrow the filter", MaxItems, kind)
		case page.Get("next") == nil || len(items) == 0:
			return all, nil
		}
	}
}

func (c Client) fetch(ctx context.Context, path string, query url.Values) (*value.Map, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimRight(c.URL, "/")+"/"+path+"/?"+query.Encode(), nil)
	if err != nil {
		return nil, err
	}
	scheme := "Token "
	if strings.HasPrefix(c.Token, "nbt_") { // the tokens of NetBox 4.5 and later
		scheme = "Bearer "
	}
	request.Header.Set("Authorization", scheme+c.Token)
	request.Header.Set("Accept", "application/json")
	response, err := c.Do(request)
	if err != nil {
		return nil, fmt.Errorf("ask NetBox: %w", err)
	}
	defer response.Body.Close()
	text, err := io.ReadAll(io.LimitReader(response.Body, MaxPageBytes+1))
	data, _ := pyjson.Load(string(text))
	object, isMap := data.(*value.Map)
	switch {
	case err != nil:
		return nil, fmt.Errorf("read NetBox's answer: %w", err)
	case len(text) > MaxPageBytes:
		return nil, fmt.Errorf("a page of %s has more than %d MiB: ask for fewer at a time", path, MaxPageBytes>>20)
	case !isMap:
		return nil, fmt.Errorf("%s answered %s, and not as NetBox does: check that the address ends in /api", c.URL, response.Status)
	case response.StatusCode != http.StatusOK:
		return nil, fmt.Errorf("NetBox answered %s for %s: %.200s; check the token and the filter", response.Status, path, text)
	}
	return object, nil
}
