// Package panics keeps a panic from ending the process.
package panics

import (
	"context"
	"fmt"
	"runtime/debug"
	"sync"
	"sync/atomic"
)

// Panic is a panic that was caught, and where it began.
type Panic struct{ Cause, Stack string }

// Call runs work, and returns the panic that ended it, or nil.
func Call(work func()) (caught *Panic) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case *Panic: // passed on by Group.Wait, with the stack of the goroutine where it began
			caught = cause
		default:
			caught = &Panic{Cause: fmt.Sprint(cause), Stack: string(debug.Stack())}
		}
	}()
	work()
	return nil
}

// Group is a [sync.WaitGroup] that hands a goroutine's panic to whoever waits, since only they can recover from it.
type Group struct {
	// Cancel, if set, is called at a panic, to end the goroutines that would otherwise keep Wait from returning.
	Cancel context.CancelFunc

	running sync.WaitGroup
	first   atomic.Pointer[Panic]
}

// Go runs work in a goroutine.
func (g *Group) Go(work func()) {
	g.running.Go(func() {
		caught := Call(work)
		if caught == nil {
			return
		}
		isFirst := g.first.CompareAndSwap(nil, caught)
		if isFirst && g.Cancel != nil {
			g.Cancel()
		}
	})
}

// Wait waits for every goroutine, and then panics if one did.
func (g *Group) Wait() {
	g.running.Wait()
	if caught := g.first.Load(); caught != nil {
		panic(caught)
	}
}
