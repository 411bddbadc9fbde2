package retry

import (
	"cmp"
	"errors"
	"net"
	"slices"
	"time"

	"github.com/cloudretry/cloudretry/classify"
)

// lastTryMargin is the least time that a final try is given before the deadline.
const lastTryMargin = 100 * time.Millisecond

// A plan is how the loop treats one reason.
type plan struct {
	Schedule
	counted classify.Reason // the tally that it shares with like reasons
	own     bool            // whether the caller asked for it
	total   int             // a bound on all of the call's attempts, or 0
}

// A tally is a plan's progress within one call.
type tally struct {
	counted  classify.Reason
	own      bool
	failures int
	since    time.Time
	delays   Backoff
	lastTry  bool
}

// decide returns how long to sleep before the next attempt, or why there is
// none. With a Stop, the delay is the one that was not served.
func (c *call) decide(f *failure) (time.Duration, Stop) {
	hint := f.verdict.RetryAfter
	p, ok := c.planFor(f)
	switch {
	case !ok:
		return hint, StopFinal
	case f.marks&innerGaveUp != 0 && !p.own:
		return hint, StopNested
	case f.reply.Last || c.restraints.unsafe && !f.harmless():
		return hint, StopUnsafe
	}
	t := c.history.count(p)
	if p.Attempts > 0 && t.failures >= p.Attempts || p.total > 0 && c.attempts >= p.total {
		return hint, StopAttempts
	}
	delay, ok := c.nextDelay(p, t)
	if !ok {
		return hint, StopAttempts
	}
	if hint > c.config.maxHint {
		return hint, StopHint
	}
	delay = atLeast(delay, hint)
	if c.restraints.noWait {
		return delay, StopNoWait
	}
	if room, stop := c.room(p, t); stop != 0 && delay > room {
		// A schedule is a wait for something, and the last moment is its best chance.
		// Other delays are there to spare the provider, and only a hint's jitter can go.
		if room <= 0 || hint > room || t.lastTry || !p.own && hint == 0 {
			return delay, stop
		}
		delay, t.lastTry = room, true
	}
	free := p.own || f.verdict.Reason == classify.Rate && f.paced
	if !free {
		if c.receipt, ok = c.config.budget.Withdraw(c.key.Service); !ok {
			return delay, StopBudget
		}
	}
	return delay, 0
}

func (c *call) planFor(f *failure) (plan, bool) {
	reason := f.verdict.Reason
	if s, ok := c.config.schedules[reason]; ok && !errors.Is(f.err, ErrNotReady) {
		p := plan{Schedule: s.Schedule, counted: reason, own: true}
		if !s.perCall {
			p.total = c.restraints.callAttempts
		}
		return p, true
	}
	if c.config.poll != nil && pending(reason) {
		return plan{Schedule: *c.config.poll, own: true}, true
	}
	s, counted, ok := defaultSchedule(reason)
	p := plan{Schedule: s, counted: counted, total: c.maxAttempts(0)}
	switch {
	case !ok && f.reply.OnceMore:
		p.Schedule, _, ok = defaultSchedule(classify.Server)
		p.Attempts = 2
	case p.total > 0:
		p.Attempts = 0
	}
	return p, ok
}

// maxAttempts returns what WithAttempts set, or else fallback.
func (c *call) maxAttempts(fallback int) int {
	return cmp.Or(c.restraints.callAttempts, c.config.attempts, fallback)
}

// count adds a failure to p's tally.
func (h *history) count(p plan) *tally {
	if p.own {
		// The provider answered, so the faults before this are over. Otherwise a few
		// unrelated blips would end an hour's wait.
		h.tallies = slices.DeleteFunc(h.tallies, func(t *tally) bool { return !t.own })
		h.custom = nil
	}
	i := slices.IndexFunc(h.tallies, func(t *tally) bool { return t.counted == p.counted && t.own == p.own })
	if i < 0 {
		i = len(h.tallies)
		h.tallies = append(h.tallies, &tally{counted: p.counted, own: p.own, since: time.Now(), delays: p.delays()})
	}
	h.tallies[i].failures++
	return h.tallies[i]
}

func (c *call) nextDelay(p plan, t *tally) (time.Duration, bool) {
	delays := t.delays
	if h := c.history; c.config.backoff != nil && !p.own {
		if h.custom == nil {
			if h.custom = c.config.backoff(); h.custom == nil {
				return 0, false
			}
			h.custom.Reset()
		}
		delays = h.custom
	}
	delay := delays.NextBackOff()
	return delay, delay >= 0
}

// room returns the longest sleep after which an attempt still makes sense, and
// the Stop for going beyond it. The Stop is 0 if nothing bounds the sleep.
func (c *call) room(p plan, t *tally) (room time.Duration, stop Stop) {
	bound := func(left time.Duration, s Stop) {
		if stop == 0 || left < room {
			room, stop = left, s
		}
	}
	if p.For > 0 {
		bound(p.For-time.Since(t.since), StopTimeout)
	}
	if poll := c.config.poll; poll != nil && poll.For > 0 {
		bound(poll.For-time.Since(c.history.since), StopTimeout)
	}
	if deadline, ok := c.ctx.Deadline(); ok {
		needs := max(c.history.quickest, time.Millisecond)
		if p.own {
			needs = max(2*c.history.last.took, lastTryMargin)
		}
		bound(time.Until(deadline)-needs, c.deadlineStop())
	}
	return room, stop
}

// harmless reports whether the request surely did not run.
func (f *failure) harmless() bool {
	switch f.verdict.Reason {
	case classify.Rate, classify.ClockSkew:
		return true
	case classify.Network:
		var op *net.OpError
		var dns *net.DNSError
		return errors.As(f.err, &dns) || errors.As(f.err, &op) && op != nil && (op.Op == "dial" || op.Op == "proxyconnect")
	default:
		return errors.Is(f.err, ErrNotReady)
	}
}
