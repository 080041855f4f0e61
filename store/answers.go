package store

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
)

// storedAnswers reads a run's answers. It is one query, so that no deletion can come between a row and its texts.
func storedAnswers(ctx context.Context, db querier, run int64) ([]stepAnswer, error) {
	const query = `SELECT a.document, t.id, t.text FROM answers a, json_each(a.texts) ref
		JOIN answer_texts t ON t.id = ref.value WHERE a.run = ?`
	var record []byte
	texts := map[int64]string{}
	err := eachRow(ctx, db, func(rows *sql.Rows) error {
		var id int64
		var text string
		err := rows.Scan(&record, &id, &text)
		texts[id] = text
		return err
	}, query, run)
	if err != nil || record == nil {
		return nil, err
	}
	var steps []storedStep
	err = json.Unmarshal(record, &steps)
	text := func(ref textRef) []byte { return []byte(ref.Patch.Apply(texts[ref.ID])) }
	answers := make([]stepAnswer, len(steps))
	for i, step := range steps {
		a := &answers[i]
		a.stepPlace, a.vars = step.stepPlace, step.Vars
		var browserErr error
		a.browser, browserErr = step.Browser.read(text)
		err = errors.Join(err, browserErr,
			json.Unmarshal(text(step.Answer), &a.answer),
			json.Unmarshal(text(step.LastPass), &a.lastPass),
			json.Unmarshal(text(step.Curl), &a.curl))
	}
	if err != nil {
		return nil, fmt.Errorf("the answers of run %d cannot be read: %w", run, err)
	}
	return answers, nil
}

// answersOf looks in the queue first, which answers leave only once they are on disk.
func (s *Store) answersOf(ctx context.Context, run *alerting.Run) ([]stepAnswer, error) {
	if s.answers.isTooOld(run.StartedAt.UnixMilli(), time.Now()) {
		return nil, nil
	}
	if answers := s.answers.queue.of(run); answers != nil {
		return answers, nil
	}
	return storedAnswers(ctx, s.reader, run.ID)
}

func (s *Store) addAnswers(ctx context.Context, run *alerting.Run) error {
	answers, err := s.answersOf(ctx, run)
	for _, a := range answers {
		a.putInto(run)
	}
	return err
}

// AnswersKeptFor is how long answers are kept. It is negative if none are.
func (s *Store) AnswersKeptFor() time.Duration { return s.answers.keep }

// AnsweredRuns returns the first and the latest run of an incident that have their answers, for up to five of its journeys.
// For an incident about safety it returns the latest alone.
func (s *Store) AnsweredRuns(ctx context.Context, incident alerting.Incident) ([]alerting.Run, error) {
	if s.answers.isOff() {
		return nil, nil
	}
	return answeredRuns(ctx, s.reader, incident)
}

// AnsweredRuns is as [Store.AnsweredRuns].
func (s *Shared) AnsweredRuns(ctx context.Context, incident alerting.Incident) ([]alerting.Run, error) {
	if s.format < 2 {
		return nil, nil
	}
	return answeredRuns(ctx, s.db, incident)
}

func answeredRuns(ctx context.Context, db *sql.DB, incident alerting.Incident) ([]alerting.Run, error) {
	ids, err := answeredRunIDs(ctx, db, incident)
	if err != nil {
		return nil, err
	}
	var answered []alerting.Run
	for _, id := range ids {
		run, found, err := oneRun(ctx, db, id)
		if err != nil {
			return nil, err
		}
		answers, err := storedAnswers(ctx, db, id)
		if err != nil {
			return nil, err
		}
		for _, a := range answers {
			a.putInto(&run)
		}
		if found && len(answers) > 0 {
			answered = append(answered, run)
		}
	}
	return answered, nil
}

func answeredRunIDs(ctx context.Context, db *sql.DB, i alerting.Incident) ([]int64, error) {
	const (
		mostJourneys = 5
		during       = `SELECT run FROM answers WHERE journey = ?1 AND started_at BETWEEN ?2 AND ?3 AND aside <= ?4 ORDER BY started_at`
		query        = `SELECT coalesce((` + during + ` LIMIT 1), 0), coalesce((` + during + ` DESC LIMIT 1), 0)`
	)
	end := cmp.Or(i.ResolvedAt, time.Now())
	var first, latest int64
	if i.Kind == alerting.Safety {
		// The run began a little before what it left behind was known. It may have gone to a pod.
		from := i.Since.Add(-10 * time.Minute)
		err := db.QueryRowContext(ctx, query, i.Subject, from.UnixMilli(), end.UnixMilli(), true).Scan(&first, &latest)
		return []int64{latest}, err
	}

	troubles := slices.DeleteFunc(slices.Clone(i.Journeys), func(t alerting.Trouble) bool { return t.CheckIn })
	worstFirst := []checks.Outcome{checks.Fail, checks.Slow, checks.Pass}
	slices.SortStableFunc(troubles, func(a, b alerting.Trouble) int {
		return cmp.Compare(slices.Index(worstFirst, a.Outcome), slices.Index(worstFirst, b.Outcome))
	})
	var ids []int64
	for _, t := range troubles[:min(len(troubles), mostJourneys)] {
		from := t.Since
		if i.Recurrences > 0 {
			from = i.Since
		}
		if err := db.QueryRowContext(ctx, query, t.Journey, from.UnixMilli(), end.UnixMilli(), false).Scan(&first, &latest); err != nil {
			return nil, err
		}
		ids = append(ids, first, latest)
	}
	return slices.Compact(ids), nil
}
