package browserstep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/probe/probe/checks/internal/answer"
	"github.com/probe/probe/checks/internal/chromium"
	"github.com/probe/probe/checks/internal/guard"
	"github.com/probe/probe/checks/internal/pageproxy"
	"github.com/probe/probe/checks/internal/step"
	"github.com/probe/probe/checks/internal/step/httpstep"
	"github.com/probe/probe/internal/goroutines/panics"
)

// Visit is one browser step in one run. The run calls [Visit.Next] and takes each step that it gives, then End, and
// then takes the browser step itself, which reports and judges what has happened.
//
// The actions have a goroutine of their own, which never touches the run.
type Visit struct {
	*sender
	session *Session
	run     *step.Run

	startedAt time.Time
	endedAt   time.Time
	ownBefore time.Duration
	took      time.Duration
	rules     pageproxy.Rules
	mostHTML  int64
	// log has the requests of the whole run. It, the document and the page's errors are as they stood at End.
	log      []pageproxy.Entry
	document chromium.Document
	thrown   []string
	// awaited has the declared requests that are still to come. allCame is closed when there are none.
	awaited   []*declared
	allCame   chan struct{}
	awaitsAny bool
	// claim is the request whose step is being taken, and answer what the server has said to it.
	claim  *pageproxy.Claim
	answer *answer.Answer
	// err is what has gone wrong on the run's side.
	err error

	// waited is how long the browser has had no CPU, as waitedForCPU told at End.
	waitedForCPU func() time.Duration
	waited       time.Duration

	stopActing context.CancelFunc
	done       chan struct{}
	// outcome may be read once done is closed.
	outcome outcome
}

// outcome is how far the actions got.
type outcome struct {
	// doing is the action that err is about. It is empty for what comes after the last.
	doing    string
	err      error
	snapshot chromium.Snapshot
	// movedAt is when the last action began.
	movedAt time.Time
}

var (
	errNeverCame = errors.New("a declared request never came")
	errBadPage   = errors.New("the page has a status that the step does not accept")
)

// IsBrowser reports whether s is a browser step.
func IsBrowser(s *step.Step) bool {
	_, is := s.Sender.(*sender)
	return is
}

// Begin sets the browser to work on a browser step. The caller must call End.
func (s *Session) Begin(ctx context.Context, r *step.Run, browserStep *step.Step) *Visit {
	b, _ := browserStep.Sender.(*sender)
	v := &Visit{sender: b, session: s, run: r, mostHTML: r.Journey.MaxBody, allCame: make(chan struct{}), done: make(chan struct{})}
	s.visit = v
	v.awaited = slices.DeleteFunc(slices.Clone(b.requests), func(d *declared) bool { return !d.isAwaited })
	v.awaitsAny = len(v.awaited) > 0
	acting, stop := context.WithCancel(ctx)
	v.stopActing = stop
	moves, err := v.prepare(ctx)
	v.startedAt, v.ownBefore = time.Now(), r.Budget.OwnTime()
	if err != nil {
		v.err = err
		close(v.done)
		return v
	}
	r.LeaveFor(browserStep)
	v.waitedForCPU = s.tab.WatchCPU()
	go func() {
		defer close(v.done)
		if caught := panics.Call(func() { v.outcome = v.act(acting, moves) }); caught != nil {
			v.outcome.err = fmt.Errorf("%w: probe panicked while it acted on the page: %s", chromium.ErrTrouble, caught.Cause)
		}
	}()
	return v
}

// prepare fills in every template, and gives the proxy and the browser what they need of the run.
func (v *Visit) prepare(ctx context.Context) ([]move, error) {
	r := v.run
	if err := r.SetFirstVars(); err != nil {
		return nil, err
	}
	transcript := r.Transcript
	r.Transcript = nil // the step has no place in it yet
	first, moves, err := v.fill(ctx, r)
	r.Transcript = transcript
	if err != nil {
		return nil, err
	}
	_, route := r.AdmitConnection(v.page.Step.Permit)
	if err := route.Settle(ctx, r.Journey.Origins); err != nil {
		return nil, err
	}
	if v.opens {
		v.session.home, _ = guard.OriginOf(first.URL) // fill has checked it
	}
	v.rules = pageproxy.Rules{
		Home: v.session.home, Credentials: first.Header, UserAgent: r.Journey.UserAgent, Common: http.Header{"X-Synthetic": {"probe"}},
	}
	if v.rules.Credentials.Get("Traceparent") == "" {
		v.rules.Credentials.Set("Traceparent", r.TraceID.Traceparent(v.page.Step.Index))
	}
	for _, s := range r.Journey.Steps {
		if d, isDeclared := s.Sender.(*declared); isDeclared && !d.ReadOnly {
			v.rules.Writes = append(v.rules.Writes, &d.Declaration)
		}
	}
	rules := v.rules
	for _, d := range v.requests {
		rules.Declared = append(rules.Declared, &d.Declaration)
	}
	v.session.proxy.SetRules(rules)
	v.session.proxy.Connect(pageproxy.Network{
		Context: ctx, Origins: r.Journey.Origins, Route: route, Quarantine: r.Turn, MaxBody: r.Journey.MaxBody,
	})
	return moves, v.session.giveCookies(ctx)
}

func (v *Visit) act(ctx context.Context, moves []move) (o outcome) {
	tab := v.session.tab
	if o.err = tab.SetViewport(ctx, v.viewport); o.err != nil {
		return o
	}
	for _, m := range moves {
		o.movedAt = time.Now()
		o.err = tab.Do(ctx, m.Action)
		if o.err == nil && !v.acceptsDocument() {
			o.err = errBadPage
		}
		if o.err != nil {
			o.doing = m.shown
			break
		}
	}
	if o.err == nil && v.awaitsAny {
		select {
		case <-v.allCame:
		case <-ctx.Done():
			o.err = errNeverCame
		}
	}
	if o.err == nil {
		o.snapshot, o.err = tab.Inspect(ctx, v.mostHTML)
	}
	return o
}

// Next waits until the page makes a declared request, and returns its step. It returns nil when the actions have ended.
// The step before must have passed.
func (v *Visit) Next(ctx context.Context) *step.Step {
	if v.claim != nil {
		v.answerClaim(ctx)
	}
	if v.err != nil {
		return nil
	}
	select {
	case v.claim = <-v.session.proxy.Claims():
	case <-v.done:
		return nil
	}
	// A verify or a cleanup needs the session that the page has by now.
	if v.err = v.session.takeCookies(ctx, v.run); v.err != nil {
		return nil
	}
	return v.claimed().template.Step
}

func (v *Visit) claimed() *declared {
	return v.requests[slices.IndexFunc(v.requests, func(d *declared) bool { return &d.Declaration == v.claim.Declaration })]
}

func (v *Visit) answerClaim(ctx context.Context) {
	d := v.claimed()
	v.err = v.session.giveCookies(ctx)
	if !d.Stop {
		d.answerPage(v.claim, v.answer)
	}
	v.claim, v.answer = nil, nil
	v.run.ReleaseMemory()
	if d.isAwaited {
		v.noteArrival(d)
	}
}

func (v *Visit) noteArrival(came *declared) {
	v.awaited = slices.DeleteFunc(v.awaited, func(d *declared) bool { return d == came })
	if len(v.awaited) == 0 {
		close(v.allCame)
	}
}

// End stops the actions, if they are still going on. The page may go on reading, but nothing is declared any more.
func (v *Visit) End(ctx context.Context) {
	v.session.proxy.SetRules(v.rules)
	v.stopActing()
	<-v.done
	if v.waitedForCPU != nil {
		v.waited = v.waitedForCPU()
	}
	v.took = time.Since(v.startedAt) - (v.run.Budget.OwnTime() - v.ownBefore)
	if !errors.Is(v.err, chromium.ErrTrouble) {
		v.err = cmp.Or(v.session.takeCookies(ctx, v.run), v.err)
	}
	v.document = v.session.tab.Document()
	v.thrown = v.session.tab.TakeErrors()
	v.log = v.session.proxy.Log()
	v.endedAt = time.Now()
	v.learnFromLog()
}

// learnFromLog gives the run what the page's requests have shown: secrets, certificates, and shortages of probe's own.
func (v *Visit) learnFromLog() {
	r := v.run
	for _, e := range v.log[v.session.logged:] {
		r.NoteHandshake(e.Handshake)
		r.Budget.NoteLack(e.Err)
		if e.IsNavigation {
			httpstep.LearnSecretsIn(r, e.URL)
		}
	}
}
