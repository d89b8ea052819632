package client_test

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/brinemesh/brine/master/client"
)

// watch follows a job on a master that gives these replies, one to a request.
func watch(t *testing.T, replies ...string) (heard []string) {
	var calls atomic.Int64
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		switch reply := replies[calls.Add(1)-1]; reply {
		case client.CodeUnavailable, client.CodeNotFound:
			http.Error(w, fmt.Sprintf(`{"code": %q, "message": %[1]q}`, reply), http.StatusBadRequest)
		default:
			fmt.Fprint(w, reply)
		}
	}))
	defer server.Close()
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	c, err := client.New(client.Config{URL: server.URL, CA: string(ca)})
	if err != nil {
		t.Fatal(err)
	}
	for target, err := range c.WatchJob(t.Context(), "1", 0) {
		heard = append(heard, fmt.Sprint(target.ID, " ", target.State, " ", err))
	}
	return heard
}

func TestWatchYieldsAResultOnceThroughAChangeOfLeader(t *testing.T) {
	got := watch(t,
		`{"targets": [{"id": "a", "state": "succeeded"}, {"id": "b", "state": "sent"}]} {"targ`,
		client.CodeUnavailable,
		`{"targets": [{"id": "a", "state": "succeeded"}, {"id": "b", "state": "failed"}], "done": true}`,
	)
	if want := []string{"a succeeded <nil>", "b sent <nil>", "b failed <nil>"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestWatchDoesNotRepeatARefusedRequest(t *testing.T) {
	if got := watch(t, client.CodeNotFound); !slices.Equal(got, []string{"  not_found"}) {
		t.Errorf("got %q", got)
	}
}
