package evidence

import (
	"cmp"
	"slices"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/evidence/diagnosis"
	"github.com/probe/probe/internal/evidence/shared"
	"github.com/probe/probe/internal/evidence/signals"
)

// stage is a stretch of an episode in which the journey fails in one way. Within it, evidence can only improve. It
// settles after refreshFor: what was known by then is kept, since the runs and readings behind it will not be.
type stage struct {
	signature string
	noticedAt time.Time
	// change is zero for an episode's first stage.
	change diagnosis.FailureChange

	settledAt time.Time
	// early has each signal's readings until the stage settled, by name, and causes the causes that were found by then.
	early  map[string][]signals.Point
	causes []alerting.Finding
	// inherited is the evidence from before a restart.
	inherited *alerting.Evidence
	// cause is the likely cause as of the latest bad run that was like the others, which began at causeAt.
	cause   alerting.Finding
	causeAt time.Time
}

// followStage settles the inquiry's stage when that is due, and begins another when the journey fails in a new way.
func (in *Investigator) followStage(q *inquiry, latest *alerting.Evidence, now time.Time) {
	s := &q.stage
	bad := in.badRuns(q)
	if s.settledAt.IsZero() && now.Sub(s.noticedAt) > refreshFor {
		s.settle(in.facts(q), latest, now)
	}
	isYoung := s.settledAt.IsZero() && s.inherited == nil
	if len(bad) > 0 && (isYoung || s.signature == "") {
		s.signature, _ = commonestSignature(bad)
	}
	unlike := unlikeRuns(bad, s.signature)
	if isYoung || q.gathering || len(unlike) == 0 {
		return
	}
	inheritedCause, _ := s.inherited.LikelyCause()
	formerCause := cmp.Or(s.cause.Text, inheritedCause.Text, s.change.FormerCause)
	next := stage{noticedAt: now, change: diagnosis.FailureChange{At: unlike[0].startedAt, FormerCause: formerCause}}
	next.signature, _ = commonestSignature(unlike)
	former := s.signature
	q.stage, q.notBefore = next, next.change.At
	if !q.survey.StartedAt.IsZero() {
		q.gaps = []string{"the pods have not been asked directly since the failure changed"}
	}
	q.survey, q.inspected = diagnosis.Survey{}, nil
	in.countAnewIfChanged(q, former)
}

// countAnewIfChanged restarts the tally of a journey that now fails in another way.
func (in *Investigator) countAnewIfChanged(q *inquiry, formerSignature string) {
	bad := in.badRuns(q)
	j := in.journeys[q.journey]
	if len(bad) == 0 || j.tally == nil || slices.ContainsFunc(bad, func(r *badRun) bool { return r.signature == formerSignature }) {
		return
	}
	// A tally that began with these runs is theirs already.
	if j.bad[0].startedAt.Before(bad[0].startedAt) || !q.stage.change.At.IsZero() {
		j.tally = &shared.Tally{}
	}
}

func commonestSignature(bad []*badRun) (signature string, runs int) {
	counts := map[string]int{}
	for _, r := range bad {
		counts[r.signature]++
		if counts[r.signature] >= runs {
			signature, runs = r.signature, counts[r.signature]
		}
	}
	return signature, runs
}

// unlikeRuns returns the latest bad runs if they fail in one way that is new. Where several ways were mixed before,
// it takes more runs to show that one of them has ended. Where the former way has long been absent, it takes fewer.
func unlikeRuns(bad []*badRun, signature string) []*badRun {
	const afterMixture, afterLull = 20, 3
	from := len(bad)
	for from > 0 && bad[from-1].signature != signature {
		from--
	}
	earlier, unlike := bad[:from], bad[from:]
	needed := fewestBadRuns
	if _, alike := commonestSignature(earlier); 10*alike < 9*len(earlier) {
		needed = afterMixture
	} else if len(earlier) > 0 && len(unlike) > 0 && unlike[0].startedAt.Sub(earlier[from-1].startedAt) > refreshFor {
		needed = afterLull
	}
	if _, alike := commonestSignature(unlike); len(unlike) < needed || 2*alike < len(unlike) {
		return nil
	}
	return unlike
}

func (s *stage) settle(f diagnosis.Facts, latest *alerting.Evidence, now time.Time) {
	const baseline = 20 * time.Minute
	s.settledAt = now
	s.early = map[string][]signals.Point{}
	for _, series := range f.Signals.Series {
		s.early[series.Name] = pointsWhere(series.Points, func(at time.Time) bool { return at.After(f.Since.Add(-baseline)) })
	}
	if latest != nil {
		s.causes = slices.DeleteFunc(slices.Clone(latest.Findings), func(f alerting.Finding) bool { return !diagnosis.IsLastingCause(f) })
	}
}

func pointsWhere(points []signals.Point, keep func(at time.Time) bool) (kept []signals.Point) {
	for _, p := range points {
		if keep(p.At) {
			kept = append(kept, p)
		}
	}
	return kept
}

// narrow leaves out of the facts what belongs to an earlier stage, and what merely happened in the course of a long
// one. A spike in its second hour, or a pod that an operator restarts, is not why it began.
func (s *stage) narrow(f diagnosis.Facts) diagnosis.Facts {
	if s.change.At.IsZero() && s.settledAt.IsZero() {
		return f
	}
	f.Changes = slices.DeleteFunc(slices.Clone(f.Changes), func(c diagnosis.PodChange) bool {
		return c.At.Before(s.change.At.Add(-time.Minute)) || !s.settledAt.IsZero() && c.At.After(s.settledAt)
	})
	isNotOfEarlierStage := func(at time.Time) bool { return at.Before(f.Since) || !at.Before(s.change.At) }
	f.Signals.Series = slices.Clone(f.Signals.Series)
	for i, series := range f.Signals.Series {
		if s.settledAt.IsZero() {
			f.Signals.Series[i].Points = pointsWhere(series.Points, isNotOfEarlierStage)
		} else {
			f.Signals.Series[i].Points = slices.Concat(s.early[series.Name], s.lasting(series))
		}
	}
	return f
}

// lasting stands for a signal's readings since the stage settled. It is the mildest of the latest few.
func (s *stage) lasting(series signals.Series) []signals.Point {
	const few = 4
	latest := series.Points[max(0, len(series.Points)-few):]
	if len(latest) < few || !latest[few-1].At.After(s.settledAt) {
		return nil
	}
	mildest := latest[0]
	for _, p := range latest {
		if series.Worse(mildest.Value, p.Value) {
			mildest = p
		}
	}
	mildest.At = latest[few-1].At
	return []signals.Point{mildest}
}

// keepWhatWasFound adds to fresh evidence what is still true of the stage, but can no longer be worked out.
func (s *stage) keepWhatWasFound(fresh *alerting.Evidence, bad []*badRun) {
	diagnosis.KeepCauses(fresh, s.causes)
	if earlier := s.inherited; earlier != nil {
		if len(bad) >= fewestBadRuns {
			earlier = diagnosis.WithoutOldCounts(earlier, fresh)
		}
		diagnosis.Inherit(fresh, earlier)
	}
	if len(bad) == 0 {
		return
	}
	newest := bad[len(bad)-1]
	if newest.startedAt.Equal(s.causeAt) && diagnosis.OutlastsRecovery(s.cause) {
		diagnosis.KeepCauses(fresh, []alerting.Finding{s.cause})
	} else if newest.signature == s.signature {
		s.cause, _ = fresh.LikelyCause()
		s.causeAt = newest.startedAt
	}
}
