package manual

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/brinemesh/brine/testbed/need"
	"github.com/brinemesh/brine/testbed/sandbox"
)

// The marks that a block may have, as comments on the lines above it.
const (
	markNotRun  = "not run"       // why the test cannot run it
	markFile    = "file"          // the file that the reader saves it as
	markOn      = "on"            // the other machine that it is typed on
	markRunning = "keeps running" // a name by which to stop it
	markFails   = "fails"         // why its last command fails
	markGiven   = "given"         // a command that prepares what the reader would have
	markThen    = "then"          // a command that must soon succeed
)

// withoutRoot are the guides that promise to need none.
var withoutRoot = []string{"README.md", "docs/start.md", "docs/git.md", "docs/automation.md"}

func isGuide(page Page) bool { return page.Path == "README.md" || path.Dir(page.Path) == "docs" }

func runs(b Block) bool { return b.Language == "sh" && b.Marks[markNotRun] == "" }

var indentedCommand = regexp.MustCompile(`(?m)^ {4,}(\$ )?(brine|salt|tofu|systemctl)\b.*`)

func TestNoCommandOfAGuideEscapesTheTest(t *testing.T) {
	known := []string{markNotRun, markFile, markOn, markRunning, markFails, markGiven, markThen}
	for _, page := range Pages(t) {
		if !isGuide(page) {
			continue
		}
		if line := indentedCommand.FindString(markedBlock.ReplaceAllString(page.Text, "")); line != "" {
			t.Errorf("%s: put this in a block of the language sh:\n%s", page.Path, line)
		}
		for _, block := range page.Blocks {
			if block.Language == "" {
				t.Errorf("%s: name the block's language, such as sh, yaml or text", block.Place)
			}
			for name := range block.Marks {
				if !slices.Contains(known, name) {
					t.Errorf("%s: %q is not one of the marks %q", block.Place, name, known)
				}
			}
		}
	}
}

// step gives the shell's lines for a block, whose text is in a file.
func step(b Block, file string) string {
	run := ". " + file
	if machine := b.Marks[markOn]; machine != "" {
		run = "on " + machine + " bash -eo pipefail " + file
	}
	switch {
	case b.Marks[markFile] != "":
		run = "cp " + file + " " + b.Marks[markFile]
	case b.Marks[markRunning] != "":
		run = fmt.Sprintf("start %s bash -eo pipefail -c '%s'", b.Marks[markRunning], run)
	case b.Marks[markFails] != "":
		run = "if bash -eo pipefail -c '" + run + "'; then false; fi"
	}
	return fmt.Sprintf("echo '%s'\n%s || exit\n{ %s; } &>/run/shown </dev/null\nholds() { %s; }\nwithin 60 holds\n",
		b.Place, cmp.Or(b.Marks[markGiven], ":"), run, cmp.Or(b.Marks[markThen], ":"))
}

// script gives the files that follow a guide from top to bottom, in one shell.
func script(page Page) (files []sandbox.File) {
	lines := "set -aeo pipefail\n. /run/helpers.sh\n. /run/guides.sh\n"
	for i, block := range page.Blocks {
		if runs(block) || block.Marks[markFile] != "" {
			file := fmt.Sprint("/run/blocks/", i)
			files, lines = append(files, sandbox.File{Path: file, Text: block.Text}), lines+step(block, file)
		}
	}
	return append(files, sandbox.File{Path: "/run/guide.sh", Text: lines})
}

// prepare puts the programs where anyone may run them, and gives loopback the guides' addresses.
const prepare = `rm -rf /etc/salt /var/cache/salt /var/lib/brine*
mkdir -p /run/brine /run/links /srv/home; mount --bind "$0" /run/brine; ln -s /run/brine /srv/home/bin
for tool in salt salt-key salt-run salt-cp; do ln -s /run/brine/brine /run/links/$tool; done
ln -s "$1/bin/tofu" /run/links; chmod 1777 /run; chown nobody /srv/home
echo '127.0.0.1 localhost box' >/etc/hosts; : >/etc/resolv.conf
for n in 1 11 12 13 21 22 31; do ip address add 192.0.2.$n/32 dev lo; done`

func follow(t *testing.T, page Page, programs, salt string) {
	if strings.Contains(page.Text, "\ntofu ") && need.CondaEnv() == "" {
		need.Missing(t, "OpenTofu; `make test` installs it where there is micromamba")
	}
	box, err := sandbox.New(programs, salt, cmp.Or(need.CondaEnv(), salt))
	if err != nil {
		t.Fatal(err)
	}
	defer box.Close()
	files := script(page)
	for _, helpers := range []string{"../conform/helpers.sh", "guides.sh"} {
		text, err := os.ReadFile(helpers)
		if err != nil {
			t.Fatal(err)
		}
		files = append(files, sandbox.File{Path: "/run/" + filepath.Base(helpers), Text: string(text)})
	}
	if out, err := box.Command(t.Context(), "sh", "-ec", prepare, programs, need.CondaEnv()).CombinedOutput(); err != nil {
		t.Fatalf("prepare the sandbox: %v: %s", err, out)
	}
	if err := box.Put(t.Context(), files...); err != nil {
		t.Fatal(err)
	}
	shell := []string{"timeout", "600", "env", "--chdir=/srv/home", "bash", "/run/guide.sh"}
	user := "root"
	if slices.Contains(withoutRoot, page.Path) {
		shell, user = append([]string{"setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"}, shell...), "nobody"
	}
	reader := box.Command(t.Context(), shell...)
	reader.Env = []string{"PATH=/run/brine:/run/links:/usr/sbin:/usr/bin:/sbin:/bin", "LANG=C.UTF-8", "HOME=/srv/home", "SALT=" + salt}
	reader.WaitDelay = time.Minute // a daemon that kept the output open would hold the test for ever
	if out, err := reader.CombinedOutput(); err != nil {
		logs, _ := box.Command(t.Context(), "sh", "-c", "tail -n 20 /run/shown /run/*.log").CombinedOutput() // whatever there is
		t.Errorf("as %s, the last of these blocks failed, or its %q did not come true (%v):\n%s%s", user, markThen, err, out, logs)
	}
}

// TestGuides follows each guide in a sandbox of its own. Under -short it follows only the first.
func TestGuides(t *testing.T) {
	need.Root(t)
	for _, program := range []string{"jq", "ip", "git", "nsenter", "setpriv", "sshd", "vtysh"} {
		need.Program(t, program)
	}
	programs, salt := need.Binaries(t), need.Salt(t, "3008")
	for _, page := range Pages(t) {
		if isGuide(page) && slices.ContainsFunc(page.Blocks, runs) && (!testing.Short() || page.Path == "docs/start.md") {
			t.Run(path.Base(page.Path), func(t *testing.T) {
				t.Parallel()
				follow(t, page, programs, salt)
			})
		}
	}
}
