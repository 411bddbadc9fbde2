package budget

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cloudretry/cloudretry/fleet"
	"github.com/cloudretry/cloudretry/internal/link"
)

const (
	// settleEvery is how often a service's earnings and refunds go to the store. A
	// process that exits takes no more than this much of them with it.
	settleEvery = time.Second
	// brokeFor is how long the store's refusal is believed, so that an outage at
	// the provider does not become a load on the store.
	brokeFor = time.Second

	commonKey = "budget:common"
	earnedKey = "budget:earned:"
)

// Share is retry.WithStore for a Budget that is used alone. It makes one budget of
// those of all the processes that use the same store, which must not be nil. They
// should have the same options.
//
// [Budget.Deposit] and [Budget.Withdraw] may then wait for the store, a second at
// most for the first exchange and a quarter for each after it. While it fails, the
// process goes by its share of each balance, which [Budget.Snapshot] also shows.
func (b *Budget) Share(store fleet.Store) error {
	to, err := link.To(store)
	if err != nil {
		return fmt.Errorf("budget: %w", err)
	}
	if b == nil {
		return nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.shared == nil {
		b.shared = &shared{link: to}
	} else if !b.shared.link.SameStore(to) {
		return errors.New("budget: the budget has another store")
	}
	return nil
}

// shared is what a Budget has in addition when it has a store. The balances are
// then the store's, and the Budget's own follow them, divided among the members.
type shared struct {
	link   *link.Link
	common ledger
}

func (s *shared) up() bool { return s.link.Health() != link.Down }

// A ledger is this process's dealings with one balance in the store.
type ledger struct {
	unsent  float64 // earned or refunded here, and not yet given to the store
	sentAt  time.Time
	damage  float64 // a debt in the store that is to be written off
	version int64
	heardAt time.Time
}

// members returns among how many processes the common balance is divided.
func (b *Budget) members() float64 {
	if b.shared == nil {
		return 1
	}
	return float64(b.shared.link.Members())
}

// credit keeps an amount for the store. While that is down, the process spends what
// it earns itself.
func (s *shared) credit(l *ledger, amount float64) {
	if s.up() {
		l.unsent = min(l.unsent+amount, maxEarned)
	}
}

// spend pays for a retry out of what the store has not been given yet.
func (l *ledger) spend() bool {
	if !whole(l.unsent) {
		return false
	}
	l.unsent = max(0, l.unsent-1)
	return true
}

// settleLocked gives the store what is due to it.
func (b *Budget) settleLocked(a *account) {
	due := func(l *ledger) bool { return l.unsent > 0 && time.Since(l.sentAt) >= settleEvery && b.shared.up() }
	if due(&a.ledger) {
		b.drawEarnedLocked(a, 0)
	}
	if due(&b.shared.common) {
		b.drawCommonLocked(0, 0)
	}
}

// withdrawSharedLocked is Withdraw while the store is up.
func (b *Budget) withdrawSharedLocked(a *account) (Receipt, bool) {
	if a.ledger.spend() {
		a.earned = max(0, a.earned-1)
		return Receipt{budget: b, account: a}, true
	}
	ask := time.Since(a.refusedAt) >= brokeFor
	if ask && b.drawEarnedLocked(a, 1) {
		return Receipt{budget: b, account: a}, true
	}
	if b.shared.common.spend() || ask && b.shared.up() && b.drawCommonLocked(1, a.reserve(max(b.opening, 1))) {
		a.owe(1)
		return Receipt{budget: b, account: a, common: true}, true
	}
	if ask {
		a.refusedAt = time.Now()
	}
	return Receipt{}, false
}

func (b *Budget) drawEarnedLocked(a *account, retries int) bool {
	reply, ok := b.exchangeLocked(&a.ledger, fleet.Request{Key: earnedKey + a.service, Burst: maxEarned, Take: retries})
	if ok {
		a.earned = max(0, reply.Level)/float64(reply.Members) + a.ledger.unsent
	}
	return reply.Taken > 0
}

func (b *Budget) drawCommonLocked(retries int, reserve float64) bool {
	reply, ok := b.exchangeLocked(&b.shared.common, fleet.Request{
		Key: commonKey, Rate: b.trickle, Burst: max(b.opening, 1), Opening: b.opening, Take: retries, Floor: reserve,
	})
	if ok {
		b.common, b.filledAt = max(0, reply.Level)/b.members(), time.Now()
	}
	return reply.Taken > 0
}

// exchangeLocked lets go of the lock while it waits for the store.
func (b *Budget) exchangeLocked(l *ledger, r fleet.Request) (fleet.Reply, bool) {
	to := b.shared.link
	r.Version, r.Give, r.Floor = l.version, l.unsent+l.damage, r.Floor-rounding
	l.unsent, l.sentAt = 0, time.Now()
	reply, err := func() (fleet.Reply, error) {
		b.mu.Unlock()
		defer b.mu.Lock()
		return to.Exchange(context.Background(), r)
	}()
	if err != nil {
		return reply, false
	}
	// Nothing here books ahead, so a debt is damage.
	if l.damage = 0; reply.Level < -1 {
		l.damage = -reply.Level
		to.Fail(r.Key, fmt.Errorf("the level of %q is corrupt: %v", r.Key, reply.Level))
		return fleet.Reply{}, false
	}
	if l.version != 0 && l.version != reply.Version {
		to.Forgotten(r.Key, l.heardAt)
	}
	l.version, l.heardAt = reply.Version, time.Now()
	return reply, true
}
