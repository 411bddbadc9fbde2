package retry

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cloudretry/cloudretry/classify"
	"github.com/cloudretry/cloudretry/ratelimit"
)

const (
	// summaryEvery is often enough to show that a slow program is not stuck.
	summaryEvery = 30 * time.Second
	// quietAfter ends a spell. A limiter that has found the rate still draws a
	// throttle now and then, and each should not be announced as a new start.
	quietAfter = time.Minute
	// sweepEvery keeps the calls of a busy program from all looking at every spell.
	sweepEvery = time.Second
	// maxSpells bounds the memory, and the lines of one round of summaries.
	maxSpells = 256
)

// WithLogger logs spells of throttling to logger, which must not be nil. For
// each key, less its Resource, there is one line when the provider starts to
// throttle, at most one summary every 30 seconds, and one line after a minute
// without a throttle. Lines have level Info, or Warn if more calls have
// failed for it. They hold no error's text, and so no URL or secret. With
// [WithStore], there is also a line when the store is lost and when it is back.
//
// Nothing runs in the background, so a line that is due is written during the
// next call, whatever its key. The spells are kept in the Option: give it to
// [New], rather than a new one to each call. By default nothing is logged.
func WithLogger(logger *slog.Logger) Option {
	if logger == nil {
		return func(*config) error { return errors.New("WithLogger: nil logger") }
	}
	l := &spellLog{logger: logger, spells: map[ratelimit.Key]*spell{}}
	return WithHook(l.hook)
}

// A spellLog is the hook behind WithLogger.
type spellLog struct {
	logger *slog.Logger
	open   atomic.Bool // whether there are spells, so that calm calls take no lock

	mu     sync.Mutex // guards the fields below
	spells map[ratelimit.Key]*spell
	swept  time.Time
}

// A spell is a run of throttles on one key.
type spell struct {
	first, last time.Time // throttles
	summarised  time.Time
	warned      int // failed, as it was then

	succeeded int
	retried   int // throttles that led to a retry
	deferred  int // throttled calls that returned under NoWait
	failed    int // other throttled calls that gave up
}

// A line is kept until the lock is free, since a log handler may block.
type line struct {
	level   slog.Level
	message string
	attrs   []slog.Attr
}

func (l *spellLog) hook(ctx context.Context, e Event) {
	switch e.Kind {
	case StoreLost:
		l.logger.LogAttrs(ctx, slog.LevelWarn, "shared store lost; keeping to this process's share")
	case StoreBack:
		l.logger.LogAttrs(ctx, slog.LevelInfo, "shared store back")
	default:
	}
	if !l.open.Load() && !throttledByProvider(e) {
		return
	}
	for _, ln := range l.note(e) {
		l.logger.LogAttrs(ctx, ln.level, ln.message, ln.attrs...)
	}
}

// throttled reports whether e tells of a throttle that no nested call has told of.
func throttled(e Event) bool {
	return e.Verdict.Class() == classify.Throttled && e.Stop != StopNested
}

// throttledByProvider leaves out the refusals of the user's own caps.
func throttledByProvider(e Event) bool {
	return throttled(e) && e.Verdict.Rule != ruleLimiter && e.Verdict.Rule != ruleInFlight
}

// note takes e into account, and returns the lines that are due.
func (l *spellLog) note(e Event) []line {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	lines := l.sweepLocked(now)

	key := e.Key
	key.Resource = ""
	if throttledByProvider(e) {
		if l.spells[key] == nil && len(l.spells) >= maxSpells {
			key = ratelimit.Key{Service: "other"}
		}
		if l.spells[key] == nil {
			l.spells[key] = &spell{first: now, summarised: now}
			lines = append(lines, line{slog.LevelInfo, "throttling started", []slog.Attr{
				slog.String("key", key.String()), slog.String("reason", e.Verdict.Reason.String()), slog.String("code", e.Verdict.Code),
			}})
		}
		l.spells[key].last = now
	}
	if s := l.spells[key]; s != nil {
		s.count(e)
	}
	l.open.Store(len(l.spells) > 0)
	return lines
}

// sweepLocked ends the spells that have gone quiet, and sums up those that have news.
func (l *spellLog) sweepLocked(now time.Time) (lines []line) {
	if now.Sub(l.swept) < sweepEvery {
		return nil
	}
	l.swept = now
	for key, s := range l.spells {
		switch {
		case now.Sub(s.last) >= quietAfter:
			lines = append(lines, s.line("throttling ended", key))
			delete(l.spells, key)
		case now.Sub(s.summarised) >= summaryEvery && s.last.After(s.summarised):
			lines = append(lines, s.line("throttling continues", key))
			s.summarised, s.warned = now, s.failed
		}
	}
	return lines
}

// line gives the spell's totals, and warns if calls have failed since the last.
func (s *spell) line(message string, key ratelimit.Key) line {
	level := slog.LevelInfo
	if s.failed > s.warned {
		level = slog.LevelWarn
	}
	return line{level, message, []slog.Attr{
		slog.String("key", key.String()),
		slog.Duration("duration", s.last.Sub(s.first).Round(time.Second)),
		slog.Int("succeeded", s.succeeded),
		slog.Int("retried", s.retried),
		slog.Int("deferred", s.deferred),
		slog.Int("failed", s.failed),
	}}
}

func (s *spell) count(e Event) {
	switch {
	case e.Kind == Succeeded:
		s.succeeded++
	case !throttled(e):
	case e.Kind == Retrying:
		s.retried++
	case e.Stop == StopNoWait:
		s.deferred++
	default:
		s.failed++
	}
}
