package client_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/brinemesh/brine/master/client"
)

// Ping the web servers, and print each result as it comes.
func Example() {
	master, err := client.New(client.FromEnv())
	if err != nil {
		log.Fatal(err)
	}
	ctx := context.Background()
	job, err := master.SubmitJob(ctx, client.JobRequest{Selector: client.Selector{Target: "web*"}, Call: client.Call{Function: "test.ping"}})
	if err != nil {
		log.Fatal(err)
	}
	for target, err := range master.WatchJob(ctx, job.JID, 5*time.Second) {
		if err != nil {
			log.Fatal(err)
		}
		if !target.State.Open() {
			fmt.Printf("%s %s %s\n", target.ID, target.State, target.Return)
		}
	}
}
