package optparse_test

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/brinemesh/brine/cmd/internal/optparse"
	"github.com/brinemesh/brine/testbed/fakemaster"
)

// tool prints its options and words.
func tool(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	var static, summary bool
	var timeout int
	var out string
	var input optparse.Input
	p := &optparse.Parser{Name: "tool"}
	p.Bool(&static, "-s --static", "Wait.")
	p.Bool(&summary, "--summary", "Count.")
	p.Int(&timeout, "-t --timeout N", "Seconds.")
	p.String(&out, "--out NAME", "Outputter.")
	p.String(new(string), "--out-file FILE", "File.")
	p.Refuse("--range", "use a list")
	input.Declare(p)
	return p.Run(args, stdout, stderr, func(words []string) (err error) {
		if words, err = input.Words(words, stdin); err == nil {
			fmt.Fprint(stdout, static, timeout, []string{out}, words)
		}
		return err
	})
}

func TestCommandLines(t *testing.T) {
	type step = fakemaster.Step
	fakemaster.Tool(tool).Check(t,
		step{Args: "a -st5 b --out json -", Out: "true 5 [json] [a b -]"},
		step{Args: "--sta --time=2 -- -t", Out: "true 2 [] [-t]"},
		step{Args: "a --args-stdin", Stdin: "-s\r\ntwo words\n", Out: "true 0 [] [a two words]"},
		step{Args: "--help", Out: "Usage: tool ...  -t, --timeout N             Seconds.\n..."},
		step{Args: "--version", Out: "tool 3008 (Brine ...)\n"},
		step{Args: "--s", Err: "ambiguous option: --s (--static, --summary?)", Code: 64},
		step{Args: "--timeuot 1", Err: "did you mean '--timeout'?", Code: 64},
		step{Args: "-5", Err: "put -- before", Code: 64},
		step{Args: "-t", Err: "-t option requires 1 argument", Code: 64},
		step{Args: "-t -1", Err: "option -t: invalid integer value: '-1'", Code: 64},
		step{Args: "--static=1", Err: "does not take a value", Code: 64},
		step{Args: "--range", Err: "option --range is not supported by Brine: use a list", Code: 64},
	)
}

func TestOptionsMayStandAnywhere(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		words := rapid.SliceOf(rapid.StringMatching(`[a-z=*]{1,4}`)).Draw(t, "words")
		option := rapid.SampledFrom([][]string{{"-t", "3"}, {"-t3"}, {"--timeout=3"}, {"--ti", "3"}}).Draw(t, "option")
		args := slices.Insert(slices.Clone(words), rapid.IntRange(0, len(words)).Draw(t, "place"), option...)
		var got strings.Builder
		if tool(args, nil, &got, io.Discard); got.String() != fmt.Sprint("false 3 [] ", words) {
			t.Fatalf("%q gave %s", args, &got)
		}
	})
}

func FuzzParse(f *testing.F) {
	f.Add("-st5 --out=json -- a")
	f.Add("-s\xff --=")
	f.Fuzz(func(t *testing.T, line string) {
		var stderr strings.Builder
		code := tool(strings.Split(line, " "), strings.NewReader(""), io.Discard, &stderr)
		if code != 0 && (code != optparse.ExitUsage || !strings.Contains(stderr.String(), "tool: error: ")) {
			t.Errorf("exit code %d with %q", code, &stderr)
		}
	})
}
