package command

import (
	"encoding/base64"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/textfile"
	"github.com/brinemesh/brine/policy/risk/internal/harm"
)

const (
	unixShells    = "sh bash dash ash zsh ksh mksh csh tcsh fish"
	windowsShells = "powershell pwsh cmd"
)

// wrapperRules are for the programs that run others.
func wrapperRules() []rule {
	return []rule{
		{"sudo doas pkexec", "", "", wraps("-u -g -h -p -C -D -R -T -U --user --group", 0)},
		{"env", "", "", wraps("-u -C --unset --chdir", 0)},
		{"command", "", "", wrapsUnlessAsked},
		{"exec builtin nohup setsid time busybox toybox eatmydata unbuffer chronic caffeinate fakeroot call", "", "", wraps("", 0)},
		{"nice ionice stdbuf strace ltrace setpriv prlimit daemonize", "", "", wraps("-n -c -i -o -e -p", 0)},
		{"timeout chroot taskset chrt gosu su-exec setarch", "", "", wraps("-s -k --signal --kill-after", 1)},
		{"flock", "", "", wraps("-w -E --timeout --wait", 1)},
		{"nsenter unshare systemd-run systemd-inhibit systemd-cat", "", "", wraps("-t -u -p -E -M --target --unit --property --on-*", 0)},
		{"runuser", "-u", "", wraps("-u -g", 0)},
		{"sshpass", "", "", wraps("-p -f", 0)},
		{"ip", "netns + exec", "", wraps("", 3)},
		{"ssh", "", "", wrapsText("-b -c -D -E -e -F -i -J -L -l -m -O -o -p -R -S -W", 1)},
		{"watch eval parallel", "", "", wrapsText("-n -j --interval", 0)},
		{"screen tmux", "", "", wrapsText("-S -s -dmS -t new new-session", 0)},
		{"trap", "", "", func(c *invocation) { c.interpret("sh", append(c.operands(), "")[0], nil) }},
		{"su runuser sg script flock", "", "", runsOption("-c -lc -qc --command")},
		{"at batch", "", "-l -r -d -c", func(c *invocation) { c.interpret("sh", c.stdin, nil) }},
		{"crontab", "", "-l -r", func(c *invocation) { c.interpret("sh", Crontab(c.stdin, false), nil) }},
		{"xargs", "", "", xargs},
		{"find", "", "", find},
		{unixShells + " source .", "", "", unixShell},
		{"python python2* python3* perl ruby node php lua cscript wscript", "", "", otherLanguage},
		{"powershell pwsh", "", "", powershell},
		{"cmd", "", "", cmdExe},
		{"invoke-expression iex", "", "", invokeExpression},
		{"start-process saps start", "", "", startProcess},
		{"schtasks", "/create", "", runsOption("/tr /TR")},
		{"salt-call venv-salt-call", "", "", saltCall(0)},
		{"salt salt-ssh", "", "", saltCall(1)},
	}
}

// wrapped returns the words that follow a wrapper's options and its own operands.
// The options in valued take a value.
func (c *invocation) wrapped(valued string, own int) []string {
	words := c.args()
	for len(words) > 0 {
		switch {
		case harm.Among(valued, words[0]) && !strings.Contains(words[0], "=") && len(words) > 1:
			words = words[1:]
		case strings.HasPrefix(words[0], "-"):
		case own > 0:
			own--
		default:
			return words
		}
		words = words[1:]
	}
	return nil
}

func wraps(valued string, own int) effect {
	return func(c *invocation) { c.start(c.wrapped(valued, own)) }
}

// wrapsText is for wrappers that give their words to a shell.
func wrapsText(valued string, own int) effect {
	return func(c *invocation) {
		if words := c.wrapped(valued, own); len(words) > 0 {
			c.interpret("", strings.Join(words, " "), nil)
		} else if own > 0 {
			c.interpret("", c.stdin, nil)
		}
	}
}

func wrapsUnlessAsked(c *invocation) {
	if len(c.words) > 2 && strings.EqualFold(c.words[1], "-v") {
		c.output = c.words[2]
	} else {
		c.start(c.wrapped("", 0))
	}
}

func runsOption(names string) effect {
	return func(c *invocation) {
		if text, ok := c.option(names); ok {
			c.interpret("", text, nil)
		}
	}
}

func xargs(c *invocation) {
	words, items := c.wrapped("-I -n -P -d -L -a -s -E", 0), strings.Fields(c.stdin)
	if len(items) == 0 {
		items = []string{harm.Unknown}
	}
	items, c.stdin = items[:min(len(items), maxWords)], ""
	mark, replaces := c.option("-I")
	if !replaces && !c.has("-i{} -i --replace") {
		c.start(slices.Concat(words, items))
		return
	}
	if !replaces {
		mark = "{}"
	}
	for _, item := range items {
		c.start(replaced(words, mark, item))
	}
}

func replaced(words []string, mark, with string) []string {
	words = slices.Clone(words)
	for i, word := range words {
		words[i] = strings.Replace(word, mark, with, 4)
	}
	return words
}

func find(c *invocation) {
	root := append(c.operands(), ".")[0]
	if c.has("-name -iname -path -ipath -regex -iregex -?time -?min -newer* -size -empty -user -nouser -group -perm -xtype -lname") {
		root += "/" + harm.Unknown
	}
	c.output = root
	for i, arg := range c.words {
		if arg == "-delete" {
			c.add(harm.Deleting(within(c.dir, root)))
		} else if harm.Among("-exec -execdir -ok", arg) {
			words := c.words[i+1:]
			if end := slices.IndexFunc(words, func(word string) bool { return word == ";" || word == "+" }); end >= 0 {
				words = words[:end]
			}
			c.start(replaced(words, "{}", root))
		}
	}
}

func unixShell(c *invocation) {
	words := c.wrapped("-o +o -O -eo -euo -euxo", 0)
	options := invocation{words: c.words[:len(c.words)-len(words)]}
	switch {
	case options.has("-n"):
	case options.has("-c") && len(words) > 0:
		c.interpret("sh", words[0], words[min(2, len(words)):])
	case len(words) == 0 || options.has("-s") || words[0] == "/dev/stdin":
		c.interpret("sh", c.stdin, words)
	case words[0] == harm.Unknown:
		c.add(harm.Unreadable("the script"))
	default:
		c.file(words[0], "sh", words[1:])
	}
}

func otherLanguage(c *invocation) {
	language, words := c.words[0], c.wrapped("", 0)
	options := invocation{words: c.words[:len(c.words)-len(words)]}
	switch {
	case options.has("-m"):
		c.start(words)
	case options.has("-p -n -i"): // as a filter of text
	case options.has("-c -e -E -r") && len(words) > 0:
		c.interpret(language, words[0], nil)
	case len(words) > 0 && !options.has("-"):
		c.file(words[0], language, words[1:])
	case c.stdin != "":
		c.interpret(language, c.stdin, nil)
	}
}

func powershell(c *invocation) {
	for i := 1; i < len(c.words); i++ {
		option, rest := strings.ToLower(c.words[i]), c.words[i+1:]
		switch {
		case harm.Among("-ex* -ep -w -window* -version -inputformat -outputformat", option):
			i++
		case harm.Among("-e -ec -en*", option) && len(rest) > 0:
			code, err := base64.StdEncoding.DecodeString(rest[0])
			if err != nil {
				c.add(harm.Unreadable("the encoded command"))
				return
			}
			c.interpret("powershell", textfile.Clean(append([]byte{0xff, 0xfe}, code...)), nil)
			return
		case !strings.HasPrefix(option, "-") && strings.HasSuffix(option, ".ps1"):
			c.file(c.words[i], "powershell", rest)
			return
		case !strings.HasPrefix(option, "-"):
			c.interpret("powershell", commandLine(c.words[i:]), nil)
			return
		}
	}
	c.interpret("powershell", c.stdin, nil)
}

// commandLine joins words again. A single one is the whole line, in quotes.
func commandLine(words []string) string {
	words = slices.Clone(words)
	for i, word := range words {
		if i > 0 && strings.Contains(word, " ") {
			words[i] = `"` + word + `"`
		}
	}
	return strings.Join(words, " ")
}

func cmdExe(c *invocation) {
	if i := slices.IndexFunc(c.words, func(word string) bool { return harm.Among("/c /k", strings.ToLower(word)) }); i > 0 {
		c.interpret("cmd", commandLine(c.words[i+1:]), nil)
	}
}

func invokeExpression(c *invocation) {
	text := strings.Join(c.operands(), " ")
	if strings.Contains(text, Fetched) {
		c.add(downloadsAndRuns())
	} else if text == "" || harm.IsVague(text) {
		c.add(harm.Unreadable("the command"))
	}
	c.interpret("powershell", text, nil)
}

func startProcess(c *invocation) {
	if words := operands(c.args()); len(words) > 0 {
		c.start(append(words[:1:1], strings.Fields(strings.Join(words[1:], " "))...))
	}
}

func saltCall(targets int) effect {
	return func(c *invocation) {
		words := c.wrapped("-c -l -m -t -b --config-dir --log-level --out --output --id --file-root --pillar-root --timeout", targets)
		if len(words) > 0 && len(c.Calls) < maxWords {
			c.Calls = append(c.Calls, Run{Name: words[0], Args: operands(words[1:]), Line: c.line})
		}
	}
}

// Crontab makes a script of a crontab, line for line. The system's name a user.
func Crontab(text string, namesUser bool) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		words, skip := strings.Fields(line), 5
		if len(words) == 0 || words[0][0] == '#' || strings.Contains(words[0], "=") {
			continue
		}
		if words[0][0] == '@' {
			skip = 1
		}
		if namesUser {
			skip++
		}
		lines[i] = strings.Join(words[min(skip, len(words)):], " ")
	}
	return strings.Join(lines, "\n")
}
