package output_test

import (
	"errors"
	"io"
	"os"
	"testing"

	"github.com/brinemesh/brine/cmd/internal/optparse"
	"github.com/brinemesh/brine/cmd/internal/output"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/testbed/fakemaster"
)

// tool prints a result whose function asks for txt, under a config that sets an indent.
func tool(args []string, _ io.Reader, stdout, stderr io.Writer) int {
	var flags output.Flags
	p := &optparse.Parser{Name: "salt"}
	flags.Declare(p)
	return p.Run(args, stdout, stderr, func([]string) error {
		out, err := flags.Printer(stdout, value.MapOf("output_indent", -1))
		if err != nil {
			return err
		}
		return errors.Join(out.Print(value.MapOf("a", 1), "txt", 0), out.Close())
	})
}

func TestFlagsOverruleTheFunctionAndTheConfig(t *testing.T) {
	type step = fakemaster.Step
	t.Chdir(t.TempDir())
	fakemaster.Tool(tool).Check(t,
		step{Out: "a: 1\n"},
		step{Args: "--out=highstate", Out: "a: 1\n"},
		step{Args: "--out=json", Out: "{\"a\": 1}\n"},
		step{Args: "--out=json --out-indent=1", Out: "{\n \"a\": 1\n}\n"},
		step{Args: "--out=nested --force-color", Out: "\x1b[0;36ma..."},
		step{Args: "--out=xml", Err: "no outputter named 'xml'", Code: 64},
		step{Args: "--out-file=no/folder", Err: "option --out-file", Code: 64},
		step{Args: "--out-file=f --out=raw"},
		step{Args: "--out-file=f"},
		step{Args: "--out-file=f --out-file-append"},
	)
	if text, err := os.ReadFile("f"); string(text) != "a: 1\na: 1\n" {
		t.Errorf("the file holds %q, %v", text, err)
	}
}
