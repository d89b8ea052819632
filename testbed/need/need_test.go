package need

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
)

// ending notes how a test ends.
type ending struct {
	testing.TB
	how string
}

func (e *ending) Fatalf(format string, args ...any) { e.end("failed: "+format, args) }
func (e *ending) Skipf(format string, args ...any)  { e.end("skipped: "+format, args) }

func (e *ending) end(format string, args []any) {
	e.how = fmt.Sprintf(format, args...)
	runtime.Goexit()
}

func TestMissing(t *testing.T) {
	list := filepath.Join(t.TempDir(), "skips")
	if err := os.WriteFile(list, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("BRINE_TEST_SKIPS", list)
	for ci, want := range map[string]string{"": "skipped: TestMissing needs luck", "true": "failed: TestMissing needs luck"} {
		t.Setenv("CI", ci)
		e := ending{TB: t}
		var test sync.WaitGroup
		test.Go(func() { Missing(&e, "luck") })
		if test.Wait(); e.how != want {
			t.Errorf("with CI=%s: got %q, want %q", ci, e.how, want)
		}
	}
	if got, err := os.ReadFile(list); err != nil || string(got) != "TestMissing needs luck\n" {
		t.Errorf("the list of skips is %q, %v", got, err)
	}
}

func TestOwnNetworkHasOnlyLoopback(t *testing.T) {
	if !OwnNetwork(t) {
		return
	}
	interfaces, err := net.Interfaces()
	if err != nil {
		t.Fatal(err)
	}
	for _, i := range interfaces {
		if up := i.Flags&net.FlagUp != 0; up != (i.Name == "lo") {
			t.Errorf("%s has the flags %v", i.Name, i.Flags)
		}
	}
}
