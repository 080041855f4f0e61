package store

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/probe/probe/internal/fleet/bus"
	"github.com/probe/probe/internal/fleet/runlog"
)

const (
	// mostJournals bounds the journals that a hub remembers of one location. Each start of an agent makes one.
	mostJournals = 2000
	// crowdedRuns leaves most of the queue to fresh runs.
	crowdedRuns  = mostQueuedRuns / 4
	positionKind = "lane position"
)

// hadJournal is what a hub has had of one journal.
type hadJournal struct {
	Location, Name string
	Numbers        runlog.Numbers
	// ChangedAt is in Unix milliseconds.
	ChangedAt int64
}

type laneState struct {
	position bus.Position
	changed  bool
	// isStuck says that a run has been dropped, and the position must stay before it.
	isStuck bool
}

// hubInbox is a [runlog.Inbox]. It includes the runs that wait to be written.
type hubInbox struct {
	internalStore
	// had is by location and journal.
	had map[string]map[string]*hadJournal
	// changed has nil for a journal that has been forgotten.
	changed map[journalKey]*hadJournal
	lanes   map[bus.Lane]laneState
}

func (s internalStore) OpenInbox(ctx context.Context) (runlog.Inbox, error) {
	in := &hubInbox{
		internalStore: s,
		had:           map[string]map[string]*hadJournal{}, changed: map[journalKey]*hadJournal{}, lanes: map[bus.Lane]laneState{},
	}
	const query = `SELECT json_object('Location', location, 'Name', journal, 'Numbers', json(numbers), 'ChangedAt', changed_at)
		FROM journals WHERE NOT own`
	journals, err := documents[*hadJournal](ctx, s.reader, query)
	if err != nil {
		return nil, s.explainRead(err)
	}
	for _, j := range journals {
		in.remember(j)
	}
	positions, err := s.Documents(ctx, positionKind)
	if err != nil {
		return nil, err
	}
	for _, d := range positions {
		var lane laneState
		if err := json.Unmarshal(d.JSON, &lane.position); err != nil {
			return nil, s.explainRead(err)
		}
		in.lanes[bus.Lane(d.ID)] = lane
	}
	if err := s.take(in); err != nil {
		return nil, err
	}
	s.history.isHub.Store(true)
	return in, nil
}

// remember makes room, if it must, by forgetting the location's journal that has been quiet for longest.
func (in *hubInbox) remember(j *hadJournal) {
	if in.had[j.Location] == nil {
		in.had[j.Location] = map[string]*hadJournal{}
	}
	journals := in.had[j.Location]
	if len(journals) >= mostJournals {
		byChange := func(a, b *hadJournal) int { return int(a.ChangedAt - b.ChangedAt) }
		oldest := slices.MinFunc(slices.Collect(maps.Values(journals)), byChange)
		delete(journals, oldest.Name)
		in.changed[journalKey{false, j.Location, oldest.Name}] = nil
	}
	journals[j.Name] = j
}

func (in *hubInbox) Has(location, journal string, number int64) bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	j := in.had[location][journal]
	return j != nil && j.Numbers.Has(number)
}

func (in *hubInbox) Add(a runlog.Arrival) (had bool) {
	run := &a.Run.Run
	answers := takeAnswers(run)
	in.mu.Lock()
	defer in.mu.Unlock()
	j := in.had[run.Location][a.Journal]
	if j != nil && j.Numbers.Has(a.Number) {
		return true
	}
	if !in.queueRun(run, answers, a.IsLate) {
		lane := in.lanes[a.Lane]
		lane.isStuck = true
		in.lanes[a.Lane] = lane
		return false
	}
	if j == nil {
		j = &hadJournal{Location: run.Location, Name: a.Journal, ChangedAt: time.Now().UnixMilli()}
		in.remember(j)
	}
	j.Numbers.Add(runlog.Range{First: a.Number, Last: a.Number})
	if len(j.Numbers) > mostRanges {
		// The oldest gap is given up. To forget what was had instead could count runs twice.
		j.Numbers.Add(runlog.Range{First: j.Numbers[0].Last, Last: j.Numbers[1].First})
	}
	in.changed[journalKey{false, j.Location, j.Name}] = j
	return true
}

func (in *hubInbox) Advance(lane bus.Lane, to bus.Position) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if !in.lanes[lane].isStuck {
		in.lanes[lane] = laneState{position: to, changed: true}
	}
}

func (in *hubInbox) Resume(lane bus.Lane) bus.Position {
	in.mu.Lock()
	defer in.mu.Unlock()
	state := in.lanes[lane]
	state.isStuck = false
	in.lanes[lane] = state
	return state.position
}

func (in *hubInbox) IsCrowded() bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.heldRuns() >= crowdedRuns
}

func (in *hubInbox) Had(location, journal string) runlog.Numbers {
	in.mu.Lock()
	defer in.mu.Unlock()
	if j := in.had[location][journal]; j != nil {
		return slices.Clone(j.Numbers)
	}
	return nil
}

func (in *hubInbox) takeChanges() (changes []statement) {
	now := time.Now()
	for key, j := range in.changed {
		if j == nil {
			changes = append(changes, key.remove())
			continue
		}
		j.ChangedAt = now.UnixMilli()
		changes = append(changes, key.save(j.Numbers, now))
	}
	clear(in.changed)
	for lane, state := range in.lanes {
		if state.changed {
			st := saveFleetDocument(runlog.Document{Kind: positionKind, ID: string(lane), JSON: []byte(document(state.position))})
			st.unsynced = true
			changes = append(changes, st)
			state.changed = false
			in.lanes[lane] = state
		}
	}
	return changes
}
