package main

import (
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"pgregory.net/rapid"

	"github.com/brinemesh/brine/netdevice/driver"
)

// unpack writes the test's recordings into a folder, and returns it with those files that hold a device's output.
func unpack(t testing.TB) (root string, outputs []txtar.File) {
	archive, err := txtar.ParseFile("testdata/recordings.txtar")
	if root = t.TempDir(); err == nil {
		err = txtar.Write(archive, root)
	}
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range archive.Files {
		if path.Base(f.Name) != "expected_result.json" {
			outputs = append(outputs, f)
		}
	}
	return root, outputs
}

func write(t interface{ Fatal(...any) }, root, name string, data []byte) {
	if err := os.WriteFile(filepath.Join(root, name), data, 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestEveryGetterOfEveryVendor(t *testing.T) {
	root, _ := unpack(t)
	var out strings.Builder
	if err := check(&out, root); err != nil || out.String() != "32 passed, 0 failed\n" {
		t.Errorf("%s%v", &out, err)
	}
}

func TestADifferenceFails(t *testing.T) {
	root, _ := unpack(t)
	for expected, want := range map[string]string{
		`[]`:       "result has 2 items, want 0",
		`[{}, {}]`: `result[0] has "interface", which is not expected`,
		`["...", {"interface": "", "mac": "...", "ip": "...", "age": 13}]`:         "result[1].age is 12.0, want 13",
		`["...", {"interface": "", "mac": "...", "ip": "...", "age": 12, "x": 1}]`: `result[1] lacks ["x"]`,
	} {
		write(t, root, "ios/arp_table/own/expected_result.json", []byte(expected))
		var out strings.Builder
		if err := check(&out, root); !errors.Is(err, errFailed) || out.String() != "FAIL ios/arp_table/own: "+want+"\n31 passed, 1 failed\n" {
			t.Errorf("%s%v", &out, err)
		}
	}
	if err := check(nil, t.TempDir()); err == nil {
		t.Error("an empty folder passes")
	}
}

// getWith runs a case's getter with other output in one of its files.
func getWith(t interface{ Fatal(...any) }, root string, f txtar.File, output []byte) error {
	write(t, root, f.Name, output)
	defer write(t, root, f.Name, f.Data)
	parts := strings.Split(f.Name, "/")
	s, err := replay(parts[0], recording{dir: filepath.Join(root, path.Dir(f.Name)), notes: map[string]bool{}})
	if err != nil {
		t.Fatal(err)
	}
	result, err := get(context.Background(), s, parts[1])
	driver.Value(result)
	return err
}

func TestStructuredOutputThatIsCutShortIsAnError(t *testing.T) {
	root, outputs := unpack(t)
	rapid.Check(t, func(t *rapid.T) {
		f := rapid.SampledFrom(outputs).Draw(t, "file")
		cut := f.Data[:rapid.IntRange(min(1, len(f.Data)), max(0, len(f.Data)-2)).Draw(t, "length")]
		if err := getWith(t, root, f, cut); err == nil && strings.ContainsAny(string(f.Data[:min(1, len(f.Data))]), "{<") {
			t.Fatalf("%s passes as %s", f.Name, cut)
		}
	})
}

func TestForeignOutputIsNotAnEmptyTable(t *testing.T) {
	root, outputs := unpack(t)
	for _, f := range outputs {
		if strings.Contains(f.Name, "_table/") && getWith(t, root, f, []byte("sh: show: command is unknown")) == nil {
			t.Errorf("%s passes", f.Name)
		}
	}
}

func FuzzGetters(f *testing.F) {
	root, outputs := unpack(f)
	for i, file := range outputs {
		f.Add(uint8(i), file.Data)
	}
	f.Fuzz(func(t *testing.T, i uint8, output []byte) {
		file := outputs[int(i)%len(outputs)]
		if err := getWith(t, root, file, output); err != nil && string(output) == string(file.Data) {
			t.Error(err)
		}
	})
}
