package consensus

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/brinemesh/brine/testbed/need"
)

func TestFootprintIsNoLessThanTheFileTakesAndNotFarMore(t *testing.T) {
	if os.Getpagesize() != 4096 {
		need.Missing(t, "pages of 4 KiB, which Footprint counts")
	}
	const keyAndHeader = 8 + 16
	for _, row := range []int{100, 700, 1100, 1700, 2100, 4200, 9000, 32 << 10} {
		s := &store{path: filepath.Join(t.TempDir(), "state.db")}
		if err := s.open(); err != nil {
			t.Fatal(err)
		}
		rows := 4 << 20 / row
		for i := range rows {
			if err := s.write(change{bucket: "rows", key: fmt.Appendf(nil, ".%07d", i), value: make([]byte, row-keyAndHeader)}); err != nil {
				t.Fatal(err)
			}
		}
		s.applied.Index++
		if err := s.commit(); err != nil {
			t.Fatal(err)
		}
		if took, counted := s.tx.Size()/int64(rows), Footprint(row); counted < took || counted > took*5/4 {
			t.Errorf("a row of %d bytes takes %d, and counts as %d", row, took, counted)
		}
		s.close()
	}
}
