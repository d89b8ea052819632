package zmtp

import (
	"io"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/vmihailenco/msgpack/v5"
	"pgregory.net/rapid"
)

const plainStart = "\x82" + plainHead + "\x81\xa3mid\x07" + plainBody

// anyValue draws values that between them use every form of msgpack.
func anyValue(depth int) *rapid.Generator[any] {
	sized := func(build func(size int) any) *rapid.Generator[any] {
		return rapid.Map(rapid.SampledFrom([]int{0, 1, 15, 16, 32, 256, math.MaxUint16 + 1}), build)
	}
	kinds := []*rapid.Generator[any]{
		rapid.SampledFrom([]any{nil, true, -1, -100, 200, 1 << 15, -1 << 15, 1 << 31, -1 << 31, 1 << 40, -1 << 40, float32(1), 1.5}),
		rapid.SampledFrom([]any{time.Unix(1, 0), time.Unix(1, 1), time.Unix(1<<40, 1)}),
		sized(func(size int) any { return strings.Repeat("x", size) }),
		sized(func(size int) any { return make([]byte, size) }),
		sized(func(size int) any { return make([]bool, size) }),
	}
	if depth > 0 {
		kinds = append(kinds, rapid.SliceOfN(anyValue(depth-1), 0, 3).AsAny(), rapid.MapOfN(rapid.String(), anyValue(depth-1), 0, 3).AsAny(),
			rapid.MapOfN(rapid.Int(), rapid.Bool(), 16, 20).AsAny())
	}
	return rapid.OneOf(kinds...)
}

func TestPlainMessagesEndWhereTheirValuesDo(t *testing.T) {
	values := anyValue(2)
	withRig(t, nil, func(r *rig) {
		conn := r.dial("")
		for seed := range 200 {
			var message strings.Builder
			message.WriteString(plainStart)
			encoder := msgpack.NewEncoder(&message)
			encoder.UseCompactInts(true)
			if err := encoder.Encode(values.Example(seed)); err != nil {
				t.Fatal(err)
			}
			cut := seed % message.Len()
			_, _ = io.WriteString(conn, message.String()[:cut])
			r.expect(conn, message.String()[cut:], message.String())
		}
		peer := <-r.peers
		if peer.Ping(time.Minute); !peer.Plain() || peer.Unanswered() != 0 {
			t.Error("a plain peer was pinged")
		}
	})
}
