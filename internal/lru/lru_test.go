package lru

import "testing"

func TestLeastRecentlyUsedGoesFirst(t *testing.T) {
	c := New[string, int](10)
	c.Put("a", 1, 4)
	c.Put("b", 2, 4)
	c.Put("b", 3, 4)
	c.Get("a")
	c.Put("c", 4, 4)
	for key, want := range map[string]int{"a": 1, "b": 0, "c": 4} {
		if got, _ := c.Get(key); got != want {
			t.Errorf("Get(%q) = %d, want %d", key, got, want)
		}
	}
}

func TestEntryAboveCapacityIsNotKept(t *testing.T) {
	c := New[string, int](10)
	c.Put("huge", 1, 11)
	if _, ok := c.Get("huge"); ok {
		t.Error("the cache holds more than its capacity")
	}
}

func TestDeleteFreesItsCost(t *testing.T) {
	c := New[string, int](2)
	c.Put("kept", 1, 1)
	c.Put("deleted", 2, 1)
	c.Delete("deleted")
	c.Delete("absent")
	c.Put("new", 3, 1)
	for key, want := range map[string]bool{"kept": true, "deleted": false, "new": true} {
		if _, ok := c.Get(key); ok != want {
			t.Errorf("holds %s: %v, want %v", key, ok, want)
		}
	}
}
