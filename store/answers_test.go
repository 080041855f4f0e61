package store

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
)

// answerRig is a store whose writer the test drives.
type answerRig struct {
	*Store
	t     *testing.T
	began time.Time
	// added has each run as it was added, by its id less one.
	added []alerting.Run
}

func newAnswerRig(t *testing.T, path string, retention Retention) *answerRig {
	t.Helper()
	s := must(openIdle(t.Context(), Options{Path: path, Retention: retention}, migrations()))(t)
	t.Cleanup(func() { _ = s.release() })
	return &answerRig{Store: s, t: t, began: time.Now().UTC().Truncate(time.Second).Add(-time.Hour)}
}

// fail adds a failed run, 100 ms after the last, and returns its id.
func (r *answerRig) fail(journey, body string) int64 {
	run := sampleRun(journey, r.began.Add(time.Duration(len(r.added))*100*time.Millisecond), checks.Fail)
	run.Steps[0].Answer = &checks.Answer{
		Status: 500, URL: "https://shop.test/login", Body: body, Size: len(body),
		Headers: map[string]string{"date": run.StartedAt.Format(time.RFC1123), "x-request-id": rand.Text()},
	}
	run.Steps[0].LastPass = &checks.PassingAnswer{Answer: checks.Answer{Status: 200, Body: "<p>Welcome</p>"}, At: r.began}
	run.Steps[0].Curl = "curl 'https://shop.test/login'"
	run.Vars = map[string]string{"sku": rand.Text()}
	run.ID = int64(len(r.added) + 1)
	r.AddRun(run)
	r.added = append(r.added, run)
	return run.ID
}

func (r *answerRig) flushRuns() {
	r.t.Helper()
	must(0, r.flush(r.t.Context(), false))(r.t)
}

func (r *answerRig) drain() {
	r.t.Helper()
	r.flushRuns()
	must(0, r.answers.work(r.t.Context(), r.writer, func() bool { return true }))(r.t)
}

// has reports whether a run has its answers. They must be its own, to the letter.
func (r *answerRig) has(id int64) bool {
	r.t.Helper()
	got, found, err := r.Run(r.t.Context(), id)
	if !found || err != nil {
		r.t.Fatalf("run %d is lost: %v", id, err)
	}
	if got.Steps[0].Answer != nil && !reflect.DeepEqual(got, r.added[id-1]) {
		r.t.Fatalf("run %d has %+v, but got %+v", id, got.Steps[0].Answer, r.added[id-1].Steps[0].Answer)
	}
	return got.Steps[0].Answer != nil
}

func (r *answerRig) number(query string) (n int64) {
	r.t.Helper()
	must(0, r.writer.QueryRowContext(r.t.Context(), query).Scan(&n))(r.t)
	return n
}

// openIncident says that an incident began with the given run.
func (r *answerRig) openIncident(first int64) alerting.Incident {
	run := r.added[first-1]
	i := alerting.Incident{
		ID: fmt.Sprint(first), Kind: alerting.Availability, Since: run.StartedAt, OpenedAt: run.StartedAt,
		Journeys: []alerting.Trouble{{Journey: run.Journey, Outcome: checks.Fail, Since: run.StartedAt}},
	}
	r.Save(alerting.Changes{Incidents: []alerting.Incident{i}})
	<-r.wake
	return i
}

func noise(size int) string {
	var text strings.Builder
	for text.Len() < size {
		text.WriteString(rand.Text() + " ")
	}
	return text.String()
}

func TestAnswersThatRepeatAreStoredOnceAndEachRunGetsItsOwnBack(t *testing.T) {
	r := newAnswerRig(t, tempPath(t), Retention{})
	page := "<html>" + noise(8000)
	for range 100 {
		r.fail("buy", page+"<p>Ray ID: "+rand.Text()+"</p>\x00\"é"+page[:500]+rand.Text())
	}
	r.flushRuns()
	if !r.has(1) {
		t.Error("an answer is missing while it waits")
	}
	r.drain()
	for id := range int64(100) {
		if !r.has(id + 1) {
			t.Fatalf("run %d has no answer", id+1)
		}
	}
	// The runs may straddle two periods.
	if texts := r.number(`SELECT count(*) FROM answer_texts`); texts > 6 || r.answers.queue.weight != 0 {
		t.Errorf("%d texts are stored, and %d bytes wait", texts, r.answers.queue.weight)
	}
	if listed := must(r.Runs(t.Context(), alerting.RunQuery{Journey: "buy", Limit: 1}))(t); listed[0].Steps[0].Answer != nil {
		t.Error("a list of runs has answers")
	}
}

func TestOnlyTheStepsThatDidNotPassKeepTheirAnswers(t *testing.T) {
	for outcome, want := range map[checks.Outcome][]stepPlace{
		checks.Pass: {{Index: 1, Cleanup: true}},
		checks.Slow: {{Index: 0}, {Index: 1, Cleanup: true}},
		checks.Fail: {{Index: 1}, {Index: 1, Cleanup: true}},
	} {
		step := checks.StepResult{Answer: &checks.Answer{}}
		shared := []checks.StepResult{{Answer: step.Answer, Duration: time.Second}, step}
		run := alerting.Run{Result: checks.Result{
			Outcome: outcome, Steps: shared,
			Cleanup: []checks.CleanupResult{{StepResult: step}, {StepResult: step, Failure: &checks.Failure{}}},
		}}
		var got []stepPlace
		for _, a := range takeAnswers(&run) {
			got = append(got, a.stepPlace)
		}
		if !reflect.DeepEqual(got, want) || run.Steps[0].Answer != nil || run.Cleanup[0].Answer != nil || shared[0].Answer == nil {
			t.Errorf("%s: took %v, want %v, and left %+v", outcome, got, want, run)
		}
	}
}

func TestANoisyJourneyPushesOutNeitherAQuietOneNorTheStartOfItsIncident(t *testing.T) {
	r := newAnswerRig(t, tempPath(t), Retention{MaxSize: 2 << 20})
	quiet := r.fail("quiet", noise(4000))
	blip := r.fail("noisy", noise(4000))
	first := r.fail("noisy", noise(4000))
	incident := r.openIncident(first)
	var last int64
	for range 300 {
		last = r.fail("noisy", noise(4000))
	}
	r.drain()
	if !r.has(quiet) || r.has(blip) || !r.has(first) || !r.has(first+2) || r.has(first+3) || !r.has(last) {
		t.Errorf("kept: quiet %v, blip %v, first %v, last %v", r.has(quiet), r.has(blip), r.has(first), r.has(last))
	}
	if runs := must(r.AnsweredRuns(t.Context(), incident))(t); len(runs) != 2 || runs[0].ID != first || runs[1].ID != last {
		t.Errorf("the incident leads to %d runs", len(runs))
	}
}

func TestManyJourneysWithEverDifferentAnswersShareTheBudget(t *testing.T) {
	const journeys, budget = 100, 2 << 20
	r := newAnswerRig(t, tempPath(t), Retention{MaxSize: 4 * budget})
	for round := range 12 {
		for j := range journeys {
			if id := r.fail(fmt.Sprint("j", j), noise(4000)); round == 0 {
				r.openIncident(id)
			}
		}
		r.drain()
	}
	stored := r.number(`SELECT (SELECT sum(size) FROM answers) + (SELECT sum(size) FROM answer_texts)`)
	file := r.number(`SELECT page_count * page_size FROM pragma_page_count, pragma_page_size`)
	if stored != r.answers.total || stored > budget || file > 2*budget {
		t.Errorf("%d bytes are stored and %d counted, in a file of %d", stored, r.answers.total, file)
	}
	for j := range int64(journeys) {
		if !r.has(j+1) || !r.has(11*journeys+j+1) {
			t.Fatalf("journey %d lost its first or its latest answer", j)
		}
	}
}

func TestOldAnswersGoAndOffLeavesNoTraceInTheFile(t *testing.T) {
	path := tempPath(t)
	r := newAnswerRig(t, path, Retention{})
	old := r.fail("buy", "ada@example.com "+noise(9000))
	r.began = time.Now().UTC().Truncate(time.Second)
	recent := r.fail("buy", "grace@example.com "+noise(9000))
	r.drain()
	reopen := func(answers time.Duration) {
		must(0, r.release())(t)
		r.Store = newAnswerRig(t, path, Retention{Answers: answers}).Store
		r.drain()
	}

	reopen(30 * time.Minute)
	if r.has(old) || !r.has(recent) || r.number(`SELECT count(*) FROM answer_texts`) != 3 {
		t.Errorf("kept: old %v, recent %v", r.has(old), r.has(recent))
	}
	reopen(-1)
	r.fail("buy", "linus@example.com")
	r.drain()
	for _, name := range []string{path, path + "-wal"} {
		if bytes.Contains(must(os.ReadFile(name))(t), []byte("@example.com")) {
			t.Errorf("%s still holds an answer", name)
		}
	}
}

func TestAnswersThatCannotBeWrittenCostNoRunAndNoIncident(t *testing.T) {
	r := newAnswerRig(t, tempPath(t), Retention{})
	room := r.answers.freeSpace
	exec := func(query string) { must(r.writer.ExecContext(t.Context(), query))(t) }
	for _, fault := range []struct{ begin, end func() }{
		{func() { r.answers.freeSpace = func() int64 { return 1 << 20 } }, func() { r.answers.freeSpace = room }},
		{
			func() { exec(fmt.Sprint(`PRAGMA max_page_count = `, r.number(`PRAGMA page_count`)+3)) },
			func() { exec(`PRAGMA max_page_count = 1000000`) },
		},
	} {
		fault.begin()
		stored := r.number(`SELECT count(*) FROM answers`)
		var id int64
		for range 2 {
			id = r.fail("buy", noise(60_000))
			r.openIncident(id)
			r.flushRuns()
			r.keepAnswers(t.Context())
		}
		if !r.answers.failing || r.Health().Err != nil || r.number(`SELECT count(*) FROM answers`) != stored || !r.has(id) {
			t.Errorf("answers fail: %v; the rest: %v", r.answers.failing, r.Health().Err)
		}
		fault.end()
		r.answers.restUntil = time.Time{}
		r.drain()
		if r.number(`SELECT count(*) FROM answers`) != stored+2 || !r.has(id) {
			t.Error("the answers that waited were not written")
		}
	}
}

func TestAnswersWaitWithinBoundsForAStuckDiskAndFindTheirRunsAgain(t *testing.T) {
	r := newAnswerRig(t, tempPath(t), Retention{})
	body := noise(100_000)
	first := r.fail("noisy", body)
	failed := r.waiting
	r.waiting = newBatch()
	for range 1000 {
		r.fail("noisy", body)
	}
	quiet := r.fail("quiet", "its own")
	r.settle(failed, os.ErrDeadlineExceeded)
	if weight := r.answers.queue.weight; weight > crowdedQueue+2*len(body) {
		t.Errorf("%d bytes wait", weight)
	}
	r.drain()
	if !r.has(first) || !r.has(first+1) || r.has(quiet-1) || !r.has(quiet) {
		t.Errorf("kept: first %v, quiet %v", r.has(first), r.has(quiet))
	}
}

func TestInAWideOutageEachJourneysFirstAnswerIsWrittenBeforeAnyRepeat(t *testing.T) {
	const journeys = 20
	r := newAnswerRig(t, tempPath(t), Retention{})
	r.fail("recovered", "an earlier outage")
	passed := sampleRun("recovered", r.began, checks.Pass)
	r.AddRun(passed)
	r.added = append(r.added, passed)
	r.drain()

	body := noise(100_000)
	for range 200 {
		r.fail("noisy", body)
	}
	firsts := []int64{r.fail("recovered", "a new outage")}
	for j := range journeys {
		firsts = append(firsts, r.fail(fmt.Sprint("j", j), "its first"))
	}
	r.flushRuns()
	steps := len(firsts) // and one more, for the first of noisy
	must(0, r.answers.work(t.Context(), r.writer, func() bool { steps--; return steps >= 0 }))(t)
	for _, id := range firsts {
		if r.number(fmt.Sprint(`SELECT count(*) FROM answers WHERE run = `, id)) != 1 {
			t.Fatalf("the first answer of %s is not on disk", r.added[id-1].Journey)
		}
	}
}

func TestRepeatsLeaveRoomInACrowdedQueueForJourneysThatFailLater(t *testing.T) {
	r := newAnswerRig(t, tempPath(t), Retention{})
	const journeys = 60
	for j := range journeys {
		r.fail(fmt.Sprint("j", j), "its first")
	}
	r.drain()
	body := strings.Repeat("a", fullQueue/(journeys-10))
	for j := range journeys {
		r.fail(fmt.Sprint("j", j), body)
	}
	late := r.fail("late", "its first")
	if r.flushRuns(); !r.has(late) {
		t.Error("the first answer of a journey was given up for the repeats of others")
	}
}

func TestARunThatCanBeReadHasItsAnswerWhileTheWriterWorks(t *testing.T) {
	r := &answerRig{Store: open(t, tempPath(t)), t: t, began: time.Now().UTC().Truncate(time.Second)}
	for range 30 {
		id := r.fail("buy", noise(2000))
		await(t, r.journal())
		if !r.has(id) || !r.has(max(1, id-1)) {
			t.Fatalf("run %d or the one before it has no answer", id)
		}
	}
}

// BenchmarkAnswersOfManyFailingJourneys stores an 8 kB answer that is like no other, with the budget spent.
func BenchmarkAnswersOfManyFailingJourneys(b *testing.B) {
	s, err := openIdle(b.Context(), Options{Path: b.TempDir() + "/probe.db"}, migrations())
	if err != nil {
		b.Fatal(err)
	}
	defer func() { _ = s.release() }()
	r := &answerRig{Store: s, began: time.Now().Add(-time.Hour)}
	add := func() {
		if id := r.fail(fmt.Sprint("j", len(r.added)%2000), noise(8000)); id%200 == 0 {
			err := errors.Join(s.flush(b.Context(), false), s.answers.work(b.Context(), s.writer, func() bool { return true }))
			if err != nil {
				b.Fatal(err)
			}
		}
	}
	for range 16_000 {
		add()
	}
	for b.Loop() {
		add()
	}
	if file, err := os.Stat(s.path); err == nil {
		b.ReportMetric(float64(file.Size())/(1<<20), "MiB-file")
	}
}
