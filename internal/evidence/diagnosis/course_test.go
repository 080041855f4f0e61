package diagnosis

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

func TestAClimbIsSteadyAndLeadsUpToTheTrouble(t *testing.T) {
	for name, c := range map[string]struct {
		ms     func(run float64) float64
		climbs bool
	}{
		"a leak":            {func(run float64) float64 { return 80 + 5*run }, true},
		"a late leak":       {func(run float64) float64 { return 80 + 40*max(0, run-320) }, true},
		"ever faster":       {func(run float64) float64 { return 80 * math.Exp(run/100) }, true},
		"noise":             {func(float64) float64 { return 400 }, false},
		"a jump":            {func(run float64) float64 { return 80 + 900*math.Floor(run/340) }, false},
		"a climb that ends": {func(run float64) float64 { return 80 + 5*math.Mod(run, 300)*(1-math.Floor(run/300)) }, false},
		"a few ms":          {func(run float64) float64 { return 5 + run/10 }, false},
	} {
		found := 0
		for seed := range uint64(50) {
			random := rand.New(rand.NewPCG(seed, 3))
			var timings []Timed
			for run := range 360 {
				took := c.ms(float64(run)) * (0.8 + 0.4*random.Float64()) * float64(time.Millisecond)
				timings = append(timings, Timed{began.Add(time.Duration(run-360) * 10 * time.Second), time.Duration(took)})
			}
			if FindClimb(timings, 3, began).Over > 0 {
				found++
			}
		}
		if c.climbs && found < 45 || !c.climbs && found > 0 {
			t.Errorf("%s: a climb in %d of 50", name, found)
		}
	}
}

func TestARhythmIsFoundAcrossEarlierIncidentsOfTheSameFailure(t *testing.T) {
	night := func(daysAgo int, late time.Duration, signature string) EarlierIncident {
		since := began.AddDate(0, 0, -daysAgo).Add(late)
		until := since.Add(5 * time.Minute)
		episodes := []Spell{{From: since, Until: until}}
		return EarlierIncident{ID: "abc", Since: since, ResolvedAt: until, Signature: signature, Episodes: episodes}
	}
	f := Facts{Since: began, Bad: answered(500, 5, 5), Course: Course{
		Signature: "same", Spells: []Spell{{From: began, Unsure: 10 * time.Second, Runs: 2}}, Episodes: []Spell{{From: began}},
		Earlier: []EarlierIncident{night(3, time.Minute, "same"), night(2, 0, "same"), night(2, time.Hour, "other"), night(1, 0, "same")},
	}}
	findings := Explain(f).Findings
	if len(findings) < 2 || !strings.Contains(findings[0].Text, "it came every 1 d") ||
		findings[1].IncidentID != "abc" || findings[1].Cause {
		t.Errorf("found %+v", findings)
	}
	f.Course.Signature = "new"
	if findings := Explain(f).Findings; hasCode(findings, "rhythm") || hasCode(findings, "same_as_earlier") {
		t.Errorf("for another failure, found %+v", findings)
	}
}
