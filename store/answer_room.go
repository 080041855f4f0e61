package store

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"maps"
	"slices"
	"time"
)

const (
	answerBudget     = 128 << 20
	mostAnsweredRuns = 1000 // of one journey
	// firstAnswers is how many of a journey's answers at the start of an incident are the last to go.
	firstAnswers = 3
)

// journeyBudget bounds the bytes of one journey's answers. It leaves room for a few even in a small budget.
func (k *answerKeeper) journeyBudget() int64 { return max(k.budget/32, min(k.budget/2, 1<<20)) }

// answerUse is what a journey's answers take up.
type answerUse struct {
	runs, bytes int64
	// oldest is when the first of the runs started, in Unix milliseconds.
	oldest int64
}

// trim is an order to bring a journey's answers within these bounds, and to delete those that are too old.
type trim struct {
	journey     string
	runs, bytes int64
	// forRoom says that the order is void once all the answers together fit again.
	forRoom bool
}

func (k *answerKeeper) loadUses(ctx context.Context, db querier) error {
	const query = `SELECT journey, count(*), min(started_at),
		sum(size) + (SELECT coalesce(sum(t.size), 0) FROM answer_texts t WHERE t.journey = a.journey) FROM answers a GROUP BY journey`
	uses := map[string]answerUse{}
	var total int64
	err := eachRow(ctx, db, func(rows *sql.Rows) error {
		var journey string
		var use answerUse
		err := rows.Scan(&journey, &use.runs, &use.oldest, &use.bytes)
		uses[journey] = use
		total += use.bytes
		return err
	}, query)
	if err == nil {
		k.uses, k.total = uses, total
	}
	return err
}

func (k *answerKeeper) count(a *queuedAnswers, added answerUse) {
	use := k.uses[a.journey]
	started := a.startedAt.UnixMilli()
	use.runs += added.runs
	use.bytes += added.bytes
	use.oldest = min(cmp.Or(use.oldest, started), started)
	k.uses[a.journey] = use
	k.total += added.bytes
}

// isTooOld takes Unix milliseconds.
func (k *answerKeeper) isTooOld(startedAt int64, now time.Time) bool {
	return k.isOff() || startedAt < now.Add(-k.keep).UnixMilli()
}

func (k *answerKeeper) planExpiry(now time.Time) {
	if now.Before(k.expireAt) || len(k.trims) > 0 {
		return
	}
	k.expireAt = now.Add(pruneRest)
	for journey, use := range k.uses {
		if k.isTooOld(use.oldest, now) {
			k.trims = append(k.trims, trim{journey: journey, runs: use.runs, bytes: use.bytes})
		}
	}
}

// roomy is the total at which enough room has been made.
func (k *answerKeeper) roomy() int64 { return k.budget / 16 * 15 }

// planRoom acts once the budget is spent. It cuts the journeys that have the most down to an equal share, and spares the rest.
func (k *answerKeeper) planRoom() {
	if k.total <= k.budget || len(k.trims) > 0 {
		return
	}
	journeys := slices.SortedFunc(maps.Keys(k.uses), func(a, b string) int { return cmp.Compare(k.uses[a].bytes, k.uses[b].bytes) })
	left := k.roomy()
	for len(journeys) > 1 && k.uses[journeys[0]].bytes <= left/int64(len(journeys)) {
		left -= k.uses[journeys[0]].bytes
		journeys = journeys[1:]
	}
	for _, journey := range slices.Backward(journeys) {
		k.trims = append(k.trims, trim{journey: journey, runs: mostAnsweredRuns, bytes: left / int64(len(journeys)), forRoom: true})
	}
}

// markFirst gives the first answers of a journey's incident their places.
func (k *answerKeeper) markFirst(ctx context.Context, tx preparedTx, journey string) error {
	began, noted := k.queue.onsetOf(journey)
	if !noted {
		return nil
	}
	count, placesBefore := firstAnswers, 0
	if began.recurred {
		count, placesBefore = 1, firstAnswers
	}
	const query = `SELECT run FROM answers WHERE journey = ? AND started_at >= ? AND NOT aside ORDER BY started_at LIMIT ?`
	first, err := documents[int64](ctx, tx, query, journey, began.at.UnixMilli(), count)
	if err != nil {
		return err
	}
	for i, run := range first {
		if err := tx.exec(ctx, `UPDATE answers SET place = ? WHERE run = ? AND place = 0`, placesBefore+i+1, run); err != nil {
			return err
		}
	}
	// An incident is stored before its answers are, so some of them may be yet to come.
	if len(first) == count {
		k.queue.forgetOnset(journey, began)
	}
	return nil
}

// answerRow is a row of answers, without its document.
type answerRow struct {
	run, startedAt, size int64
	place                int
	texts                []int64
}

// byWorth orders a journey's rows, which are given newest first: the first answer of the latest incident, then the newest
// answer, then the other first answers of incidents, then the rest.
func byWorth(rows []answerRow) []answerRow {
	latestFirst := slices.IndexFunc(rows, func(r answerRow) bool { return r.place == 1 })
	rank := func(r answerRow) int {
		switch {
		case latestFirst >= 0 && r.run == rows[latestFirst].run:
			return -1
		case r.run == rows[0].run:
			return 0
		}
		return cmp.Or(r.place, firstAnswers+2)
	}
	return slices.SortedStableFunc(slices.Values(rows), func(a, b answerRow) int { return cmp.Compare(rank(a), rank(b)) })
}

// trimNext carries out one order.
func (k *answerKeeper) trimNext(ctx context.Context, tx preparedTx) error {
	order := k.trims[0]
	k.trims = k.trims[1:]
	if order.forRoom && k.total <= k.roomy() {
		return nil
	}
	if err := k.markFirst(ctx, tx, order.journey); err != nil {
		return err
	}
	rows, textSizes, err := answerRows(ctx, tx, order.journey)
	if err != nil {
		return err
	}

	var kept answerUse
	var goneRuns []int64
	now := time.Now()
	// A text is paid for by the first row to be kept that has it, and then leaves textSizes.
	for _, row := range byWorth(rows) {
		cost := row.size
		for _, id := range row.texts {
			cost += textSizes[id]
		}
		if k.isTooOld(row.startedAt, now) || kept.runs >= order.runs || kept.bytes+cost > order.bytes {
			goneRuns = append(goneRuns, row.run)
			continue
		}
		kept = answerUse{runs: kept.runs + 1, bytes: kept.bytes + cost, oldest: min(cmp.Or(kept.oldest, row.startedAt), row.startedAt)}
		for _, id := range row.texts {
			delete(textSizes, id)
		}
	}
	k.total += kept.bytes - k.uses[order.journey].bytes
	k.uses[order.journey] = kept
	if kept.runs == 0 {
		delete(k.uses, order.journey)
	}

	if err := tx.exec(ctx, `DELETE FROM answers WHERE run IN (SELECT value FROM json_each(?))`, document(goneRuns)); err != nil {
		return err
	}
	goneTexts := slices.Collect(maps.Keys(textSizes))
	return tx.exec(ctx, `DELETE FROM answer_texts WHERE id IN (SELECT value FROM json_each(?))`, document(goneTexts))
}

// answerRows reads a journey's rows, newest first, and the sizes of its texts.
func answerRows(ctx context.Context, db querier, journey string) (all []answerRow, textSizes map[int64]int64, err error) {
	err = eachRow(ctx, db, func(rows *sql.Rows) error {
		var row answerRow
		var texts []byte
		if err := rows.Scan(&row.run, &row.startedAt, &row.size, &row.place, &texts); err != nil {
			return err
		}
		err := json.Unmarshal(texts, &row.texts)
		row.texts = slices.Compact(slices.Sorted(slices.Values(row.texts)))
		all = append(all, row)
		return err
	}, `SELECT run, started_at, size, place, texts FROM answers WHERE journey = ? ORDER BY started_at DESC`, journey)
	if err != nil {
		return nil, nil, err
	}
	textSizes = map[int64]int64{}
	return all, textSizes, eachRow(ctx, db, func(rows *sql.Rows) error {
		var id, size int64
		err := rows.Scan(&id, &size)
		textSizes[id] = size
		return err
	}, `SELECT id, size FROM answer_texts WHERE journey = ?`, journey)
}
