package keyring

import (
	"bytes"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/packet"

	"github.com/brinemesh/brine/master/cluster"
	"github.com/brinemesh/brine/master/cluster/clustertest"
	"github.com/brinemesh/brine/testbed/must"
)

func writeKey(t *testing.T, dir string) {
	entity, err := openpgp.NewEntity("pillar", "", "pillar@example.com", &packet.Config{Algorithm: packet.PubKeyAlgoEdDSA})
	must.Do(t, err)
	var ring bytes.Buffer
	must.Do(t, entity.SerializePrivate(&ring, nil))
	must.Do(t, os.MkdirAll(dir, 0o700))
	must.Do(t, os.WriteFile(filepath.Join(dir, "secring.gpg"), ring.Bytes(), 0o600))
}

func TestKeysReachOtherMastersSealed(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "gpgkeys")
	var stores [2]*Store
	masters := clustertest.Start(t, 2, func(i int, c *cluster.Cluster) {
		stores[i] = New(c, []string{dir, ""}[i], slog.New(slog.DiscardHandler))
	})
	if _, err := stores[0].Keys(); err == nil {
		t.Error("there are keys before any were made")
	}
	writeKey(t, dir)
	own, err := stores[0].Keys()
	if must.Do(t, err); own.Len() == 0 {
		t.Fatal("the folder's new key is not seen")
	}

	var running sync.WaitGroup
	running.Go(func() { _ = stores[0].Run(t.Context()) }) // it ends with the test
	t.Cleanup(running.Wait)
	awaitKeys := func(want int) {
		for {
			if keys, err := stores[1].Keys(); err == nil && keys.Len() == want {
				return
			}
			must.Do(t, masters.Master(1).Group.Sync(t.Context()))
		}
	}
	awaitKeys(own.Len())
	state, _, err := masters.Master(1).Group.Export()
	must.Do(t, err)
	stored, err := io.ReadAll(state)
	must.Do(t, err)
	must.Do(t, state.Close())
	if bytes.Contains(stored, own.Export()) {
		t.Error("the keys lie in raft in the clear")
	}

	must.Do(t, os.Rename(dir, dir+".away"))
	if keys, err := stores[0].Keys(); err != nil || !bytes.Equal(keys.Export(), own.Export()) {
		t.Errorf("without its folder the master has other keys: %v", err)
	}
	must.Do(t, os.Mkdir(dir, 0o700))
	awaitKeys(0)
}
