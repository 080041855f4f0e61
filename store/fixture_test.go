package store

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
)

// inventory is all that can be read from a database. Beside each fixture is the one that its own version took.
type inventory struct {
	// Day is when the fixture was written. Rows counts each table's.
	Day        time.Time
	Rows       map[string]int64
	Runs       map[string][]alerting.Run
	Rollups    map[string][]alerting.Rollup
	Incidents  []alerting.Incident
	Deliveries map[string][]alerting.Receipt
	Silences   []alerting.Silence
	Bulletins  []alerting.Bulletin
	Actions    []alerting.Action
	Signals    []SignalHour
	State      State
	Debts      []checks.Debt
}

// takeInventory opens a copy. The store stays idle, since it would prune a fixture that has grown old.
func takeInventory(t *testing.T, fixture string, written time.Time) inventory {
	t.Helper()
	ctx := t.Context()
	path := tempPath(t)
	write(t, path, must(os.ReadFile(fixture))(t))
	s := must(openIdle(ctx, Options{Path: path}, migrations()))(t)
	defer func() { _ = s.release() }()
	// What Load returns depends on the time. The release of format 1 loaded nothing of incidents that had just resolved.
	loadedAt := written
	if filepath.Base(fixture) == "format-1.db" {
		loadedAt = written.Add(alerting.DeliveryMemory)
	}
	v := inventory{
		Day:        written,
		Rows:       map[string]int64{},
		Runs:       map[string][]alerting.Run{},
		Rollups:    map[string][]alerting.Rollup{},
		Deliveries: map[string][]alerting.Receipt{},
		Incidents:  must(s.Incidents(ctx, alerting.IncidentQuery{Limit: 1000}))(t),
		Bulletins:  must(s.Bulletins(ctx, time.Time{}))(t),
		Actions:    must(s.Actions(ctx, 1000, 0))(t),
		Signals:    must(s.Signals(ctx, "checkout", written.Add(-day)))(t),
		State:      must(s.loadAt(ctx, loadedAt))(t),
		Debts:      must(s.Debts(ctx))(t),
		Silences:   must(documents[alerting.Silence](ctx, s.reader, `SELECT document FROM silences ORDER BY id`))(t),
	}
	v.State.Memory.Silences = nil // they run out
	slices.SortFunc(v.State.Memory.LastRuns, func(a, b checks.Result) int { return strings.Compare(a.Journey, b.Journey) })
	for _, table := range must(documents[string](ctx, s.reader, `SELECT json_quote(name) FROM sqlite_schema WHERE type = 'table'`))(t) {
		v.Rows[table] = count(t, s, `SELECT count(*) FROM `+table)
	}
	for key := range s.history.subjects {
		q := alerting.RollupQuery{Service: key.name, From: written.Add(-time.Hour), To: written}
		if key.kind == journeySubject {
			q.Journey, v.Runs[key.name] = key.name, must(s.Runs(ctx, alerting.RunQuery{Journey: key.name, Limit: 1000}))(t)
		}
		for _, q.Daily = range []bool{false, true} {
			v.Rollups[fmt.Sprintf("%s/%s daily=%t", q.Service, q.Journey, q.Daily)] = must(s.Rollups(ctx, q))(t)
		}
	}
	for _, i := range v.Incidents {
		v.Deliveries[i.ID] = must(s.Deliveries(ctx, i.ID))(t)
	}

	// What a later version writes must fit in with what is there.
	s.AddRun(sampleRun("pay", time.Now(), checks.Pass))
	if err := s.flush(ctx, true); err != nil {
		t.Fatal(err)
	}
	if runs := must(s.Runs(ctx, alerting.RunQuery{Journey: "pay", Limit: 1000}))(t); len(runs) != len(v.Runs["pay"])+1 {
		t.Errorf("one more run made %d of %d", len(runs), len(v.Runs["pay"]))
	}
	return v
}

// missing names the first part of an old JSON value that the new one lacks or has changed. New fields may be added.
func missing(place string, old, current json.RawMessage) string {
	var oldFields, currentFields map[string]json.RawMessage
	var oldItems, currentItems []json.RawMessage
	switch {
	case json.Unmarshal(old, &oldFields) == nil && json.Unmarshal(current, &currentFields) == nil:
		for name, value := range oldFields {
			if problem := missing(place+"."+name, value, currentFields[name]); problem != "" {
				return problem
			}
		}
	case json.Unmarshal(old, &oldItems) == nil && json.Unmarshal(current, &currentItems) == nil && len(oldItems) == len(currentItems):
		for i := range oldItems {
			if problem := missing(fmt.Sprintf("%s[%d]", place, i), oldItems[i], currentItems[i]); problem != "" {
				return problem
			}
		}
	case string(old) != string(current):
		return fmt.Sprintf("%s was %.300s, and is %.300s", place, old, current)
	}
	return ""
}

func TestDatabaseOfEveryReleaseOpensWhole(t *testing.T) {
	for format := 1; format <= len(migrations()); format++ {
		name := filepath.Join("testdata", fmt.Sprint("format-", format))
		recorded := must(os.ReadFile(name + ".json"))(t)
		var then struct {
			Day  time.Time
			Rows map[string]int64
		}
		if err := json.Unmarshal(recorded, &then); err != nil {
			t.Fatal(err)
		}
		for table, rows := range then.Rows {
			isRetired := format > 1 && table == "bulletins" // the public record has taken them over
			if rows == 0 && !isRetired {
				t.Errorf("%s has nothing in %s; see TestWriteFixture", name, table)
			}
		}
		if problem := missing(name, recorded, json.RawMessage(document(takeInventory(t, name+".db", then.Day)))); problem != "" {
			t.Error(problem)
		}
	}
}

// An edit of a released migration would give new databases another schema than old ones.
func TestMigratedAndNewDatabasesHaveOneSchema(t *testing.T) {
	schemaAt := func(path string) (all []string) {
		s := must(openIdle(t.Context(), Options{Path: path}, migrations()))(t)
		defer func() { _ = s.release() }()
		must(0, eachRow(t.Context(), s.reader, func(rows *sql.Rows) error {
			all = append(all, "")
			return rows.Scan(&all[len(all)-1])
		}, `SELECT sql FROM sqlite_schema WHERE sql IS NOT NULL ORDER BY name`))(t)
		return all
	}
	fresh := strings.Join(schemaAt(tempPath(t)), "\n")
	for format := 1; format <= len(migrations()); format++ {
		old := tempPath(t)
		write(t, old, must(os.ReadFile(fmt.Sprintf("testdata/format-%d.db", format)))(t))
		if migrated := strings.Join(schemaAt(old), "\n"); migrated != fresh {
			t.Errorf("add a migration instead of editing one. From format %d:\n%s\nNew:\n%s", format, migrated, fresh)
		}
	}
}
