package command

import (
	"slices"
	"strings"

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
		{"su", "", "-c --command*", runsInput},
		{"sudo", "-i -s", "", runsInput},
		{"chroot", "", "", runsInput},
		{"awk gawk mawk", "*system(*", "", func(c *invocation) { c.interpret("awk", strings.Join(c.operands(), "\n"), nil) }},
		{"at batch", "", "-l -r -d -c", func(c *invocation) { c.interpret("sh", c.stdin, nil) }},
		{"crontab", "", "-l -r", func(c *invocation) { c.interpret("sh", Crontab(c.stdin, false), nil) }},
		{"docker podman", "run exec + --privileged --device*", "", wrapsSomewhere},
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

// wrapsSomewhere is for wrappers with too many options to tell where their command starts.
func wrapsSomewhere(c *invocation) {
	for i := 2; i < min(len(c.words), 32); i++ {
		c.forRed(func() { c.start(c.words[i:]) })
	}
}

// runsInput is for programs that start a shell if they are given no command.
func runsInput(c *invocation) {
	if len(c.operands()) <= 1 {
		c.interpret("sh", c.stdin, nil)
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
	found := foundBy(slices.DeleteFunc(slices.Clone(c.args()), func(arg string) bool { return harm.Among("-H -L -P -x -E", arg) }))
	c.output = strings.Join(found, "\n")
	for _, p := range found {
		for i, arg := range c.words {
			if arg == "-delete" {
				c.add(harm.Deleting(within(c.dir, p)))
			} else if harm.Among("-exec -execdir -ok", arg) {
				words := c.words[i+1:]
				if end := slices.IndexFunc(words, func(word string) bool { return word == ";" || word == "+" }); end >= 0 {
					words = words[:end]
				}
				c.start(replaced(words, "{}", p))
			}
		}
	}
}

// everything ends a path that stands for all the files below a folder.
const everything = "/**"

// foundBy gives a path for each of find's folders. Leaving a few names out does not narrow it.
func foundBy(args []string) (found []string) {
	const maxFolders = 16
	below := everything
	for i, arg := range args {
		before := args[max(i-1, 0)]
		if harm.Among("-name -iname -path -ipath -regex -iregex", arg) && before != "!" && before != "-not" ||
			harm.Among("-?time -?min -newer* -size -empty -user -nouser -group -perm -xtype -lname", arg) || before == "-type" && harm.Among("l p s", arg) {
			below = "/" + harm.Unknown
		}
	}
	for _, arg := range args[:min(len(args), maxFolders)] {
		if strings.HasPrefix(arg, "-") || arg == "!" || arg == "(" {
			break
		}
		found = append(found, strings.TrimSuffix(arg, "/")+below)
	}
	if found == nil {
		return []string{"." + below}
	}
	return found
}

func saltCall(targets int) effect {
	return func(c *invocation) {
		words := c.wrapped("-c -l -m -t -b --config-dir --log-level --out --output --id --file-root --pillar-root --timeout", targets)
		if len(words) > 0 && len(c.Calls) < maxWords {
			c.Calls = append(c.Calls, Run{Name: words[0], Args: operands(words[1:]), Line: c.line})
		}
	}
}
