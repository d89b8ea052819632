package dialog

import (
	"sync"
	"time"
)

// Idle holds programs between requests. It is safe for concurrent use.
type Idle struct {
	// Life is how long a program waits before it is stopped; for ever if zero.
	Life time.Duration

	mu      sync.Mutex
	waiting map[*Program]*waiter
}

type waiter struct {
	command string
	expiry  *time.Timer // nil without a Life
}

// Put keeps a program for the next request that needs the same command.
func (i *Idle) Put(command string, p *Program) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.waiting == nil {
		i.waiting = map[*Program]*waiter{}
	}
	w := &waiter{command: command}
	if i.waiting[p] = w; i.Life == 0 {
		return
	}
	w.expiry = time.AfterFunc(i.Life, func() {
		i.mu.Lock()
		defer i.mu.Unlock()
		if i.waiting[p] == w {
			i.remove(p).Stop()
		}
	})
}

// Take gives a program of that command, or nil.
func (i *Idle) Take(command string) *Program {
	i.mu.Lock()
	defer i.mu.Unlock()
	for p, w := range i.waiting {
		if w.command == command {
			return i.remove(p)
		}
	}
	return nil
}

// Len is the number of programs that wait.
func (i *Idle) Len() int {
	i.mu.Lock()
	defer i.mu.Unlock()
	return len(i.waiting)
}

// StopAll stops the programs that wait.
func (i *Idle) StopAll() {
	i.mu.Lock()
	defer i.mu.Unlock()
	for p := range i.waiting {
		i.remove(p).Stop()
	}
}

func (i *Idle) remove(p *Program) *Program {
	if expiry := i.waiting[p].expiry; expiry != nil {
		expiry.Stop()
	}
	delete(i.waiting, p)
	return p
}
