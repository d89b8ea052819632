package operate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/brinemesh/brine/cmd/internal/optparse"
	"github.com/brinemesh/brine/master/client"
)

const maxKeyFile = 16 << 10

// Node makes `brine node`.
func Node() *cobra.Command {
	return group("node", "List the accepted nodes, or move one to another site", nodeList(), nodeMove())
}

// Site makes `brine site`.
func Site() *cobra.Command {
	return group("site", "List the sites, or give one new keys", siteList(), siteRekey())
}

func nodeMove() *cobra.Command {
	return onMaster(&cobra.Command{
		Use:   "move NODE SITE",
		Short: "Bind an accepted node to another site",
		Long: "Bind an accepted node to another site. It keeps its key, grains and history.\n" +
			"Jobs that a relay of its old site holds for it are cancelled, and those that it runs become unknown.\n" +
			"The relays of its old site then turn it away, so point it at one of the new site's, before or after.",
		Example: "  brine node move web1 oslo",
		Args:    cobra.ExactArgs(2),
	}, func(ctx context.Context, s *session, args []string) error {
		moved, err := s.master.MoveNode(ctx, client.MoveRequest{Node: args[0], Site: args[1]})
		if err != nil {
			return err
		}
		return s.show(moved, func(p *page) {
			if moved.From == moved.Site {
				p.row(fmt.Sprintf("%s is in site %s already.", moved.Node, moved.Site))
			} else {
				p.row(fmt.Sprintf("Moved %s from site %s to %s.", moved.Node, moved.From, moved.Site))
			}
			p.warn(moved.Warnings)
		})
	})
}

func siteRekey() *cobra.Command {
	var request client.RekeyRequest
	var keyFile, signatureFile string
	var c *cobra.Command
	c = onMaster(&cobra.Command{
		Use:   "rekey SITE [--key master.pem | --new-key]",
		Short: "Make every node of a site sign in again, with new keys",
		Long: "Make every node of a site sign in again, with new keys. Jobs wait for them meanwhile.\n" +
			"The site keeps the key pair that its nodes know as their master's, unless it is given another.",
		Example: "  brine site rekey oslo\n  brine site rekey oslo --key /etc/salt/pki/master/master.pem",
		Args:    cobra.ExactArgs(1),
	}, func(ctx context.Context, s *session, args []string) (err error) {
		switch request.Site = args[0]; {
		case c.Flags().Changed("key") && request.NewPair:
			return optparse.Usagef("give --key or --new-key, not both")
		case c.Flags().Changed("key"):
			err = readPair(&request, keyFile, signatureFile)
		case signatureFile != "":
			return optparse.Usagef("--signature needs --key")
		}
		if err != nil {
			return err
		}
		done, err := s.master.RekeySite(ctx, request)
		if err != nil {
			return err
		}
		return s.show(done, func(p *page) {
			p.row(fmt.Sprintf("Rekeyed site %s. Its nodes sign in again.", done.Site))
			if done.PairChanged {
				p.row("Its master_finger is now " + done.Fingerprint)
			}
			p.warn(done.Warnings)
		})
	})
	c.Flags().StringVar(&keyFile, "key", "", "Import a salt-master's key pair: its master.pem `FILE`, and the master.pub beside it.")
	c.Flags().StringVar(&signatureFile, "signature", "", "That pair's master_pubkey_signature `FILE`, for minions that verify it.")
	c.Flags().BoolVar(&request.NewPair, "new-key", false, "Make a new key pair. Every node must then forget the old one.")
	return c
}

func readPair(request *client.RekeyRequest, keyFile, signatureFile string) (err error) {
	if request.PrivateKey, err = readKeyFile(keyFile); err != nil {
		return err
	}
	if base, ok := strings.CutSuffix(keyFile, ".pem"); ok {
		if request.PublicKey, err = readKeyFile(base + ".pub"); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if signatureFile == "" {
		return nil
	}
	request.Signature, err = readKeyFile(signatureFile)
	return err
}

func readKeyFile(name string) (string, error) {
	file, err := os.Open(name)
	if err != nil {
		return "", fmt.Errorf("read a key: %w", err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxKeyFile+1))
	if err == nil && (len(data) == 0 || len(data) > maxKeyFile) {
		err = fmt.Errorf("%s is not a key's file: those have 1 to %d bytes", name, maxKeyFile)
	}
	return string(data), err
}

func (p *page) warn(warnings []string) {
	for _, warning := range warnings {
		p.row("Warning: " + warning)
	}
}
