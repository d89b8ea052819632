package builtin

import (
	"cmp"
	"strings"

	"github.com/brinemesh/brine/policy/funcs"
)

type versionCmpArgs struct {
	A           string `arg:"pkg1,required" help:"A package's version."`
	B           string `arg:"pkg2,required" help:"Version to compare it with."`
	IgnoreEpoch bool   `arg:"ignore_epoch" help:"Leave out what comes before a colon."`
}

func versionFuncs() []*funcs.Func {
	return []*funcs.Func{
		funcs.Define("pkg.version_cmp", "Return -1, 0 or 1 as one version is older than, equal to or newer than another, by the rules of dpkg or rpm.", versionCmp),
	}
}

func versionCmp(c *funcs.Call, args versionCmpArgs) (any, error) {
	a, b := splitVersion(args.A), splitVersion(args.B)
	if args.IgnoreEpoch {
		a.epoch = b.epoch
	}
	compare := compareDebian
	if family := c.Grains.Text("os_family"); family == "RedHat" || family == "Suse" {
		if compare = compareRPM; a.release == "" || b.release == "" {
			a.release = b.release
		}
	}
	return cmp.Or(compareNumbers(a.epoch, b.epoch), compare(a.upstream, b.upstream), compare(a.release, b.release)), nil
}

type version struct{ epoch, upstream, release string }

func splitVersion(text string) version {
	v := version{upstream: text}
	if epoch, rest, ok := strings.Cut(text, ":"); ok {
		v.epoch, v.upstream = epoch, rest
	}
	if i := strings.LastIndex(v.upstream, "-"); i >= 0 {
		v.upstream, v.release = v.upstream[:i], v.upstream[i+1:]
	}
	return v
}

func isDigit(r rune) bool  { return '0' <= r && r <= '9' }
func isLetter(r rune) bool { return 'a' <= r|0x20 && r|0x20 <= 'z' }

// take cuts the longest run of a class from the start of *text.
func take(text *string, class func(rune) bool) string {
	rest := strings.TrimLeftFunc(*text, class)
	run := (*text)[:len(*text)-len(rest)]
	*text = rest
	return run
}

func compareNumbers(a, b string) int {
	a, b = strings.TrimLeft(a, "0"), strings.TrimLeft(b, "0")
	return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
}

// compareDebian follows deb-version(7).
func compareDebian(a, b string) int {
	weight := func(run string, i int) int {
		switch {
		case i >= len(run):
			return 0
		case run[i] == '~':
			return -1
		case isLetter(rune(run[i])):
			return int(run[i])
		}
		return int(run[i]) + 256
	}
	notDigit := func(r rune) bool { return !isDigit(r) }
	for a != "" || b != "" {
		x, y := take(&a, notDigit), take(&b, notDigit)
		for i := range max(len(x), len(y)) {
			if order := cmp.Compare(weight(x, i), weight(y, i)); order != 0 {
				return order
			}
		}
		if order := compareNumbers(take(&a, isDigit), take(&b, isDigit)); order != 0 {
			return order
		}
	}
	return 0
}

// The kinds of segment in an RPM version, oldest first.
const (
	rpmTilde = iota
	rpmEnd
	rpmCaret
	rpmLetters
	rpmNumber
)

func rpmSegment(text *string) (kind int, segment string) {
	take(text, func(r rune) bool { return !isDigit(r) && !isLetter(r) && r != '~' && r != '^' })
	var cut bool
	if *text, cut = strings.CutPrefix(*text, "~"); cut {
		return rpmTilde, ""
	}
	if *text, cut = strings.CutPrefix(*text, "^"); cut {
		return rpmCaret, ""
	}
	if digits := take(text, isDigit); digits != "" {
		return rpmNumber, digits
	}
	if letters := take(text, isLetter); letters != "" {
		return rpmLetters, letters
	}
	return rpmEnd, ""
}

// compareRPM follows rpm-version(7).
func compareRPM(a, b string) int {
	for {
		kind, x := rpmSegment(&a)
		other, y := rpmSegment(&b)
		order := cmp.Compare(x, y)
		if kind == rpmNumber {
			order = compareNumbers(x, y)
		}
		if order = cmp.Or(cmp.Compare(kind, other), order); order != 0 || kind == rpmEnd {
			return order
		}
	}
}
