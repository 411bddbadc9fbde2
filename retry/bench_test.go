package retry_test

import (
	"context"
	"testing"
)

func BenchmarkDo(b *testing.B) {
	r, ctx := newRetrier(b), context.Background()
	b.ReportAllocs()
	for b.Loop() {
		if err := r.Do(ctx, succeed); err != nil {
			b.Fatal(err)
		}
	}
}
