package client

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

// MaxDevicesAtOnce is how many devices one request may add or remove.
const MaxDevicesAtOnce = 10_000

// DeviceRequest names a switch or router. How to reach it is in its pillar, under proxy.
type DeviceRequest struct {
	ID string `json:"id"`
	// Site may be left out for a known device, and while there is only one site.
	Site string `json:"site,omitempty"`
	// HostKey replaces the key that is pinned: "SHA256:…" or "ssh-ed25519 AAAA…".
	HostKey string `json:"host_key,omitempty"`
	// ForgetKeys drops the pinned keys of the device and its jump hosts, so that the next contact pins new ones.
	ForgetKeys bool `json:"forget_keys,omitempty"`
	// SSH makes it a host with no agent, and not a switch or router. Left out for a known host, its login stays.
	SSH *HostLogin `json:"ssh,omitempty"`
}

// HostLogin is how a relay gets into a host with no agent. It is sealed, and never given back.
type HostLogin struct {
	Host       string `json:"host"`
	Port       int    `json:"port,omitempty"`
	User       string `json:"user"`
	Password   string `json:"password,omitempty"`
	PrivateKey string `json:"private_key,omitempty"` // PEM
	Passphrase string `json:"passphrase,omitempty"`
	Sudo       bool   `json:"sudo,omitempty"`
	// Timeout bounds the login, in seconds.
	Timeout int `json:"timeout_seconds,omitempty"`
	// AcceptNew pins the first key that the host shows, if none is pinned. Without it such a host is refused.
	AcceptNew bool `json:"accept_new,omitempty"`
	// Options are a minion's options for the agent, in YAML.
	Options string `json:"options,omitempty"`
}

// DeviceChange says what became of a [DeviceRequest].
type DeviceChange struct {
	ID     string `json:"id"`
	Site   string `json:"site"`
	Action string `json:"action"` // "added", "changed", "unchanged" or "removed"
}

// Device is a device and how it is doing.
type Device struct {
	ID      string `json:"id"`
	Site    string `json:"site"`
	Relay   string `json:"relay,omitempty"`  // the one that holds it
	Driver  string `json:"driver,omitempty"` // its os grain
	HostKey string `json:"host_key,omitempty"`
	Up      bool   `json:"up"`
	// Problem says why it is not up.
	Problem  string    `json:"problem,omitempty"`
	LastSeen time.Time `json:"last_seen,omitzero"`
}

// ConfigVersion is one entry in the history of a device's configuration.
type ConfigVersion struct {
	Version int       `json:"version"`
	Time    time.Time `json:"time"`
	// Cause is "first", "commit", "rollback", "revert", or "drift" for a change that was not made through Brine.
	Cause string `json:"cause"`
	JID   string `json:"jid,omitempty"`
	User  string `json:"user,omitempty"`
}

// ConfigDiff is the difference between two versions, with secrets hidden.
type ConfigDiff struct {
	From int    `json:"from"`
	To   int    `json:"to"`
	Diff string `json:"diff"`
}

// AddDevices adds devices or changes known ones: all of them, or after an error none.
func (c *Client) AddDevices(ctx context.Context, specs []DeviceRequest) ([]DeviceChange, error) {
	return call[[]DeviceChange](ctx, c, http.MethodPost, "/devices", specs)
}

// RemoveDevices forgets devices, with their histories: all of them, or after an error none.
func (c *Client) RemoveDevices(ctx context.Context, ids []string) ([]DeviceChange, error) {
	return call[[]DeviceChange](ctx, c, http.MethodPost, "/devices/remove", ids)
}

// Devices lists the devices, by id.
func (c *Client) Devices(ctx context.Context) ([]Device, error) {
	return call[[]Device](ctx, c, http.MethodGet, "/devices", nil)
}

// DeviceHistory lists the saved configurations of a device, oldest first.
func (c *Client) DeviceHistory(ctx context.Context, id string) ([]ConfigVersion, error) {
	return call[[]ConfigVersion](ctx, c, http.MethodGet, "/devices/history?"+url.Values{"id": {id}}.Encode(), nil)
}

// DeviceDiff compares two versions. With to 0 that is the newest, and with from 0 the one before to.
func (c *Client) DeviceDiff(ctx context.Context, id string, from, to int) (ConfigDiff, error) {
	query := url.Values{"id": {id}, "from": {strconv.Itoa(from)}, "to": {strconv.Itoa(to)}}
	return call[ConfigDiff](ctx, c, http.MethodGet, "/devices/diff?"+query.Encode(), nil)
}
