package sitewire

import (
	"bytes"
	"reflect"
	"testing"
	"time"

	"github.com/brinemesh/brine/internal/codec"
	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/value"
)

// Spools hold these messages, and other releases read them.
func TestStoredMessagesStayReadable(t *testing.T) {
	for data, want := range map[string]any{
		"\xa5\x01\x07\x02\x01\x03\x61j\x04\x81\x61a\x05\xa3\x01\xa3\x01\x61j\x02\x61f\x03\x41\x90\x02\x09\x04\xa1\x01\x61r": &Order{
			Seq: 7, Action: Deliver, JID: "j", IDs: []string{"a"},
			Share: &Share{Job: endpoint.Job{JID: "j", Fun: "f", Args: value.Packed{0x90}}, Expires: 9, Revision: Revision{ID: "r"}},
		},
		"\xa5\x01\x61a\x02\x09\x03\x61j\x04\x66failed\x06\xa2\x01\xa1\x01\x41\xc2\x02\x02": &Report{
			Node: "a", Time: 9, JID: "j", State: Failed, Result: &Result{Return: Body{Data: []byte{0xc2}}, Retcode: 2},
		},
	} {
		got := reflect.New(reflect.TypeOf(want).Elem()).Interface()
		if err := codec.Unmarshal([]byte(data), got); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, %v; want %+v", got, err, want)
		}
	}
}

func TestAResultSucceedsOnlyByBothSigns(t *testing.T) {
	for _, c := range []struct {
		success bool
		retcode int
		want    State
	}{{true, 0, Succeeded}, {true, 2, Failed}, {false, 0, Failed}} {
		if got := ReportOf("web1", endpoint.Result{Success: c.success, Retcode: c.retcode}).State; got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestOnlyANodesOwnRunNamesItsFunction(t *testing.T) {
	for jid, want := range map[string]string{"": "test.ping", "20260102030405123456": ""} {
		if got := ReportOf("web1", endpoint.Result{JID: jid, Fun: "test.ping"}).Result.Fun; got != want {
			t.Errorf("job %q: got %q, want %q", jid, got, want)
		}
	}
}

func TestBody(t *testing.T) {
	for size, compressed := range map[int]bool{0: false, 200: false, 1000: true, MaxBody: true} {
		data := make([]byte, size)
		body := BodyOf(data)
		if got, err := body.Value(); err != nil || !bytes.Equal(got, data) || body.Zstd != compressed {
			t.Errorf("%d bytes came back as %d, %v; compressed: %v", size, len(got), err, body.Zstd)
		}
	}
	if _, err := BodyOf(make([]byte, MaxBody+1)).Value(); err == nil {
		t.Error("a body grew past the limit")
	}
}

func TestKeysDigestTellsSetsApart(t *testing.T) {
	seen := map[string]bool{}
	for _, keys := range []map[string]string{{}, {"a": "bc"}, {"ab": "c"}, {"a": "b", "c": "d"}, {"a": "d", "c": "b"}} {
		digest := KeysDigest(keys)
		if seen[string(digest)] || !bytes.Equal(digest, KeysDigest(keys)) {
			t.Errorf("%v has no digest of its own", keys)
		}
		seen[string(digest)] = true
	}
}

func TestTime(t *testing.T) {
	start := time.Date(2026, 1, 2, 3, 4, 5, 6000, time.UTC)
	if got := At(start).Add(time.Minute).Std(); !got.Equal(start.Add(time.Minute)) {
		t.Errorf("a minute after %v is %v", start, got)
	}
	if got := Time(0).Std(); !got.IsZero() {
		t.Errorf("no time is %v", got)
	}
}
