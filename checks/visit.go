package checks

import (
	"context"
	"slices"

	"github.com/probe/probe/checks/internal/kept"
	"github.com/probe/probe/checks/internal/report"
	"github.com/probe/probe/checks/internal/step"
)

// This file takes a browser step, and the steps that its page asks for meanwhile.

func (r *run) useBrowser(browser *lentBrowser) {
	if browser != nil {
		r.browser = browser
		browser.Join(&r.Run)
		browser.IsUsual = r.lastPass.IsNoise
	}
}

// disconnectBrowser comes after the last step, so that the page can send nothing during or after the cleanup.
func (r *run) disconnectBrowser() {
	if r.browser != nil {
		r.browser.Disconnect()
	}
}

// isUpToPage reports whether a step is taken when a page asks for it, and not in its turn.
func isUpToPage(s *step.Step) bool {
	return s.Within != nil || s.Verifies != nil && s.Verifies.Within != nil
}

// takeVisit is takeStep for a browser step. It comes after its requests in the result, unless one of those fails.
func (r *run) takeVisit(ctx context.Context, s *step.Step, result *Result) error {
	if err := r.takePageRequests(ctx, s, result); err != nil || result.Failure != nil {
		return err
	}
	return r.takeStep(ctx, s, result)
}

// takePageRequests takes them one at a time, so that no dry run leaves before the one before it is proven.
func (r *run) takePageRequests(ctx context.Context, s *step.Step, result *Result) error {
	before := r.Scope.Answer
	visit := r.browser.Begin(ctx, &r.Run, s)
	defer visit.End(ctx)
	for request := visit.Next(ctx); request != nil; request = visit.Next(ctx) {
		r.Scope.Answer = before // for the templates of its verify
		if request.Verify != nil {
			if err := r.takeWhole(ctx, request.Verify, result); err != nil || result.Failure != nil {
				return err
			}
		}
		if err := r.takeWhole(ctx, request, result); err != nil || result.Failure != nil {
			return err
		}
	}
	return nil
}

// keptInPlanOrder has an item for each step of the journey, although a page makes its requests in any order, or not at all.
func (r *run) keptInPlanOrder() []kept.Step {
	steps := slices.Repeat([]kept.Step{{IsUntaken: true}}, len(r.Journey.Steps))
	for _, t := range slices.Backward(r.taken) { // of a verify that was taken twice, the first counts
		steps[t.step.Index] = t.kept()
	}
	return steps
}

// hidePages comes last, when every secret is known.
func (r *run) hidePages(result *Result) {
	if r.browser == nil {
		return
	}
	known := r.QuotedSecrets()
	hide := func(text string) string { return known.Quote(text, report.LongestMessage) }
	for _, s := range result.Steps {
		if p := s.Page; p != nil {
			p.URL, p.Title = hide(p.URL), hide(p.Title)
			p.Errors, p.Failed = convertAll(p.Errors, hide), convertAll(p.Failed, hide)
			for i, b := range p.Blocked {
				p.Blocked[i] = BlockedRequest{Request: hide(b.Request), Reason: hide(b.Reason), Key: b.Key, Allow: hide(b.Allow)}
			}
		}
	}
}
