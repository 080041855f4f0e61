package host

import (
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
)

// follow asks for the trouble each second, as the monitor does, and returns each that began.
func follow(h *Host, length time.Duration, each func(second int)) (opened []Trouble, open bool) {
	for second := range int(length.Seconds()) {
		each(second)
		trouble, short := h.Trouble(open)
		if short && !open {
			opened = append(opened, trouble)
		}
		open = short
		time.Sleep(time.Second)
	}
	return opened, open
}

func TestAHiccupIsNoTrouble(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := New(Machine{Descriptors: 256})
		opened, _ := follow(h, time.Hour, func(second int) {
			for i := 0; second%300 < 5 && i < 100; i++ {
				_ = h.Blame(syscall.EMFILE)
			}
		})
		if len(opened) > 0 {
			t.Errorf("five bad seconds now and then gave %+v", opened)
		}
	})
}

func TestALastingShortageIsOneTroubleThatSaysWhatToRaise(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := New(Machine{Descriptors: 256})
		opened, open := follow(h, time.Hour, func(second int) {
			if second < 1800 && second%240 < 30 {
				_ = h.Blame(syscall.EMFILE)
			}
		})
		if len(opened) != 1 || open {
			t.Fatalf("got %+v, and at the end open is %t", opened, open)
		}
		for _, text := range []string{"short of file descriptors", "Its limit is 256", "Raise it to 65536", "LimitNOFILE"} {
			if !strings.Contains(opened[0].Title+opened[0].Detail, text) {
				t.Errorf("%+v lacks %q", opened[0], text)
			}
		}
	})
}

func TestTroubleThatKeepsComingBackDoesNotFlap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := New(Machine{})
		opened, _ := follow(h, 3*time.Hour, func(second int) {
			if second%600 < 30 {
				_ = h.Blame(syscall.ENOBUFS)
			}
		})
		if len(opened) != 2 {
			t.Errorf("18 spells gave %d troubles, want 2", len(opened))
		}
	})
}

func TestALongPauseIsTroubleAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := New(Machine{})
		h.Trouble(false)
		time.Sleep(5 * time.Minute)
		if trouble, _ := h.Trouble(false); !trouble.Current || !strings.Contains(trouble.Detail, "did not run at all for 5m0s") {
			t.Errorf("got %+v", trouble)
		}
	})
}

func TestAStallIsSeenBeforeItsBeatHasCome(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := New(Machine{})
		watch := h.Watch()
		time.Sleep(10 * time.Second)
		synctest.Wait()
		if lost := watch.Lost(WakesPerRequest); lost != 0 {
			t.Errorf("without a stall, %s was lost", lost)
		}
		h.stalls.timer.Stop()
		time.Sleep(3 * time.Second)
		if lost := watch.Lost(WakesPerRequest); lost != 3*time.Second-beatEvery {
			t.Errorf("a stall of 3 s lost %s", lost)
		}
	})
}

func TestTheBeatStopsWhenNothingIsWatched(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := New(Machine{})
		h.Watch().End()
		time.Sleep(time.Second)
		synctest.Wait()
		if h.stalls.timer.Stop() {
			t.Error("the timer is still set")
		}
	})
}
