package simminion

import (
	"fmt"

	"github.com/brinemesh/brine/internal/value"
)

// HostGrains are about as many and as large as a real host's, since masters keep them.
func HostGrains(id string, serial int) *value.Map {
	address := fmt.Sprintf("10.1.%d.%d", serial>>8&255, serial&255)
	grains := value.MapOf("host", id, "fqdn", id+".example.com", "os", "Debian", "os_family", "Debian", "osmajorrelease", 12,
		"num_cpus", 2<<(serial%4), "mem_total", 4096+serial, "roles", []string{"web", "cache"}, "ipv4", []string{"127.0.0.1", address})
	var flags []string
	for i := range 120 {
		flags = append(flags, fmt.Sprint("flag", i))
	}
	grains.Set("cpu_flags", value.From(flags))
	for i := range 60 {
		grains.Set(fmt.Sprint("detail", i), fmt.Sprintf("value %d of %s", i, address))
	}
	return grains
}
