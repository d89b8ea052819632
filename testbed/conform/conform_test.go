package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/brinemesh/brine/testbed/need"
	"github.com/brinemesh/brine/testbed/transcript"
)

func needSandbox(t *testing.T) {
	t.Helper()
	need.Root(t)
	for _, program := range []string{"jq", "ip", "nft", "nsenter", "tinyproxy", "sshd", "vtysh"} {
		need.Program(t, program)
	}
	for _, release := range minions {
		need.Salt(t, release)
	}
}

// TestCases replays testdata against Brine, in as many sandboxes at once as
// there are processors. Under -short it replays only the folder language.
func TestCases(t *testing.T) {
	needSandbox(t)
	files, err := findCases("testdata")
	if err != nil || len(files) == 0 {
		t.Fatalf("found %d files: %v", len(files), err)
	}
	brine := need.Binaries(t)
	for _, path := range files {
		suite, err := load(path)
		if err != nil {
			t.Fatal(err)
		}
		name := strings.TrimSuffix(strings.TrimPrefix(path, "testdata/"), ".cases")
		if testing.Short() && !strings.HasPrefix(name, "language/") {
			continue
		}
		replay(t, name, subject{brine: brine, native: strings.HasPrefix(name, "states/")}, path, suite)
		if suite.Common.Marked(markNative) {
			replay(t, "native/"+name, subject{brine: brine, native: true}, path, suite)
		}
	}
}

func replay(t *testing.T, name string, against subject, path string, suite *transcript.Suite) {
	for _, group := range against.groups(suite, regexp.MustCompile("")) {
		name := name
		if !suite.Common.Marked(markFleet) {
			name += "/" + group[0].Name
		}
		t.Run(name, func(t *testing.T) {
			if suite.Common.Marked(markConda) && need.CondaEnv() == "" {
				need.Missing(t, "OpenTofu and Terraform; `make test` installs them where there is micromamba")
			}
			t.Parallel()
			s, err := against.open(t.Context(), suite)
			if err != nil {
				t.Fatal(err)
			}
			defer s.Close()
			for _, c := range group {
				results, err := s.play(t.Context(), c)
				if err != nil {
					t.Fatal(err)
				}
				if report := compare(path, c, results); report != "" {
					t.Errorf("%s\n%s", c.Name, report)
				}
			}
		})
	}
}

// conform runs the command on a file, and returns its output and the file's text.
func conform(t *testing.T, text string, args ...string) (output, after string) {
	t.Helper()
	needSandbox(t)
	path := filepath.Join(t.TempDir(), "a.cases")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	if err := run(t.Context(), append(args, path), &out); err != nil {
		out.WriteString("error: " + err.Error())
	}
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(out.String(), path, "a.cases"), string(data)
}

func TestEveryDifferenceFails(t *testing.T) {
	const text = `=== output
$ echo b; echo why >&2
| a

=== status
$ touch /srv/out/left; false | cat

=== alone
$ ls /srv/out; exit 3
? 3
`
	got, _ := conform(t, text)
	for _, want := range []string{
		"FAIL output\na.cases:2: $ echo b", "\n-| a\n+| b\nstandard error:\nwhy\n",
		"FAIL status\n", "\n+? 1\n", "\n1 passed, 2 failed\nerror: ",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("%q is not in\n%s", want, got)
		}
	}
}

func TestAFailedSetUpRecordsNothing(t *testing.T) {
	const text = "$ echo broken; false\n=== a\n$ echo new\n| old\n"
	got, after := conform(t, text, "-record")
	if !strings.Contains(got, "set-up failed:\n$ echo broken; false\n| broken\n? 1\n") || after != text {
		t.Errorf("printed\n%s\nand left\n%s", got, after)
	}
}

func TestRecordAsksSalt(t *testing.T) {
	if testing.Short() {
		t.Skip("starts Salt")
	}
	const other = "\n=== other\n$ true\n| kept\n"
	got, after := conform(t, "=== chosen\n$ call grains.item id\n| stale\n"+other, "-record", "-only", "chosen")
	if want := "=== chosen\n$ call grains.item id\n| {\"id\": \"web1\"}\n" + other; after != want {
		t.Errorf("printed\n%s\nand left\n%s", got, after)
	}
}

func TestGroups(t *testing.T) {
	const cases = "=== a\n$ :\n=== b\n@stock\n$ :\n=== c\n$ :\n"
	for _, c := range []struct {
		top    string
		native bool
		want   string
	}{{"", false, "a;b;c;"}, {"", true, "a;c;"}, {"@fleet\n", false, "abc;"}, {"@fleet\n", true, "ac;"}, {"@stock\n", true, ""}} {
		suite, err := transcript.Parse("a", []byte(c.top+cases))
		if err != nil {
			t.Fatal(err)
		}
		got := ""
		for _, group := range (subject{native: c.native}).groups(suite, regexp.MustCompile("")) {
			for _, one := range group {
				got += one.Name
			}
			got += ";"
		}
		if got != c.want {
			t.Errorf("%q, native %v: got %s, want %s", c.top, c.native, got, c.want)
		}
	}
}
