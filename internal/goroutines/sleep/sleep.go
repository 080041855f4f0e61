// Package sleep waits between the rounds of a background loop.
package sleep

import (
	"context"
	"math/rand/v2"
	"time"
)

// Jittered waits for d, give or take a tenth, so that loops which began together drift apart.
// It returns early when ctx ends, and reports whether ctx is still live.
func Jittered(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d - d/10 + rand.N(d/5+1)):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
