package history

import "testing"

func TestAWaveOrStepThatIsLostOrDoubledIsFound(t *testing.T) {
	part := func(name, jid string) Part { return Part{name, Record{jid, map[string]Outcome{"web": {}}}} }
	for _, c := range []struct {
		parts []Part
		want  Promise
	}{
		{[]Part{part("a", "1"), part("b", "2")}, ""},
		{[]Part{part("a", "1")}, NothingLost},
		{[]Part{part("a", "1"), part("a", "2"), part("b", "3")}, AtMostOnce},
		{[]Part{part("a", "2"), part("b", "1")}, QueueOrder},
	} {
		h := History{Series: []Series{{Parts: []string{"a", "b"}, Nodes: []string{"web"}, Answer: Uncertain}}, Parts: c.parts}
		if found := append(h.Check(), Violation{}); found[0].Promise != c.want {
			t.Errorf("%v gave %v, want %q", c.parts, found, c.want)
		}
	}
}
