package command

import (
	"slices"
	"strings"

	"github.com/brinemesh/brine/policy/risk/internal/harm"
)

// judge rates doing something to the thing that is named.
type judge func(thing string) harm.Harm

func always(level harm.Level, reason string) effect {
	return func(c *invocation) { c.add(harm.Of(level, reason+":", BaseName(c.words[0]))) }
}

func red(reason string) effect    { return always(harm.Red, reason) }
func yellow(reason string) effect { return always(harm.Yellow, reason) }

func each(rate judge) effect { return eachAfter("", rate) }

// eachAfter rates the operands that follow a verb. If there is none, a pipe or
// an expression in brackets may give them.
func eachAfter(verbs string, rate judge) effect {
	return func(c *invocation) {
		things := c.operands()
		things = things[1+slices.IndexFunc(things, func(word string) bool { return harm.Among(verbs, word) }):]
		if len(things) == 0 && c.windows {
			things = []string{harm.Unknown}
		}
		for _, thing := range things {
			c.add(rate(thing))
		}
	}
}

func eachPath(rate judge) effect {
	return func(c *invocation) { each(func(p string) harm.Harm { return rate(within(c.dir, p)) })(c) }
}

func eachLine(rate judge) effect {
	return func(c *invocation) {
		for line := range strings.Lines(strings.Join(c.operands(), "\n")) {
			c.add(rate(line))
		}
	}
}

func firstOperand(rate judge) effect {
	return func(c *invocation) { c.add(rate(append(c.operands(), "")[0])) }
}

func lastOperand(rate judge) effect {
	return func(c *invocation) {
		if things := c.operands(); len(things) > 0 {
			c.add(rate(things[len(things)-1]))
		}
	}
}

func lastPath(rate judge) effect {
	return func(c *invocation) { lastOperand(func(p string) harm.Harm { return rate(within(c.dir, p)) })(c) }
}

// option rates the value of an option.
func option(names string, rate judge) effect {
	return func(c *invocation) {
		if v, ok := c.option(names); ok {
			c.add(rate(v))
		}
	}
}

// formats is red unless the target is plainly a file, which gets the given level.
func formats(inFile harm.Level) effect {
	return func(c *invocation) {
		things := c.operands()
		isFile := func(p string) bool { return c.allocated[p] || harm.Among("/* ./* *.img *.raw *swapfile*", p) }
		switch disk := slices.IndexFunc(things, func(p string) bool { return harm.IsDisk(within(c.dir, p)) }); {
		case disk >= 0:
			c.add(harm.Of(harm.Red, "formats the disk", things[disk]))
		case len(things) == 0 && c.has("-V -h"):
		case len(things) > 0 && isFile(things[len(things)-1]):
			c.add(harm.Of(inFile, "formats the file", things[len(things)-1]))
		default:
			red("formats a disk")(c)
		}
	}
}

func allocates(c *invocation) { c.allocated[c.words[len(c.words)-1]] = true }

func dd(c *invocation) {
	target, ok := c.option("of")
	source, _ := c.option("if")
	c.allocated[target] = c.has("count=*")
	switch {
	case !ok:
		c.output = c.contentOf(source)
	case strings.HasPrefix(target, harm.Unknown) && !strings.Contains(target, "/") && harm.Among("/dev/zero /dev/*random", source) && !c.has("count=*"):
		red("fills a disk to its end")(c)
	case target == harm.Unknown:
		c.add(harm.Unreadable("what dd overwrites"))
	default:
		c.add(harm.Writing(within(c.dir, target)))
	}
}

// partitions is for programs that take their orders from a pipe.
func partitions(c *invocation) {
	if c.stdin == "" || harm.IsVague(c.stdin) || slices.Contains(strings.Fields(c.stdin), "w") {
		red("rewrites a disk's partitions")(c)
	}
}

func diskpart(c *invocation) {
	orders := c.stdin
	if file, ok := c.option("/s /S"); ok {
		orders = c.contentOf(file)
	}
	destroys := func(word string) bool { return harm.Among("clean format delete create convert", word) }
	if words := strings.Fields(strings.ToLower(orders)); !slices.Contains(words, "list") || slices.ContainsFunc(words, destroys) {
		red("rewrites a disk's partitions")(c)
	}
}

func remove(c *invocation) {
	if c.windows && !c.has("-filter -include") || c.has("-r -R --recursive -recurse /s") {
		eachPath(harm.Deleting)(c)
	} else {
		eachPath(deletesOne)(c)
	}
}

// deletesOne is for deleting that does not go into folders.
func deletesOne(p string) harm.Harm {
	if h := harm.Deleting(p); harm.Among("*minion* *brine-agent* /etc/[*] /boot/[*]", p) || strings.HasSuffix(p, everything) {
		return h
	}
	return harm.Of(harm.Yellow, "deletes", p)
}

// disablesInRC is for a setting of BSD's rc.conf.
func disablesInRC(setting string) harm.Harm {
	if service, off := strings.CutSuffix(strings.ToLower(setting), "_enable=no"); off {
		return harm.Stopping(service)
	}
	return harm.Harm{}
}

func moves(c *invocation) {
	if things := c.operands(); len(things) > 1 {
		for _, p := range things[:len(things)-1] {
			c.add(harm.Moving(within(c.dir, p)))
		}
	}
}

func takesOver(p string) harm.Harm {
	if whole := harm.Clean(strings.TrimSuffix(p, "*")); whole == "/" {
		return harm.Of(harm.Red, "changes the owner or mode of all that is in", p)
	} else if harm.Among("/etc /usr /var /bin /lib", whole) {
		return harm.Of(harm.Yellow, "changes the owner or mode of all that is in", p)
	}
	return harm.Harm{}
}

func masks(link string) harm.Harm {
	if strings.HasSuffix(link, ".service") {
		return harm.Stopping(link)
	}
	return harm.Harm{}
}

func initScript(c *invocation) {
	if harm.Among("*/init.d/* */rc.d/*", c.words[0]) {
		c.add(harm.Stopping(c.words[0]))
	}
}

func kill(c *invocation) {
	if last := c.words[len(c.words)-1]; len(c.words) > 2 && last == "-1" {
		red("ends every process, the agent too")(c)
	} else if !c.has("-1") {
		each(func(pid string) harm.Harm {
			if pid == harm.Unknown { // as a script's own child is
				return harm.Harm{}
			}
			return harm.Killing(strings.TrimPrefix(pid, about))
		})(c)
	}
}

func removesByMinus(pkg string) harm.Harm {
	if name, ok := strings.CutSuffix(pkg, "-"); ok {
		return harm.Removing(name)
	}
	return harm.Harm{}
}

// removesProduct is for Windows, where a product is named within a filter or a path.
func removesProduct(text string) harm.Harm {
	if harm.Among(`*salt?minion* *salt?project* *\salt\* *%salt%* *brine?agent*`, strings.ToLower(text)) {
		return harm.Of(harm.Red, "stops or removes the agent:", text)
	}
	return harm.Removing(text)
}
