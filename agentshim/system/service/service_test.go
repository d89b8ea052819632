package service

import "testing"

func TestNamesOfUnits(t *testing.T) {
	for name, want := range map[string]string{"nginx": "nginx.service", "php8.2-fpm": "php8.2-fpm.service", "fstrim.timer": "fstrim.timer", "automount": "automount.service"} {
		if got := unit(name); got != want {
			t.Errorf("%s: got %s", name, got)
		}
	}
}
