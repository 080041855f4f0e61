package record

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
)

// shop is a record with one public service, and what probe knows of that.
type shop struct {
	*Record
	saved   []Documents
	status  alerting.ServiceStatus
	windows []alerting.Maintenance
}

func minute(n int) time.Time { return time.Date(2000, 1, 1, 0, n, 0, 0, time.UTC) }

func newShop() *shop {
	s := &shop{}
	s.Record = New(Documents{}, func(d Documents) <-chan struct{} {
		s.saved = append(s.saved, d)
		return nil
	})
	s.List([]Component{{Service: "shop", Name: "Shop"}}, minute(0))
	return s
}

func outageOf(impact alerting.Impact) alerting.Incident {
	return alerting.Incident{
		ID: "i", Service: "shop", Impact: impact, ImpactSince: minute(0), OpenedAt: minute(0),
		Journeys: []alerting.Trouble{{Journey: "pay", Outcome: checks.Fail}},
	}
}

// see follows an incident while the service has an impact.
func (s *shop) see(at time.Time, present alerting.Impact, incidents ...alerting.Incident) Entry {
	journey := alerting.JourneyStatus{Verdict: alerting.AtRisk, Last: alerting.LastRun{Outcome: checks.Pass}}
	if present != "" {
		journey.Verdict = alerting.Failing
	}
	s.status = alerting.ServiceStatus{Impact: present, Journeys: []alerting.JourneyStatus{journey}}
	service := func(string) (alerting.ServiceStatus, bool) { return s.status, true }
	s.Follow(Observation{Open: incidents, Service: service, Maintenance: s.windows}, at)
	return s.Entries()[0]
}

func (s *shop) mustChange(t *testing.T, edit func(*Entry, time.Time)) Entry {
	t.Helper()
	e, err := s.Change("i", Act{What: "edit", By: "Ada", Reason: "a typo"}, func(e *Entry, now time.Time) error {
		edit(e, now)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func say(stage alerting.Stage) func(*Entry, time.Time) {
	return func(e *Entry, _ time.Time) { e.Updates = append(e.Updates, Update{Stage: stage, Body: "More."}) }
}

func TestFollowingTheSameAgainWritesNothing(t *testing.T) {
	s := newShop()
	s.windows = []alerting.Maintenance{{Name: "Upgrade", Start: minute(60), Duration: time.Hour}}
	for n := range 10 {
		s.see(minute(n), alerting.MajorOutage, outageOf(alerting.MajorOutage))
	}
	if len(s.saved) != 1 || len(s.saved[0].Entries) != 2 {
		t.Errorf("saved: %+v", s.saved)
	}
}

func TestAnImprovementIsPublishedOnceItHasLasted(t *testing.T) {
	s, outage := newShop(), outageOf(alerting.MajorOutage)
	s.see(minute(0), alerting.MajorOutage, outage)
	for n, step := range []struct{ present, want alerting.Impact }{
		{alerting.PartialOutage, alerting.MajorOutage},
		{alerting.PartialOutage, alerting.PartialOutage},
		{alerting.MajorOutage, alerting.MajorOutage},
	} {
		if got := s.see(minute(1+n), step.present, outage).ShownImpact(); got != step.want {
			t.Errorf("minute %d shows %s, want %s", 1+n, got, step.want)
		}
	}

	// The incident stays open for readiness alone, of which customers are never told.
	s.see(minute(5), "", outage)
	if e := s.see(minute(6), "", outage); e.IsOngoing() || e.ShownImpact() != alerting.MajorOutage {
		t.Errorf("with its journeys passing: %+v", e)
	}
	if e := s.see(minute(7), alerting.Slowness, outage); !e.IsOngoing() || !strings.Contains(e.Latest().Body, "has returned") {
		t.Errorf("with its journeys slow again: %+v", e)
	}
}

func TestAnOutageThatWaversHasABoundedNumberOfUpdatesAndStaysAtItsWorst(t *testing.T) {
	s, outage := newShop(), outageOf(alerting.MajorOutage)
	var e Entry
	for n := range 302 {
		e = s.see(minute(n), []alerting.Impact{alerting.MajorOutage, alerting.Slowness, alerting.Slowness}[n%3], outage)
	}
	if len(e.Updates) > mostFindings+1 || e.ShownImpact() != alerting.MajorOutage {
		t.Errorf("%d updates, and the impact %s", len(e.Updates), e.ShownImpact())
	}
}

func TestAnOperatorsImpactAndTitleStandUntilProbeSeesANewWorst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newShop()
		s.see(minute(0), alerting.PartialOutage, outageOf(alerting.PartialOutage))
		s.mustChange(t, func(e *Entry, now time.Time) {
			e.Title = "Some cards fail"
			e.SetImpact(alerting.Slowness, now)
		})
		if got := s.see(minute(5), alerting.PartialOutage, outageOf(alerting.PartialOutage)).ShownImpact(); got != alerting.Slowness {
			t.Errorf("probe has put the impact back to %s", got)
		}
		e := s.see(minute(6), alerting.MajorOutage, outageOf(alerting.MajorOutage))
		if e.ShownImpact() != alerting.MajorOutage || e.ImpactAt(minute(0)) != alerting.Slowness || e.Heading() != "Some cards fail" {
			t.Errorf("after it became total: %+v", e)
		}
	})
}

func TestAnEpisodeThatAnOperatorReopensIsResolvedWithTheNext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, outage := newShop(), outageOf(alerting.Slowness)
		outage.Episodes = []alerting.Episode{{Number: 1, Impact: alerting.Slowness, ImpactSince: minute(0), EndedAt: minute(2)}}
		first := s.see(minute(2), "", outage)
		time.Sleep(3 * time.Minute)
		s.mustChange(t, say(alerting.Monitoring))

		outage.Episodes = append(outage.Episodes, alerting.Episode{Number: 2, Impact: alerting.MajorOutage, ImpactSince: minute(5)})
		if second := s.see(minute(5), alerting.MajorOutage, outage); second.ID != "i-2" ||
			len(s.Find("i")) != 2 || len(s.Find("i-1")) != 1 {
			t.Errorf("the record is %+v", s.Entries())
		}
		outage.Episodes[1].EndedAt = minute(7)
		s.see(minute(7), "", outage)
		now, _ := s.Entry("i")
		stands := slices.Equal(now.Updates[:2], first.Updates) && now.Heading() == first.Heading()
		if slices.ContainsFunc(s.Entries(), Entry.IsOngoing) || !stands {
			t.Errorf("the record is %+v", s.Entries())
		}
	})
}

func TestANewOutageDoesNotVanishIntoAnEntryThatCustomersSeeAsOver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, outage := newShop(), outageOf(alerting.MajorOutage)
		s.see(minute(0), alerting.MajorOutage, outage)
		outage.Journeys, outage.ResolvedAt, outage.Resolution = nil, minute(1), "pay is no longer in the config"
		s.CatchUp([]alerting.Incident{outage}, minute(1))
		s.mustChange(t, say(alerting.Over))

		next := outageOf(alerting.MajorOutage)
		next.ID, next.OpenedAt, next.ImpactSince = "next", minute(9), minute(9)
		if e := s.see(minute(9), alerting.MajorOutage, next); e.ID != "next" || !e.IsOngoing() {
			t.Errorf("the record is %+v", s.Entries())
		}
		if former, _ := s.Entry("i"); former.IsDetecting() || len(former.ShownUpdates()) != 2 {
			t.Errorf("the former entry is %+v", former)
		}
	})
}

func TestAServiceThatBecomesPublicDuringAnOutageShowsOnlyWhatItHasSince(t *testing.T) {
	s, outage := newShop(), outageOf(alerting.MajorOutage)
	s.List(nil, minute(0))
	s.List([]Component{{Service: "shop", Name: "Shop"}}, minute(30))
	s.see(minute(30), alerting.Slowness, outage)
	outage.ResolvedAt = minute(40)
	if e := s.see(minute(40), "", outage); e.IsOngoing() || e.WorstImpact() != alerting.Slowness || !e.StartedAt().Equal(minute(30)) {
		t.Errorf("the entry is %+v", e)
	}
}

func TestAJobIsNotPublishedAsFailingRequests(t *testing.T) {
	job := alerting.Trouble{CheckIn: true, Outcome: checks.Fail}
	for name, c := range map[string]struct {
		journeys []alerting.Trouble
		want     string
	}{
		"a job":                {[]alerting.Trouble{job}, "shows a problem"},
		"a job and slow steps": {[]alerting.Trouble{job, {Outcome: checks.Slow}}, "shows a problem"},
		"the steps recovered":  {[]alerting.Trouble{job, {Outcome: checks.Pass}}, "shows a problem"},
		"the job was removed":  {nil, "shows a problem"},
		"the steps fail too":   {[]alerting.Trouble{job, {Outcome: checks.Fail}}, "some requests"},
	} {
		outage := outageOf(alerting.PartialOutage)
		outage.Journeys, outage.Resolution = c.journeys, "backup is no longer in the config"
		if body := newShop().see(minute(0), alerting.PartialOutage, outage).Latest().Body; !strings.Contains(body, c.want) {
			t.Errorf("%s: %s", name, body)
		}
	}
}

func TestEachChangeOfAMaintenancePlanComesWithAnUpdate(t *testing.T) {
	s := newShop()
	services := []string{"shop", "private"}
	s.windows = []alerting.Maintenance{{Name: "Upgrade", Services: services, Start: minute(10), Duration: 10 * time.Minute}}
	s.see(minute(0), "")
	s.see(minute(11), "")
	s.windows[0].Duration = time.Hour
	s.see(minute(15), "")
	s.windows[0].Duration = 20 * time.Minute
	e := s.see(minute(30), "")

	var got []string
	for _, u := range e.Updates {
		got = append(got, u.At.Format("04 ")+u.Body)
	}
	want := []string{
		"00 Maintenance is planned.", "10 The maintenance has begun.",
		"15 The maintenance will take longer than we announced.", "30 The maintenance is complete.",
	}
	if !slices.Equal(got, want) || !e.End.Equal(minute(30)) || len(e.Components) != 1 {
		t.Errorf("the updates are %q, of %+v", got, e)
	}
}

func TestAChangeIsStoredWithWhoAndWhyOnlyIfItDidSomething(t *testing.T) {
	s := newShop()
	before := s.see(minute(0), alerting.Slowness, outageOf(alerting.Slowness))
	s.mustChange(t, func(*Entry, time.Time) {})
	for name, edit := range map[string]Edit{
		"an edit that fails":       func(e *Entry, _ time.Time) error { e.Updates[0].Body = "?"; return errors.New("no") },
		"removing an update":       func(e *Entry, _ time.Time) error { e.Updates = nil; return nil },
		"deleting the last update": func(e *Entry, _ time.Time) error { e.Updates[0].Deleted = true; return nil },
		"another id":               func(e *Entry, _ time.Time) error { e.ID = "other"; return nil },
	} {
		if _, err := s.Change("i", Act{}, edit); err == nil || len(s.saved) != 1 || s.Entries()[0].Updates[0] != before.Updates[0] {
			t.Errorf("%s gave %v, and left %+v", name, err, s.Entries())
		}
	}

	after := s.mustChange(t, func(e *Entry, _ time.Time) { e.Updates[0].Body = "Search is slow." })
	if u := after.Updates[0]; u.ID != before.Updates[0].ID || u.EditedAt.IsZero() || len(s.NewsAfter(before.Updates[0].Serial)) > 0 {
		t.Errorf("the edited update is %+v", u)
	}
	if a := s.saved[1].Action; a.By != "Ada" || a.Reason != "a typo" || a.Subject != "i" || before.Updates[0].Body == "Search is slow." {
		t.Errorf("the action is %+v, and the earlier copy %+v", a, before)
	}
}

func TestAStuckDiskHoldsUpNeitherProbeNorReadersAndLosesNoChange(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const operators = 20
		s := newShop()
		s.journal = func(Documents) <-chan struct{} { return make(chan struct{}) }
		s.see(minute(0), alerting.Slowness, outageOf(alerting.Slowness))
		var changing sync.WaitGroup
		for range operators {
			changing.Go(func() { s.mustChange(t, say(alerting.Identified)) })
		}
		e := s.see(minute(0), alerting.MajorOutage, outageOf(alerting.MajorOutage))
		if e.ShownImpact() != alerting.MajorOutage || !time.Now().Equal(minute(0)) {
			t.Errorf("at %v the entry is %+v", time.Now(), e)
		}
		changing.Wait()
		if news := s.NewsAfter(0); len(news) != operators+2 || time.Since(minute(0)) != diskWait {
			t.Errorf("%d updates after %v", len(news), time.Since(minute(0)))
		}
	})
}
