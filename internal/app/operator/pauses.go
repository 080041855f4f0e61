package operator

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/refusal"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/planned"
)

// Pause stops a journey or a matrix until p.Until. It takes the place of any pause of that name, unless it is the same again.
func (a *Actions) Pause(p planned.Pause) (planned.Pause, error) {
	if err := a.refuseWhileHubIsThere("pause the journey"); err != nil {
		return p, err
	}
	p, changed, err := a.options.Plans.pause(p)
	if changed {
		a.options.Evaluator.Evaluate()
		a.save(alerting.Action{At: p.Since, By: p.By, What: "pause", Subject: p.Journey, Reason: p.Reason, Until: p.Until})
	}
	return p, err
}

// Resume ends the pause of a journey, or those of a matrix and its journeys. It does nothing if there is none.
func (a *Actions) Resume(journey, by, reason string) error {
	changed, err := a.options.Plans.resume(journey, by)
	if changed {
		a.options.Evaluator.Evaluate()
		a.save(alerting.Action{At: time.Now().UTC(), By: by, What: "resume", Subject: journey, Reason: reason})
	}
	return err
}

// Pauses lists the pauses in force, the one that ends first coming first.
func (a *Actions) Pauses() []planned.Pause {
	p := a.options.Plans
	p.mu.Lock()
	defer p.mu.Unlock()
	p.forgetEndedPauses(time.Now())
	return slices.SortedFunc(slices.Values(p.pauses), func(a, b planned.Pause) int {
		return cmp.Or(a.Until.Compare(b.Until), cmp.Compare(a.Journey, b.Journey))
	})
}

func (p *Plans) pause(fresh planned.Pause) (kept planned.Pause, changed bool, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now().UTC()
	journeys := journeysNamed(p.config, fresh.Journey)
	if len(journeys) == 0 {
		fresh.Services = servicesWith(p.config, fresh.Journey)
	}
	if len(journeys)+len(fresh.Services) == 0 {
		return fresh, false, noSuchJourney(p.config, fresh.Journey)
	}
	p.forgetEndedPauses(now)
	for at := p.pauseIndex(fresh.Journey); at >= 0; at = p.pauseIndex(fresh.Journey) {
		former := p.pauses[at]
		if former.Reason == fresh.Reason && isAbout(former.Until, fresh.Until) {
			return former, false, nil
		}
		p.endPause(at, "", now) // it is kept, so that each stretch has the reason that was given for it
	}
	fresh.ID = planned.ID(fresh.Journey, now)
	fresh.Since, fresh.Until = now, fresh.Until.UTC()
	for _, j := range journeys {
		fresh.Services = append(fresh.Services, j.Service)
	}
	slices.Sort(fresh.Services)
	fresh.Services = slices.Compact(fresh.Services)
	p.pauses = append(p.pauses, fresh)
	p.store.SavePause(fresh)
	p.publishPauses()
	return fresh, true, nil
}

func (p *Plans) resume(name, by string) (changed bool, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now().UTC()
	p.forgetEndedPauses(now)
	journeys := journeysNamed(p.config, name)
	hasOwnPause := p.pauseIndex(name) >= 0
	if len(journeys) == 0 && !hasOwnPause && servicesWith(p.config, name) == nil {
		return false, noSuchJourney(p.config, name)
	}
	names := []string{name}
	for _, j := range journeys {
		if j.Matrix != name && !hasOwnPause && p.pauseIndex(j.Matrix) >= 0 {
			const format = "journey %q is paused with its whole matrix; run: probe resume %s"
			return false, refusal.Conflict(fmt.Sprintf(format, name, humanize.ShellWord(j.Matrix)))
		}
		names = append(names, j.Name())
	}
	for _, name := range names {
		// Two hubs that were apart may each have paused it.
		for at := p.pauseIndex(name); at >= 0; at = p.pauseIndex(name) {
			p.endPause(at, by, now)
			changed = true
		}
	}
	if !changed && p.config.IsAgent() {
		return false, UseTheHub("resume the journey")
	}
	p.publishPauses()
	return changed, nil
}

// journeysNamed returns the journey of that name, or the journeys of the matrix of that name.
func journeysNamed(c *config.Config, name string) (found []*config.Journey) {
	for i := range c.Journeys {
		if j := &c.Journeys[i]; j.Name() == name || j.Matrix != "" && j.Matrix == name {
			found = append(found, j)
		}
	}
	return found
}

// pauseIndex finds a pause that this probe may end.
func (p *Plans) pauseIndex(name string) int {
	return slices.IndexFunc(p.pauses, func(pause planned.Pause) bool { return pause.Journey == name && !p.isFromHub(pause.ID) })
}

func (p *Plans) endPause(at int, by string, now time.Time) {
	ended := p.pauses[at]
	ended.Until, ended.ResumedBy = now, by
	p.store.SavePause(ended)
	p.pauses = slices.Delete(p.pauses, at, at+1)
}

func (p *Plans) forgetEndedPauses(now time.Time) {
	p.pauses = slices.DeleteFunc(p.pauses, func(pause planned.Pause) bool { return !pause.InForce(now) })
}

// publishPauses tells the evaluator until when each journey is paused, by itself or with its matrix.
func (p *Plans) publishPauses() {
	until := make(map[string]time.Time, len(p.pauses))
	for _, pause := range p.pauses {
		if pause.Until.After(until[pause.Journey]) {
			until[pause.Journey] = pause.Until
		}
	}
	for i := range p.config.Journeys {
		if j := &p.config.Journeys[i]; until[j.Matrix].After(until[j.Name()]) {
			until[j.Name()] = until[j.Matrix]
		}
	}
	p.evaluator.SetPauses(until)
}
