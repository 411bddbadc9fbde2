package main

import (
	"errors"
	"log"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/client-go/util/workqueue"

	"github.com/cloudretry/cloudretry/classify"
	"github.com/cloudretry/cloudretry/ratelimit"
)

// A ledger is the workqueue's own delaying queue, with a record of what it is
// asked to delay, and why.
type ledger struct {
	workqueue.TypedDelayingInterface[string]

	mu     sync.Mutex      // guards the fields below
	latest map[string]*row // by object
	rows   map[string]*row // by kind of error
}

// A row holds the requeues for one kind of error.
type row struct {
	objects map[string]bool
	delays  []time.Duration
}

func newLedger() *ledger {
	return &ledger{TypedDelayingInterface: workqueue.NewTypedDelayingQueue[string](), latest: map[string]*row{}, rows: map[string]*row{}}
}

// note says why the object is about to be requeued.
func (l *ledger) note(name string, err error) {
	v := classify.Of(err)
	kind := v.Class().String() + "/" + v.Reason.String()
	if refused := new(ratelimit.RefusedError); errors.As(err, &refused) {
		kind += ", never sent"
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.rows[kind] == nil {
		l.rows[kind] = &row{objects: map[string]bool{}}
	}
	l.latest[name] = l.rows[kind]
}

// AddAfter is called by the workqueue, with the tracker's delay.
func (l *ledger) AddAfter(name string, delay time.Duration) {
	l.mu.Lock()
	r := l.latest[name]
	r.objects[name], r.delays = true, append(r.delays, delay)
	l.mu.Unlock()
	l.TypedDelayingInterface.AddAfter(name, delay)
}

func (l *ledger) print(out *log.Logger) {
	l.mu.Lock()
	defer l.mu.Unlock()
	const format = "%-28v %8v %9v %10v %10v"
	out.Printf("\n"+format, "Requeued for", "objects", "requeues", "soonest", "latest")
	for _, kind := range slices.Sorted(maps.Keys(l.rows)) {
		r := l.rows[kind]
		out.Printf(format, kind, len(r.objects), len(r.delays),
			slices.Min(r.delays).Round(100*time.Millisecond), slices.Max(r.delays).Round(100*time.Millisecond))
	}
}
