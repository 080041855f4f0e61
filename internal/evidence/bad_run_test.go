package evidence

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	"github.com/probe/probe/checks"
)

// variedFailure is the same for the same seed. Each of its parts is one of two, so runs are alike in some and differ in others.
func variedFailure(seed uint64) checks.Result {
	random := rand.New(rand.NewPCG(seed, 0))
	word := func() string { return fmt.Sprint("word ", random.IntN(2)) }
	answer := func() checks.Answer {
		return checks.Answer{
			URL: word(), Address: word(), Certificate: word(), Body: word(), Title: word(), Text: word(), Error: word(),
			Headers: map[string]string{word(): word()}, Fields: map[string]string{word(): word()},
		}
	}
	r := failure(time.Unix(int64(seed), 0), checks.ClassStatus)
	r.Failure.Message = word()
	r.Certificates = []checks.Certificate{{Subject: word()}}
	r.Steps = make([]checks.StepResult, 1+random.IntN(2))
	last := &r.Steps[len(r.Steps)-1]
	last.Checks = []checks.Check{{Seen: word()}}
	last.Answer = new(answer())
	last.LastPass = &checks.PassingAnswer{Passes: random.IntN(2)}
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
			if want := variedFailure(uint64(kept.StartedAt.Unix())); !reflect.DeepEqual(kept.Result, want) {
				t.Fatalf("after run %d, %+v is kept for %+v", seed, kept.Result, want)
			}
		}
	}
}
