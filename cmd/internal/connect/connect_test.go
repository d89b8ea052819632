package connect_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/brinemesh/brine/cmd/internal/connect"
	"github.com/brinemesh/brine/cmd/internal/optparse"
	"github.com/brinemesh/brine/testbed/fakemaster"
)

type step = fakemaster.Step

// check runs a tool that prints the master that it would call, and its patience.
var check = fakemaster.Tool(func(args []string, _ io.Reader, stdout, stderr io.Writer) int {
	var flags connect.Flags
	p := &optparse.Parser{Name: "salt"}
	flags.Declare(p)
	return p.Run(args, stdout, stderr, func([]string) error {
		m, err := flags.Open(stderr)
		if err == nil {
			fmt.Fprint(stdout, m.URL, " ", m.Patience(0))
		}
		return err
	})
}).Check

func TestTheMasterIsFound(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("BRINE_URL", "")
	t.Setenv("SALT_CONFIG_DIR", "missing")
	for name, text := range map[string]string{
		"a/master":   "root_dir: /a\ntimeout: 9\n",
		"b/master":   "sock_dir: /b\n",
		"b/Saltfile": "\ufeffsalt: {config_dir: .}\r\nsalt-ssh: {roster: x}\r\n",
		"more":       "salt: {timeout: 3}\n",
		"list":       "[salt]\n",
	} {
		if os.MkdirAll(filepath.Dir(name), 0o700) != nil || os.WriteFile(name, []byte(text), 0o600) != nil {
			t.Fatal("cannot write", name)
		}
	}
	check(t,
		step{Out: "unix:/var/run/salt/master/api.sock 5s"},
		step{Args: "-c a", Out: "unix:/a/var/run/salt/master/api.sock 9s"},
		step{Args: "-c missing", Err: "read the config folder", Code: 1},
		step{Args: "--saltfile more", Err: "give timeout on the command line", Code: 1},
		step{Args: "--saltfile list", Err: "not a map", Code: 1},
		step{Args: "--username one", Err: "need --auth", Code: 64},
	)
	t.Chdir("b")
	check(t, step{Out: "unix:/b/api.sock 5s"}, step{Args: "-c ../a", Out: "unix:/a/..."})
	t.Setenv("BRINE_URL", "unix:elsewhere")
	check(t, step{Args: "-l debug", Out: "unix:elsewhere 5s", Err: "url=unix:elsewhere"})
}
