package client

import (
	"context"
	"net/http"
	"net/url"
	"time"
)

// EnrollmentSpec is how one type of machine joins at its first boot.
type EnrollmentSpec struct {
	Description string            `json:"description,omitempty" help:"What machines it is for."`
	Site        string            `json:"site,omitempty" help:"The only site in which its machines may join."`
	Masters     []string          `json:"masters" required:"true" help:"The addresses at which machines reach that site's relays: Salt's option master."`
	Software    string            `json:"software,omitempty" choices:"agent,minion" help:"What the machines run; agent unless given."`
	IDs         string            `json:"ids,omitempty" help:"A glob that their ids must match."`
	Grains      map[string]string `json:"grains,omitempty" help:"Grains to give them."`
	Baseline    []string          `json:"baseline,omitempty" help:"SLS to apply once, when a machine has joined."`
	Highstate   bool              `json:"highstate,omitempty" help:"Apply the highstate once, in place of a baseline."`
	MaxNodes    int               `json:"max_nodes,omitempty" help:"How many machines one token lets in; 100 unless given."`
	TTL         Duration          `json:"ttl,omitempty" help:"How long a token lasts, such as 12h or 30d; 7d unless given."`
	Download    string            `json:"download,omitempty" help:"The URL of brine-agent, or of the minion's installer, for machines that lack it."`
	SHA256      string            `json:"sha256,omitempty" help:"The checksum of that download."`
	Retire      bool              `json:"retire,omitempty" help:"Let those who may configure delete the keys that it let in, as Terraform does with a machine that it destroys."`
}

// The formats of an enrollment's script.
const (
	FormatShell      = "shell"
	FormatPowerShell = "powershell"
	FormatCloudInit  = "cloud-init"
)

// EnrollmentScript is a first-boot script. It holds the token, and so is a secret.
type EnrollmentScript struct {
	Script  string    `json:"script"`
	Expires time.Time `json:"expires"`
	// Joined counts the machines that the token has let in.
	Joined   int `json:"joined"`
	MaxNodes int `json:"max_nodes"`
}

// EnrollmentScript gives an enrollment's script. It is the same at each call
// until the enrollment changes or its token expires or is rotated.
func (c *Client) EnrollmentScript(ctx context.Context, name, format string) (EnrollmentScript, error) {
	return call[EnrollmentScript](ctx, c, http.MethodGet, "/enrollments/"+url.PathEscape(name)+"/script?format="+url.QueryEscape(format), nil)
}

// RotateEnrollment revokes an enrollment's token. The next script has a new one.
func (c *Client) RotateEnrollment(ctx context.Context, name string) error {
	_, err := call[struct{}](ctx, c, http.MethodPost, "/enrollments/"+url.PathEscape(name)+"/rotate", nil)
	return err
}

// RetireNode deletes the key of a node that the enrollment let in. The
// enrollment must be on, and have [EnrollmentSpec.Retire].
func (c *Client) RetireNode(ctx context.Context, enrollment, id string) error {
	_, err := call[struct{}](ctx, c, http.MethodDelete, "/enrollments/"+url.PathEscape(enrollment)+"/nodes/"+url.PathEscape(id), nil)
	return err
}
