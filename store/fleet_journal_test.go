package store

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/fleet/runlog"
)

// sendBacklog reads and confirms all that is on disk.
func (r *fleetRig) sendBacklog(most int) (sent []runlog.Run) {
	for _, left := range r.own.Unconfirmed() {
		for left.Len() > 0 {
			batch := must(r.own.Read(r.t.Context(), left, most))(r.t)
			if len(batch.Runs) > most {
				r.t.Fatalf("a batch of at most %d has %d runs", most, len(batch.Runs))
			}
			if batch.Span.Len() == 0 {
				break
			}
			sent = append(sent, batch.Runs...)
			r.own.Confirm(batch.Span)
			left.First = batch.Span.Last + 1
		}
	}
	return sent
}

func TestANameAlwaysMeansOneRunAndEveryStoredRunIsSent(t *testing.T) {
	type name struct {
		journal string
		number  int64
	}
	for seed := range uint64(3) {
		random := rand.New(rand.NewPCG(seed, 1))
		r := agentAt(t, tempPath(t), "eu")
		given, sent := map[name]alerting.Run{}, map[time.Time]bool{}
		add := func() runlog.Run {
			named := r.own.Add(sampleRun("pay", minute(len(given)), outcomes[random.IntN(2)*2]))
			key := name{named.Journal, named.Number}
			_, taken := given[key]
			if _, follows := given[name{key.journal, key.number - 1}]; taken || !follows && key.number != 1 {
				t.Fatalf("seed %d: a run was named %v", seed, key)
			}
			given[key] = named.Run
			return named
		}
		send := func() {
			for _, got := range r.sendBacklog(1 + random.IntN(9)) {
				if want := given[name{got.Journal, got.Number}]; !reflect.DeepEqual(got.Run, want) {
					t.Fatalf("seed %d: got %+v\nwant %+v", seed, got, want)
				}
				sent[got.Run.StartedAt] = true
			}
		}
		for range 200 {
			switch named := add(); random.IntN(20) {
			case 0:
				r = agentAt(t, r.kill(), "eu")
			case 1:
				r.failToCommit()
			case 2:
				r.whileFull(func() { add() })
			case 3:
				send()
			case 4, 5, 6, 7:
				r.commit()
			case 8, 9, 10, 11:
				r.own.Confirm(span(named.Journal, named.Number, named.Number))
				sent[named.Run.StartedAt] = true
			}
		}
		r.commit()
		send()
		for _, run := range must(r.Runs(t.Context(), alerting.RunQuery{Journey: "pay", Limit: 1000}))(t) {
			if !sent[run.StartedAt] {
				t.Fatalf("seed %d: run %d was never sent", seed, run.ID)
			}
		}
		r.commit()
		if left := agentAt(t, r.kill(), "eu").own.Unconfirmed(); len(left) > 0 {
			t.Errorf("seed %d: after a restart, %v would be sent again", seed, left)
		}
	}
}

func TestOnlyThisLocationsNamedRunsAreSent(t *testing.T) {
	single := idleAt(t, tempPath(t))
	single.AddRun(sampleRun("pay", minute(0), checks.Pass))
	single.commit()
	r := agentAt(t, single.kill(), "eu")
	named := r.own.Add(sampleRun("pay", minute(1), checks.Pass))
	r.commit()

	r = agentAt(t, r.kill(), "us")
	if left := r.own.Unconfirmed(); len(left) > 0 {
		t.Errorf("a copy at another location would send %v", left)
	}
	if sent := agentAt(t, r.kill(), "eu").sendBacklog(10); !reflect.DeepEqual(sent, []runlog.Run{named}) {
		t.Errorf("sent %+v", sent)
	}
}

func TestRunsAreReadBackWithTheirAnswersInBatchesOfBoundedSize(t *testing.T) {
	r := agentAt(t, tempPath(t), "eu")
	var last runlog.Run
	for i := range 6 {
		run := sampleRun("pay", time.Now().Add(time.Duration(i-60)*time.Second), checks.Fail)
		run.Steps[0].Answer = &checks.Answer{Status: 500, Body: strings.Repeat("x", heaviestBatch/4)}
		last = r.own.Add(run)
	}
	if last.Run.Steps[0].Answer == nil {
		t.Fatal("the run to publish has lost its answer")
	}
	r.commit()
	batch := must(r.own.Read(t.Context(), span(last.Journal, 1, 6), 100))(t)
	if batch.Span != span(last.Journal, 1, 4) || len(batch.Runs) != 4 || batch.Runs[3].Run.Steps[0].Answer.Status != 500 {
		t.Errorf("read %v, with %d runs", batch.Span, len(batch.Runs))
	}
}

func TestJournalsGoWhenRetentionHasRemovedTheirRuns(t *testing.T) {
	r := agentAt(t, tempPath(t), "eu")
	var journal string
	for i, outcome := range []checks.Outcome{checks.Pass, checks.Fail, checks.Pass} {
		journal = r.own.Add(sampleRun("pay", minute(i), outcome)).Journal
		r.commitAndCheckpoint()
	}
	if rows := count(t, r.Store, `SELECT count(*) FROM journal_runs`); rows != 1 {
		t.Errorf("one journal has %d rows", rows)
	}
	pruneAll(t, r.Store, &pruner{}, noon.Add(10*day))
	r = agentAt(t, r.kill(), "eu")
	batch := must(r.own.Read(t.Context(), span(journal, 1, 3), 10))(t)
	if batch.Span != span(journal, 1, 3) || len(batch.Runs) != 1 || batch.Runs[0].Number != 2 {
		t.Errorf("with the passes pruned, read %+v", batch)
	}
	pruneAll(t, r.Store, &pruner{}, noon.Add(100*day))
	if rows := count(t, r.Store, `SELECT (SELECT count(*) FROM journal_runs) + (SELECT count(*) FROM journals)`); rows != 0 {
		t.Errorf("%d rows are left", rows)
	}
}

func TestFleetDocumentsAreKeptByKindUntilDeleted(t *testing.T) {
	r := idleAt(t, tempPath(t))
	eu := runlog.Document{Kind: "agent", ID: "eu", JSON: []byte(`{"a":1}`)}
	us := runlog.Document{Kind: "agent", ID: "us", JSON: []byte(`2`)}
	r.internal().SaveDocuments(eu, us, runlog.Document{Kind: "plan", JSON: []byte(`3`)})
	r.commit()
	r.internal().SaveDocuments(runlog.Document{Kind: "agent", ID: "us"})
	r.commit()
	got := must(idleAt(t, r.kill()).internal().Documents(t.Context(), "agent"))(t)
	if !slices.EqualFunc(got, []runlog.Document{eu}, func(a, b runlog.Document) bool { return document(a) == document(b) }) {
		t.Errorf("got %s", document(got))
	}
}
