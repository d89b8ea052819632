package sim

import (
	"archive/tar"
	"bytes"
	"errors"
	"testing/fstest"

	"github.com/brinemesh/brine/master/client"
)

// Save applies a resource through the leader, as root.
func (w *World) Save(kind, name string, spec any) {
	w.Helper()
	_, err := w.Leader().Client.Save(w.ctx, client.Ref{Kind: kind, Name: name}, spec)
	w.Must(err)
}

// Delete removes a resource through the leader, as root.
func (w *World) Delete(kind, name string) {
	w.Helper()
	_, err := w.Leader().Client.Delete(w.ctx, client.Ref{Kind: kind, Name: name})
	w.Must(err)
}

// Publish replaces the base environment. Paths begin with states/ or pillar/.
func (w *World) Publish(files map[string]string) {
	w.Helper()
	w.PublishAs("", files)
}

// PublishAs is Publish for any environment.
func (w *World) PublishAs(env string, files map[string]string) {
	w.Helper()
	tree := fstest.MapFS{}
	for path, text := range files {
		tree[path] = &fstest.MapFile{Data: []byte(text), Mode: 0o644}
	}
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	w.Must(errors.Join(writer.AddFS(tree), writer.Close()))
	_, err := w.Leader().Client.Publish(w.ctx, client.PublishRequest{Env: env}, &archive)
	w.Must(err)
}
