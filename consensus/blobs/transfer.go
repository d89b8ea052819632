package blobs

import (
	"bytes"
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/link"
)

const (
	putStream = "blobs.put"
	getStream = "blobs.get"
	// transferTimeout bounds one blob's way to or from one master.
	transferTimeout = 5 * time.Minute
	// maxCopies is how many copies may go on after their Put has returned. Repair makes up for the rest.
	maxCopies = 16
	// inlineSize is the largest blob that is sent without asking whether it is needed.
	inlineSize = 64 << 10
)

// offer begins a put. Unless Data holds the blob, the receiver answers whether it
// has it, and if not, gets it as raw bytes. It answers true once the blob is synced.
type offer struct {
	Hash string `cbor:"1,keyasint"`
	Size int    `cbor:"2,keyasint"`
	Data []byte `cbor:"3,keyasint,omitempty"`
}

// Streams gives the handlers that the other masters need. They do not check who calls.
func (s *Store) Streams() link.Mux { return link.Mux{putStream: s.servePut, getStream: s.serveGet} }

// replicate sends a blob to the other masters, and waits until a majority of the voters have it.
func (s *Store) replicate(ctx context.Context, hash string, data []byte) error {
	members := s.group.Members()
	sending, cancel := context.WithTimeout(s.life, transferTimeout)
	results := make(chan error, len(members))
	var voters int
	var senders sync.WaitGroup
	for _, m := range members {
		if m.Voter {
			voters++
		}
		senders.Go(func() {
			var err error
			if m.Name != s.group.Name() {
				err = s.send(sending, m.Name, hash, data)
			}
			if m.Voter {
				results <- err
			}
		})
	}
	err := awaitMajority(ctx, results, voters)
	select {
	case s.copies <- struct{}{}:
		go func() { senders.Wait(); cancel(); <-s.copies }()
	default:
		cancel()
	}
	return err
}

func awaitMajority(ctx context.Context, results <-chan error, voters int) error {
	var failures []string
	for stored := 0; stored <= voters/2; {
		if voters-len(failures) <= voters/2 {
			return fmt.Errorf("%w, or too few masters have room: a quorum of the %d must store a blob, but %s",
				consensus.ErrNoLeader, voters, cmp.Or(strings.Join(failures, "; "), "this one is still joining"))
		}
		select {
		case err := <-results:
			if err == nil {
				stored++
			} else {
				failures = append(failures, err.Error())
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// converse runs talk on a stream to a master, and closes the stream when ctx ends.
func (s *Store) converse(ctx context.Context, member, name string, talk func(*link.Stream) error) error {
	stream, err := s.group.Dial(ctx, member, name)
	if err != nil {
		return err
	}
	defer stream.Close()
	defer context.AfterFunc(ctx, func() { stream.Close() })()
	return talk(stream)
}

func (s *Store) send(ctx context.Context, member, hash string, data []byte) error {
	return s.converse(ctx, member, putStream, func(stream *link.Stream) error {
		o := offer{Hash: hash, Size: len(data)}
		if len(data) <= inlineSize {
			o.Data = data
		}
		if err := stream.Send(o); err != nil {
			return err
		}
		var stored bool
		if err := stream.Recv(&stored); err != nil || stored {
			return err
		}
		if _, err := stream.Write(data); err != nil {
			return err
		}
		return stream.Recv(&stored)
	})
}

func (s *Store) servePut(_ context.Context, _ *x509.Certificate, stream *link.Stream) error {
	var o offer
	err := errors.Join(stream.SetDeadline(time.Now().Add(transferTimeout)), stream.Recv(&o))
	if err != nil {
		return err
	}
	if len(o.Data) != o.Size {
		held := s.renew(o.Hash)
		if err := stream.Send(held); err != nil || held {
			return err
		}
		if o.Data, err = receive(stream, o.Size); err != nil {
			return err
		}
	}
	if Hash(o.Data) != o.Hash {
		return errors.New("the blob was damaged on its way")
	}
	if _, err := s.PutLocal(o.Data); err != nil {
		return err
	}
	return stream.Send(true)
}

func receive(r io.Reader, size int) ([]byte, error) {
	if size < 0 || size > MaxSize {
		return nil, fmt.Errorf("a blob of %d bytes is over the limit of %d", size, MaxSize)
	}
	var data bytes.Buffer
	_, err := io.CopyN(&data, r, int64(size))
	return data.Bytes(), err
}

// fetch asks the other masters in turn: first those that are known to be there.
func (s *Store) fetch(ctx context.Context, hash string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, transferTimeout)
	defer cancel()
	members := s.group.Members()
	for _, reachable := range []bool{true, false} {
		for _, m := range members {
			if m.Name == s.group.Name() || m.Reachable != reachable {
				continue
			}
			if data, err := s.fetchFrom(ctx, m.Name, hash); err == nil && Hash(data) == hash {
				return data, nil
			} else if ctx.Err() != nil {
				return nil, ctx.Err()
			}
		}
	}
	return nil, fmt.Errorf("blob %s: %w", hash, ErrNotFound)
}

func (s *Store) fetchFrom(ctx context.Context, member, hash string) (data []byte, err error) {
	err = s.converse(ctx, member, getStream, func(stream *link.Stream) error {
		if err := stream.Send(hash); err != nil {
			return err
		}
		var size int
		if err := stream.Recv(&size); err != nil {
			return err
		}
		data, err = receive(stream, size)
		return err
	})
	return data, err
}

func (s *Store) serveGet(_ context.Context, _ *x509.Certificate, stream *link.Stream) error {
	var hash string
	if err := errors.Join(stream.SetDeadline(time.Now().Add(transferTimeout)), stream.Recv(&hash)); err != nil {
		return err
	}
	data, err := s.read(hash)
	if err != nil {
		return err
	}
	if err := stream.Send(len(data)); err != nil {
		return err
	}
	_, err = stream.Write(data)
	return err
}
