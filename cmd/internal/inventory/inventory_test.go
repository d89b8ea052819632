package inventory

import (
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/master/client"
)

func read(t *testing.T, name, text string) ([]client.DeviceRequest, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Read(path, "home")
}

func TestEverySpellingOfOneList(t *testing.T) {
	want := []client.DeviceRequest{{ID: "r1", Site: "oslo"}, {ID: "r2", Site: "home"}}
	for name, text := range map[string]string{
		"plain.csv":  "id,site\nr1,oslo\nr2,\n",
		"excel.CSV":  "\ufeffSite;ID\r\n\"oslo\";r1\r\n;r2\r\n;\r\n",
		"spaced.csv": "id, site\n\n r1 , oslo\n  \nr2,",
		"wide.csv":   "ID,Site,Host Key,,\nr1,oslo,,,\nr2,,,,\n",
		"mac.csv":    "id,site\rr1,oslo\rr2,\r",
		"tabs.tsv":   "id\tsite\thost_key\nr1\toslo\t\nr2\t\t\n",
		"list.yaml":  "- {id: r1, site: oslo}\n- r2\n",
		"map.yml":    "r1: {site: oslo}\nr2:\n",
		"under.yaml": "devices:\n- {id: r1, site: oslo}\n- r2\n",
		"delta.sls":  "proxy: {proxytype: deltaproxy, ids: [{id: r1, site: oslo}, r2]}",
	} {
		if got, err := read(t, name, text); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
	}
}

func TestBadFilesAreRefusedWhole(t *testing.T) {
	for _, c := range [][3]string{
		{"a.txt", "r1", "must end in"},
		{"a.csv", "", "no devices"},
		{"a.csv", "r1,oslo\n", "first line"},
		{"a.csv", "id,passwd\nr1,x\n", "belong in its pillar"},
		{"a.csv", "Switches\nid\nr1\n", "remove any title"},
		{"a.csv", "id,\nr1,oslo\n", "line 2: column 2 has a value and no name"},
		{"a.csv", "id,id\na,b\n", "two columns"},
		{"a.csv", "id,site\nr1,oslo\nr2\n", "line 3"},
		{"a.csv", "id\nr1\n\"r2\n", "line 3"},
		{"a.csv", "id\nr1\na/b\n", "line 3"},
		{"a.yaml", "- r1\n- 007\n", "device 2: its id is read as the int"},
		{"a.yaml", "- {site: oslo}\n", "not a node id"},
		{"a.yaml", "r1: oslo\n", "only a map"},
		{"a.yaml", "r1", "must be a list"},
	} {
		if got, err := read(t, c[0], c[1]); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%q: got %v, %v; want an error with %q", c[1], got, err, c[2])
		}
	}
}

func TestWhatIsWrittenAsCSVIsReadBack(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		var text strings.Builder
		w := csv.NewWriter(&text)
		w.Comma, w.UseCRLF = rune(",;\t"[random.IntN(3)]), random.IntN(2) == 0
		rows, want := [][]string{{"id", "site"}}, []client.DeviceRequest{}
		for i := range 1 + random.IntN(5) {
			id := fmt.Sprintf("%c%c%d", []rune(`=",;é#'`)[random.IntN(7)], ` ",;`[random.IntN(4)], i)
			rows, want = append(rows, []string{id, "s"}), append(want, client.DeviceRequest{ID: id, Site: "s"})
		}
		if err := w.WriteAll(rows); err != nil {
			t.Fatal(err)
		}
		if got, err := fromCSV(text.String()); err != nil || !slices.Equal(got, want) {
			t.Fatalf("%q: got %v, %v", text.String(), got, err)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add("id,site\nr1,oslo\n")
	f.Add("r1: {site: oslo}\n")
	f.Fuzz(func(t *testing.T, text string) {
		a, _ := fromCSV(text)
		b, _ := fromYAML(text)
		for _, spec := range slices.Concat(a, b) {
			if err := endpoint.CheckID(spec.ID); err != nil {
				t.Error(err)
			}
		}
	})
}
