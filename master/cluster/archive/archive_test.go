package archive_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"reflect"
	"strings"
	"testing"

	"github.com/brinemesh/brine/consensus/blobs"
	"github.com/brinemesh/brine/master/cluster/archive"
)

// parts is a sink that keeps what it is given.
type parts []string

func (p *parts) State(r io.Reader) error {
	data, err := io.ReadAll(r)
	return errors.Join(err, p.Blob(data))
}

func (p *parts) Blob(data []byte) error {
	*p = append(*p, string(data))
	return nil
}

var sampleParts = parts{"the state", "a blob"}

func sample(t testing.TB) []byte {
	var file bytes.Buffer
	state, blob := strings.NewReader(sampleParts[0]), []byte(sampleParts[1])
	w, err := archive.NewWriter(&file, archive.Manifest{Master: "m", Secrets: []byte("keys")}, state, state.Size())
	if err == nil {
		err = errors.Join(w.Blob(blobs.Hash(blob), blob), w.Missing("lost"), w.Close())
	}
	if err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

// A changed bit may do no harm, as in gzip's time stamp, but must never change what is read.
func TestNoDamageGoesUnseen(t *testing.T) {
	file := sample(t)
	want := archive.Contents{Manifest: archive.Manifest{Version: 1, Master: "m", Secrets: []byte("keys")}, Blobs: 1, Missing: 1}
	read := func(file []byte) error {
		var got parts
		contents, err := archive.Read(bytes.NewReader(file), &got)
		if err == nil && (!reflect.DeepEqual(got, sampleParts) || !reflect.DeepEqual(contents, want)) {
			t.Fatalf("read %q and %+v", got, contents)
		}
		return err
	}
	if err := read(file); err != nil {
		t.Fatal(err)
	}
	for i := range file {
		if err := read(file[:i]); i > 0 && !errors.Is(err, archive.ErrDamaged) {
			t.Errorf("cut at %d of %d: %v", i, len(file), err)
		}
		for bit := range 8 {
			file[i] ^= 1 << bit
			_ = read(file)
			file[i] ^= 1 << bit
		}
	}
}

func tarOf(files ...string) []byte {
	var file bytes.Buffer
	zip := gzip.NewWriter(&file)
	w := tar.NewWriter(zip)
	for i := 0; i < len(files); i += 2 {
		_ = w.WriteHeader(&tar.Header{Name: files[i], Size: int64(len(files[i+1]))})
		_, _ = io.WriteString(w, files[i+1])
	}
	w.Close()
	zip.Close()
	return file.Bytes()
}

func TestOtherFilesAreRefusedByName(t *testing.T) {
	for _, c := range []struct {
		file []byte
		want string
	}{
		{nil, "not a backup"},
		{[]byte("age-encryption.org/v1\n"), "not a backup"},
		{tarOf("etc/salt/master", ""), `"etc/salt/master" in the place of manifest.json`},
		{tarOf("manifest.json", `{"version": 2}`), "version 2, and this release reads up to 1"},
		{tarOf("manifest.json", "{}"), "damaged or cut short"},
		{tarOf("manifest.json", "{}", "state.db", "", "blobs/../identity.json", ""), "does not belong"},
		{tarOf("manifest.json", "{}", "state.db", "", "blobs/abc", "x"), "does not match its hash"},
		{append(sample(t), "more"...), "damaged or cut short"},
	} {
		if _, err := archive.Copy(io.Discard, bytes.NewReader(c.file)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(sample(f))
	f.Fuzz(func(t *testing.T, file []byte) {
		var got parts
		if contents, err := archive.Read(bytes.NewReader(file), &got); err == nil && len(got) != 1+contents.Blobs {
			t.Errorf("%d parts for %d blobs", len(got), contents.Blobs)
		}
	})
}
