package checks

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// changingShop answers as it is told to, with an id that is new each time.
type changingShop struct {
	*server
	status        atomic.Int32
	version, body atomic.Pointer[string]
	answers       atomic.Int32
}

func serveChanging(t *testing.T) *changingShop {
	t.Helper()
	s := &changingShop{}
	s.status.Store(200)
	s.set("1", `{"price":5}`)
	s.server = serve(t, func(w http.ResponseWriter, r *http.Request) {
		id := fmt.Sprintf("%05d", s.answers.Add(1))
		w.Header().Set("X-Request-Id", id)
		if version := *s.version.Load(); version != "" {
			w.Header().Set("X-Version", version)
		}
		reply(int(s.status.Load()), strings.ReplaceAll(*s.body.Load(), "<id>", id))(w, r)
	})
	return s
}

func (s *changingShop) set(version, body string) {
	s.version.Store(&version)
	s.body.Store(&body)
}

func passTimes(t *testing.T, j *Journey, options RunOptions, times int) (last Result) {
	t.Helper()
	for range times {
		last = mustRun(t, j, options)
		wantPass(t, last)
	}
	return last
}

// lastPassAtFailure breaks the shop for one run.
func (s *changingShop) lastPassAtFailure(t *testing.T, j *Journey, options RunOptions) *PassingAnswer {
	t.Helper()
	s.status.Store(500)
	defer s.status.Store(200)
	r := mustRun(t, j, options)
	wantFailure(t, r, ClassStatus, "")
	return r.Steps[len(r.Steps)-1].LastPass
}

func TestLastPassCountsExactlyHowLongEachHeaderHasBeenTheSame(t *testing.T) {
	shop := serveChanging(t)
	j := compile(t, Spec{Steps: []Step{{URL: shop.url("/")}}})
	if p := shop.lastPassAtFailure(t, j, RunOptions{}); p != nil {
		t.Fatalf("a journey that never passed has %+v", p)
	}
	passTimes(t, j, RunOptions{}, 4)
	shop.set("", "{}")
	passTimes(t, j, RunOptions{}, 1)
	shop.set("1", `{"price":6}`)
	last := passTimes(t, j, RunOptions{}, 2)
	for range 2 {
		p := shop.lastPassAtFailure(t, j, RunOptions{})
		if !p.At.Equal(last.StartedAt) || p.Status != 200 || p.Body != `{"price":6}` || p.Headers["x-request-id"] != "00008" {
			t.Errorf("the last pass is %+v", p)
		}
		areHeadersRight := p.Steady["content-type"] == 7 && p.Steady["x-version"] == 2 && p.Steady["x-request-id"] == 1
		if p.Passes != 7 || p.SteadyAddress != 7 || !areHeadersRight {
			t.Errorf("of %d passes, the address was the same in %d, and the headers in %v", p.Passes, p.SteadyAddress, p.Steady)
		}
	}
	passTimes(t, j, RunOptions{}, 1)
	if p := shop.lastPassAtFailure(t, j, RunOptions{}); p.Passes != 1 || p.SteadyAddress != 1 || p.Steady["content-type"] != 1 {
		t.Errorf("after a failure, the counts go on: %+v", p)
	}
}

func TestLastPassOutlivesAReloadButNotAnEdit(t *testing.T) {
	shop := serveChanging(t)
	options := RunOptions{Ledger: NewLedger(LedgerOptions{})}
	load := func(path string) *Journey {
		j := compile(t, Spec{Steps: []Step{{URL: shop.url(path)}}})
		options.Ledger.Follow([]*Journey{j})
		return j
	}
	passTimes(t, load("/a"), options, 2)
	if p := shop.lastPassAtFailure(t, load("/a"), options); p == nil || p.Passes != 2 {
		t.Errorf("after a reload, the last pass is %+v", p)
	}
	for _, path := range []string{"/b", "/a"} {
		if p := shop.lastPassAtFailure(t, load(path), options); p != nil {
			t.Errorf("after an edit, the last pass is %+v", p)
		}
	}
}

func TestRunsAtPodsLeaveTheLastPassAlone(t *testing.T) {
	shop, pod := serveChanging(t), serveChanging(t)
	j := compile(t, Spec{Steps: []Step{{Name: "home", URL: shop.url("/")}}})
	atPod := RunOptions{Pod: &Pod{Name: "a", Address: pod.address(), Steps: []string{"home"}}}
	passTimes(t, j, RunOptions{}, 1)
	pod.lastPassAtFailure(t, j, atPod)
	passTimes(t, j, RunOptions{}, 1)
	passTimes(t, j, atPod, 1)
	if p := shop.lastPassAtFailure(t, j, RunOptions{}); p.Passes != 2 || p.Address != shop.address() {
		t.Errorf("the last pass is %+v", p)
	}
}

func TestLastPassIsOneWholeAnswerUnderConcurrentRuns(t *testing.T) {
	shop := serveChanging(t)
	shop.set("1", `{"id":"<id>"}`)
	j := compile(t, Spec{Steps: []Step{{URL: shop.url("/"), Expect: []Text{`int(json.id) % 3 != 0`}}}})
	var runs sync.WaitGroup
	for range 4 {
		runs.Go(func() {
			for range 15 {
				r, err := j.Run(t.Context(), RunOptions{})
				if err != nil || r.Steps[0].LastPass == nil {
					continue
				}
				if p := r.Steps[0].LastPass; p.Body != `{"id":"`+p.Headers["x-request-id"]+`"}` || p.Steady["x-version"] != p.Passes {
					t.Errorf("the last pass is %+v", p)
				}
			}
		})
	}
	runs.Wait()
}

func TestLastPassOfALargeBodyFollowsItsShapeAndIsNeverDatedLater(t *testing.T) {
	shop := serveChanging(t)
	list := func(field string, items int) string {
		return `{"id":"<id>","items":[` + strings.Repeat(`{"sku":"A1"},`, items) + `{}],"` + field + `":5}`
	}
	j := compile(t, Spec{Steps: []Step{{URL: shop.url("/"), Expect: []Text{`json.id != ""`}}, {URL: serve(t, reply(200, "")).url("/")}}})
	want := func(from Result, field string) {
		t.Helper()
		p := shop.lastPassAtFailure(t, j, RunOptions{})
		at := cmp.Or(p.BodyAt, p.At)
		if !at.Equal(from.StartedAt) || p.Fields[field] != "number" || !p.Cut || len(p.Body) > 2<<10 || p.Size < 50_000 {
			t.Errorf("the pass of %s with %d bytes has %v, want that of %s with %s", at, p.Size, p.Fields, from.StartedAt, field)
		}
	}
	shop.set("1", list("price", 8000))
	first := passTimes(t, j, RunOptions{}, 1)
	last := passTimes(t, j, RunOptions{}, 2)
	want(first, "price")
	if p := shop.lastPassAtFailure(t, j, RunOptions{}); !p.At.Equal(last.StartedAt) {
		t.Errorf("the last pass, of %s, is dated %s", last.StartedAt, p.At)
	}

	shop.set("1", list("cost", 4000))
	want(passTimes(t, j, RunOptions{}, 1), "cost")

	passTimes(t, j, RunOptions{}, 30)
	shop.set("2", list("total", 4000))
	want(passTimes(t, j, RunOptions{}, 1), "total")
}

func TestLastPassOfAJourneyIsBounded(t *testing.T) {
	shop := serveChanging(t)
	wordy := serve(t, reply(200, strings.Repeat("x", 2000)))
	heavy := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		for i := range 20 {
			w.Header().Set(fmt.Sprint("X-", i), strings.Repeat("v", 4000))
		}
	})
	for _, c := range []struct {
		steps  []Step
		isKept bool
	}{
		{[]Step{{URL: shop.url("/")}, {URL: heavy.url("/")}}, true},
		{[]Step{{URL: heavy.url("/")}, {URL: shop.url("/")}}, true},
		{append(slices.Repeat([]Step{{URL: wordy.url("/")}}, 40), Step{URL: shop.url("/")}), false},
	} {
		shop.set("1", strings.Repeat("x", 2000))
		j := compile(t, Spec{Steps: c.steps})
		passTimes(t, j, RunOptions{}, 1)
		if p := shop.lastPassAtFailure(t, j, RunOptions{}); (p != nil) != c.isKept {
			t.Errorf("of %d steps, the shop's has the last pass %+v", len(c.steps), p)
		}
	}
}

func TestATokenServersRefusalIsNotSetAgainstTheServicesLastPass(t *testing.T) {
	onSmallMachine(t, func(m *smallMachine, mux *http.ServeMux) {
		var isDown atomic.Bool
		issue := issueTokens()
		tokens := serveVirtually(mux, func(w http.ResponseWriter, r *http.Request) {
			if isDown.Load() {
				reply(503, `{"error":"down"}`)(w, r)
				return
			}
			issue(w, r)
		})
		j := oauthJourney(m.t, tokens, serveVirtually(mux, reply(200, `{"total":5}`)), "s3cret/+")
		wantPass(m.t, m.mustRunJourney(j))
		isDown.Store(true)
		time.Sleep(2 * time.Hour)
		if step := m.mustRunJourney(j).Steps[0]; step.Answer.Status != 503 || step.LastPass != nil {
			m.t.Errorf("the answer %+v stands beside %+v", step.Answer, step.LastPass)
		}
	})
}
