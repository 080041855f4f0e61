package store

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/probe/probe/store/internal/wordpatch"
)

const (
	// Answers have transactions of their own, between the runs'. One ends early for an urgent write, such as an incident,
	// but not before leastSpell: in a wide outage, there always is one.
	answerSpell = flushEvery * 3 / 5
	leastSpell  = 25 * time.Millisecond
	answerRest  = 10 * time.Second
	// diskReserve is the free space that answers leave for runs and incidents: twice the largest write-ahead log.
	diskReserve = 32 << 20
	// A text is shared by the runs of one part in textPeriods of the time that answers are kept, so that it hardly outlives its own.
	textPeriods = 24
	// rowOverhead is what a row is taken to cost beyond its content. It also bounds the number of rows.
	rowOverhead = 256
)

var errDiskNearlyFull = errors.New("its disk has less than 32 MiB free")

// answerKeeper writes and deletes answers. Only the writer uses it.
type answerKeeper struct {
	queue *answerQueue
	// keep is negative if answers are off. budget bounds their bytes.
	keep      time.Duration
	budget    int64
	freeSpace func() int64

	// ready has the answers whose runs are stored, oldest first, but with all that are their journey's first in front.
	ready []*queuedAnswers
	// uses is nil until it has been read from the database. total sums it up.
	uses  map[string]answerUse
	total int64
	// trims has the journeys that are to give up answers. expireAt is when to look for old ones next.
	trims    []trim
	expireAt time.Time

	restUntil time.Time
	failing   bool
}

func newAnswerKeeper(path string, retention Retention) *answerKeeper {
	retention = retention.WithDefaults()
	k := &answerKeeper{
		queue:     newAnswerQueue(),
		keep:      min(retention.Answers, retention.Failures),
		budget:    answerBudget,
		freeSpace: func() int64 { return freeSpace(filepath.Dir(path)) },
	}
	if retention.MaxSize > 0 {
		k.budget = min(k.budget, retention.MaxSize/4)
	}
	return k
}

func (k *answerKeeper) isOff() bool { return k.keep < 0 }

// freeSpace takes a disk that does not say for one with room.
func freeSpace(folder string) int64 {
	var disk syscall.Statfs_t
	if err := syscall.Statfs(folder, &disk); err != nil || disk.Blocks == 0 {
		return diskReserve
	}
	return int64(disk.Bavail) * int64(disk.Bsize) //nolint:unconvert // the types differ from system to system
}

// runsStored takes the answers of a batch, whose first run has been given that id.
func (k *answerKeeper) runsStored(b *batch, firstRun int64) {
	var firsts []*queuedAnswers
	for _, a := range b.answers {
		a.queued.run = firstRun + int64(a.position)
		if a.queued.isFirst {
			firsts = append(firsts, a.queued)
		} else {
			k.ready = append(k.ready, a.queued)
		}
	}
	at := slices.IndexFunc(k.ready, func(a *queuedAnswers) bool { return !a.isFirst })
	if at < 0 {
		at = len(k.ready)
	}
	k.ready = slices.Insert(k.ready, at, firsts...)
}

// keepAnswers works on answers for up to answerSpell. If that fails they go on waiting, and nothing else is affected.
func (s *Store) keepAnswers(ctx context.Context) {
	k := s.answers
	began := time.Now()
	if began.Before(k.restUntil) || s.damaged() != nil {
		return
	}
	hasTime := func() bool {
		spent := time.Since(began)
		return spent < leastSpell || spent < answerSpell && len(s.wake) == 0
	}
	err := k.work(ctx, s.writer, hasTime)
	s.noteDamage(err)
	if err != nil {
		k.restUntil = began.Add(answerRest)
		if !k.failing {
			s.logger.Warn("answers cannot be stored; will try again", "database", s.path, "error", explain(err))
		}
	}
	k.failing = err != nil
}

// keepLastAnswers gives the answers that still wait a second, so that they do not hold up a shutdown.
func (s *Store) keepLastAnswers(ctx context.Context) {
	deadline := time.Now().Add(time.Second)
	hasTime := func() bool { return time.Now().Before(deadline) }
	if len(s.answers.ready) > 0 && s.damaged() == nil {
		s.noteDamage(s.answers.work(ctx, s.writer, hasTime))
	}
}

// work does one transaction's worth. It takes at least one step, so that a stream of other writes cannot starve it.
func (k *answerKeeper) work(ctx context.Context, db *sql.DB, hasTime func() bool) error {
	if k.uses == nil {
		if err := k.loadUses(ctx, db); err != nil {
			return err
		}
	}
	k.planExpiry(time.Now())
	if len(k.ready)+len(k.trims) == 0 {
		return nil
	}
	mayAdd := k.freeSpace() >= diskReserve
	if !mayAdd && len(k.trims) == 0 {
		return errDiskNearlyFull
	}
	// Answers can hold personal data, so what is deleted is also overwritten.
	if _, err := db.ExecContext(ctx, `PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON`); err != nil {
		return err
	}
	written := 0
	err := transact(ctx, db, func(plain *sql.Tx) (err error) {
		tx := withPrepared(plain)
		for more := true; more && err == nil; more = hasTime() {
			k.planRoom()
			switch {
			case len(k.trims) > 0:
				err = k.trimNext(ctx, tx)
			case mayAdd && written < len(k.ready):
				err = k.insert(ctx, tx, k.ready[written])
				written++
			default:
				return nil
			}
		}
		return err
	})
	if err == nil {
		k.queue.remove(k.ready[:written]...)
		k.ready = slices.Delete(k.ready, 0, written)
	} else {
		k.uses, k.trims, k.expireAt = nil, nil, time.Time{} // they count what was rolled back
	}
	finish := `PRAGMA secure_delete = OFF`
	if k.isOff() && len(k.trims) == 0 {
		finish += `; PRAGMA wal_checkpoint(TRUNCATE)`
	}
	_, finishErr := db.ExecContext(ctx, finish)
	return errors.Join(err, finishErr)
}

// storedStep is a stepAnswer as an answers row has it.
type storedStep struct {
	stepPlace
	Answer   textRef           `json:"answer"`
	LastPass textRef           `json:"last_pass"`
	Curl     textRef           `json:"curl"`
	Vars     map[string]string `json:"vars,omitempty"`
	Browser  *storedBrowser    `json:"browser,omitempty"`
}

// textRef is a JSON value: a row of answer_texts, and the words in which the value differs from it.
type textRef struct {
	ID    int64           `json:"id"`
	Patch wordpatch.Patch `json:"patch,omitempty"`
}

func (k *answerKeeper) insert(ctx context.Context, tx preparedTx, a *queuedAnswers) error {
	var (
		steps   []storedStep
		textIDs []int64
	)
	for _, step := range a.steps {
		var refs [3]textRef
		for i, text := range [...]string{compactDocument(step.answer), compactDocument(step.lastPass), compactDocument(step.curl)} {
			var err error
			if refs[i], err = k.storeText(ctx, tx, a, text); err != nil {
				return err
			}
			textIDs = append(textIDs, refs[i].ID)
		}
		stored := storedStep{stepPlace: step.stepPlace, Answer: refs[0], LastPass: refs[1], Curl: refs[2], Vars: step.vars}
		if step.browser != nil {
			var err error
			if stored.Browser, err = k.storeBrowser(ctx, tx, a, *step.browser); err != nil {
				return err
			}
			textIDs = append(textIDs, stored.Browser.Log.ID, stored.Browser.Screenshot.ID)
		}
		steps = append(steps, stored)
	}
	record := compactDocument(steps)
	size := int64(rowOverhead + len(record))
	err := tx.exec(ctx, `REPLACE INTO answers VALUES (?, ?, ?, ?, 0, ?, ?, ?)`,
		a.run, a.journey, a.startedAt.UnixMilli(), a.aside, size, document(textIDs), record)
	if err != nil {
		return err
	}
	k.count(a, answerUse{runs: 1, bytes: size})
	if use := k.uses[a.journey]; use.runs > mostAnsweredRuns || use.bytes > k.journeyBudget() {
		k.trims = append(k.trims, trim{journey: a.journey, runs: mostAnsweredRuns * 7 / 8, bytes: k.journeyBudget() * 7 / 8})
	}
	return k.markFirst(ctx, tx, a.journey)
}

// storeText refers to a text that the journey has from that location, if that differs in little. Otherwise it stores this one.
func (k *answerKeeper) storeText(ctx context.Context, tx preparedTx, a *queuedAnswers, text string) (ref textRef, err error) {
	digest := sha256.Sum256(fmt.Append(nil, k.periodOf(a), a.location, wordpatch.Shape(text)))
	shape := digest[:12]

	var base string
	const latest = `SELECT id, text FROM answer_texts WHERE journey = ? AND shape = ? ORDER BY id DESC LIMIT 1`
	switch err := tx.QueryRowContext(ctx, latest, a.journey, shape).Scan(&ref.ID, &base); {
	case errors.Is(err, sql.ErrNoRows):
	case err != nil:
		return ref, err
	case base == text:
		return ref, nil
	default:
		patch, ok := wordpatch.Between(base, text)
		if ok && len(compactDocument(patch)) <= rowOverhead+len(text)/4 {
			return textRef{ID: ref.ID, Patch: patch}, nil
		}
	}
	return k.insertText(ctx, tx, a, shape, text)
}

func (k *answerKeeper) periodOf(a *queuedAnswers) int64 {
	return a.startedAt.UnixNano() / int64(max(1, k.keep/textPeriods))
}

func (k *answerKeeper) insertText(ctx context.Context, tx preparedTx, a *queuedAnswers, shape []byte, text string) (
	ref textRef, err error,
) {
	size := int64(rowOverhead + len(text))
	k.count(a, answerUse{bytes: size})
	const insert = `INSERT INTO answer_texts (journey, shape, size, text) VALUES (?, ?, ?, ?) RETURNING id`
	err = tx.QueryRowContext(ctx, insert, a.journey, shape, size, text).Scan(&ref.ID)
	return ref, err
}

// compactDocument is like document, but does not spend six bytes on each bracket of an HTML page.
func compactDocument[T any](value T) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // plain structs always encode
	return text.String()
}
