package access

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/glob"
	"github.com/brinemesh/brine/internal/pyre"
	"github.com/brinemesh/brine/internal/value"
)

// FromSalt reads one user's entries in publisher_acl or external_auth.
func FromSalt(entries []any) (acl ACL, err error) {
	for _, entry := range entries {
		scope, conditions := "*", entry
		if text, ok := entry.(string); ok && strings.HasPrefix(text, "@") {
			scope, conditions = text, ""
		} else if !ok {
			if scope, conditions, err = onlyPair(entry); err != nil {
				return nil, err
			}
		}
		if strings.HasPrefix(scope, "ldap(") {
			return nil, fmt.Errorf("%.80s: Brine does not look nodes up in LDAP; name them by a compound target", scope)
		}
		for _, base := range scoped(scope) {
			rules, err := withConditions(base, conditions)
			if err != nil {
				return nil, err
			}
			acl = append(acl, rules...)
		}
	}
	return acl, nil
}

// scoped gives the rules, as yet without names, for a target or for "@" and a module.
func scoped(scope string) []Rule {
	switch module, onMaster := strings.CutPrefix(scope, "@"); {
	case scope == "*":
		return []Rule{{Kind: Function, Salt: true}}
	case !onMaster:
		return []Rule{{Kind: Function, Salt: true, Nodes: Nodes{Target: scope, Type: "compound"}}}
	case module == "runner" || module == "runners":
		return []Rule{{Kind: Runner, Salt: true}}
	case module == "wheel" || module == "wheels":
		return []Rule{{Kind: Wheel, Salt: true}}
	case module != "":
		return []Rule{{Kind: Runner, Salt: true, Module: module}, {Kind: Wheel, Salt: true, Module: module}}
	}
	return nil
}

// withConditions gives a rule for each name, or name with arguments, in conditions.
func withConditions(base Rule, conditions any) (rules []Rule, err error) {
	for _, condition := range value.Listed(conditions) {
		name, plain := condition.(string)
		limits := any(&value.Map{})
		if !plain {
			if name, limits, err = onlyPair(condition); err != nil {
				return nil, err
			}
		}
		for _, limit := range value.Listed(limits) {
			rule := base
			rule.Name = name
			if err := rule.limit(limit); err != nil {
				return nil, fmt.Errorf("%.80s: %w", name, err)
			}
			rules = append(rules, rule)
		}
	}
	return rules, nil
}

// limit reads {args: [...], kwargs: {...}}, in which null stands for any value.
func (r *Rule) limit(v any) error {
	limits, ok := v.(*value.Map)
	if !ok || slices.ContainsFunc(limits.Keys(), func(key any) bool { return key != "args" && key != "kwargs" }) {
		return errors.New("expected a mapping with args, kwargs or both")
	}
	_, err := pyre.Compile(r.Name, 0)
	pattern := func(v any) string {
		if v == nil {
			return ""
		}
		_, fault := pyre.Compile(value.Str(v), 0)
		err = errors.Join(err, fault)
		return value.Str(v)
	}
	for _, arg := range value.Listed(limits.Get("args")) {
		r.Args = append(r.Args, pattern(arg))
	}
	if kwargs := limits.Map("kwargs"); kwargs.Len() > 0 {
		r.Kwargs = map[string]string{}
		for key, v := range kwargs.All() {
			r.Kwargs[value.Str(key)] = pattern(v)
		}
	} else if value.Truthy(limits.Get("kwargs")) {
		return errors.New("expected kwargs to be a mapping")
	}
	if err != nil {
		return fmt.Errorf("it takes regular expressions, not globs: %w", err)
	}
	return nil
}

func onlyPair(v any) (string, any, error) {
	m, _ := v.(*value.Map)
	if m.Len() != 1 {
		return "", nil, fmt.Errorf("expected text, or a mapping with one key, found %.80s", value.Repr(v))
	}
	key, inner := m.At(0)
	return value.Str(key), inner, nil
}

// PublisherEntries gives the entries of publisher_acl whose keys match a local user.
func PublisherEntries(publisherACL *value.Map, user string) (entries []any) {
	for key, list := range publisherACL.All() {
		if fits(user, value.Str(key)) {
			entries = append(entries, value.Listed(list)...)
		}
	}
	return entries
}

// ExternalEntries gives the entries that one back end of external_auth has for a
// user and their groups. Those for "*" count only if none names the user, or if permissive.
func ExternalEntries(backend *value.Map, user string, groups []string, permissive bool) (entries []any) {
	named := false
	for key, list := range backend.All() {
		name := value.Str(key)
		group, isGroup := strings.CutSuffix(name, "%")
		switch {
		case name == "*" || strings.HasPrefix(name, "^"):
		case isGroup && slices.Contains(groups, group):
			entries = append(entries, value.Listed(list)...)
		case !isGroup && fits(user, name):
			named, entries = true, append(entries, value.Listed(list)...)
		}
	}
	if !named || permissive {
		entries = append(entries, value.Listed(backend.Get("*"))...)
	}
	return entries
}

// Blacklisted gives a [Refusal] if publisher_acl_blacklist names the user, if there is one, or a function in fun.
func Blacklisted(blacklist *value.Map, user, fun string) error {
	has := func(list, name string) bool {
		return slices.ContainsFunc(value.Listed(blacklist.Get(list)), func(pattern any) bool { return fits(name, value.Str(pattern)) })
	}
	if user != "" && has("users", user) {
		return Refusal("start jobs: publisher_acl_blacklist names this user")
	}
	for name := range strings.SplitSeq(fun, ",") {
		if has("modules", name) {
			return Refusal(fmt.Sprintf("run %.200s: publisher_acl_blacklist names it", name))
		}
	}
	return nil
}

// fits reports whether all of text matches pattern, as a glob or as a regular expression.
func fits(text, pattern string) bool {
	return glob.Match(pattern, text) || begins("(?:"+pattern+`)\Z`, text)
}
