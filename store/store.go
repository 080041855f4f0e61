package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/probe/probe/alerting"
)

// Options says which database to open.
type Options struct {
	// Path names the file, which is created if missing, for its owner alone. It must be on a local disk.
	Path      string
	Retention Retention
	Logger    *slog.Logger
}

// Store is an open database. Its methods are safe for concurrent use.
type Store struct {
	path           string
	logger         *slog.Logger
	writer, reader *sql.DB
	prepared       *preparedReader
	lock           *os.File
	turns          turns
	wake           chan struct{}
	stop           context.CancelFunc
	stopped        chan struct{}
	history        *history
	pruner         pruner
	answers        *answerKeeper

	spareRuns []alerting.Run // only the writer uses it
	// recountAt is when to try a recount again that has failed, or nil.
	recountAt atomic.Pointer[time.Time]

	mu      sync.Mutex
	waiting *batch
	// role is nil on a single probe. Otherwise writing is the batch that is being written, if one is.
	role    role
	writing *batch
	// unsaved lets readers see incidents that are not on disk yet.
	unsaved map[string]*alerting.Incident
	// amendments waits for [Store.TakeAmendments].
	amendments []amendment
	health     Health
	damage     error // once set, nothing more is written
}

// Health reports whether writes reach the disk.
type Health struct {
	// Err and FailingSince are set while writes fail.
	Err          error
	FailingSince time.Time
	// Queued counts the writes that wait, Errors the attempts that failed, and Dropped the writes lost to a full queue.
	Queued          int
	Errors, Dropped int64
}

// Open locks the database for this process, migrates it, and starts the writer. Call Close when done.
func Open(ctx context.Context, options Options) (*Store, error) {
	s, err := openIdle(ctx, options, migrations())
	if err != nil {
		return nil, err
	}
	s.finishRetractions(ctx)
	ctx, s.stop = context.WithCancel(context.WithoutCancel(ctx))
	go s.keepWriting(ctx)
	return s, nil
}

// openIdle is Open without the writer.
func openIdle(ctx context.Context, options Options, scripts []string) (*Store, error) {
	s := &Store{
		path:    options.Path,
		logger:  options.Logger,
		wake:    make(chan struct{}, 1),
		stopped: make(chan struct{}),
		pruner:  pruner{Retention: options.Retention},
		answers: newAnswerKeeper(options.Path, options.Retention),
		waiting: newBatch(),
		unsaved: map[string]*alerting.Incident{},
	}
	if s.logger == nil {
		s.logger = slog.New(slog.DiscardHandler)
	}
	if err := s.open(ctx, scripts); err != nil {
		s.noteDamage(err)
		return nil, errors.Join(fmt.Errorf("database %s: %w", options.Path, explain(err)), s.release())
	}
	return s, nil
}

func (s *Store) open(ctx context.Context, scripts []string) (err error) {
	path := s.path
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return err
	}
	if s.lock, err = lock(path); err != nil {
		return err
	}
	defer lendReserve(s.lock)()
	if err := lookForDamage(ctx, path, true); err != nil {
		return err
	}
	createPrivately(path)
	if s.writer, err = connect(path, "rwc", 1); err != nil {
		return err
	}
	if err := s.migrate(ctx, scripts); err != nil {
		return err
	}
	if s.reader, err = connect(path, "ro", 4); err != nil {
		return err
	}
	s.prepared = &preparedReader{db: s.reader, byQuery: map[string]*sql.Stmt{}}
	s.history, err = loadHistory(ctx, s.reader)
	return err
}

// Close writes what is queued, trying until ctx ends, and closes the database.
func (s *Store) Close(ctx context.Context) error {
	s.stop()
	<-s.stopped
	err := s.flush(ctx, false)
	for isBusy(err) && ctx.Err() == nil {
		err = s.flush(ctx, false)
	}
	if err != nil {
		err = fmt.Errorf("the last writes were lost: %w", err)
	} else {
		// If the checkpoint fails, nothing is lost: the next start reads the last runs again.
		s.noteDamage(s.history.checkpoint(ctx, s.writer))
		s.keepLastAnswers(ctx)
	}
	return errors.Join(err, s.release())
}

func (s *Store) release() error {
	var errs []error
	// The last connection to close merges the write-ahead log into the file, if it may write. A damaged file is left alone.
	connections := []*sql.DB{s.reader, s.writer}
	if s.damaged() != nil {
		slices.Reverse(connections)
	}
	for _, db := range connections {
		if db != nil {
			errs = append(errs, db.Close())
		}
	}
	errs = append(errs, s.turns.close())
	if s.lock != nil {
		errs = append(errs, s.lock.Close())
	}
	return errors.Join(errs...)
}

// Health reports on the writer.
func (s *Store) Health() Health {
	s.mu.Lock()
	defer s.mu.Unlock()
	health := s.health
	health.Queued = len(s.waiting.runs) + len(s.waiting.statements)
	return health
}
