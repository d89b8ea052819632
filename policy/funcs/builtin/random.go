package builtin

import (
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"math/big"
	"strings"

	"github.com/brinemesh/brine/internal/digest"
	"github.com/brinemesh/brine/internal/pyrand"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
)

// maxRandomText is the most characters that random.get_str draws.
const maxRandomText = 1 << 16

type getStrArgs struct {
	Length      int    `arg:"length" default:"20" help:"Number of characters."`
	Chars       string `arg:"chars" help:"Characters to draw from, instead of the classes."`
	Lowercase   bool   `arg:"lowercase" default:"true" help:"Draw from a to z."`
	Uppercase   bool   `arg:"uppercase" default:"true" help:"Draw from A to Z."`
	Digits      bool   `arg:"digits" default:"true" help:"Draw from 0 to 9."`
	Punctuation bool   `arg:"punctuation" default:"true" help:"Draw from punctuation."`
	Whitespace  bool   `arg:"whitespace" help:"Draw from white space."`
	Printable   bool   `arg:"printable" help:"Draw from all five classes."`
}

type randomHashArgs struct {
	Value     string `arg:"value,required" help:"Text to hash."`
	Algorithm string `arg:"algorithm" default:"sha512" help:"Type of hash."`
}

type strEncodeArgs struct {
	Value   string `arg:"value,required" help:"Text to encode."`
	Encoder string `arg:"encoder" default:"base64" help:"Only base64 is supported."`
}

type randIntArgs struct {
	Start int `arg:"start" default:"1" help:"Lowest number."`
	End   int `arg:"end" default:"10" help:"Highest number."`
	Seed  any `arg:"seed" help:"The same seed gives the same number."`
}

type seedArgs struct {
	Range int `arg:"range" default:"10" help:"One more than the highest number."`
	Hash  any `arg:"hash" help:"The seed; the node's id unless given."`
}

type sampleArgs struct {
	Value any `arg:"value,required" help:"List to draw from."`
	Size  int `arg:"size,required" help:"Number of items to draw."`
	Seed  any `arg:"seed" help:"The same seed gives the same items."`
}

type shuffleArgs struct {
	Value any `arg:"value,required" help:"List to shuffle."`
	Seed  any `arg:"seed" help:"The same seed gives the same order."`
}

type hashOfNumberArgs struct {
	Size any    `arg:"size" default:"9999999999" help:"Highest number to draw."`
	Kind string `arg:"hash_type" help:"Type of hash; the option hash_type unless given."`
}

func randomFuncs() []*funcs.Func {
	hash := funcs.Define("test.random_hash", "Return the hash of a random number, in hex.", hashOfNumber)
	return []*funcs.Func{
		hash, hash.Alias("test.rand_str"),
		funcs.Define("random.get_str", "Return random text that is fit for a password.", randomText),
		funcs.Define("random.hash", "Return the hash of a text, in hex.", func(_ *funcs.Call, a randomHashArgs) (any, error) {
			return digest.Hex(a.Algorithm, strings.NewReader(a.Value))
		}),
		funcs.Define("random.str_encode", "Encode a text in base64.", func(_ *funcs.Call, a strEncodeArgs) (any, error) {
			if a.Encoder != "base64" {
				return nil, fmt.Errorf("encoder '%s' is not supported; use base64", a.Encoder)
			}
			return base64.StdEncoding.EncodeToString([]byte(a.Value)), nil
		}),
		funcs.Define("random.rand_int", "Return a whole number between two, both included.", randomInt),
		funcs.Define("random.seed", "Return a whole number from 0 that is always the same for one node.", func(c *funcs.Call, a seedArgs) (any, error) {
			if a.Hash == nil {
				a.Hash = c.ID
			}
			return randomInt(c, randIntArgs{0, a.Range - 1, a.Hash})
		}),
		funcs.Define("random.sample", "Return some items of a list.", sample),
		funcs.Define("random.shuffle", "Return a list in another order.", func(c *funcs.Call, a shuffleArgs) (any, error) {
			items, _ := value.Items(a.Value)
			return sample(c, sampleArgs{a.Value, len(items), a.Seed})
		}),
	}
}

func randomInt(_ *funcs.Call, a randIntArgs) (any, error) {
	count := int64(a.End) - int64(a.Start) + 1
	if count <= 0 {
		return nil, fmt.Errorf("there is no number from %d to %d", a.Start, a.End)
	}
	return int64(a.Start) + pyrand.New(a.Seed).Below(count), nil
}

func sample(_ *funcs.Call, a sampleArgs) (_ any, err error) {
	items, ok := value.Items(a.Value)
	if !ok || a.Size < 0 || a.Size > len(items) {
		return nil, fmt.Errorf("cannot draw %d items from a %s of %d", a.Size, value.TypeName(a.Value), len(items))
	}
	if a.Seed != nil {
		a.Seed, err = digest.Hex("sha512", strings.NewReader(value.Str(a.Seed)))
	}
	return pyrand.New(a.Seed).Sample(items, a.Size), err
}

func randomText(_ *funcs.Call, a getStrArgs) (any, error) {
	classes := []string{"abcdefghijklmnopqrstuvwxyz", "ABCDEFGHIJKLMNOPQRSTUVWXYZ", "0123456789", "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~", " \t\n\r\v\f"}
	wanted := ""
	for i, want := range []bool{a.Lowercase, a.Uppercase, a.Digits, a.Punctuation, a.Whitespace} {
		if want || a.Printable {
			wanted += classes[i]
		}
	}
	alphabet := []rune(cmp.Or(a.Chars, wanted))
	switch {
	case len(alphabet) == 0:
		return nil, errors.New("there are no characters to draw from")
	case a.Length > maxRandomText:
		return nil, fmt.Errorf("length must be at most %d", maxRandomText)
	}
	text := make([]rune, max(0, a.Length))
	for i := range text {
		n, err := rand.Int(rand.Reader, big.NewInt(int64(len(alphabet))))
		if err != nil {
			return nil, err
		}
		text[i] = alphabet[n.Int64()]
	}
	return string(text), nil
}

func hashOfNumber(c *funcs.Call, a hashOfNumberArgs) (any, error) {
	size, ok := a.Size.(int64)
	if !ok || size < 0 {
		return nil, fmt.Errorf("size must be a whole number from 0, not %s", value.Repr(a.Size))
	}
	n, err := rand.Int(rand.Reader, new(big.Int).SetUint64(uint64(size)+1))
	if err != nil {
		return nil, err
	}
	return digest.Hex(cmp.Or(a.Kind, c.Opts.Text("hash_type"), "sha256"), strings.NewReader(n.String()))
}
