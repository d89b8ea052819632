// Package consensus keeps one state on a group of masters, with raft. It knows nothing of Salt.
//
// The caller's duties, in order:
//
//  1. [Open] the group's folder. To found a group, call [Group.StandAlone].
//  2. [Define] every command, and register [Group.OnLoad] and [Group.WhileLeader] work.
//  3. Serve [Group.Streams] to the other masters, and to nobody else.
//  4. [Group.Run]. Change the state with [Command.Submit], and read it with [Group.View].
//
// # Storage
//
// log.db is raft's log. It is synced before anything is acknowledged, and is what
// makes a write durable. state.db is the state, in bbolt. It is changed in one long
// transaction that is committed about once a second, together with the index of the
// last entry applied; after a crash, the log supplies the rest.
//
// state.db is also the snapshot. Taking one only commits the transaction and notes
// the index, so its cost does not grow with the state. A master that has fallen
// behind the log is sent the file itself, and skips the entries that it already holds.
//
// # Submitting
//
// An entry names the term that it was made for, and has no effect in any other.
// Its submitter learns the outcome by applying it. If the submitter applies an entry
// of a later term first, its own never will take effect, and is safe to send again.
// So the loss of a leader costs a pause and no error, as long as a majority is left.
package consensus
