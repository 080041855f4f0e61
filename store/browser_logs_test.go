package store

import (
	"path/filepath"
	"reflect"
	"testing"
	"time"

	"github.com/probe/probe/checks"
)

func TestScreenshotsAreStoredOnceAndWithinTheJourneysBudget(t *testing.T) {
	r := newAnswerRig(t, filepath.Join(t.TempDir(), "probe.db"), Retention{})
	var runs int64
	fail := func(screenshot string) {
		runs++
		run := sampleRun("shop", r.began.Add(time.Duration(runs)*time.Millisecond), checks.Fail)
		run.Steps[0].Answer = &checks.Answer{Status: 200}
		events := []checks.PageEvent{{Kind: "threw", At: time.Duration(runs)}}
		run.Browser = &checks.BrowserLog{Events: events, Screenshot: []byte(screenshot)}
		r.AddRun(run)
		r.drain()
		if got, _, err := r.Run(t.Context(), runs); err != nil || !reflect.DeepEqual(got.Browser, run.Browser) {
			t.Fatalf("run %d does not get its own log back: %v", runs, err)
		}
	}
	const stored = `SELECT sum(length(text)) FROM answer_texts`

	same := noise(200_000)
	for range 5 {
		fail(same)
	}
	if size := r.number(stored); size > 300_000 {
		t.Errorf("one screenshot takes %d bytes", size)
	}
	for range 20 {
		fail(noise(200_000))
	}
	if size := r.number(stored); size > r.answers.journeyBudget() {
		t.Errorf("the screenshots take %d bytes", size)
	}
}
