//go:build linux

package deploy

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/brinemesh/brine/testbed/need"
	"github.com/brinemesh/brine/testbed/sandbox"
)

var deploy = flag.Bool("deploy", false, "run the tests; see the package's comment")

func TestInstallFromPackages(t *testing.T) {
	script := scriptOf(t, "packages.sh")
	run(t, exec.CommandContext(t.Context(), script, filepath.Join(need.Repository(t), "dist"), runtime.GOARCH, t.TempDir()))
}

func TestInstallFromGit(t *testing.T) {
	script, bin := scriptOf(t, "goinstall.sh"), t.TempDir()
	run(t, exec.CommandContext(t.Context(), script, need.Repository(t), t.TempDir(), bin))
	runInBox(t, scriptOf(t, "installed.sh"), bin)
}

func TestInstallInContainers(t *testing.T) {
	runInBox(t, scriptOf(t, "containers.sh"), need.Binaries(t), tools(t, "brine-release"))
}

func TestCloudInstancesJoinAndRetire(t *testing.T) {
	runInBox(t, scriptOf(t, "cloud.sh"), need.Binaries(t), tools(t, "brine-cloud"), need.CondaEnv())
}

func scriptOf(t *testing.T, name string) string {
	if !*deploy {
		t.Skip("it runs by `make packages` or `make cloud`")
	}
	need.Root(t)
	return filepath.Join(need.Repository(t), "testbed", "deploy", "testdata", name)
}

// tools gives a folder that .ci/install has filled.
func tools(t *testing.T, name string) string {
	home, err := os.UserHomeDir()
	if err != nil {
		t.Fatal(err)
	}
	return filepath.Join(home, ".cache", name)
}

// runInBox runs a script in a sandbox, with folders that it can read there as its arguments.
func runInBox(t *testing.T, script string, folders ...string) {
	box, err := sandbox.New(append([]string{need.Repository(t)}, folders...)...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := box.Close(); err != nil {
			t.Error(err)
		}
	})
	run(t, box.Command(t.Context(), append([]string{script}, folders...)...))
}

func run(t *testing.T, script *exec.Cmd) {
	t.Helper()
	script.Stdout, script.Stderr = t.Output(), t.Output()
	if err := script.Run(); err != nil {
		t.Fatal(err)
	}
}
