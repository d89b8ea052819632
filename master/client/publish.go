package client

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"strconv"
)

// PublishRequest says what [Client.Publish] does with an archive.
type PublishRequest struct {
	Env         string // the saltenv and pillarenv to replace; base unless set
	AllowEmpty  bool   // a folder without files withdraws what was published before
	DropFolders bool   // drop the last copy of folders that no master scans any more
}

// PublishResult is what a publication did.
type PublishResult struct {
	Revision string     `json:"revision"`
	States   FileCounts `json:"states"`
	Pillar   FileCounts `json:"pillar"`
}

// FileCounts counts the files that a publication changed.
type FileCounts struct {
	Added   int `json:"added"`
	Changed int `json:"changed"`
	Removed int `json:"removed"`
	// Hidden names the files in a master's folders that published ones now stand in for.
	Hidden []string `json:"hidden,omitempty"`
}

// Publish replaces an environment, in one step. archive is a tar stream, which
// may be gzipped, with the top folders states and pillar. If it lacks one, that
// part stays as it was.
func (c *Client) Publish(ctx context.Context, p PublishRequest, archive io.Reader) (PublishResult, error) {
	query := url.Values{"env": {p.Env}, "allow_empty": {strconv.FormatBool(p.AllowEmpty)}, "drop_folders": {strconv.FormatBool(p.DropFolders)}}
	return call[PublishResult](ctx, c, http.MethodPost, "/revisions?"+query.Encode(), archive)
}

// PublishedSums gives, by an archive's top folder, the SHA-256 in hex of each file
// that the masters have. An archive need not carry those: an empty entry with
// that sum in the PAX record BRINE.sha256 stands for the file.
func (c *Client) PublishedSums(ctx context.Context) (map[string][]string, error) {
	return call[map[string][]string](ctx, c, http.MethodGet, "/revisions/contents", nil)
}
