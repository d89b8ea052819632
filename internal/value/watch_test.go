package value

import (
	"fmt"
	"testing"
)

func TestAWatchedMapTellsWhatIsUsed(t *testing.T) {
	m := MapOf("a", 1, "b", 2)
	var seen []any
	m.Watch(func(key any) { seen = append(seen, key) })
	m.Get("a")
	m.Has("c")
	m.Set("b", int64(3))
	m.Clone().Get("unseen")
	if got, want := fmt.Sprint(seen), fmt.Sprint([]any{"a", "c", "b", Whole{}}); got != want {
		t.Errorf("saw %s, want %s", got, want)
	}
}
