package shelf

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/probe/probe/internal/fleet/bus"
	"github.com/probe/probe/internal/testkit/membus"
)

var (
	notes = Kind[string]{Name: "notes"}
	// letters are sets, which merge into their union.
	letters = Kind[string]{Name: "letters", Merge: func(older, newer string) string {
		return string(slices.Compact(slices.Sorted(slices.Values([]byte(older + newer)))))
	}}
)

// peer is a probe with a shelf, a disk, and a follower that keeps what it is told.
type peer struct {
	*Shelf[string]
	t    *testing.T
	nats *membus.Fleet
	name string
	kind Kind[string]
	stop func()

	mu      sync.Mutex
	disk    map[string][]byte
	adopted map[string]string
}

func withPeers(t *testing.T, kind Kind[string], test func(t *testing.T, nats *membus.Fleet, a, b *peer)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		nats := membus.New()
		test(t, nats, newPeer(t, nats, "a", kind), newPeer(t, nats, "b", kind))
	})
}

func newPeer(t *testing.T, nats *membus.Fleet, name string, kind Kind[string]) *peer {
	p := &peer{t: t, nats: nats, name: name, kind: kind, disk: map[string][]byte{}, adopted: map[string]string{}}
	p.start()
	t.Cleanup(func() { p.stop() })
	return p
}

func (p *peer) start() {
	p.Shelf = New(p.kind, Options{Bucket: p.nats.Hub(p.name).Bucket(bus.Hubs), Kept: maps.Clone(p.disk), Keep: p.keep})
	ctx, cancel := context.WithCancel(p.t.Context())
	var running sync.WaitGroup
	running.Go(func() { p.Run(ctx, p.adopt) })
	p.stop = func() {
		cancel()
		running.Wait()
	}
	synctest.Wait()
}

func (p *peer) restart() {
	p.stop()
	p.start()
}

func (p *peer) keep(key string, data []byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.disk[key] = data
	if data == nil {
		delete(p.disk, key)
	}
}

func (p *peer) adopt(c Change[string]) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.adopted[c.ID] = c.Value
	if c.Deleted {
		delete(p.adopted, c.ID)
	}
}

// put changes the follower's state too, as a caller does.
func (p *peer) put(id, value string) <-chan struct{} {
	p.adopt(Change[string]{ID: id, Value: value})
	return p.Put(id, value)
}

func (p *peer) delete(id string) {
	p.adopt(Change[string]{ID: id, Deleted: true})
	p.Delete(id)
}

func wantAll(t *testing.T, want map[string]string, peers ...*peer) {
	t.Helper()
	time.Sleep(15 * time.Second)
	synctest.Wait()
	for _, p := range peers {
		if !maps.Equal(p.All(), want) || !maps.Equal(p.adopted, want) {
			t.Fatalf("%s has %q and has adopted %q, want %q", p.name, p.All(), p.adopted, want)
		}
	}
}

func isClosed(c <-chan struct{}) bool {
	synctest.Wait()
	select {
	case <-c:
		return true
	default:
		return false
	}
}

func TestDocumentsOfAnyIDReachOthersAndThoseWhoComeLater(t *testing.T) {
	withPeers(t, notes, func(t *testing.T, nats *membus.Fleet, a, b *peer) {
		want := map[string]string{"": "empty", "a.b *>": "wild", "東京": "far", strings.Repeat("x", 5000): "long"}
		for id, value := range want {
			if !isClosed(a.put(id, value)) {
				t.Errorf("%.20q is not shared", id)
			}
		}
		nats.Cut("c")
		c := newPeer(t, nats, "c", notes)
		if isClosed(c.CaughtUp()) {
			t.Error("a probe that is cut off has caught up")
		}
		nats.Mend("c")
		wantAll(t, want, a, b, c)
		if !isClosed(c.CaughtUp()) {
			t.Error("it has not caught up")
		}
	})
}

func TestWhatWasDoneInACutOutlastsARestartAndAStaleCopyUndoesNothing(t *testing.T) {
	withPeers(t, notes, func(t *testing.T, nats *membus.Fleet, a, b *peer) {
		for _, id := range []string{"changed here", "changed there", "deleted here", "deleted there"} {
			a.put(id, "old")
		}
		time.Sleep(time.Second)
		nats.Cut("a")
		if isClosed(a.put("changed here", "new")) {
			t.Error("it counts as shared during the cut")
		}
		a.delete("deleted here")
		b.put("changed there", "new")
		b.delete("deleted there")
		a.restart()
		a.Offer("deleted there", "old", time.Time{})
		nats.Mend("a")
		wantAll(t, map[string]string{"changed here": "new", "changed there": "new"}, a, b)
	})
}

func TestAChangeBeatsTheOneBeforeItWhateverTheClocksSay(t *testing.T) {
	withPeers(t, notes, func(t *testing.T, _ *membus.Fleet, a, b *peer) {
		a.Offer("note", "from a clock that is a year ahead", time.Now().AddDate(1, 0, 0))
		synctest.Wait()
		b.put("note", "later")
		wantAll(t, map[string]string{"note": "later"}, a, b)
	})
}

func TestALostBucketIsFilledAgainWithoutWhatWasDeleted(t *testing.T) {
	withPeers(t, notes, func(t *testing.T, nats *membus.Fleet, a, b *peer) {
		a.put("stays", "1")
		a.put("goes", "1")
		synctest.Wait()
		nats.Cut("b")
		a.delete("goes")
		synctest.Wait()
		nats.Cut("a")
		nats.Wipe()
		nats.Mend("b") // the stale one is first
		time.Sleep(time.Minute)
		nats.Mend("a")
		wantAll(t, map[string]string{"stays": "1"}, a, b, newPeer(t, nats, "c", notes))
	})
}

func TestADeletionHoldsAfterTheBucketHasForgottenIt(t *testing.T) {
	withPeers(t, Kind[string]{Name: "notes", RememberDeletions: time.Hour}, func(t *testing.T, nats *membus.Fleet, a, b *peer) {
		a.put("note", "1")
		synctest.Wait()
		b.stop()
		a.delete("note")
		time.Sleep(2 * time.Hour)
		if _, err := nats.Hub("c").Bucket(bus.Hubs).Get(t.Context(), a.kind.key("note")); err == nil {
			t.Error("the deletion is still in the bucket")
		}
		b.start()
		wantAll(t, map[string]string{}, a, b)
	})
}

func TestExpiredDocumentsMakeRoom(t *testing.T) {
	end := time.Date(2000, time.January, 1, 1, 0, 0, 0, time.UTC)
	kind := Kind[string]{Name: "notes", Limit: 1, Expires: func(string) time.Time { return end }}
	withPeers(t, kind, func(t *testing.T, nats *membus.Fleet, a, b *peer) {
		a.Put("first", "1")
		if isClosed(a.Put("second", "2")) || a.Problem() == nil {
			t.Error("a full shelf took a document, or does not say so")
		}
		time.Sleep(3 * time.Hour)
		synctest.Wait()
		if c := newPeer(t, nats, "c", kind); len(c.All())+len(a.disk)+len(b.disk) > 0 || a.Problem() != nil {
			t.Errorf("left: %q, %q, %q, %v", c.All(), a.disk, b.disk, a.Problem())
		}
		if isClosed(a.Put("large", strings.Repeat("x", bus.LargestMessage))) || !isClosed(a.Put("second", "2")) {
			t.Error("only the document that is too large should be refused")
		}
	})
}

func TestADocumentOfANewerVersionIsLeftAlone(t *testing.T) {
	withPeers(t, notes, func(t *testing.T, nats *membus.Fleet, a, _ *peer) {
		newer := newPeer(t, nats, "newer", Kind[string]{Name: "notes", Version: 1})
		newer.put("note", "new form")
		time.Sleep(time.Second)
		if len(a.All()) > 0 || isClosed(a.put("note", "old form")) || !strings.Contains(fmt.Sprint(a.Problem()), "upgrade") {
			t.Errorf("the older probe has %q, and says %v", a.All(), a.Problem())
		}
		wantAll(t, map[string]string{"note": "new form"}, newer)
	})
}

func TestMergedDocumentsLoseNothingInAnyFaultAndComeToRest(t *testing.T) {
	for seed := range uint64(40) {
		withPeers(t, letters, func(t *testing.T, nats *membus.Fleet, a, b *peer) {
			random := rand.New(rand.NewPCG(seed, 0))
			want := map[string]string{}
			for range 60 {
				p := []*peer{a, b}[random.IntN(2)]
				faults := []func(string){nats.Cut, nats.Hang, nats.LoseAnswers, nats.Mend, nats.Mend}
				switch step := random.IntN(12); {
				case step < len(faults):
					faults[step](p.name)
				case step == 5:
					nats.Wipe()
				case step == 6:
					p.restart()
				default:
					id, letter := fmt.Sprint(random.IntN(3)), string(rune('a'+random.IntN(26)))
					p.put(id, letter)
					want[id] = letters.Merge(want[id], letter)
				}
				time.Sleep(time.Duration(random.IntN(3)) * time.Second)
			}
			nats.Mend("a")
			nats.Mend("b")
			wantAll(t, want, a, b)
			written := len(nats.Crossed())
			wantAll(t, want, a, b, newPeer(t, nats, "c", letters))
			if len(nats.Crossed()) != written {
				t.Errorf("seed %d: the probes go on writing", seed)
			}
		})
	}
}
