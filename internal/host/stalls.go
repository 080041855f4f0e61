package host

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"time"
)

const (
	// A timer fires this often while work is watched. A stall shows as such a beat that comes late.
	beatEvery = 50 * time.Millisecond
	// Anything shorter is the ordinary jitter of a busy machine.
	shortestStall = 20 * time.Millisecond
	// LeastStall is the least time lost to stalls that can explain anything.
	LeastStall = 50 * time.Millisecond
	mostStalls = 1024
	// WakesPerRequest is about how often a request needs the CPU: to look up, connect, shake hands, write and read.
	WakesPerRequest = 8
)

// stall is a time in which the process did not run.
type stall struct {
	from, to time.Time
	// slept is how long the machine was suspended, which the process's own clock leaves out.
	slept time.Duration
}

// stalls notices pauses of the whole process: SIGSTOP, a suspended machine, CPU throttling or a run queue that is too long.
type stalls struct {
	mu       sync.Mutex
	seen     []stall // oldest first
	watchers int
	timer    *time.Timer
	due      time.Time // of the next beat; zero if there is none
}

// Watch notices the stalls during one piece of work.
type Watch struct {
	host  *Host
	start time.Time
}

// Watch begins a watch, which the caller must end.
func (h *Host) Watch() Watch {
	w := Watch{h, time.Now()}
	if h == nil || h.IsSimulated() {
		return w
	}
	s := &h.stalls
	s.mu.Lock()
	defer s.mu.Unlock()
	s.watchers++
	if s.due.IsZero() {
		s.arm(w.start)
	}
	return w
}

// End lets the beat stop if nothing else is watched.
func (w Watch) End() {
	if w.host == nil || w.host.IsSimulated() {
		return
	}
	s := &w.host.stalls
	s.mu.Lock()
	defer s.mu.Unlock()
	s.watchers--
}

// Pause says that a simulated machine gives the process no CPU time from now on, for so long.
func (h *Host) Pause(length time.Duration) {
	h.stalls.mu.Lock()
	defer h.stalls.mu.Unlock()
	now := time.Now()
	h.stalls.add(stall{from: now, to: now.Add(length)})
}

func (s *stalls) arm(now time.Time) {
	s.due = now.Add(beatEvery)
	if s.timer == nil {
		s.timer = time.AfterFunc(beatEvery, s.beat)
		return
	}
	s.timer.Reset(beatEvery)
}

func (s *stalls) beat() {
	runtime.Gosched() // a timer's goroutine jumps the queue in which runs wait
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	if late, ok := s.overdue(now); ok {
		s.add(late)
	}
	s.due = time.Time{}
	if s.watchers > 0 {
		s.arm(now)
	}
}

// overdue is the stall that the next beat is going to find. After a pause, a run may well ask before the beat has come.
func (s *stalls) overdue(now time.Time) (stall, bool) {
	if s.due.IsZero() {
		return stall{}, false
	}
	late := now.Sub(s.due)
	if slept := now.Round(0).Sub(s.due.Round(0)) - late; slept >= time.Second {
		return stall{from: now.Add(-max(late, 0)), to: now, slept: slept}, true
	}
	return stall{from: s.due, to: now}, late >= shortestStall
}

func (s *stalls) add(one stall) {
	if len(s.seen) == mostStalls {
		s.seen = slices.Delete(s.seen, 0, mostStalls/2)
	}
	s.seen = append(s.seen, one)
}

// Lost is the most time that stalls can have cost work which needed the CPU so many times. The service goes on working
// during a stall, so a hang is not explained by a thousand short ones.
func (w Watch) Lost(wakes int) time.Duration { return w.LostSince(w.start, wakes) }

// LostSince is like Lost for the later part of the work.
func (w Watch) LostSince(since time.Time, wakes int) time.Duration {
	if w.host == nil {
		return 0
	}
	lengths := w.host.stalls.since(since)
	slices.SortFunc(lengths, func(a, b time.Duration) int { return cmp.Compare(b, a) })
	var lost time.Duration
	for _, length := range lengths[:min(len(lengths), wakes)] {
		lost += length
	}
	if lost < LeastStall {
		return 0
	}
	return lost
}

func (s *stalls) since(start time.Time) []time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	var lengths []time.Duration
	note := func(one stall) {
		lengths = append(lengths, min(one.to.Sub(start), one.to.Sub(one.from))+one.slept)
	}
	if late, ok := s.overdue(time.Now()); ok {
		note(late)
	}
	for _, one := range slices.Backward(s.seen) {
		if one.to.Before(start) {
			break
		}
		note(one)
	}
	return lengths
}

// StillPaused is what is left of a simulated pause. Nothing runs during a real one, so there it is zero.
func (w Watch) StillPaused() time.Duration {
	if !w.host.IsSimulated() {
		return 0
	}
	s := &w.host.stalls
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.seen) == 0 {
		return 0
	}
	return max(time.Until(s.seen[len(s.seen)-1].to), 0)
}

// Stalled returns the [Lack] of work that went wrong because it lost so much time.
func (w Watch) Stalled(lost time.Duration) error {
	return w.host.Lack(CPU, fmt.Errorf("it was held up for %s", lost.Round(time.Millisecond)))
}
