package command

import (
	"encoding/base64"
	"slices"
	"strings"

	"github.com/brinemesh/brine/policy/risk/internal/harm"
)

// outputRules tell what programs print or save, which another may then run or act on.
func outputRules() []rule {
	return []rule{
		{"echo write-output", "", "", echo},
		{"printf", "", "", printf},
		{"true false : test [ sleep set export yes", "", "", func(c *invocation) { c.output = "" }},
		{"cat", "", "", cat},
		{"tee", "", "", tee},
		{"base64", "-d -D --decode", "", decode},
		{"openssl", "base64 -base64 + -d", "", decode},
		{"which", "", "", func(c *invocation) { c.output = strings.Join(c.operands(), "\n") }},
		{"pidof pgrep", "", "", printsPids},
		{"grep egrep", "", "-v", printsPids},
		{"systemctl", "show + *mainpid*", "", printsPids},
		{"get-service gsv get-process get-item get-package get-childitem gci", "", "-filter -include", passesOn},
		{"get-wmiobject get-ciminstance where-object where", "", "", quotesName},
		{"curl wget fetch aria2c invoke-webrequest iwr invoke-restmethod irm start-bitstransfer bitsadmin .download*", "", "", download},
		{"certutil", "-urlcache", "", download},
		{"nc ncat", "", "", func(c *invocation) { c.output = Fetched }},
	}
}

func echo(c *invocation) {
	words := c.args()
	for len(words) > 0 && harm.Among("-n -e -ne -en", words[0]) {
		words = words[1:]
	}
	if c.output = strings.Join(words, " ") + "\n"; !c.windows {
		c.output = backslashes(c.output)
	}
}

func printf(c *invocation) {
	if c.output = ""; len(c.words) < 2 {
		return
	}
	format, args := backslashes(c.words[1]), c.words[2:]
	for more := true; more && c.spend(1+len(c.output)/64); more = len(args) > 0 && strings.Contains(format, "%s") {
		parts := strings.Split(format, "%s")
		for i := range parts[:len(parts)-1] {
			if len(args) > 0 {
				parts[i], args = parts[i]+args[0], args[1:]
			}
		}
		c.output += strings.Join(parts, "")
	}
}

func cat(c *invocation) {
	c.output = c.stdin
	for _, name := range c.operands() {
		c.output = bounded(c.output + c.contentOf(name))
	}
}

func tee(c *invocation) {
	for _, name := range c.operands() {
		c.add(harm.Writing(within(c.dir, name)))
		c.write(name, c.stdin)
	}
	c.output = c.stdin
}

func decode(c *invocation) {
	if data, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(c.stdin), "")); err == nil && len(data) > 0 {
		c.output = strings.ReplaceAll(string(data), fieldBreak, "")
	}
}

// printsPids gives unknown output that keeps the name that was looked for.
func printsPids(c *invocation) {
	if names := c.operands(); len(names) > 0 && !strings.Contains(c.stdin, Fetched) {
		c.output = about + strings.ReplaceAll(BaseName(names[len(names)-1]), " ", "-")
	}
}

func passesOn(c *invocation) { c.output = strings.Join(c.operands(), "\n") }

// quotesName passes on the name in a filter such as "Name like 'Salt Minion%'".
func quotesName(c *invocation) {
	last := c.words[len(c.words)-1]
	if parts := strings.Split(last, "'"); len(parts) == 3 {
		c.output = parts[1]
	} else if c.has("-like -eq -match") {
		c.output = last
	}
}

func download(c *invocation) {
	c.output = Fetched
	for i, arg := range c.words {
		isOutput := harm.Among("--output --output-document -outfile -destination", strings.ToLower(arg)) ||
			len(arg) < 8 && harm.Among("-*o -*O", arg)
		name, v, _ := strings.Cut(arg, "=")
		switch {
		case isOutput && i+1 < len(c.words):
			c.add(harm.Writing(c.words[i+1]))
			c.write(c.words[i+1], Fetched)
		case harm.Among("--output --output-document", name):
			c.write(v, Fetched)
		case strings.Contains(arg, "://") && (programName(c.words[0]) != "curl" || c.has("-O --remote-name")):
			address, _, _ := strings.Cut(arg, "?")
			c.write(address, Fetched)
		}
	}
	if slices.Contains([]string{"certutil", "bitsadmin"}, programName(c.words[0])) {
		c.write(c.words[len(c.words)-1], Fetched)
	}
}
