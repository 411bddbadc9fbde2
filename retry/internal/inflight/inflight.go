// Package inflight caps the attempts in progress for each key, in such a way
// that nested calls cannot deadlock.
package inflight

import (
	"container/list"
	"context"
	"errors"
	"sync"

	"github.com/cloudretry/cloudretry/ratelimit"
)

// maxWaiters bounds the line at one gate, as the limiter bounds its queues.
const maxWaiters = 10_000

// ErrFull reports that there is no free place, and no waiting for one.
var ErrFull = errors.New("too many calls in flight")

// A Table holds the gates of the keys that are in use. The zero value is ready,
// and it is safe for use by many goroutines.
type Table struct {
	mu    sync.Mutex // guards all gates and places
	gates map[ratelimit.Key]*gate
}

// A gate is a first-in, first-out semaphore.
type gate struct {
	key   ratelimit.Key
	held  int
	line  list.List     // of *waiter
	needs map[*gate]int // the gates at which calls nested in its holders wait
}

type waiter struct {
	limit    int
	admitted chan struct{}
}

// A Place is the right to make one attempt.
type Place struct {
	table    *Table
	gate     *gate
	outer    *Place // that of the enclosing attempt
	loan     *gate  // where nested calls with the same key take turns in this place
	released bool
}

// Acquire returns a place among the limit that key has. outer is the place of
// the enclosing attempt, if any. Without wait it returns ErrFull rather than
// block.
//
// A nested call never waits for something that waits for it. If its key is that
// of an enclosing call, it borrows that call's place. If the wait would close a
// cycle between keys, or cannot be checked for one, it goes over the limit.
func (t *Table) Acquire(ctx context.Context, key ratelimit.Key, limit int, outer *Place, wait bool) (*Place, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	g := t.gateLocked(key)
	held, foreign := t.heldLocked(outer)
	if !g.free(limit) {
		for _, p := range held {
			if p.gate.key == key {
				if p.loan == nil {
					p.loan = &gate{key: key}
				}
				g, limit = p.loan, 1
				break
			}
		}
	}
	if g.free(limit) || foreign || g.reaches(held, map[*gate]bool{}) {
		g.held++
	} else if !wait || g.line.Len() >= maxWaiters {
		return nil, ErrFull
	} else if err := t.waitLocked(ctx, g, limit, held); err != nil {
		return nil, err
	}
	return &Place{table: t, gate: g, outer: outer}, nil
}

// Release gives the place up. It does nothing for a nil Place.
func (p *Place) Release() {
	if p == nil {
		return
	}
	p.table.mu.Lock()
	defer p.table.mu.Unlock()
	p.released = true
	p.gate.held--
	p.table.admitLocked(p.gate)
}

func (t *Table) gateLocked(key ratelimit.Key) *gate {
	g := t.gates[key]
	if g == nil {
		if t.gates == nil {
			t.gates = make(map[ratelimit.Key]*gate)
		}
		g = &gate{key: key}
		t.gates[key] = g
	}
	return g
}

// heldLocked lists the places that enclosing attempts hold in t, innermost
// first, and reports whether they hold any in another Table.
func (t *Table) heldLocked(outer *Place) (held []*Place, foreign bool) {
	for p := outer; p != nil; p = p.outer {
		if p.table != t {
			foreign = true
		} else if !p.released {
			held = append(held, p)
		}
	}
	return held, foreign
}

// waitLocked stands in line at g. It gives up the lock meanwhile.
func (t *Table) waitLocked(ctx context.Context, g *gate, limit int, held []*Place) error {
	w := &waiter{limit: limit, admitted: make(chan struct{})}
	spot := g.line.PushBack(w)
	for _, p := range held {
		p.gate.need(g, 1)
		defer p.gate.need(g, -1)
	}
	t.mu.Unlock()
	select {
	case <-w.admitted:
	case <-ctx.Done():
	}
	t.mu.Lock()
	select {
	case <-w.admitted:
		return nil
	default:
		g.line.Remove(spot)
		t.admitLocked(g)
		return ctx.Err()
	}
}

// admitLocked hands free places to those first in line, and drops an idle gate.
func (t *Table) admitLocked(g *gate) {
	for first := g.line.Front(); first != nil; first = g.line.Front() {
		w, _ := first.Value.(*waiter)
		if g.held >= w.limit {
			return
		}
		g.held++
		g.line.Remove(first)
		close(w.admitted)
	}
	if g.held == 0 && t.gates[g.key] == g {
		delete(t.gates, g.key)
	}
}

func (g *gate) free(limit int) bool { return g.held < limit && g.line.Len() == 0 }

func (g *gate) need(other *gate, delta int) {
	if g.needs == nil {
		g.needs = make(map[*gate]int)
	}
	if g.needs[other] += delta; g.needs[other] == 0 {
		delete(g.needs, other)
	}
}

// reaches reports whether g's holders wait, directly or not, for one of held.
func (g *gate) reaches(held []*Place, seen map[*gate]bool) bool {
	if len(held) == 0 || seen[g] {
		return false
	}
	seen[g] = true
	for _, p := range held {
		if p.gate == g {
			return true
		}
	}
	for next := range g.needs {
		if next.reaches(held, seen) {
			return true
		}
	}
	return false
}
