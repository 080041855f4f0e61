package step

import (
	"context"
	"errors"
	"net/url"
	"slices"

	"github.com/probe/probe/checks/internal/answer"
	"github.com/probe/probe/checks/internal/guard"
	"github.com/probe/probe/checks/internal/ledger"
	"github.com/probe/probe/checks/internal/report"
	"github.com/probe/probe/checks/internal/transport"
)

// Admit passes a request of s through the guard, notes it in the transcript, and returns it with its route.
// It takes over the URL and header of req. A dry run counts as unproven from here on. Its answer, like that to a
// write, is awaited even after ctx has ended.
func (r *Run) Admit(ctx context.Context, s *Step, req guard.Request) (*guard.Admitted, transport.Route, error) {
	route := r.route()
	if (s.IsDryRun() || s.IsWrite()) && !r.WasSent(s) {
		// The turn may have run out since the step began, while it fetched a token or probe was frozen.
		if err := r.Turn.MaySend(); err != nil {
			return nil, route, err
		}
	}
	if s.IsShared {
		route.Pin = nil
	}
	r.Latest.AtPod = r.goesToPod(s, req.URL)
	if r.Latest.AtPod {
		route = *r.podRoute
		if scheme := s.Permit.Origin.Scheme; route.Scheme != "" && route.Scheme != scheme {
			req.Header.Set("X-Forwarded-Proto", scheme) // as the ingress would, or the pod may redirect to https
		}
	}
	r.Latest.Exchange = answer.Exchange{URL: req.URL, IsForToken: s.IsShared}
	if s.isAwaited() && !r.Scope.Previewing {
		ctx = r.Budget.AwaitProof(ctx)
	}
	admitted, err := r.guard.Admit(ctx, s.Permit, req)
	if err != nil {
		return nil, route, err
	}
	r.noteRequest(s, admitted, route)
	if s.IsDryRun() {
		r.Unproven = s
	}
	if r.Transcript != nil {
		to, _ := admitted.Origin() // it has just been admitted
		if address := route.Dialer.AddressOf(to.Address); address != to.Address {
			r.Transcript.Remark(to.Address + " is reached at " + address + ".")
		}
		r.Transcript.Sent(admitted.Show())
	}
	return admitted, route, nil
}

func (r *Run) goesToPod(s *Step, u *url.URL) bool {
	if r.Pod == nil || !slices.Contains(r.Pod.Steps, s.Name) {
		return false
	}
	to, err := guard.OriginOf(u)
	return err == nil && to == s.Permit.Origin
}

// IsAtCanary reports whether the latest request went to a pod that says nothing of its origin's load.
func (r *Run) IsAtCanary() bool { return r.Latest.AtPod && r.Pod.IsCanary }

// AdmitConnection asks the guard for a socket to the permit's origin, and returns the route there.
func (r *Run) AdmitConnection(permit *guard.Permit) (guard.Connection, transport.Route) {
	return r.guard.AdmitConnection(permit), r.route()
}

// AdmitMessages passes all the messages of s through the guard.
func (r *Run) AdmitMessages(s *Step, texts ...string) ([]*guard.Message, error) {
	messages, err := r.guard.AdmitMessages(s.Permit, texts...)
	return messages, Refusal(err)
}

// Open lets a write pass the guard, once its debt is stored, or a cleanup step once more.
func (r *Run) Open(s *Step) { r.guard.Open(s.Permit) }

// WasSent reports whether the guard has let through a step that is sent once in a run.
func (r *Run) WasSent(s *Step) bool { return r.guard.HasUsed(s.Permit) }

// Refusal gives the guard's refusal its class, but keeps a quarantine and a hold recognisable. It passes nil on.
func Refusal(err error) error {
	if err == nil || errors.Is(err, guard.ErrQuarantined) || errors.Is(err, ledger.ErrHeld) {
		return err
	}
	return report.Errorf(report.Guard, "the request was not sent: %v", err)
}
