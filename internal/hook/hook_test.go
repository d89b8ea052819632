package hook

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/brinemesh/brine/internal/pyjson"
	"github.com/brinemesh/brine/internal/value"
)

// script is a hook whose plugins do as they are named.
const script = `while read -r request; do
	case $request in
	*'"name": "hang"'*) echo '{"call": "started"}'; read -r _; sleep 600 ;;
	*'"name": "crash"'*) exit 3 ;;
	*'"name": "babble"'*) echo hello ;;
	*'"name": "fail"'*) echo '{"error": "no luck"}' ;;
	*) echo "{\"return\": $$}" ;;
	esac
done`

func open(t *testing.T) (*Pool, *value.Map) {
	path := filepath.Join(t.TempDir(), "hook")
	if err := os.WriteFile(path, []byte(script), 0o600); err != nil {
		t.Fatal(err)
	}
	pool := &Pool{Log: slog.New(slog.DiscardHandler)}
	t.Cleanup(pool.Retire)
	return pool, value.MapOf("brine_plugins", "sh '"+path+"'")
}

func TestAFaultFailsOnlyItsOwnRequest(t *testing.T) {
	pool, opts := open(t)
	for name, want := range map[string]string{"crash": "ended without an answer", "babble": `printed "hello"`, "fail": "the ext_pillar 'fail': no luck"} {
		if _, err := pool.Ask(t.Context(), opts, Request{Kind: Pillar, Name: name}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", name, err)
		}
		if _, err := pool.Ask(t.Context(), opts, Request{Kind: Pillar, Name: "good"}); err != nil {
			t.Errorf("after %s: %v", name, err)
		}
	}
}

func TestAPluginThatHangsHoldsUpNoOther(t *testing.T) {
	pool, opts := open(t)
	ctx, giveUp := context.WithCancel(t.Context())
	started := make(chan bool, 2*MaxAtOnce)
	var hung sync.WaitGroup
	for range 2 * MaxAtOnce {
		hung.Go(func() {
			serve := func(string, []any, *value.Map) (any, error) { started <- true; return nil, nil }
			if _, err := pool.Ask(ctx, opts, Request{Kind: Pillar, Name: "hang", Serve: serve}); !errors.Is(err, context.Canceled) {
				t.Errorf("a hung request ended with %v", err)
			}
		})
	}
	for range MaxAtOnce {
		<-started
	}
	if _, err := pool.Ask(t.Context(), opts, Request{Kind: Pillar, Name: "good"}); err != nil || len(started) > 0 {
		t.Errorf("%v, with %d too many started", err, len(started))
	}
	giveUp()
	hung.Wait()

	opts.Set("brine_plugin_timeout", 0.05)
	if _, err := pool.Ask(t.Context(), opts, Request{Kind: Pillar, Name: "hang"}); err == nil || !strings.Contains(err.Error(), "raise brine_plugin_timeout") {
		t.Error(err)
	}
}

func TestAProcessServesAgainUntilItIsRetired(t *testing.T) {
	pool, opts := open(t)
	pid := func() any {
		got, err := pool.Ask(t.Context(), opts, Request{Kind: Tops, Name: "good"})
		if err != nil {
			t.Fatal(err)
		}
		return got
	}
	first, second := pid(), pid()
	if pool.Retire(); first != second || pid() == first {
		t.Errorf("the processes were %v and %v", first, second)
	}
}

func TestTagsCarryKeysAndBytesThroughJSON(t *testing.T) {
	data := value.MapOf(
		"ports", value.NewList(value.MapOf(80, "http", "80", "text", true, value.MapOf(nil, []byte{0xff, 0}))),
		"posing", value.MapOf(bytesTag, "AAAA"), "too", value.MapOf(pairsTag, value.NewList(value.NewList(1, 2))))
	tagged, err := Tag(data)
	if err != nil {
		t.Fatal(err)
	}
	text, _ := pyjson.Dump(tagged, pyjson.Options{})
	loaded, _ := pyjson.Load(text)
	if got := value.Repr(Untag(loaded)); got != value.Repr(data) {
		t.Errorf("%s came back as %s", text, got)
	}
	loop := value.NewList()
	loop.Items = []any{loop, loop}
	if _, err := Tag(loop); err == nil {
		t.Error("a list that holds itself was tagged")
	}
}
