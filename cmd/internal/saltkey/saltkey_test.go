package saltkey_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/brinemesh/brine/cmd/internal/saltkey"
	"github.com/brinemesh/brine/internal/saltcrypt"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/testbed/fakemaster"
)

type step = fakemaster.Step

var check = fakemaster.Tool(saltkey.Main).Check

func TestKeysChangeOnlyAsAgreed(t *testing.T) {
	m := fakemaster.Start(t, fakemaster.Node{ID: "web1"})
	m.Keys.Nodes = append(m.Keys.Nodes, client.Key{ID: "new1", State: client.KeyPending}, client.Key{ID: "web1", State: client.KeyDenied})
	const offer = "The following keys are going to be accepted:\nUnaccepted Keys:\nnew1\nProceed? [n/Y] "
	check(t,
		step{Out: "Accepted Keys:\nweb1\nDenied Keys:\nweb1\nUnaccepted Keys:\nnew1\nRejected Keys:\n"},
		step{Args: "-A", Stdin: "n\n", Out: offer},
		step{Args: "-A", Out: offer, Err: "add -y", Code: 1},
		step{Args: "-d new1", Stdin: "\n", Out: "...Proceed? [N/y] "},
		step{Args: "-y -r new*", Out: "...Key for minion new1 rejected.\n"},
		step{Args: "-y -a new1", Out: "The key glob 'new1' does not match any unaccepted keys.\n", Err: "Add --include-rejected", Code: 2},
		step{Args: "-A --include-all", Stdin: "\n", Out: "...Rejected Keys:\nnew1\nProceed? [n/Y] Key for minion new1 accepted.\n"},
		step{Args: "-y -A", Out: "The key glob '*' does not match any unaccepted keys.\n"},
		step{Args: "-y -d wbe1", Out: "The key glob...", Err: "did you mean 'web1'?", Code: 2},
		step{Args: "-y -d web1,other", Out: "...Key for minion web1 deleted.\n"},
		step{Args: "--out=txt -l acc", Out: "minions: ['new1']\n"},
		step{Args: "-l wrong", Err: "not one of accepted", Code: 64},
		step{Args: "-d web1 web2", Err: "unexpected argument 'web2'", Code: 64},
		step{Args: "-A -D", Err: "one at a time", Code: 64},
	)
}

func TestGeneratedKeyHasTheFingerprintThatItsNodeShows(t *testing.T) {
	m, dir := fakemaster.Start(t), t.TempDir()
	check(t,
		step{Args: "-q --gen-keys made --gen-keys-dir " + dir},
		step{Args: "--gen-keys made --gen-keys-dir " + dir, Err: "made.pem exists", Code: 1},
		step{Args: "--gen-keys small --keysize 512", Err: "choose from 2048", Code: 64},
	)
	public, err := os.ReadFile(filepath.Join(dir, "made.pub"))
	if err != nil {
		t.Fatal(err)
	}
	finger, _ := saltcrypt.Fingerprint(string(public), "sha256")
	m.Keys = client.Keys{Nodes: []client.Key{{ID: "made", State: client.KeyPending, PEM: string(public)}}, Sites: map[string]string{"lab": string(public)}}
	check(t,
		step{Args: "-F", Out: "Local Keys:\nmaster.pub:  " + finger + "\nUnaccepted Keys:\nmade:  " + finger + "\n"},
		step{Args: "-F master", Out: "Local Keys:\nmaster.pub:  " + finger + "\nUnaccepted Keys:\nmade:  " + finger + "\n"},
		step{Args: "-F made", Err: "unexpected argument 'made'", Code: 64},
		step{Args: "-y -D master", Err: "unexpected argument 'master'", Code: 64},
		step{Args: "-p made", Out: "Unaccepted Keys:\nmade:  -----BEGIN PUBLIC KEY-----..."},
		step{Args: "-f other", Err: "No key matches 'other'", Code: 2},
	)
}
