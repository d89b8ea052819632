package client

import (
	"context"
	"io"
	"net/http"
)

// MemberRequest names a master or a relay.
type MemberRequest struct {
	Name string `json:"name"`
}

// RemoveMaster takes a master, given by name or address, out of the cluster for
// good, and returns its name. It is refused if the rest would have no quorum.
func (c *Client) RemoveMaster(ctx context.Context, master string) (string, error) {
	return call[string](ctx, c, http.MethodPost, "/masters/remove", MemberRequest{Name: master})
}

// RevokeRelay shuts a relay out for good. The targets that it had open become unknown.
func (c *Client) RevokeRelay(ctx context.Context, relay string) error {
	_, err := call[string](ctx, c, http.MethodPost, "/relays/revoke", MemberRequest{Name: relay})
	return err
}

// Backup streams a backup for `brine restore`, which holds all of the cluster's secrets. The caller closes it.
func (c *Client) Backup(ctx context.Context) (io.ReadCloser, error) {
	return c.send(ctx, http.MethodGet, "/backup", nil)
}
