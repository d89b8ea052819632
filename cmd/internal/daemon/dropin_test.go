package daemon

import (
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/saltconf"
)

func TestPortInUseNamesItsOption(t *testing.T) {
	held, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer held.Close()
	port := held.Addr().(*net.TCPAddr).Port
	for option, other := range map[string]string{"brine_mesh_port": "brine_api_port", "brine_api_port": "brine_mesh_port"} {
		dir := t.TempDir()
		text := fmt.Sprintf("interface: 127.0.0.1\nroot_dir: %s\n%s: %d\n%s: 0\n", dir, option, port, other)
		if err := os.WriteFile(filepath.Join(dir, "master"), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		conf, err := saltconf.ReadMaster(dir)
		if err != nil {
			t.Fatal(err)
		}
		_, err = openDropIn(t.Context(), conf, slog.New(slog.DiscardHandler))
		if want := fmt.Sprintf("%s is %d", option, port); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
