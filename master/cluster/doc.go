// Package cluster makes a process one of a cluster's masters. It keeps the data
// folder, founds or joins the cluster, and decides which masters and relays may
// speak to this one. It knows nothing of jobs or nodes.
//
// The caller's duties, in order:
//
//  1. [Open] the folder, with a join token unless this is the first master.
//  2. Give each feature [Cluster.Group] and [Cluster.Blobs], and [Cluster.Handle] its streams.
//  3. [Cluster.Run].
//
// [Recover] and [Restore] work on the folder of a master that is not running.
//
// # Trust
//
// A relay is served while its key is enrolled. A master is served if the CA certified
// it for this generation and it has not been removed; asking for more would keep a
// master that lags from hearing a leader that joined meanwhile.
package cluster
