package evidence

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	"github.com/probe/probe/checks"
)

// variedFailure is the same for the same seed. Each of its parts is mostly the same, and now and then another.
func variedFailure(seed uint64) checks.Result {
	random := rand.New(rand.NewPCG(seed, 0))
	figure := func() int { return random.IntN(8) / 7 }
	word := func() string { return fmt.Sprint("word ", figure()) }
	answer := func() checks.Answer {
		return checks.Answer{
			URL: word(), Address: word(), Certificate: word(), Body: word(), Title: word(), Text: word(), Error: word(),
			Headers: map[string]string{word(): word(), "date": word()}, Fields: map[string]string{word(): word()},
		}
	}
	r := failure(time.Unix(int64(seed), 0), checks.ClassStatus)
	r.Failure.Message = word()
	r.Certificates = []checks.Certificate{{Subject: word()}}
	r.Steps = make([]checks.StepResult, 1+figure())
	last := &r.Steps[len(r.Steps)-1]
	r.Duration, r.Trigger, r.TraceID = time.Duration(seed), checks.Trigger(word()), checks.TraceID{byte(seed)}
	last.Duration, last.Timings.FirstByte, last.ServerTimings = r.Duration, r.Duration, []checks.ServerTiming{{Name: word()}}
	last.Checks = []checks.Check{{Seen: word()}}
	last.Answer = new(answer())
	last.LastPass = &checks.PassingAnswer{Passes: figure()}
	return r
}

func TestEachBadRunKeepsItsOwnValuesAndTheCallersRunIsUntouched(t *testing.T) {
	in := plainInvestigator()
	for seed := range uint64(300) {
		given := variedFailure(seed)
		in.NoteRun(given)
		if !reflect.DeepEqual(given, variedFailure(seed)) {
			t.Fatalf("run %d was changed to %+v", seed, given)
		}
		for _, kept := range in.journeys[given.Journey].bad {
			if want := variedFailure(uint64(kept.startedAt.Unix())); !reflect.DeepEqual(kept.result(), want) {
				t.Fatalf("after run %d, %+v is kept for %+v", seed, kept.result(), want)
			}
		}
	}
}
