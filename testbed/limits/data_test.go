//go:build linux

package limits

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/smallfile"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/client"
)

// publish sends a tree of count empty files.
func (l *lab) publish(count int, path func(i int) string) error {
	var archive bytes.Buffer
	packed := gzip.NewWriter(&archive)
	w := tar.NewWriter(packed)
	for i := range count {
		l.Must(w.WriteHeader(&tar.Header{Name: "states/" + path(i), Mode: 0o644}))
	}
	l.Must(errors.Join(w.Close(), packed.Close()))
	return errOf(l.api.Publish(l.Context(), client.PublishRequest{}, &archive))
}

func (l *lab) feedMine(data *value.Map) error {
	load, err := value.Pack(value.MapOf("clear", true, "data", data))
	l.Must(err)
	return errOf(l.web1.Site().Call(l.Context(), "web1", "_mine", load))
}

var ofData = []limit[*lab]{
	{name: "files of a tree", at: 500_000, want: "500000", slow: true, try: func(l *lab, n int) error {
		return l.publish(n, func(i int) string { return fmt.Sprint(i) })
	}},
	{name: "path", at: 4096 - len("states/"), want: "4096", try: func(l *lab, n int) error { return l.publish(1, func(int) string { return text(n) }) }},
	{name: "pillar", at: 16*miB - 8, want: "16 MiB", slow: true, try: func(l *lab, n int) error {
		l.Publish(map[string]string{"pillar/top.sls": "base: {'*': [a]}", "pillar/a.sls": fmt.Sprintf("a: {{ 'x' * %d }}", n)})
		packed, err := l.web1.Site().Pillar(l.Context(), "web1", endpoint.PillarRequest{Grains: sized(100, asGrains)})
		if pillar, _ := packed.Map(); pillar.Has("_errors") {
			return errors.New(value.Repr(pillar))
		}
		return err
	}},
	{name: "grains", at: miB, want: "1048576", try: func(l *lab, n int) error {
		return l.Leader().Parts.Fleet.SetGrains(l.Context(), "web1", sized(n, asGrains))
	}},
	{name: "functions of a mine", at: 1024, want: "1024", try: func(l *lab, n int) error {
		data := &value.Map{}
		for i := range n {
			data.Set(fmt.Sprint("f", i), true)
		}
		return l.feedMine(data)
	}},
	{name: "bytes of a mine", at: 4*miB - 100, over: 4 * miB, want: "4 MiB", try: func(l *lab, n int) error { return l.feedMine(value.MapOf("f", text(n))) }},
	{name: "value of the cache", at: 256*kiB - 5, want: "262144", try: func(l *lab, n int) error { return l.run("cache.store", "bank", "key", text(n)) }},
	{name: "file of keys or passwords", at: 4 * miB, want: "4 MiB", try: func(l *lab, n int) error {
		path := filepath.Join(l.TempDir(), "key.pem")
		l.Must(os.WriteFile(path, []byte(strings.Repeat("\n", n)), 0o600))
		return errOf(smallfile.Read(path))
	}},
}

func asGrains(s string) any { return value.MapOf("id", "web1", "filler", s) }
