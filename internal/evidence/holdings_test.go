package evidence

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
)

// failEverywhere gives each of so many journeys 30 bad runs, with answers of their own.
func failEverywhere(in *Investigator, journeys, bodyBytes int) {
	for run := range mostBadRuns {
		for journey := range journeys {
			r := failure(time.Now(), checks.ClassStatus)
			r.Journey = fmt.Sprint(journey)
			r.Steps[0].Answer = &checks.Answer{Body: strings.Repeat("x", bodyBytes), Headers: map[string]string{"x-pod": fmt.Sprint(run)}}
			in.NoteRun(r)
		}
	}
}

func TestMemoryIsBoundedWhenEveryJourneyFailsAndIsGivenBack(t *testing.T) {
	const journeys = 2000
	in := plainInvestigator()
	failEverywhere(in, journeys, 8<<10)
	held, inDoubt := 0, 0
	for name, j := range in.journeys {
		for _, r := range j.bad {
			held += weigh(r.result())
		}
		if in.InDoubt(name) {
			inDoubt++
		}
		if len(j.bad) < fewestBadRuns {
			t.Fatalf("%s has %d bad runs", name, len(j.bad))
		}
	}
	if held > 2*answerBytes || held != in.held.bytes || inDoubt != mostTallies {
		t.Errorf("%d bytes are held and %d accounted for, and %d journeys keep their answers", held, in.held.bytes, inDoubt)
	}
	for range passesToForget {
		for journey := range journeys {
			in.NoteRun(checks.Result{Journey: fmt.Sprint(journey), Outcome: checks.Pass})
		}
	}
	if in.held != (holdings{}) {
		t.Errorf("after the recovery, %+v is held", in.held)
	}
}

func TestAJourneyIsInDoubtFromABadRunUntilItHasLongPassed(t *testing.T) {
	in := plainInvestigator()
	pass := func(times int) {
		for range times {
			in.NoteRun(checks.Result{Journey: "pay", Outcome: checks.Pass, Steps: []checks.StepResult{{Answer: &checks.Answer{}}}})
		}
	}
	pass(1)
	before := in.InDoubt("pay")
	in.NoteRun(failure(time.Now(), checks.ClassStatus))
	in.KeepOnly([]alerting.Incident{*incident("i", alerting.Trouble{Journey: "pay", Outcome: checks.Fail})})
	pass(2 * passesToForget)
	during := in.InDoubt("pay")
	in.KeepOnly(nil)
	pass(1)
	if before || !during || in.InDoubt("pay") || in.journeys["pay"] != nil && in.journeys["pay"].bad != nil {
		t.Errorf("in doubt before: %t, during the incident: %t; left after it: %+v", before, during, in.journeys["pay"])
	}
}

func TestEvidenceIsWorkedOutEverLessOften(t *testing.T) {
	in, start := plainInvestigator(), time.Now()
	i := *incident("i", alerting.Trouble{Journey: "pay", Outcome: checks.Fail})
	in.NoteRun(failure(start, checks.ClassDNS))
	var inHour [2]int
	for second := range 7200 {
		if in.Explain(i, start.Add(time.Duration(second)*time.Second)) != nil {
			inHour[second/3600]++
		}
	}
	if inHour[0] > 180 || inHour[1] != 60 {
		t.Errorf("times in the first and the second hour: %v", inHour)
	}
}

func BenchmarkTwoThousandFailingJourneys(b *testing.B) {
	for b.Loop() {
		in := plainInvestigator()
		failEverywhere(in, 2000, 8<<10)
		runtime.GC()
		var memory runtime.MemStats
		runtime.ReadMemStats(&memory)
		b.ReportMetric(float64(memory.HeapAlloc)/(1<<20), "MiB")
		runtime.KeepAlive(in)
	}
}
