package filters

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/pyre"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/jinja/internal/py"
)

func htmlFilters() []*py.Builtin {
	return []*py.Builtin{
		py.Def("e|escape(s)", func(c py.Call) any { return c.Escape(c.Args[0]) }),
		py.Def("forceescape(value)", func(c py.Call) any { return c.Escape(c.String(0)) }),
		py.Def("safe(value)", func(c py.Call) any { return py.Markup(c.String(0)) }),
		py.Def("striptags(value)", func(c py.Call) any { return c.Made(py.StripTags(c.String(0))) }),
		py.Def("xmlattr(d, autospace=True)", xmlAttributes),
		py.Def("urlencode(value)", urlEncode),
		py.Def("urlize(value, trim_url_limit=None, nofollow=False, target=None, rel=None, extra_schemes=None)", urlize),
	}
}

func xmlAttributes(c py.Call) any {
	var parts []string
	for key, v := range c.Map(0).All() {
		if v == nil || py.IsUndefined(v) {
			continue
		}
		if strings.ContainsAny(text(c, key), " \t\n\r\f\v/>=") {
			panic(py.Errorf("xmlattr(): %s cannot be the name of an attribute", py.Brief(key)))
		}
		parts = append(parts, c.Made(fmt.Sprintf(`%s="%s"`, c.Escape(key), c.Escape(v))))
	}
	if parts != nil && c.Bool(1) {
		parts[0] = " " + parts[0]
	}
	return c.SafeIfEscaping(c.Join(parts, " "))
}

func urlEncode(c py.Call) any {
	quote := func(v any) string {
		if data, ok := v.([]byte); ok {
			v = string(data)
		}
		return c.Made(url.QueryEscape(c.Str(v)))
	}
	pairs := c.Args[0]
	if m, ok := pairs.(*value.Map); ok {
		pairs = value.Tuple(c.Pairs(m))
	} else if _, isText := py.Text(pairs); isText || !py.Iterable(pairs) {
		return c.Replace(c.Replace(quote(pairs), "+", "%20", -1), "%2F", "/", -1)
	}
	var parts []string
	for _, item := range c.Items(pairs) {
		pair := c.Unpack(item, 2)
		parts = append(parts, quote(pair[0])+"="+quote(pair[1]))
	}
	return c.Join(parts, "&")
}

// What urlize takes for an address on the web, for an email address, and for a
// word: what opens it, its middle, and what closes it.
const (
	webAddress = `(?i)((https?://|www\.)([\w%-]+\.)*([a-z]{2,63}|xn--[\w%]{2,59})` +
		`|([\w%-]{2,63}\.)+(com|net|int|edu|gov|org|info|mil)` +
		`|https?://(\d{1,3}(\.\d{1,3}){3}|\[([\da-f]{0,4}:){2}([\da-f]{0,4}:?){1,6}\]))` +
		`(:\d{1,5})?([/?#]\S*)?`
	emailAddress = `\S+@\w[\w.-]*\.\w+`
	wordParts    = `(?=\S)((?:\(|&lt;)*)(\S*?)((?:[).,]|&gt;)*)(?!\S)`
)

// linker turns addresses into links.
type linker struct {
	py.Call
	attributes string
}

func urlize(c py.Call) any {
	rel := []string{"noopener"}
	if c.Bool(2) {
		rel = append(rel, "nofollow")
	}
	if c.Bool(4) {
		rel = append(rel, strings.Fields(c.Text(4))...)
	}
	slices.Sort(rel)
	l := linker{c, fmt.Sprintf(` rel="%s"`, c.Escape(strings.Join(slices.Compact(rel), " ")))}
	if c.Bool(3) {
		l.attributes += fmt.Sprintf(` target="%s"`, c.Escape(c.Args[3]))
	}
	defer c.Spend(time.Now())
	linked, _, err := py.Must(pyre.Compile(wordParts, 0)).SubFunc(l.word, string(c.Escape(c.Args[0])), 0)
	return c.SafeIfEscaping(c.Made(py.Must(linked, err)))
}

func (l linker) word(m *pyre.Match) (string, error) {
	parts := value.StrEach(m.Groups())
	head, middle, tail := parts[0], parts[1], parts[2]
	for _, pair := range [...][2]string{{"(", ")"}, {"&lt;", "&gt;"}} { // an address keeps the brackets that it opens
		opened := strings.Count(middle, pair[0])
		if opened <= strings.Count(middle, pair[1]) {
			continue
		}
		pieces := strings.SplitAfterN(tail, pair[1], opened+1)
		last := len(pieces) - 1
		middle, tail = middle+strings.Join(pieces[:last], ""), pieces[last]
	}
	return head + l.link(middle) + tail, nil
}

func (l linker) link(word string) string {
	anchor := func(href, attributes, label string) string {
		return fmt.Sprintf(`<a href="%s"%s>%s</a>`, href, attributes, label)
	}
	label := word
	if l.Args[1] != nil && l.Len(word) > l.Int(1) {
		label = l.Str(l.Slice(word, nil, l.Args[1], nil)) + "..."
	}
	isWeb, mailbox := matchesWhole(webAddress, word), strings.TrimPrefix(word, "mailto:")
	bare := !strings.HasPrefix(word, "www.") && !strings.HasPrefix(word, "@") && !strings.Contains(word, ":")
	switch {
	case isWeb && (strings.HasPrefix(word, "http://") || strings.HasPrefix(word, "https://")):
		return anchor(word, l.attributes, label)
	case isWeb:
		return anchor("https://"+word, l.attributes, label)
	case (mailbox != word || bare) && matchesWhole(emailAddress, mailbox):
		return anchor("mailto:"+mailbox, "", mailbox)
	case l.Args[5] == nil:
		return word
	}
	for _, scheme := range l.All(5) {
		if rest, ok := strings.CutPrefix(word, text(l.Call, scheme)); ok && rest != "" {
			return anchor(word, l.attributes, word)
		}
	}
	return word
}
