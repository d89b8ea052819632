package alike

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/brinemesh/brine/internal/squeeze"
	"github.com/brinemesh/brine/internal/value"
)

// stateRun is the result of 200 states, whose times come from the seed.
func stateRun(t testing.TB, seed uint64) []byte {
	names, times := rand.New(rand.NewPCG(0, 0)), rand.New(rand.NewPCG(seed, 1))
	states := &value.Map{}
	for i := range 200 {
		name := fmt.Sprintf("/etc/%x.conf", names.Uint64())
		states.Set("file_|-"+name+"_|-managed", value.MapOf("name", name, "result", true, "__run_num__", i,
			"start_time", fmt.Sprintf("10:00:%02d.%06d", i/10, times.IntN(1e6)), "duration", float64(times.IntN(1e5))/1e3))
	}
	packed, err := value.Pack(states)
	if err != nil {
		t.Fatal(err)
	}
	return packed
}

func roundTrip(t testing.TB, model, result []byte) (size int) {
	writer, err := NewModel(model)
	if err != nil {
		t.Fatal(err)
	}
	reader, _ := NewModel(model)
	shrunk := writer.Shrink(result)
	if restored, err := reader.Restore(shrunk); err != nil || !bytes.Equal(restored, result) {
		t.Fatalf("%.200q came back as %.200q: %v", result, restored, err)
	}
	return len(shrunk)
}

func TestALikeResultTakesHalfOfWhatItWouldAlone(t *testing.T) {
	result := stateRun(t, 2)
	if size, alone := roundTrip(t, stateRun(t, 1), result), len(squeeze.Compress(result)); size > alone/2 {
		t.Errorf("it takes %d bytes, and %d alone", size, alone)
	}
}

func TestAnyBytesComeBack(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	pieces := []string{startTime.marker, duration.marker, startTime.marker[:5], "\x00\x00\x00\x01", "x", "12345678"}
	jumble := func() (data []byte) {
		for range r.IntN(30) {
			data = append(data, pieces[r.IntN(len(pieces))]...)
		}
		return data
	}
	for range 300 {
		roundTrip(t, jumble(), jumble())
	}
	largest := bytes.Repeat(stateRun(t, 1), 100)[:MaxBytes]
	roundTrip(t, largest, largest)
	roundTrip(t, nil, largest)
}

func TestAnotherModelIsNoticed(t *testing.T) {
	writer, _ := NewModel(stateRun(t, 1))
	reader, _ := NewModel(bytes.ToUpper(stateRun(t, 1)))
	if _, err := reader.Restore(writer.Shrink(stateRun(t, 2))); err == nil {
		t.Error("a result was restored against the wrong model")
	}
}

func FuzzArrange(f *testing.F) {
	f.Add([]byte(startTime.marker + "15:04:05.000000" + duration.marker + "12345678"))
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, field := range []field{startTime, duration} {
			_, _ = field.scatter(data) // must not panic
			if back, err := field.scatter(field.gather(data)); err != nil || !bytes.Equal(back, data) {
				t.Errorf("came back as %q: %v", back, err)
			}
		}
	})
}
