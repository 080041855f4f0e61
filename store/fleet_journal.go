package store

import (
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"slices"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/fleet/runlog"
)

// heaviestBatch bounds the answers of the runs that are read back at once.
const heaviestBatch = 4 << 20

// mostRecent bounds the earlier journals that a hub is told of.
const mostRecent = 10

// ownJournal is what an agent knows of one of its journals.
type ownJournal struct {
	Name      string
	Last      int64
	Confirmed runlog.Numbers
	ChangedAt int64
	changed   bool
}

// agentJournals is a [runlog.Journal].
type agentJournals struct {
	internalStore
	location string
	// all has the journals with runs to send, oldest first, and last of all the current one.
	all     []*ownJournal
	current *ownJournal
	recent  []runlog.Span
}

func (s internalStore) OpenJournal(ctx context.Context, location string) (runlog.Journal, error) {
	// The journals of another location came with a copy of its database, and are for that location to send.
	const query = `SELECT json_object('Name', journal, 'Last', max(last_number), 'Confirmed', json(numbers), 'ChangedAt', changed_at)
		FROM journals JOIN journal_runs USING (journal) WHERE own AND location = ? GROUP BY journal ORDER BY min(first_run)`
	earlier, err := documents[*ownJournal](ctx, s.reader, query, location)
	if err != nil {
		return nil, s.explainRead(err)
	}
	a := &agentJournals{internalStore: s, location: location, current: &ownJournal{Name: rand.Text()[:16]}}
	for _, j := range earlier[max(0, len(earlier)-mostRecent):] {
		if time.Since(time.UnixMilli(j.ChangedAt)) < 24*time.Hour {
			a.recent = append(a.recent, runlog.Span{Journal: j.Name, Range: runlog.Range{First: 1, Last: j.Last}})
		}
	}
	a.all = slices.DeleteFunc(earlier, func(j *ownJournal) bool { return len(j.Confirmed.Missing(j.Last)) == 0 })
	a.all = append(a.all, a.current)
	return a, s.take(a)
}

func (a *agentJournals) Add(run alerting.Run) runlog.Run {
	named := runlog.Run{Journal: a.current.Name, Run: run}
	answers := takeAnswers(&run)
	a.mu.Lock()
	defer a.mu.Unlock()
	a.current.Last++
	named.Number = a.current.Last
	if a.queueRun(&run, answers, false) {
		a.current.changed = true
		a.waiting.number(named.Journal, named.Number)
	}
	return named
}

func (a *agentJournals) Confirm(span runlog.Span) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, j := range a.all {
		if j.Name != span.Journal {
			continue
		}
		j.Confirmed.Add(runlog.Range{First: span.First, Last: min(span.Last, j.Last)})
		j.changed = true
		if len(j.Confirmed) > mostRanges {
			// To send runs again does no harm. The oldest are spared, so that the backlog's progress is never forgotten.
			j.Confirmed = slices.Delete(j.Confirmed, mostRanges-1, mostRanges)
		}
	}
}

func (a *agentJournals) Unconfirmed() []runlog.Span {
	a.mu.Lock()
	defer a.mu.Unlock()
	var spans []runlog.Span
	for _, j := range a.all {
		for _, missing := range j.Confirmed.Missing(j.Last) {
			spans = append(spans, runlog.Span{Journal: j.Name, Range: missing})
		}
	}
	return spans
}

func (a *agentJournals) Recent() []runlog.Span { return a.recent }

func (a *agentJournals) takeChanges() (changes []statement) {
	for _, j := range a.all {
		if j.changed {
			changes = append(changes, journalKey{true, a.location, j.Name}.save(j.Confirmed, time.Now()))
			j.changed = false
		}
	}
	return changes
}

func (a *agentJournals) Read(ctx context.Context, span runlog.Span, most int) (runlog.Batch, error) {
	span.Last = max(span.First-1, min(span.Last, a.settledThrough(span)))
	const query = `SELECT ` + runColumns + `, n.first_number - n.first_run + r.id FROM journal_runs n
		CROSS JOIN runs r
			ON r.id BETWEEN n.first_run + max(?2 - n.first_number, 0) AND n.first_run + min(?3, n.last_number) - n.first_number
		` + runJoins + ` WHERE n.journal = ?1 AND n.first_number <= ?3 AND n.last_number >= ?2 ORDER BY n.first_number, r.id LIMIT ?4`
	most = max(most, 1)
	batch := runlog.Batch{Span: span}
	scanner := runScanner{}
	err := eachRow(ctx, a.reader, func(rows *sql.Rows) (err error) {
		named := runlog.Run{Journal: span.Journal}
		named.Run, err = scanner.scanWith(rows, &named.Number)
		batch.Runs = append(batch.Runs, named)
		return err
	}, query, span.Journal, span.First, span.Last, most)
	weight := 0
	for i := 0; i < len(batch.Runs) && err == nil; i++ {
		var added int
		added, err = a.restore(ctx, &batch.Runs[i].Run)
		if weight += added; weight > heaviestBatch || i+1 == most {
			batch.Runs, batch.Span.Last = batch.Runs[:i+1], batch.Runs[i].Number
		}
	}
	if err != nil {
		return runlog.Batch{}, fmt.Errorf("read runs to send them again: %w", err)
	}
	return batch, nil
}

// settledThrough is the number up to which each run of a span's journal is on disk, or never will be.
func (a *agentJournals) settledThrough(span runlog.Span) int64 {
	if span.Journal != a.current.Name {
		return span.Last
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, b := range [...]*batch{a.writing, a.waiting} {
		if b != nil && len(b.numbered) > 0 {
			return b.numbered[0].First - 1
		}
	}
	return a.current.Last
}

// restore makes a stored run as it was when it was added, and returns the weight of its answers.
func (a *agentJournals) restore(ctx context.Context, r *alerting.Run) (weight int, err error) {
	if r.Excuse == alerting.Retracted {
		r.Excuse = "" // a hub has retractions of its own
	}
	var answers []stepAnswer
	if r.Outcome != checks.Pass || len(r.Cleanup) > 0 {
		answers, err = a.answersOf(ctx, r)
	}
	for _, answer := range answers {
		answer.putInto(r)
		weight += answer.weight()
	}
	r.ID = 0
	return weight, err
}

// numberedRuns gives the numbers of a batch's runs, from a position on.
type numberedRuns struct {
	position int
	runlog.Span
}

// number names the batch's last run.
func (b *batch) number(journal string, number int64) {
	position := len(b.runs) - 1
	if len(b.numbered) > 0 {
		if n := &b.numbered[len(b.numbered)-1]; n.Last+1 == number && n.position+int(n.Len()) == position {
			n.Last = number
			return
		}
	}
	b.numbered = append(b.numbered, numberedRuns{position, runlog.Span{Journal: journal, Range: runlog.Range{First: number, Last: number}}})
}

// writeNumbers takes the id of the batch's first run. A journal needs a second row only after a run has been dropped.
func (b *batch) writeNumbers(ctx context.Context, tx *sql.Tx, firstRun int64) error {
	const query = `REPLACE INTO journal_runs
		SELECT ?1, coalesce(first_number, ?2), ?3, coalesce(first_run, ?4) FROM (SELECT 1)
		LEFT JOIN journal_runs ON journal = ?1 AND last_number + 1 = ?2 AND first_run - first_number = ?4 - ?2`
	for _, n := range b.numbered {
		if _, err := tx.ExecContext(ctx, query, n.Journal, n.First, n.Last, firstRun+int64(n.position)); err != nil {
			return err
		}
	}
	return nil
}
