package browserstep

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/probe/probe/checks/internal/chromium"
	"github.com/probe/probe/checks/internal/expr"
	"github.com/probe/probe/checks/internal/guard"
	"github.com/probe/probe/checks/internal/report"
	"github.com/probe/probe/checks/internal/step"
)

// move is an action with its templates filled.
type move struct {
	chromium.Action
	shown string
}

// fill returns the request for the step's own URL, which has its credentials, and all that the browser is to do.
func (b *sender) fill(ctx context.Context, r *step.Run) (first guard.Request, moves []move, err error) {
	if b.opens {
		first, err = b.page.Fill(ctx, r)
	} else {
		first.Header, err = b.page.FillHeader(ctx, r)
	}
	if err != nil {
		return first, nil, err
	}
	if b.opens {
		open, err := goTo(first, "open "+b.page.Step.ShownURL)
		if err != nil {
			return first, nil, err
		}
		moves = append(moves, open)
	}
	for _, a := range b.actions {
		m, err := a.fill(ctx, r)
		if err != nil {
			return first, nil, err
		}
		moves = append(moves, m)
	}
	return first, moves, nil
}

// goTo refuses a link such as file:///, which would need no network.
func goTo(req guard.Request, shown string) (move, error) {
	if _, err := guard.OriginOf(req.URL); err != nil {
		return move{}, step.Refusal(fmt.Errorf("the URL is not usable: %w", err))
	}
	return move{chromium.Action{Verb: chromium.Goto, Value: req.URL.String()}, shown}, nil
}

func (a action) fill(ctx context.Context, r *step.Run) (m move, err error) {
	if a.destination != nil {
		req, err := a.destination.Fill(ctx, r)
		if err != nil {
			return m, err
		}
		return goTo(req, a.String())
	}
	fill := func(t *expr.Template) string {
		text, failure := t.Fill(&r.Scope)
		err = cmp.Or(err, failure)
		return text
	}
	m = move{chromium.Action{Verb: a.verb, Value: fill(a.value)}, a.String()}
	m.Target = chromium.Locator{
		CSS: fill(a.css), Role: fill(a.role), Name: fill(a.name), Label: fill(a.label), Text: fill(a.text), TestID: fill(a.testID),
	}
	if a.verb == chromium.Fill {
		r.Scope.Secrets.AddField(a.describeTarget(), m.Value)
	}
	if l := m.Target; err == nil && a.verb != chromium.Press && strings.TrimSpace(l.CSS+l.Role+l.Label+l.Text+l.TestID) == "" {
		err = report.Errorf(report.Template, "cannot %s: the template gave no text", a)
	}
	return m, err
}
