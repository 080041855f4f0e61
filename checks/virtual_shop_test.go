package checks

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/probe/probe/internal/host"
	"github.com/probe/probe/scheduler"
)

// answerLater is how a virtual shop treats a request.
type answerLater struct {
	status int
	body   string
	after  time.Duration
	// writes makes an order, which shows landsAfter the answer.
	writes     bool
	landsAfter time.Duration
}

var honoured = answerLater{status: 200, body: `{"dry_run":true}`, after: 100 * time.Millisecond}

type order struct {
	path    string
	landsAt time.Time
}

// virtualShop answers in virtual time. A path that ends in /orders counts the orders that have landed under it.
type virtualShop struct {
	ctx context.Context

	mu      sync.Mutex
	behave  func(path string) answerLater
	orders  []order
	results []Result
	records map[string]DryRunRecord
	proven  []string
}

func withVirtualShop(t *testing.T, test func(*testing.T, *virtualShop)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		s := &virtualShop{records: map[string]DryRunRecord{}}
		s.always(honoured)
		var serving sync.WaitGroup
		defer serving.Wait()
		s.ctx = host.With(t.Context(), host.New(host.Machine{Dial: func(context.Context, string, string) (net.Conn, error) {
			client, server := net.Pipe()
			serving.Go(func() { s.serve(server) })
			return client, nil
		}}))
		test(t, s)
	})
}

func (s *virtualShop) always(a answerLater) { s.set(func(string) answerLater { return a }) }

func (s *virtualShop) set(behave func(path string) answerLater) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.behave = behave
}

func (s *virtualShop) serve(conn net.Conn) {
	defer func() { _ = conn.Close() }()
	req, err := http.ReadRequest(bufio.NewReader(conn))
	if err != nil {
		return
	}
	_, _ = io.Copy(io.Discard, req.Body)
	a := s.take(req.URL.Path)
	time.Sleep(a.after)
	_, _ = fmt.Fprintf(conn, "HTTP/1.1 %d X\r\nConnection: close\r\nContent-Length: %d\r\n\r\n%s", a.status, len(a.body), a.body)
}

func (s *virtualShop) take(path string) answerLater {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	if under, found := strings.CutSuffix(path, "/orders"); found {
		landed := slices.DeleteFunc(slices.Clone(s.orders), func(o order) bool {
			return now.Before(o.landsAt) || !strings.HasPrefix(o.path, under+"/")
		})
		return answerLater{status: 200, body: fmt.Sprintf(`{"count":%d}`, len(landed))}
	}
	a := s.behave(path)
	if a.writes {
		s.orders = append(s.orders, order{path, now.Add(a.after + a.landsAfter)})
	}
	return a
}

func (s *virtualShop) orderCount() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.orders)
}

// restart returns the ledger that a new process would have.
func (s *virtualShop) restart(journeys []*Journey) *Ledger {
	s.mu.Lock()
	options := LedgerOptions{Proven: slices.Clone(s.proven), LastRuns: slices.Clone(s.results)}
	for _, record := range s.records {
		options.DryRuns = append(options.DryRuns, record)
	}
	s.mu.Unlock()
	options.OnProven = func(digest string) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.proven = append(s.proven, digest)
	}
	options.OnDryRun = func(record DryRunRecord, _ bool) <-chan struct{} {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.records[record.Journey] = record
		return nil
	}
	ledger := NewLedger(options)
	ledger.Follow(journeys)
	return ledger
}

// watch runs the journeys every 10 s for a time. Each run is followed by what afterwards does.
func (s *virtualShop) watch(
	ledger *Ledger, journeys []*Journey, span time.Duration, afterwards func(*scheduler.Scheduler, *Journey, Result),
) {
	optionsFor := func(start scheduler.Start) RunOptions {
		if start.Cause == scheduler.Extra {
			return RunOptions{Ledger: ledger, Trigger: Confirm}
		}
		return RunOptions{Ledger: ledger, Trigger: Scheduled, OffSchedule: start.OffSchedule}
	}
	schedule := scheduler.New(scheduler.Options{Seed: 1})
	var jobs []scheduler.Job
	for _, j := range journeys {
		jobs = append(jobs, scheduler.Job{
			Name: j.Name(), Schedule: scheduler.Every(10 * time.Second), Jitter: time.Second, LastRun: ledger.LastDryRun(j),
			Admit: func(start scheduler.Start) time.Duration { return ledger.Admit(j, optionsFor(start)) },
			Run: func(ctx context.Context, start scheduler.Start) {
				result, err := j.Run(ctx, optionsFor(start))
				if err != nil {
					return
				}
				s.mu.Lock()
				s.results = append(s.results, result)
				s.mu.Unlock()
				afterwards(schedule, j, result)
			},
		})
	}
	schedule.Set(jobs)
	ctx, cancel := context.WithTimeout(s.ctx, span)
	defer cancel()
	schedule.Run(ctx)
}

func onlySchedule(*scheduler.Scheduler, *Journey, Result) {}

func confirmFailures(schedule *scheduler.Scheduler, j *Journey, r Result) {
	if r.Outcome == Fail {
		schedule.RunExtra(j.Name(), time.Second)
	}
}

func ordersVerify() *Step {
	return &Step{URL: "http://shop.test/orders", Expect: []Text{"json.count == 0"}}
}

// matrix has a journey for each product, with the product in the path of its dry run. verify may be nil.
func matrix(t *testing.T, name string, size int, verify *Step) (journeys []*Journey) {
	t.Helper()
	for i := range size {
		step := checkout(Text(fmt.Sprintf("http://shop.test/products/%d/checkout", i)))
		step.DryRun.Group, step.DryRun.Verify = name, verify
		journeys = append(journeys, compile(t, Spec{Name: fmt.Sprint(name, i), Proxy: NoProxy, Steps: []Step{step}}))
	}
	return journeys
}

// thirdFailure is when the first journey had failed often enough to page, counted from since.
func (s *virtualShop) thirdFailure(since time.Time, prefix string) time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	failures := map[string]int{}
	for _, r := range s.results {
		if r.Outcome == Fail && strings.HasPrefix(r.Journey, prefix) {
			failures[r.Journey]++
		}
		if failures[r.Journey] == 3 {
			return r.StartedAt.Add(r.Duration).Sub(since)
		}
	}
	return time.Hour
}
