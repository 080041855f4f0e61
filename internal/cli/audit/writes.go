package audit

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"time"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/cli/terminal"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/store"
)

// Write is a step that writes to production, and is undone.
type Write struct {
	Journey string `json:"journey"`
	apijson.Write
}

// Debt is a write that the database has as not undone.
type Debt struct {
	Journey string `json:"journey"`
	apijson.Debt
	description string
}

// addWrites adds what the journeys write, what may write although it should not, and what is still to be undone.
func (r *Report) addWrites(ctx context.Context, c *config.Config) {
	r.Writes, r.Debts = []Write{}, []Debt{}
	seen := map[Finding]bool{}
	for _, j := range c.Journeys {
		for _, step := range j.Plan() {
			if step.UndoneBy != "" {
				write := apijson.Write{Step: step.Name, Method: step.Method, URL: step.URL, UndoneBy: step.UndoneBy}
				r.Writes = append(r.Writes, Write{j.Name(), write})
			}
		}
		for _, d := range j.Doubts() {
			f := Finding{Code: d.Code, Service: j.Service, Journey: cmp.Or(j.Matrix, j.Name()), Reason: d.Reason, Fix: d.Fix}
			ofMatrix := Finding{Journey: f.Journey, Reason: f.Reason}
			if !seen[ofMatrix] {
				r.addDoubt(f, d.IsAdvice)
			}
			seen[ofMatrix] = true
		}
	}
	debts, err := storedDebts(ctx, c.Storage.Path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		r.NotChecked = append(r.NotChecked, "writes that are not undone: "+err.Error())
	}
	for _, d := range debts {
		if d.Stands(time.Now()) {
			r.Debts = append(r.Debts, Debt{d.Journey, apijson.FromDebt(d), d.Describe()})
		}
	}
}

func (r *Report) addDoubt(f Finding, isAdvice bool) {
	if isAdvice {
		r.Suggestions = append(r.Suggestions, f)
	} else {
		r.Findings = append(r.Findings, f)
	}
}

func storedDebts(ctx context.Context, path string) ([]checks.Debt, error) {
	db, err := store.OpenShared(ctx, path)
	if err != nil {
		return nil, err
	}
	debts, err := db.Debts(ctx)
	return debts, errors.Join(err, db.Close())
}

func (r Report) printWrites(out *terminal.Printer) {
	if len(r.Writes) > 0 {
		out.Line("These steps write to production. Check that each touches only probe's own scratch state:")
		for _, w := range r.Writes {
			out.Linef("  %s, %s: %s %s\n    undone by %s", w.Journey, humanize.Step(w.Step), w.Method, w.URL, humanize.Step(w.UndoneBy))
		}
		out.Line("")
	}
	if len(r.Debts) > 0 {
		out.Line(out.Paint(terminal.Red, "These writes are not undone yet:"))
		for _, d := range r.Debts {
			out.Linef("  %s, %s\n    %s", d.Journey, d.description, d.Reason)
		}
		out.Line("")
	}
}
