package membus

import (
	"bytes"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/probe/probe/internal/fleet/bus"
)

// The rules that hold without faults are tested in package natsbus, beside the real bus.

func TestEachFaultFailsAWriteInItsOwnWay(t *testing.T) {
	for name, c := range map[string]struct {
		fault                func(*Fleet, string)
		wait                 time.Duration
		isWritten, isNoticed bool
	}{
		"cut":          {(*Fleet).Cut, 0, false, true},
		"hang":         {(*Fleet).Hang, bus.CallTimeout, false, false},
		"lost answers": {(*Fleet).LoseAnswers, bus.CallTimeout, true, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			f, began := New(), time.Now()
			agent := f.Agent("a", "eu")
			c.fault(f, "a")
			_, err := agent.Bucket(bus.Safety).Put(t.Context(), "key", []byte("value"))
			if err == nil || time.Since(began) != c.wait || (agent.Problem() != nil) != c.isNoticed {
				t.Errorf("%s: got %v after %v, and the problem %v", name, err, time.Since(began), agent.Problem())
			}
			f.Mend("a")
			_, err = agent.Bucket(bus.Safety).Get(t.Context(), "key")
			if errors.Is(err, bus.ErrNoKey) == c.isWritten || bytes.Contains(f.Crossed(), []byte("value")) != c.isWritten {
				t.Errorf("%s: afterwards got %v, and %q has crossed", name, err, f.Crossed())
			}
		})
	}
}
