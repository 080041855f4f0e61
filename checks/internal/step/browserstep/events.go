package browserstep

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/probe/probe/checks/internal/pageproxy"
	"github.com/probe/probe/checks/internal/redact"
	"github.com/probe/probe/checks/internal/report"
	"github.com/probe/probe/checks/internal/screenshot"
	"github.com/probe/probe/checks/internal/step"
	"github.com/probe/probe/internal/goroutines/panics"
)

// This file has what a run keeps of its browser.

// History is what the run's pages have done, up to the end of its latest browser step. It holds secrets.
type History struct {
	Events []report.PageEvent
	// LastMove is when the last action began, and End when its step ended. Like the events, they count from the first request.
	LastMove, End time.Duration
}

// History is given the status of each step that was taken, since the proxy is not told that of a declared request which failed.
func (s *Session) History(statuses map[*step.Step]int) (h History) {
	v := s.visit
	if v == nil || len(v.log) == 0 {
		return h
	}
	start := v.log[0].StartedAt
	h.LastMove, h.End = max(0, v.outcome.movedAt.Sub(start)), v.endedAt.Sub(start)
	document := documentIn(v.log, v.document)
	for i, e := range v.log {
		if e.URL.Path == "/favicon.ico" {
			continue
		}
		isFailedClaim := v.claim != nil && v.claim.Request.URL == e.URL
		if isFailedClaim {
			status, isTaken := statuses[v.claimed().template.Step]
			e.Status, e.IsOver, e.IsStopped = status, true, v.claimed().Stop || !isTaken
		}
		event := v.eventOf(e)
		event.At = e.StartedAt.Sub(start).Round(time.Millisecond)
		event.Duration = cmp.Or(e.EndedAt, v.endedAt).Sub(e.StartedAt).Round(time.Millisecond)
		neverOpened := i == 0 && e.Status == 0
		event.IsStep = isFailedClaim || v.claim == nil && e.URL == document.URL || neverOpened
		if isFailedClaim && event.Kind == report.GivenUp {
			event.Kind, event.Text = report.Failed, "got no answer"
		}
		h.Events = append(h.Events, event)
	}
	for _, e := range s.tab.Exceptions() {
		if !e.At.After(v.endedAt) {
			h.Events = append(h.Events, report.PageEvent{Kind: report.Threw, At: e.At.Sub(start).Round(time.Millisecond), Text: e.Text})
		}
	}
	slices.SortStableFunc(h.Events, func(a, b report.PageEvent) int { return cmp.Compare(a.At, b.At) })
	return h
}

func (v *Visit) eventOf(e pageproxy.Entry) report.PageEvent {
	event := report.PageEvent{Method: e.Method, Status: e.Status, Text: v.outcomeOf(e), IsImage: e.IsImage}
	event.URL = describe(e)[len(e.Method)+1:]
	switch {
	case e.Block != pageproxy.NotBlocked:
		b := v.blocked(e)
		event.Kind, event.Text, event.Key, event.Allow = report.Blocked, "was blocked: "+b.Reason, b.Key, b.Allow
	case e.IsStopped:
		event.Kind = report.Stopped
	case e.Err != nil || e.Status >= http.StatusBadRequest:
		event.Kind = report.Failed
	case e.Status != 0:
		event.Kind = report.Answered
	case e.IsOver:
		event.Kind, event.Text = report.GivenUp, "was given up by the page"
	default:
		event.Kind = report.Waiting
	}
	return event
}

// unusual leaves out the clues that passing runs have too, which would lead a reader astray.
func (s *Session) unusual(clues []string) []string {
	for _, e := range s.History(nil).Events {
		if !e.IsTrouble() || !s.IsUsual(e) {
			continue
		}
		request := e.Method + " " + e.URL
		clues = slices.DeleteFunc(slices.Clone(clues), func(clue string) bool {
			return clue == e.Text || clue == request+" "+e.Text || clue == request && e.Kind != report.Failed
		})
	}
	return clues
}

// Freeze keeps the page as it is. It comes before Disconnect, or the screenshot would show what a page says without a network.
func (s *Session) Freeze(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second/2)
	defer cancel()
	s.isFrozen = s.tab.Freeze(ctx) == nil
}

// Screenshot has a deadline of its own, since the run's may have passed. Its error is fit to be shown.
func (s *Session) Screenshot(ctx context.Context, known redact.Secrets) (file []byte, err error) {
	if document := s.tab.Document(); document.IsErrorPage || documentIn(s.visit.log, document).Status == 0 {
		return nil, errors.New("no page had been loaded")
	}
	ctx, cancel := context.WithTimeout(ctx, 4*time.Second)
	defer cancel()
	// On a busy machine, Freeze may have given up before the browser answered.
	if !s.isFrozen && s.tab.Freeze(ctx) != nil {
		return nil, errors.New("the page's scripts could not be stopped, so its secrets could not be masked for certain")
	}
	for range 3 {
		picture, pictureErr := s.tab.Picture(ctx)
		if pictureErr != nil {
			return nil, errors.New("the browser did not give one within 4 s")
		}
		if caught := panics.Call(func() { file, err = screenshot.Masked(ctx, picture, known) }); caught != nil {
			return nil, errors.New("probe could not read the page's layout, so its secrets could not be masked")
		}
		if !errors.Is(err, screenshot.ErrMoved) {
			break
		}
	}
	return file, err
}
