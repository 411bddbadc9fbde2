package ratelimit

import (
	"reflect"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/cloudretry/cloudretry/fleet"
)

// A field that a note left out would make the members' learners drift apart.
func TestANoteHoldsAllOfTheLearnerAndTheNoise(t *testing.T) {
	now := time.Now()
	b := &bucket{
		learner: &learner{
			guess: Limit{Rate: 5, Burst: 9}, rate: 4, estimate: 4.5, progress: 0.5, period: time.Minute,
			rested: time.Second, penalty: time.Minute, relapsed: true,
			searching: true, underused: true, hasty: true, cutAt: now, strikes: 2,
			span: span{now.Add(time.Second), 3}, before: span{now.Add(-time.Minute), 70},
		},
		noise: noise{tolerance: 0.1, credit: 2, wave: 12, waveThrottled: 5, measured: true, peak: 30, accepted: 8, throttles: 1, fromWave: true},
	}
	for _, v := range []reflect.Value{reflect.ValueOf(*b.learner), reflect.ValueOf(b.noise)} {
		for i := range v.NumField() {
			if v.Field(i).IsZero() {
				t.Errorf("set %v.%s here, and carry it in the note", v.Type(), v.Type().Field(i).Name)
			}
		}
	}
	n, err := readNote(writeNote(b, fleet.Counts{}, now))
	if err != nil {
		t.Fatal(err)
	}
	got := n.Learner.restore(b.learner.guess, now)
	got.cutAt = now // each member keeps its own
	if diff := cmp.Diff(b.learner, got, cmp.AllowUnexported(learner{}, span{})); diff != "" {
		t.Errorf("learner (-written +read):\n%s", diff)
	}
	if diff := cmp.Diff(b.noise, n.Noise.restore(), cmp.AllowUnexported(noise{})); diff != "" {
		t.Errorf("noise (-written +read):\n%s", diff)
	}
}

func FuzzNoNoteStopsABucketForGood(f *testing.F) {
	for _, text := range []string{
		`{"closed":1,"learner":{"rate":9,"estimate":10,"span":{"from":0,"accepted":2}},"counts":[1,0,0,0]}`,
		`{"closed":-1e300,"paused":600,"from the future":true,"learner":{"rate":1e-300,"estimate":1e-300,"progress":1e300}}`,
		`{"closed":1e300}`, `{"learner":{"rate":0}}`, `{"counts":[-1]}`, `[]`, `{`,
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		n, err := readNote(text)
		if err != nil {
			return
		}
		now := time.Now()
		b := newBucket(Bucket{}, nil, now)
		b.shared = newSharedBucket(nil, b)
		b.shared.adopt(n, now, now)
		b.shared.replay(fleet.Counts{countAccepted: 3, countHeld: 3}, now)
		if limit := b.limit(); b.learner != nil && limit.validate() != nil || b.delay(now, false) > fleet.KeepFor {
			t.Errorf("the limit is %+v, and the wait %v", limit, b.delay(now, false))
		}
	})
}

func TestANoteWithAnEndlessPauseIsCorrupt(t *testing.T) {
	if _, err := readNote(`{"learner":{"rate":9,"estimate":10,"rested":1e9}}`); err == nil {
		t.Error("got no error, though that pause would stop the rate from ever growing")
	}
}
