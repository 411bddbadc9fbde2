package ratelimit

import "hash/maphash"

// minSlots is the size at which an index starts. It must be a power of two.
const minSlots = 16

// An index finds a lane by its key. It is a chained hash table, a tenth the size
// of a map[Key]*lane, so that it stays in the processor's cache. With 50,000 keys
// the map's misses cost more than all the rest of an admission.
type index struct {
	seed  maphash.Seed
	slots []*lane
	len   int
}

func newIndex() index { return index{seed: maphash.MakeSeed(), slots: make([]*lane, minSlots)} }

// link returns the pointer to the lane of key, or the nil one that ends its chain.
func (x *index) link(key *Key) **lane {
	link := &x.slots[maphash.Comparable(x.seed, *key)&uint64(len(x.slots)-1)]
	for *link != nil && (*link).key != *key {
		link = &(*link).next
	}
	return link
}

func (x *index) find(key *Key) *lane { return *x.link(key) }

func (x *index) add(ln *lane) {
	*x.link(&ln.key) = ln
	if x.len++; 2*x.len <= len(x.slots) {
		return
	}
	old := x.slots
	x.slots = make([]*lane, 2*len(old))
	for _, ln := range old {
		for ln != nil {
			moved := ln
			ln, moved.next = moved.next, nil
			*x.link(&moved.key) = moved
		}
	}
}

func (x *index) remove(ln *lane) {
	*x.link(&ln.key), ln.next = ln.next, nil
	x.len--
}
