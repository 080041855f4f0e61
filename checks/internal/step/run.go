package step

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/probe/probe/checks/internal/answer"
	"github.com/probe/probe/checks/internal/budget"
	"github.com/probe/probe/checks/internal/expr"
	"github.com/probe/probe/checks/internal/guard"
	"github.com/probe/probe/checks/internal/ledger"
	"github.com/probe/probe/checks/internal/redact"
	"github.com/probe/probe/checks/internal/report"
	"github.com/probe/probe/checks/internal/transcript"
	"github.com/probe/probe/checks/internal/transport"
)

// Run is the state that the steps of one run share. The caller fills in the first group of fields, and calls Begin or
// BeginPreview.
type Run struct {
	Journey *Journey
	Turn    *ledger.Turn
	TraceID report.TraceID
	// Trace records the values that passing checks saw, too.
	Trace bool
	// Pod is nil for a run that takes the service's own path.
	Pod *Pod
	// Pin is nil unless the run keeps to one address of its host.
	Pin *transport.Pin
	// Transcript is nil unless one is wanted.
	Transcript *transcript.Transcript
	// Browser is nil unless the journey has a browser step. Only that kind of step knows more of it.
	Browser interface{ Close() }
	// BrowserWaited is how long the browser has had no CPU, as far as that could explain a slow run or a timeout.
	BrowserWaited time.Duration

	Budget budget.Budget
	Scope  expr.Scope
	// Jar is made when the first cookie arrives.
	Jar http.CookieJar
	// Tokens has the token that each source has given this run.
	Tokens map[string]string
	// Challenges has the latest Digest challenge of each origin.
	Challenges   map[guard.Origin]*Challenge
	Certificates []report.Certificate
	// Unproven is the dry run that the guard has admitted, until it is proven or is known not to have left.
	Unproven *Step
	// SentAt is when the latest step left.
	SentAt        time.Time
	GaveUpPolling bool
	Latest        Latest
	// Suspected has values that may be credentials. They are hidden in what is kept of answers, but a debt may store them.
	Suspected redact.Secrets
	// FirstVars has the values that the journey's own vars began with.
	FirstVars []report.Var

	hasFirstVars bool
	logins       map[*Step]*answer.Answer
	guard        guard.Guard
	// pool is the journey's kept one, or else ownPool.
	pool          *transport.Pool
	ownPool       transport.Pool
	podRoute      *transport.Route // nil without a Pod
	timer         timer
	remarkedOnPin bool
	// passedLarge has the large answers of steps that have passed, for as long as a template may still read them.
	passedLarge []*answer.Answer
}

// Challenge is a server's request for Digest credentials.
type Challenge struct {
	Parameters map[string]string
	// Uses counts the requests that have answered it.
	Uses int
}

// Begin starts the run, and returns a context that ends with its time. The caller must call End.
func (r *Run) Begin(ctx context.Context, start time.Time) context.Context {
	r.prepare(start)
	if r.Journey.Kept != nil && r.Pod == nil { // a kept connection may lead to a former release
		r.pool = r.Journey.Kept.Use()
	} else {
		r.pool = &r.ownPool
		r.ownPool.Join()
	}
	if r.Pod != nil {
		r.podRoute = new(r.route())
		r.podRoute.Dialer = r.Journey.Dialer.PinnedTo(r.Pod.Address)
		r.podRoute.Scheme = r.Pod.Scheme
		r.podRoute.Pool = &transport.Pool{}
		r.podRoute.Pool.Join()
	}
	return r.Budget.Begin(ctx)
}

// BeginPreview starts a run whose steps are only previewed. It needs no End.
func (r *Run) BeginPreview() {
	r.prepare(time.Now())
	r.Scope.Previewing = true
}

func (r *Run) prepare(start time.Time) {
	j := r.Journey
	r.guard = guard.New(j.Origins, r.Turn)
	r.Budget.Deadline = start.Add(j.Timeout)
	r.Budget.MaxBody = j.MaxBody
}

// route is the journey's usual way to its servers.
func (r *Run) route() transport.Route {
	j := r.Journey
	return transport.Route{Dialer: j.Dialer, Pool: r.pool, Home: j.Home, ServerName: j.ServerName, Pin: r.Pin, Peer: &r.Latest.Peer}
}

// End gives back the run's memory and closes its own connections.
func (r *Run) End() {
	r.Budget.End()
	if r.pool == &r.ownPool {
		r.ownPool.Leave()
	}
	if r.Pod != nil {
		r.podRoute.Pool.Leave()
	}
}

// Secrets returns all that the run must hide.
func (r *Run) Secrets() redact.Secrets { return slices.Concat(r.Journey.Secrets, r.Scope.Secrets) }

// NewAnswer returns an empty answer to s, whose memory the run pays for.
func (r *Run) NewAnswer(s *Step) *answer.Answer {
	a := &answer.Answer{Budget: &r.Budget, Vital: s.isAwaited()}
	r.noteLogin(s, a)
	return a
}

// NoteHandshake keeps the certificate that expires first of those that an address has shown. h is nil without TLS.
func (r *Run) NoteHandshake(h *report.Handshake) {
	if h == nil {
		return
	}
	shown := h.FirstToExpire
	i := slices.IndexFunc(r.Certificates, func(c report.Certificate) bool { return c.Address == shown.Address })
	if i < 0 {
		r.Certificates = append(r.Certificates, shown)
	} else if shown.NotAfter.Before(r.Certificates[i].NotAfter) {
		r.Certificates[i] = shown
	}
}

// VerifiesAfter reports whether the run must look for the step's write itself, because no later verify is sure to see it.
func (r *Run) VerifiesAfter(s *Step) bool {
	return s.Verify != nil && (r.Turn.MustVerifyAfter() || s.HasOwnView)
}

// EndWork frees what the latest answer was parsed into. It can be parsed again.
func (r *Run) EndWork() {
	if a := r.Scope.Answer; a != nil {
		a.ForgetParsed()
	}
	r.Budget.EndWork()
}

// ReleaseMemory comes before the run waits for a server, so that no server's slowness can hold the memory.
func (r *Run) ReleaseMemory() {
	r.EndWork()
	r.Budget.Release()
}

// LeaveFor comes before anything is sent for s, once its templates are filled.
func (r *Run) LeaveFor(s *Step) {
	r.ReleaseMemory()
	steps := r.Journey.Steps
	if s.Index < 0 || s.Index >= len(steps) || steps[s.Index] != s {
		return // it only prepares a step, as a token request does
	}
	r.SentAt = time.Now()
	if s.poll != nil || s.Verifies != nil || r.VerifiesAfter(s) {
		return // templates are going to read the answer before once more
	}
	for _, a := range r.passedLarge {
		a.Discard()
	}
	r.passedLarge = nil
}
