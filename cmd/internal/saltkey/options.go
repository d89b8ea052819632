package saltkey

import (
	"fmt"
	"strings"

	"github.com/brinemesh/brine/cmd/internal/connect"
	"github.com/brinemesh/brine/cmd/internal/optparse"
	"github.com/brinemesh/brine/cmd/internal/output"
	"github.com/brinemesh/brine/internal/saltcrypt"
)

// The actions. Those that change keys have the API's names.
const (
	actList     = "list"
	actPrint    = "print"
	actFinger   = "finger"
	actAccept   = "accept"
	actReject   = "reject"
	actDelete   = "delete"
	actGenerate = "generate"
)

type options struct {
	connection connect.Flags
	output     output.Flags

	action, operand string
	all             bool // the action was given in its form for all keys

	yes, quiet                                                  bool
	includeAll, includeAccepted, includeRejected, includeDenied bool

	keyDir  string
	keySize int
}

func (o *options) parser() *optparse.Parser {
	p := &optparse.Parser{
		Name:    "salt-key",
		Usage:   "[options]",
		About:   "List, accept, reject and delete the keys of nodes. IDS are globs, with commas between.",
		Example: "  salt-key -L\n  salt-key -f web1\n  salt-key -y -a 'web*'",
	}
	o.keyDir, o.keySize = ".", saltcrypt.DefaultBits
	p.Section("Actions")
	for _, a := range [...]struct{ action, some, someHelp, all, allHelp string }{
		{actList, "-l --list STATE", "List the keys that are acc(epted), un(accepted), rej(ected) or den(ied).", "-L --list-all", "List all keys (the default)."},
		{actAccept, "-a --accept IDS", "Accept these pending keys.", "-A --accept-all", "Accept all pending keys."},
		{actReject, "-r --reject IDS", "Reject these pending keys.", "-R --reject-all", "Reject all pending keys."},
		{actDelete, "-d --delete IDS", "Delete these keys.", "-D --delete-all", "Delete all keys."},
		{actPrint, "-p --print IDS", "Print these public keys.", "-P --print-all", "Print all public keys."},
		{actFinger, "-f --finger IDS", "Print these keys' fingerprints, as key.finger does on the node.", "-F --finger-all", "Print all fingerprints."},
	} {
		p.Func(a.some, a.someHelp, func(operand string) error { return o.choose(a.action, operand, false) })
		p.Func(a.all, a.allHelp, func(string) error { return o.choose(a.action, "*", true) })
	}
	p.Func("--gen-keys NAME", "Write a new key pair as NAME.pem and NAME.pub.", func(name string) error { return o.choose(actGenerate, name, false) })
	p.Section("Options")
	p.Bool(&o.yes, "-y --yes", "Do not ask before changing keys.")
	p.Bool(&o.quiet, "-q --quiet", "Print no hints.")
	p.Bool(&o.includeAll, "--include-all", "Also accept rejected keys, or reject accepted ones.")
	p.Bool(&o.includeAccepted, "--include-accepted", "Also reject accepted keys.")
	p.Bool(&o.includeRejected, "--include-rejected", "Also accept rejected keys.")
	p.Bool(&o.includeDenied, "--include-denied", "Also take denied keys. One that is accepted replaces the key that held its id.")
	p.String(&o.keyDir, "--gen-keys-dir DIR", "The folder for --gen-keys (default '.').")
	p.Int(&o.keySize, "--keysize BITS", "The size for --gen-keys (default 2048).")
	p.String(new(string), "--rotate-aes-key BOOL", "Either value will do: nodes share no key, so a deleted one is cut off without a rotation.")
	p.Refuse("--preserve-minions BOOL", "a node's grains and mine data go with its key")
	p.Refuse("--gen-signature --auto-create", "sign the master's key with Salt's own salt-key")
	p.Refuse("--priv --pub --signature-path FILE", "sign the master's key with Salt's own salt-key")
	p.Refuse("-u --user USER", "run the command as that user")
	o.output.Declare(p)
	o.connection.Declare(p)
	return p
}

func (o *options) choose(action, operand string, all bool) error {
	if o.action != "" {
		return fmt.Errorf("an action (%s) is already given; give one at a time, with commas between ids", o.action)
	}
	o.action, o.operand, o.all = action, operand, all
	if action == actList && !all && listed(operand) == nil {
		return fmt.Errorf("'%s' is not one of accepted, unaccepted, rejected, denied and all", operand)
	}
	return nil
}

// listed returns the sections that an operand of --list stands for.
func listed(operand string) []section {
	if operand == "*" || operand == "" || strings.HasPrefix(operand, "all") {
		return sections
	}
	for i, s := range sections {
		for _, prefix := range s.prefixes {
			if strings.HasPrefix(operand, prefix) {
				return sections[i : i+1]
			}
		}
	}
	return nil
}
