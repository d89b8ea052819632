package saltcp_test

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/brinemesh/brine/cmd/internal/saltcp"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/testbed/fakemaster"
)

type step = fakemaster.Step

var check = fakemaster.Tool(saltcp.Main).Check

func write(t *testing.T, files map[string]string) {
	t.Chdir(t.TempDir())
	for name, text := range files {
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func answering(id string, result any) fakemaster.Node {
	return fakemaster.Node{ID: id, Answer: func(string, []any, *value.Map) (any, int) { return result, 0 }}
}

func TestOnlyAWholeCopySucceeds(t *testing.T) {
	fakemaster.Start(t, answering("good", value.MapOf("/to", true)), answering("half", value.MapOf("/to", false)), answering("lost", "Destination unavailable"),
		fakemaster.Node{ID: "off", Stuck: client.Unreachable})
	write(t, map[string]string{"text": "a=b\n", "binary": "\xff", "large": strings.Repeat("x", 2<<20)})
	const failure = "Some files were not copied"
	check(t,
		step{Args: "--out=txt good text /to", Out: "good: {'/to': True}\n"},
		step{Args: "half text /to", Out: "...False\n", Err: failure, Code: 1},
		step{Args: "lost text /to", Out: "lost:\n    Destination unavailable\n", Err: failure, Code: 1},
		step{Args: "off text /to", Out: "off:...Not connected...", Err: failure, Code: 1},
		step{Args: "none text /to", Out: "No minions matched...", Err: "no node matches", Code: 2},
		step{Args: "good binary /to", Err: "add --chunked", Code: 1},
		step{Args: "good large /to", Err: "add --chunked", Code: 1},
		step{Args: "good . /to", Out: "...is a directory...", Code: 1},
		step{Args: "good absent /to", Err: "absent does not exist", Code: 42},
		step{Args: "good text", Err: "Insufficient arguments", Code: 64},
	)
}

func TestChunksAddUpAndStopAtAFailure(t *testing.T) {
	received, refused := map[string]string{}, 0
	fakemaster.Start(t,
		fakemaster.Node{ID: "full", Answer: func(string, []any, *value.Map) (any, int) { refused++; return "No space left", 0 }},
		fakemaster.Node{ID: "good", Answer: func(_ string, _ []any, kwargs *value.Map) (any, int) {
			packed, _ := base64.StdEncoding.DecodeString(kwargs.Text("chunk"))
			reader, err := gzip.NewReader(bytes.NewReader(packed))
			if err != nil {
				return err.Error(), 1
			}
			chunk, _ := io.ReadAll(reader)
			if dest := kwargs.Text("dest"); kwargs.Get("append") == true {
				received[dest] += string(chunk)
			} else {
				received[dest] = string(chunk)
			}
			return true, 0
		}},
	)
	large := strings.Repeat("\xff0123456789", 60_000)
	write(t, map[string]string{"site/large": large, "site/deep/empty": ""})
	check(t, step{Args: "-C --out=txt * site /srv", Out: "full: ...No space left...\ngood: {'/srv/site/deep/empty': True, '/srv/site/large': True}\n", Err: "not copied", Code: 1})
	if empty, ok := received["/srv/site/deep/empty"]; !ok || empty != "" || received["/srv/site/large"] != large || refused != 2 {
		t.Errorf("received %d files and %d bytes; the full node was sent %d pieces", len(received), len(received["/srv/site/large"]), refused)
	}
}
