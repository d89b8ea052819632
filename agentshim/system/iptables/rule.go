package iptables

import (
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/proc"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
)

// rule turns a state's arguments into the options of iptables.
type rule struct {
	rest  *value.Map // the arguments that are yet to be used
	words []string
	err   error
}

// spell keeps Salt's order of matches, since iptables counts a rule with another order as another rule.
func spell(args *value.Map) ([]string, error) {
	r := &rule{rest: args.Clone()}
	r.option("if", "-i", "")
	r.option("of", "-o", "")
	r.option("proto", "-p", "")
	r.option("protocol", "-p", "")
	matches, _ := r.rest.Delete("match")
	for _, match := range funcs.Words(matches) {
		r.load(match)
	}
	r.option("name_", "--name", "")
	r.option("match-set", "--match-set", "set")
	r.option("connstate", "--state", "state")
	r.option("dport", "--dport", "")
	r.option("sport", "--sport", "")
	r.option("dports", "--dports", "multiport")
	r.option("sports", "--sports", "multiport")
	r.option("comment", "--comment", "comment")
	for _, key := range []string{"j", "jump", "target"} { // before the options that are a target's
		r.option(key, "-j", "")
	}
	for _, key := range r.rest.Names() {
		if slices.Contains([]string{"rules", "position", "table", "command"}, key) {
			return nil, fmt.Errorf("the argument '%s' is not supported here", key)
		}
		r.option(key, strings.Repeat("-", min(len(key), 2))+key, "")
	}
	return r.words, r.err
}

func (r *rule) load(match string) {
	for i := range r.words {
		if i > 0 && r.words[i-1] == "-m" && r.words[i] == match {
			return
		}
	}
	r.words = append(r.words, "-m", match)
}

// option spells an argument, if it is given, after the match that it needs.
func (r *rule) option(key, flag, match string) {
	v, given := r.rest.Delete(key)
	if !given {
		return
	}
	if match != "" {
		r.load(match)
	}
	text := value.Text(v)
	if _, isList := value.Items(v); isList {
		text = strings.Join(value.Strings(v), ",")
	}
	if key == "comment" || strings.HasSuffix(key, "log-prefix") {
		r.words = append(r.words, flag, text)
		return
	}
	if rest := strings.TrimPrefix(strings.TrimPrefix(text, "!"), "not "); rest != text {
		r.words, text = append(r.words, "!"), rest
	}
	words, err := proc.Split(text)
	if r.words = append(append(r.words, flag), words...); err != nil {
		r.err = fmt.Errorf("in '%s', %w", key, err)
	}
}
