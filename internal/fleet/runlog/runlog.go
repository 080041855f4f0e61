// Package runlog is what the probes of a fleet ask of their databases, so that no run is lost or counted twice.
//
// An agent numbers its runs in a [Journal]. A hub notes in its [Inbox] which numbers it has had.
// The store does the work. The interfaces are here so that they are no part of what it promises.
package runlog

import (
	"context"
	"encoding/json"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/fleet/bus"
)

// Store is what Store.Fleet of package store returns.
// All here is safe for concurrent use, and waits for the disk only if it takes a context.
type Store interface {
	// OpenJournal is for an agent, and OpenInbox for a hub. Call one of them once, before any run is added.
	OpenJournal(ctx context.Context, location string) (Journal, error)
	OpenInbox(ctx context.Context) (Inbox, error)

	// SaveDocuments queues changes for one transaction. The channel is closed when they are on disk.
	SaveDocuments(documents ...Document) <-chan struct{}
	// Documents reads those of a kind, in the order of their ids.
	Documents(ctx context.Context, kind string) ([]Document, error)
}

// Document is something that a probe keeps about its fleet, such as what a hub knows of an agent. It is never pruned.
type Document struct {
	Kind, ID string
	// JSON is nil to delete the document.
	JSON json.RawMessage
}

// Run is a run with its name. It converts to and from a wire.Run.
type Run struct {
	Journal string
	Number  int64
	Run     alerting.Run
}

// Span is some runs of one journal.
type Span struct {
	Journal string
	Range
}

// Journal numbers an agent's runs, and remembers which of them the stream has. Each start of the agent has a journal of a
// new, random name, so that no crash, backup or copy can give two runs one name.
type Journal interface {
	// Add takes the place of the store's AddRun, and returns the run as it was given, with its name. Numbers start at 1.
	// A run that the store has no room for gets a number all the same.
	Add(run alerting.Run) Run
	// Confirm notes that runs need not be sent again. A crash may forget the last half second of this.
	Confirm(Span)
	// Unconfirmed lists all other runs, oldest first: those of earlier starts at this location, and those that were added just now.
	Unconfirmed() []Span
	// Recent lists all runs of the last few earlier starts, if they were in use during the day before this one.
	Recent() []Span
	// Read reads from the start of a span: at most so many runs, and no more once their answers exceed a few megabytes.
	Read(ctx context.Context, span Span, most int) (Batch, error)
}

// Batch is runs that have been read back, with their kept answers.
type Batch struct {
	// Span is what has been read. Its numbers that Runs lacks no longer exist, so confirm it whole.
	// It is empty if the first of the runs is not on disk yet.
	Span Span
	Runs []Run
}

// Inbox stores a hub's runs. Their names and the lanes' positions go into the same transaction, so a crash keeps or loses them together.
type Inbox interface {
	// Has reports whether a run has been added, now or before a restart.
	Has(location, journal string, number int64) bool
	// Add takes the place of the store's AddRun, and ignores a run that it has. The run's Location says whose journal it is.
	// It returns false if there is no room. The run then does not count as had, and its lane's position stands still until Resume.
	Add(Arrival) (had bool)
	// Advance notes that all of a lane up to a position has been added.
	Advance(lane bus.Lane, to bus.Position)
	// Resume returns the position after which to read a lane: at the start, and again after Add has had no room.
	Resume(lane bus.Lane) bus.Position
	// IsCrowded says that a backlog should wait, since runs come faster than they reach the disk.
	IsCrowded() bool
	// Had returns a copy of the numbers that have been added of a journal.
	Had(location, journal string) Numbers
}

// Arrival is a run that has come to a hub.
type Arrival struct {
	Run
	Lane bus.Lane
	// IsLate says that the run only fills in history. It is never taken for its location's latest.
	IsLate bool
}
