package store

import (
	"sync"
	"testing"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/fleet/bus"
	"github.com/probe/probe/internal/fleet/runlog"
)

// fleetRig is an agent's or a hub's store, whose writer the test drives.
type fleetRig struct {
	*Store
	t     *testing.T
	own   runlog.Journal
	inbox runlog.Inbox
}

func idleAt(t *testing.T, path string) *fleetRig {
	t.Helper()
	s := must(openIdle(t.Context(), Options{Path: path}, migrations()))(t)
	t.Cleanup(func() { _ = s.release() })
	return &fleetRig{Store: s, t: t}
}

func agentAt(t *testing.T, path, location string) *fleetRig {
	t.Helper()
	r := idleAt(t, path)
	r.own = must(r.internal().OpenJournal(t.Context(), location))(t)
	return r
}

func hubAt(t *testing.T, path string) *fleetRig {
	t.Helper()
	r := idleAt(t, path)
	r.inbox = must(r.internal().OpenInbox(t.Context()))(t)
	return r
}

// kill loses all that waits, and returns the database's path.
func (r *fleetRig) kill() string {
	r.t.Helper()
	must(0, r.release())(r.t)
	return r.path
}

func (r *fleetRig) commit() {
	r.t.Helper()
	must(0, r.flush(r.t.Context(), false))(r.t)
}

func (r *fleetRig) commitAndCheckpoint() {
	r.t.Helper()
	must(0, r.flush(r.t.Context(), true))(r.t)
}

// failToCommit has a transaction fail at its last run, as on a full disk. At least one run must wait.
func (r *fleetRig) failToCommit() {
	r.t.Helper()
	last := r.history.lastRun + int64(len(r.waiting.runs))
	must(r.writer.ExecContext(r.t.Context(), `INSERT INTO runs VALUES (?, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, x'', NULL)`, last))(r.t)
	if r.flush(r.t.Context(), false) == nil {
		r.t.Fatal("the write did not fail")
	}
	must(r.writer.ExecContext(r.t.Context(), `DELETE FROM runs WHERE id = ?`, last))(r.t)
}

// whileFull runs do while the queue has no room.
func (r *fleetRig) whileFull(do func()) {
	r.writing = &batch{runs: fullOfRuns()}
	do()
	r.writing = nil
}

var fullOfRuns = sync.OnceValue(func() []alerting.Run { return make([]alerting.Run, mostQueuedRuns) })

// receive adds a run to a hub, under the next number of its location.
func (r *fleetRig) receive(run alerting.Run, isLate bool) {
	number := int64(1)
	for r.inbox.Has(run.Location, "j", number) {
		number++
	}
	r.inbox.Add(runlog.Arrival{Run: runlog.Run{Journal: "j", Number: number, Run: run}, Lane: bus.Fresh, IsLate: isLate})
}

func (r *fleetRig) gaps(location string) []runlog.Range {
	had := r.inbox.Had(location, "j")
	return had.Missing(had.Last())
}

func span(journal string, first, last int64) runlog.Span {
	return runlog.Span{Journal: journal, Range: runlog.Range{First: first, Last: last}}
}
