package budget

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestAllThatWaitsOnARunEndsWithIt(t *testing.T) {
	for name, c := range map[string]struct {
		end  func(b *Budget, shutDown context.CancelFunc)
		want error
	}{
		"its deadline": {func(*Budget, context.CancelFunc) { time.Sleep(time.Second) }, context.DeadlineExceeded},
		"a shutdown":   {func(_ *Budget, shutDown context.CancelFunc) { shutDown() }, context.Canceled},
		"its end":      {func(b *Budget, _ context.CancelFunc) { b.End() }, context.Canceled},
	} {
		synctest.Test(t, func(t *testing.T) {
			parent, shutDown := context.WithCancel(t.Context())
			defer shutDown()
			b := &Budget{Deadline: time.Now().Add(time.Second)}
			ctx := b.Begin(parent)
			defer b.End()
			derived, cancel := context.WithTimeout(ctx, time.Hour)
			defer cancel()
			called := make(chan string, 3)
			stopKept := b.clock.AfterFunc(func() { called <- "kept" })
			stop := b.clock.AfterFunc(func() { called <- "stopped" })
			if !stop() || stop() {
				t.Errorf("%s: only the first stop should count", name)
			}

			c.end(b, shutDown)
			synctest.Wait()
			if !errors.Is(derived.Err(), c.want) || !errors.Is(ctx.Err(), c.want) {
				t.Errorf("%s: the run ended with %v, and what derives from it with %v", name, ctx.Err(), derived.Err())
			}
			if len(called) != 1 || <-called != "kept" || stopKept() {
				t.Errorf("%s: the function that was not stopped should have been called, and no other", name)
			}
			b.clock.AfterFunc(func() { called <- "late" })
			synctest.Wait()
			if len(called) != 1 {
				t.Errorf("%s: a function that came after the end was not called", name)
			}
		})
	}
}

func TestARunKnowsOfAShutdownAtOnce(t *testing.T) {
	parent, shutDown := context.WithCancel(t.Context())
	before := &Budget{Deadline: time.Now().Add(time.Hour)}
	running := before.Begin(parent)
	defer before.End()
	beside := &Budget{Deadline: time.Now().Add(time.Hour)}
	dialling := beside.Begin(parent)
	defer beside.End()
	shutDown()
	dial, cancel := context.WithTimeout(dialling, time.Minute) // as a dialer does
	defer cancel()
	if dial.Err() == nil {
		t.Error("a run connects after the shutdown")
	}
	if running.Err() == nil {
		t.Error("a run goes on after the shutdown")
	}

	after := &Budget{Deadline: time.Now().Add(time.Hour)}
	late := after.Begin(parent)
	defer after.End()
	select {
	case <-late.Done():
	default:
		t.Error("a run begins after the shutdown")
	}
}
