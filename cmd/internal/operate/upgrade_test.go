package operate

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/value"
)

func TestChecksumsAreReadAsToolsWriteThem(t *testing.T) {
	expand := strings.NewReplacer("<a>", strings.Repeat("a", 64), "<A>", strings.Repeat("A", 64), "<b>", strings.Repeat("b", 64)).Replace
	for text, want := range map[string]string{
		"<a>  brine-agent-linux-arm\n<b>  brine-agent-linux-arm.sbom.json\n<b>  brine_1.0.deb\n": "{'linux-arm': '<a>'}",
		"\ufeff<A> *dist/brine-agent-linux-arm\r\n\r\n<b> brine-agent-darwin-arm64":              "{'linux-arm': '<a>', 'darwin-arm64': '<b>'}",
		"\nd41d8cd98f00b204e9800998ecf8427e  brine-agent-linux-arm":                              `:2: "d41d8cd98f00b204e9800998ecf8427e" is not a SHA-256`,
		"<a>  1/brine-agent-linux-arm\n<b>  2/brine-agent-linux-arm":                             ":2: a second checksum for linux-arm",
		"<a>  brine-agent": "lists no brine-agent-OS-ARCH",
	} {
		file := filepath.Join(t.TempDir(), "checksums.txt")
		if err := os.WriteFile(file, []byte(expand(text)), 0o600); err != nil {
			t.Fatal(err)
		}
		sums, err := readChecksums(file)
		if err != nil && !strings.Contains(err.Error(), want) || err == nil && value.Repr(sums) != expand(want) {
			t.Errorf("%q gave %v and %v, want %s", text, sums, err, want)
		}
	}
}
