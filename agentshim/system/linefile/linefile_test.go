package linefile_test

import (
	"os"
	"strings"
	"testing"

	"github.com/brinemesh/brine/agentshim/system/linefile"
)

func TestSet(t *testing.T) {
	path := t.TempDir() + "/new/file"
	for _, step := range [][3]string{
		{"a", "a=1", "a=1\n"}, {"b", "b=1", "a=1\nb=1\n"}, {"c", "a=2", "a=1\nb=1\na=2\n"}, {"a", "a=3", "a=3\nb=1\n"}, {"", "", ""},
	} {
		err := linefile.Set(path, func(line string) bool { return strings.HasPrefix(line, step[0]) }, step[1])
		if got, _ := os.ReadFile(path); err != nil || string(got) != step[2] {
			t.Fatalf("%q: got %q, %v", step, got, err)
		}
	}
}
