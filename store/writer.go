package store

import (
	"cmp"
	"context"
	"database/sql"
	"slices"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/checkpoints"
	"github.com/probe/probe/internal/goroutines/wakeup"
)

const (
	flushEvery      = 500 * time.Millisecond
	checkpointEvery = checkpoints.Every
	// The bounds hold a minute of runs at a thousand a second, and more incidents than a long outage makes.
	mostQueuedRuns       = 60_000
	mostQueuedStatements = 100_000
	// A batch's slice of runs is used again, unless a backlog has made it larger than this.
	mostSpareRuns = 2000
)

// statement is a write to the journal. A later one with the same key replaces it while it waits.
type statement struct {
	key      string
	query    string
	args     []any
	incident *alerting.Incident
	// unsynced marks a write that comes with every run. Like a run, it need not survive a power cut.
	unsynced bool
	// recounts marks a change to the retractions, which the totals must follow.
	recounts bool
}

// batch is what goes into one transaction.
type batch struct {
	runs       []alerting.Run
	answers    []batchedAnswers
	statements []statement
	positions  map[string]int
	stored     []chan struct{} // more than one after a failure has merged batches
	// numbered has the names of an agent's runs, and late the positions of a hub's late runs, in order.
	numbered []numberedRuns
	late     []int
}

// batchedAnswers ties a run's answers to its position in a batch, from which its id follows.
type batchedAnswers struct {
	position int
	queued   *queuedAnswers
}

func newBatch() *batch { return &batch{positions: map[string]int{}} }

func (b *batch) add(st statement) (fits bool) {
	if _, replaces := b.positions[st.key]; !replaces && len(b.statements) >= mostQueuedStatements {
		return false
	}
	b.put(st)
	return true
}

// put adds a statement even to a full batch.
func (b *batch) put(st statement) {
	if i, ok := b.positions[st.key]; ok {
		b.statements[i] = st
		return
	}
	b.positions[st.key] = len(b.statements)
	b.statements = append(b.statements, st)
}

// AddRun queues a run. It is on disk within a second, unless writes are failing.
// The answers of its steps that did not pass follow it, as far as there is room for them.
func (s *Store) AddRun(run alerting.Run) {
	answers := takeAnswers(&run)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.queueRun(&run, answers, false)
}

// queueRun needs s.mu.
func (s *Store) queueRun(run *alerting.Run, answers []stepAnswer, isLate bool) (fits bool) {
	if run.Outcome == checks.Pass && run.Target == "" && !isLate {
		s.answers.queue.notePass(run)
	}
	if s.heldRuns() >= mostQueuedRuns {
		s.health.Dropped++
		return false
	}
	b := s.waiting
	if len(answers) > 0 && !s.answers.isOff() {
		if queued := s.answers.queue.admit(run, answers, isLate); queued != nil {
			b.answers = append(b.answers, batchedAnswers{len(b.runs), queued})
		}
	}
	if isLate {
		b.late = append(b.late, len(b.runs))
	}
	b.runs = append(b.runs, *run)
	return true
}

// heldRuns needs s.mu. In a fleet it counts the runs that a failed write would put back, so that none is dropped once it is queued.
func (s *Store) heldRuns() int {
	if s.writing == nil {
		return len(s.waiting.runs)
	}
	return len(s.waiting.runs) + len(s.writing.runs)
}

// journal queues statements for one transaction, to begin at once. The channel is closed when they are on disk.
func (s *Store) journal(statements ...statement) <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, st := range statements {
		if !s.waiting.add(st) {
			s.health.Dropped++
		} else if st.incident != nil {
			s.unsaved[st.incident.ID] = st.incident
		}
	}
	if len(s.waiting.stored) == 0 {
		s.waiting.stored = []chan struct{}{make(chan struct{})}
	}
	if s.health.Err == nil {
		wakeup.Send(s.wake)
	}
	return s.waiting.stored[0]
}

func (s *Store) keepWriting(ctx context.Context) {
	defer close(s.stopped)
	ticker := time.NewTicker(flushEvery)
	defer ticker.Stop()
	checkpointAt := time.Now().Add(checkpointEvery)
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		case <-s.wake:
		}
		checkpoint := time.Now().After(checkpointAt)
		// Close does not interrupt this, since nobody could tell whether a cancelled commit happened.
		err := s.flush(context.WithoutCancel(ctx), checkpoint)
		if err == nil && checkpoint {
			checkpointAt = time.Now().Add(checkpointEvery)
		}
		// Pruning goes on while writes fail, since on a full disk it may free the only room there is.
		s.prune(context.WithoutCancel(ctx))
		s.keepAnswers(context.WithoutCancel(ctx))
	}
}

// flush writes the waiting batch, or puts it back to be tried again.
func (s *Store) flush(ctx context.Context, checkpoint bool) error {
	s.mu.Lock()
	b := s.waiting
	if s.role != nil {
		for _, st := range s.role.takeChanges() {
			b.put(st)
		}
	}
	if len(b.runs)+len(b.statements)+len(b.stored) == 0 && !checkpoint && !s.isRecountDue() && s.health.Err == nil && s.damage == nil {
		s.mu.Unlock()
		return nil
	}
	s.waiting = newBatch()
	s.waiting.runs = s.spareRuns
	s.spareRuns = nil
	if s.role != nil {
		s.writing = b
	}
	s.mu.Unlock()

	err := s.write(ctx, b)
	if err == nil {
		s.followRetractions(ctx, b)
	}
	s.settle(b, err)
	if err == nil && cap(b.runs) <= mostSpareRuns {
		clear(b.runs)
		s.spareRuns = b.runs[:0]
	}
	if err == nil && checkpoint {
		if err = s.history.checkpoint(ctx, s.writer); err != nil {
			s.settle(newBatch(), err)
		}
	}
	return err
}

func (s *Store) write(ctx context.Context, b *batch) error {
	if err := s.damaged(); err != nil {
		return err
	}
	// Either setting survives a crash of probe. Only the slower survives a power cut, which runs need not.
	durability := `PRAGMA synchronous = NORMAL`
	if slices.ContainsFunc(b.statements, func(st statement) bool { return !st.unsynced }) {
		durability = `PRAGMA synchronous = FULL`
	}
	if _, err := s.writer.ExecContext(ctx, durability); err != nil {
		return err
	}
	appending := s.history.beginAppend()
	err := transact(ctx, s.writer, func(tx *sql.Tx) error {
		prepared := withPrepared(tx)
		for _, st := range b.statements {
			if err := prepared.exec(ctx, st.query, st.args...); err != nil {
				return err
			}
		}
		if err := b.writeNumbers(ctx, tx, s.history.lastRun+1); err != nil {
			return err
		}
		return appending.insert(ctx, tx, b)
	})
	if err != nil {
		appending.rolledBack()
		return err
	}
	s.answers.runsStored(b, s.history.lastRun+1)
	appending.committed(b.runs)
	s.amend(appending.amendments)
	return nil
}

// settle records how writing a batch went. It puts a failed batch back, and tells those who wait for a written one.
func (s *Store) settle(b *batch, err error) {
	s.noteDamage(err)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.writing = nil
	if err != nil {
		err = cmp.Or(s.damage, err)
		s.requeue(b)
		s.health.Errors++
		if s.health.Err == nil {
			s.health.FailingSince = time.Now()
			s.logger.Error("cannot write to the database; holding writes in memory", "error", err)
		}
		s.health.Err = err
		return
	}
	if s.health.Err != nil {
		s.logger.Info("writing to the database again")
	}
	s.health.Err, s.health.FailingSince = nil, time.Time{}
	for _, st := range b.statements {
		if st.incident != nil && s.unsaved[st.incident.ID] == st.incident {
			delete(s.unsaved, st.incident.ID)
		}
	}
	for _, stored := range b.stored {
		close(stored)
	}
}

// requeue puts a failed batch in front of what has arrived since.
func (s *Store) requeue(b *batch) {
	newer := s.waiting
	room := min(len(newer.runs), mostQueuedRuns-len(b.runs))
	for _, a := range newer.answers {
		if a.position < room {
			b.answers = append(b.answers, batchedAnswers{len(b.runs) + a.position, a.queued})
		} else {
			s.answers.queue.remove(a.queued)
		}
	}
	for _, n := range newer.numbered {
		b.numbered = append(b.numbered, numberedRuns{len(b.runs) + n.position, n.Span})
	}
	for _, position := range newer.late {
		b.late = append(b.late, len(b.runs)+position)
	}
	b.runs = append(b.runs, newer.runs[:room]...)
	s.health.Dropped += int64(len(newer.runs) - room)
	for _, st := range newer.statements {
		if !b.add(st) {
			s.health.Dropped++
		}
	}
	b.stored = append(b.stored, newer.stored...)
	s.waiting = b
}
