package devices

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/brinemesh/brine/internal/keylock"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/relay/spool"
)

const (
	// maxUnsent is how many of a device's configurations wait for the masters. The oldest give way.
	maxUnsent    = 32
	shareTimeout = 3 * time.Second
	callTimeout  = time.Minute
)

const (
	chargeTable = spool.Table[charge]("devices")
	memoryTable = spool.Table[sitewire.DeviceMemory]("devices.memory")
	configTable = spool.Table[sitewire.SavedConfig]("devices.configs") // by id and Seq
)

var errGone = errors.New("this relay no longer serves that node")

// charge is the relay's hold on a device.
type charge struct {
	Device sitewire.Device `cbor:"1,keyasint"` // with the keys that were pinned here
	// Recalled is set once the memory that the masters had is on disk.
	Recalled bool `cbor:"2,keyasint,omitempty"`
	// Seq counts what was saved, and Shared is how much of it the masters have.
	Seq    uint64   `cbor:"3,keyasint,omitempty"`
	Shared uint64   `cbor:"4,keyasint,omitempty"`
	Unsent []uint64 `cbor:"5,keyasint,omitempty"` // the configurations in configTable
}

// store is a record.Store and an agentless.Store, for one term.
type store struct {
	*Devices
	id      string
	sending keylock.Set

	lock    sync.Mutex
	charge  charge
	written spool.Receipt // of the last write; nil before the first
	gone    bool
}

func (s *store) configKey(seq uint64) string { return fmt.Sprintf("%s/%020d", s.id, seq) }

func (s *store) term() uint64 {
	s.lock.Lock()
	defer s.lock.Unlock()
	return s.charge.Device.Term
}

// write changes the charge, and queues it for the disk with what edit adds.
func (s *store) write(edit func(*spool.Change)) error {
	s.lock.Lock()
	defer s.lock.Unlock()
	if s.gone {
		return errGone
	}
	var change spool.Change
	edit(&change)
	chargeTable.Put(&change, s.id, s.charge)
	s.written = s.Spool.Commit(&change)
	return nil
}

// synced waits until every write so far is on disk, and gives the charge as of then.
func (s *store) synced(ctx context.Context) (charge, error) {
	s.lock.Lock()
	c, written, gone := s.charge, s.written, s.gone
	s.lock.Unlock()
	if gone {
		return c, errGone
	}
	if written == nil {
		return c, nil
	}
	return c, written.Wait(ctx)
}

// update takes the masters' view, and reports whether it voids keys that were pinned.
func (s *store) update(given sitewire.Device) (rekeyed bool) {
	_ = s.write(func(*spool.Change) { // one that is gone is not updated
		own := s.charge.Device.Pins
		keys := map[string]string{}
		if rekeyed = own.Round != given.Pins.Round; !rekeyed {
			maps.Copy(keys, own.Keys)
		}
		maps.Copy(keys, given.Pins.Keys)
		s.charge.Device, s.charge.Device.Pins.Keys = given, keys
	})
	return rekeyed
}

func (s *store) drop() {
	s.lock.Lock()
	defer s.lock.Unlock()
	var change spool.Change
	chargeTable.Delete(&change, s.id)
	memoryTable.Delete(&change, s.id)
	s.dropConfigs(&change, len(s.charge.Unsent))
	s.Spool.Commit(&change)
	s.gone = true
}

// dropConfigs drops the oldest n.
func (s *store) dropConfigs(change *spool.Change, n int) {
	for _, seq := range s.charge.Unsent[:n] {
		configTable.Delete(change, s.configKey(seq))
	}
	s.charge.Unsent = s.charge.Unsent[n:]
}

func (s *store) call(ctx context.Context, name string, request, reply any) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return s.Uplink.Call(ctx, name, request, reply)
}

func (s *store) Load(ctx context.Context) ([]byte, error) {
	c, err := s.synced(ctx)
	if err != nil {
		return nil, err
	}
	if c.Recalled {
		memory, _ := memoryTable.Get(s.Spool, s.id)
		return memory.Data, nil
	}
	var memory sitewire.DeviceMemory
	if err := s.call(ctx, sitewire.DeviceMemoryCall, sitewire.DeviceQuery{ID: s.id}, &memory); err != nil {
		return nil, err
	}
	return memory.Data, s.write(func(change *spool.Change) {
		s.charge.Recalled, s.charge.Seq, s.charge.Shared = true, memory.Seq, memory.Seq
		memoryTable.Put(change, s.id, memory)
	})
}

func (s *store) Save(ctx context.Context, data []byte, config *sitewire.SavedConfig) error {
	return s.news(ctx, func(change *spool.Change) {
		memoryTable.Put(change, s.id, sitewire.DeviceMemory{Seq: s.charge.Seq, Data: data})
		if config != nil {
			config.Seq = s.charge.Seq
			configTable.Put(change, s.configKey(config.Seq), *config)
			s.charge.Unsent = append(slices.Clip(s.charge.Unsent), config.Seq)
			s.dropConfigs(change, max(0, len(s.charge.Unsent)-maxUnsent))
		}
	})
}

// news writes something that the masters are to get, and waits for the disk.
func (s *store) news(ctx context.Context, edit func(*spool.Change)) error {
	err := s.write(func(change *spool.Change) {
		s.charge.Seq++
		edit(change)
	})
	if err == nil {
		s.unsent.Add(s.id)
		_, err = s.synced(ctx)
	}
	return err
}

func (s *store) Room() error { return s.Spool.Admit(spool.Work) }

func (s *store) Share(ctx context.Context) {
	if s.Uplink.Up() {
		ctx, cancel := context.WithTimeout(ctx, shareTimeout)
		defer cancel()
		_ = s.send(ctx) // Run tries again
	}
}

// send returns once the masters have all that was saved before the call.
func (s *store) send(ctx context.Context) error {
	unlock, err := s.sending.Lock(ctx, "")
	if err != nil {
		return err
	}
	defer unlock()
	for {
		c, err := s.synced(ctx)
		if err != nil || c.Shared == c.Seq {
			return err
		}
		news := sitewire.DeviceNews{ID: s.id, Term: c.Device.Term, Pins: c.Device.Pins}
		news.Memory, _ = memoryTable.Get(s.Spool, s.id)
		through := c.Seq
		if len(c.Unsent) > sitewire.ConfigsAtOnce {
			c.Unsent = c.Unsent[:sitewire.ConfigsAtOnce]
			through = c.Unsent[len(c.Unsent)-1]
		}
		for _, seq := range c.Unsent {
			if config, kept := configTable.Get(s.Spool, s.configKey(seq)); kept {
				news.Configs = append(news.Configs, config)
			}
		}
		if err := s.call(ctx, sitewire.DeviceNewsCall, news, &struct{}{}); err != nil {
			return err
		}
		err = s.write(func(change *spool.Change) {
			sent, _ := slices.BinarySearch(s.charge.Unsent, through+1)
			s.dropConfigs(change, sent)
			s.charge.Shared = through
		})
		if err != nil || through == c.Seq {
			return err
		}
	}
}

func (s *store) Config(ctx context.Context, version int) (text sitewire.Body, err error) {
	err = s.call(ctx, sitewire.DeviceConfigCall, sitewire.DeviceQuery{ID: s.id, Version: version}, &text)
	return text, err
}

func (s *store) Login(ctx context.Context) (login sitewire.HostLogin, err error) {
	err = s.call(ctx, sitewire.DeviceLoginCall, sitewire.DeviceQuery{ID: s.id}, &login)
	return login, err
}

func (s *store) Pinned(address string) string {
	s.lock.Lock()
	defer s.lock.Unlock()
	return s.charge.Device.Pins.Keys[address]
}

func (s *store) Pin(ctx context.Context, address, key string) (string, error) {
	if pinned := s.Pinned(address); pinned != "" {
		return pinned, nil
	}
	err := s.news(ctx, func(*spool.Change) {
		keys := map[string]string{address: key} // a new map, since send may be reading the old one
		maps.Copy(keys, s.charge.Device.Pins.Keys)
		s.charge.Device.Pins.Keys = keys
	})
	return s.Pinned(address), err
}

func (s *store) Now() (sitewire.Time, bool) { return s.Clock.Now(), s.Clock.Trusted() }

func (s *store) Sure() bool { return s.told.Load() || time.Since(s.started) > bootHold }
