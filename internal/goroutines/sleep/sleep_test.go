package sleep

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

func TestJitteredStaysWithinATenth(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for range 100 {
			began := time.Now()
			live := Jittered(t.Context(), 10*time.Second)
			if took := time.Since(began); !live || took < 9*time.Second || took > 11*time.Second {
				t.Fatalf("slept %s and returned %t", took, live)
			}
		}
	})
}

func TestJitteredEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		began := time.Now()
		live := Jittered(ctx, time.Hour)
		if took := time.Since(began); live || took != time.Second {
			t.Errorf("slept %s and returned %t", took, live)
		}
	})
}
