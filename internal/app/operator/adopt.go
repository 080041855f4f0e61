package operator

import (
	"context"
	"slices"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/planned"
	"github.com/probe/probe/internal/record"
	"github.com/probe/probe/internal/retractions"
)

// These methods put in force what was done on another probe of the fleet. They record no action, and do not mind a repeat.

// AdoptPause begins, changes or ends a pause. The caller stores it.
func (p *Plans) AdoptPause(pause planned.Pause) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.pauses = slices.DeleteFunc(p.pauses, func(known planned.Pause) bool { return known.ID == pause.ID })
	if pause.ResumedBy == "" { // one that was resumed is over, even if this probe's clock is behind
		p.pauses = append(p.pauses, pause)
	}
	p.forgetEndedPauses(time.Now())
	p.publishPauses()
}

// AdoptWindow adds or changes a window. The caller stores it.
func (p *Plans) AdoptWindow(w planned.Window) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.setWindow(w, time.Now())
}

// Adopt adds a marker, unless it is of a deploy that is known already. It reports whether the caller is to store it.
func (d *Deploys) Adopt(marker alerting.Deploy) (isNew bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	known := d.byService[marker.Service]
	at, isKnown := slices.BinarySearchFunc(known, marker.At, func(m alerting.Deploy, t time.Time) int { return m.At.Compare(t) })
	isRepeat := func(other alerting.Deploy) bool {
		return other.Version == marker.Version && other.At.Sub(marker.At).Abs() < repeatWindow
	}
	neighbours := known[max(0, at-1):min(len(known), at+1)]
	if isKnown || slices.ContainsFunc(neighbours, isRepeat) {
		return false
	}
	known = slices.Insert(slices.Clone(known), at, marker)
	d.byService[marker.Service] = known[max(0, len(known)-mostRecentDeploys):]
	return true
}

// AdoptRetraction makes a retraction, gives it its end, or undoes it. This hub then counts its own runs again.
func (a *Actions) AdoptRetraction(ctx context.Context, r alerting.Retraction) error {
	a.retracting.Lock()
	defer a.retracting.Unlock()
	reachesDisk(ctx, a.options.Store.Flushed())
	inForce, err := a.options.Store.Retractions(ctx, retractions.Query{Incident: r.Incident, WithoutRuns: true})
	if err != nil {
		return err
	}
	at := slices.IndexFunc(inForce, func(known retractions.Counted) bool { return known.ID() == r.ID() })
	if r.Undone && at < 0 {
		return nil
	}
	if !r.Undone && at >= 0 && inForce[at].At.Equal(r.At) && (r.Until.IsZero() || r.Until.Equal(inForce[at].Until)) {
		return nil
	}
	if r.Until.IsZero() {
		// The episode may have ended meanwhile. The engine has forgotten when, and would cover all runs until now.
		incident, _, err := a.options.Store.Incident(ctx, r.Incident)
		if err != nil {
			return err
		}
		for _, episode := range incident.AllEpisodes() {
			if episode.Number == r.Episode {
				r.Until = episode.EndedAt
			}
		}
	}
	a.options.Evaluator.Retract([]alerting.Retraction{r})
	return nil
}

// FinishRetraction has the record follow a retraction or its undoing, if the hub that made it died before it could.
// Unlike [Actions.FinishRetractions], it takes nothing from a retraction's absence, since that may be on its way.
func (a *Actions) FinishRetraction(r alerting.Retraction) error {
	a.retracting.Lock()
	defer a.retracting.Unlock()
	behind := slices.DeleteFunc(a.options.Record.Find(r.ID()), func(e record.Entry) bool { return !e.PredatesRetraction(r) })
	act := record.Act{What: "retract", By: r.By, Reason: r.Reason}
	if r.Undone {
		act.What = "unretract"
	}
	_, err := markRetracted(a.options.Record, behind, act, !r.Undone)
	return err
}
