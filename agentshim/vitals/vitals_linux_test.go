package vitals

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
	"github.com/brinemesh/brine/policy/funcs/funcstest"
	"github.com/brinemesh/brine/testbed/stock"
)

func run(t *testing.T, line string) string {
	t.Helper()
	result, err := funcstest.Run(t, &funcs.Node{Table: funcs.NewTable(Funcs())}, line)
	if _, unsendable := value.Pack(result.Value); err != nil || unsendable != nil {
		t.Fatalf("%s: %v, %v", line, err, unsendable)
	}
	return value.Str(result.Value)
}

func TestThisHostsFigures(t *testing.T) {
	for line, want := range map[string]string{
		"disk.usage": "'1K-blocks': '", "disk.inodeusage": "'inodes': '", "disk.percent /": "%", "status.diskusage /": "{'/': {'available': ",
		"ps.disk_usage /": "'percent': ", "ps.disk_partitions True": "'mountpoint': '/proc'", "ps.virtual_memory": "'available': ",
		"ps.swap_memory": "'sout': ", "ps.get_pid_list": "[1, ", "status.cpustats": "{'cpu': {'user': ", "status.vmstats": "'pgfault': ",
		"status.cpuinfo": "'processor': '", "status.netdev": "'lo': {'rx_bytes': ",
	} {
		if got := run(t, line); !strings.Contains(got, want) {
			t.Errorf("%s gave %.200s, want %s", line, got, want)
		}
	}
}

func TestAProcessIsFoundAndSignalled(t *testing.T) {
	child := exec.CommandContext(t.Context(), "cat")
	child.Args[0] = t.TempDir()
	if _, err := child.StdinPipe(); err != nil || child.Start() != nil {
		t.Fatal("cat did not start")
	}
	pid, grep := child.Process.Pid, "ps.pgrep full=True "+child.Args[0]
	stock.Await(t, "the process is found", func() bool { return run(t, grep) == fmt.Sprintf("[%d]", pid) })
	if got := run(t, grep+" user=nosuch"); got != "None" {
		t.Errorf("another user has %s", got)
	}
	if got := run(t, fmt.Sprint("ps.kill_pid ", pid)); got != "True" || fmt.Sprint(child.Wait()) != "signal: terminated" {
		t.Errorf("got %s", got)
	}
}

func TestNamesInDFMayHoldSpaces(t *testing.T) {
	got := value.Str(parseDF("Filesystem 1024-blocks Used Available Capacity Mounted on\nmap auto 10 4 6 40% /mnt/my disk\n", []string{"size"}))
	if got != "{'/mnt/my disk': {'filesystem': 'map auto', 'size': '10'}}" {
		t.Errorf("got %s", got)
	}
}
