package host

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// machine counts the connections that are open on it.
type machine struct {
	*Host
	ctx        context.Context
	open, peak atomic.Int64
}

type countedConn struct {
	net.Conn
	on *machine
}

func (c countedConn) Close() error {
	c.on.open.Add(-1)
	return nil
}

func newMachine(t *testing.T, descriptors int) *machine {
	m := &machine{}
	var mu sync.Mutex
	m.Host = New(Machine{Descriptors: descriptors, Memory: usualMemory, Dial: func(context.Context, string, string) (net.Conn, error) {
		mu.Lock()
		defer mu.Unlock()
		m.peak.Store(max(m.peak.Load(), m.open.Add(1)))
		return countedConn{on: m}, nil
	}})
	m.ctx = With(t.Context(), m.Host)
	return m
}

// run holds a connection for so long, and returns how long it had to wait.
func (m *machine) run(service, journey string, length time.Duration) (time.Duration, error) {
	ctx, start := OnBehalfOf(m.ctx, Claim{Service: service}), time.Now()
	lease, err := Admit(ctx, ctx, journey)
	waited := time.Since(start)
	if err != nil {
		return waited, err
	}
	defer lease.End(length >= Hang)
	conn, err := Dial(lease.In(ctx), &net.Dialer{Timeout: time.Second}, "tcp", "shop.test:80")
	if err != nil {
		return waited, err
	}
	time.Sleep(length)
	return waited, conn.Close()
}

func lackOf(err error) Resource {
	if lack, ok := errors.AsType[*Lack](err); ok {
		return lack.Of
	}
	return ""
}

func TestSharesLeaveAReserveAtAnyLimit(t *testing.T) {
	for _, limit := range []int{64, 256, 1024, 20_000, 1 << 20} {
		s := shareOut(limit)
		if reserve := limit - s.admin - s.public - s.checks - s.runs; reserve < 32 || s.runs < limit/5 {
			t.Errorf("a limit of %d gives %+v, and leaves %d", limit, s, reserve)
		}
	}
}

func TestHangingServicesAllReachAVerdictAndHealthyOnesGoOn(t *testing.T) {
	const services, journeys, runsToPage = 100, 4, 4
	synctest.Test(t, func(t *testing.T) {
		m, end := newMachine(t, 256), time.Now().Add(time.Minute)
		var running sync.WaitGroup
		var failures [services][journeys]int
		for i := range services * journeys {
			running.Go(func() {
				for time.Sleep(time.Duration(i) * 5 * time.Millisecond); time.Until(end) > 10*time.Second; time.Sleep(2 * time.Second) {
					_, err := m.run(fmt.Sprint("bad", i/journeys), fmt.Sprint("bad", i), 10*time.Second)
					if err == nil && time.Now().Before(end) {
						failures[i/journeys][i%journeys]++
					}
				}
			})
		}
		for i := range 10 {
			running.Go(func() {
				for ; time.Now().Before(end); time.Sleep(2 * time.Second) {
					waited, err := m.run(fmt.Sprint("good", i), "good", 50*time.Millisecond)
					if settled := time.Until(end) < 45*time.Second; err != nil || settled && waited > time.Second {
						t.Errorf("a healthy service waited %s: %v", waited, err)
					}
				}
			})
		}
		running.Wait()
		for i, f := range failures {
			if max(f[0], f[1], f[2], f[3]) < runsToPage {
				t.Errorf("after a minute the journeys of service %d have failed only %v times", i, f)
			}
		}
		if peak := m.peak.Load(); peak > int64(m.shares.runs) {
			t.Errorf("%d connections were open, with a share of %d", peak, m.shares.runs)
		}
	})
}

func TestOneServiceCannotTakeEveryDescriptor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMachine(t, 256)
		var running sync.WaitGroup
		var dropped atomic.Int32
		for i := range 500 {
			running.Go(func() {
				if waited, err := m.run("bad", fmt.Sprint(i), time.Hour); lackOf(err) == Descriptors && waited == longestWait {
					dropped.Add(1)
				}
			})
		}
		synctest.Wait()
		if waited, err := m.run("good", "good", 0); waited != 0 || err != nil {
			t.Errorf("a healthy service waited %s: %v", waited, err)
		}
		running.Wait()
		if got := int(dropped.Load()); got < 500-m.shares.runs/2 {
			t.Errorf("only %d waits ended at their deadline", got)
		}
	})
}

func TestAKeptConnectionCountsUntilItIsClosed(t *testing.T) {
	m := newMachine(t, 256)
	var kept []net.Conn
	for m.MayKeep() {
		lease, err := Admit(m.ctx, m.ctx, "journey")
		if err != nil {
			t.Fatal(err)
		}
		conn, err := Dial(lease.In(m.ctx), &net.Dialer{Timeout: time.Second}, "tcp", "127.0.0.1:80")
		if err != nil {
			t.Fatal(err)
		}
		lease.End(false)
		kept = append(kept, conn)
	}
	if len(kept) == 0 || len(kept) > m.shares.runs/3 {
		t.Errorf("%d idle connections are kept, with a share of %d", len(kept), m.shares.runs)
	}
	for _, conn := range kept {
		_ = conn.Close()
		_ = conn.Close()
	}
	if m.runs.used != 0 {
		t.Errorf("%d descriptors are still counted", m.runs.used)
	}
}

func TestDescriptorsAreNeitherOverdrawnNorLost(t *testing.T) {
	for seed := range uint64(20) {
		synctest.Test(t, func(t *testing.T) {
			m := newMachine(t, 96)
			var running sync.WaitGroup
			for i := range uint64(80) {
				running.Go(func() { m.dialAtRandom(rand.New(rand.NewPCG(seed, i)), fmt.Sprint(i%25), fmt.Sprint(i)) })
			}
			running.Wait()
			if p := m.runs; m.peak.Load() > int64(p.size) || p.used != 0 || len(p.waiting) != 0 {
				t.Errorf("seed %d: a peak of %d in %d; at the end %d used and %d waiting",
					seed, m.peak.Load(), p.size, p.used, len(p.waiting))
			}
		})
	}
}

func (m *machine) dialAtRandom(random *rand.Rand, service, journey string) {
	pause := func() time.Duration { return time.Duration(random.IntN(4000)) * time.Millisecond }
	ctx := OnBehalfOf(m.ctx, Claim{Service: service})
	for range 5 {
		waiting, cancel := context.WithTimeout(ctx, 10*pause())
		lease, err := Admit(ctx, waiting, journey)
		cancel()
		if err != nil {
			continue
		}
		for range random.IntN(4) {
			if conn, err := Dial(lease.In(ctx), &net.Dialer{Timeout: time.Second}, "tcp", "shop.test:80"); err == nil {
				defer func() { _ = conn.Close() }()
			}
			time.Sleep(pause())
		}
		lease.End(random.IntN(2) == 0)
	}
}
