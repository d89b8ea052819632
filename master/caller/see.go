package caller

import (
	"strings"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/access"
)

// MaySee reports whether the caller may read the arguments and results of a job, which can hold secrets.
func (c Caller) MaySee(owner, fun string) bool {
	return c.Rights.Has(access.Operate) || c.Rights.Has(access.Run) && owner == c.User || access.PlainFunction(fun)
}

// Censor gives as much of an event's data as the caller may see.
func (c Caller) Censor(tag string, packed value.Packed) value.Packed {
	if c.Rights.Has(access.Operate) || access.PlainEvent(tag) {
		return packed
	}
	kept := value.MapOf("withheld", true)
	if data, err := packed.Map(); err == nil && strings.HasPrefix(tag, "salt/job/") {
		if c.MaySee(data.Text("user"), data.Text("fun")) {
			return packed
		}
		for _, key := range []string{"jid", "id", "fun", "user", "tgt_type", "minions", "retcode", "success", "_stamp"} {
			if v, ok := data.Lookup(key); ok {
				kept.Set(key, v)
			}
		}
	}
	packed, _ = value.Pack(kept) // it was unpacked just now
	return packed
}
