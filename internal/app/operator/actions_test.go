package operator_test

import (
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/refusal"
	"github.com/probe/probe/internal/app/operator"
	"github.com/probe/probe/internal/record"
	"github.com/probe/probe/internal/testkit/apprig"
	"github.com/probe/probe/internal/testkit/probetest"
)

// desk is a probe whose search is failing, and whose checkout is quarantined.
type desk struct {
	*operator.Actions
	rig    *apprig.Rig
	public *record.Record
	outage string // the id of search's incident
}

func atTheDesk(t *testing.T, test func(*testing.T, *desk)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		shop := http.NewServeMux()
		shop.HandleFunc("/pay", func(http.ResponseWriter, *http.Request) {})
		rig := apprig.Start(t, `
defaults: {base_url: "http://`+strings.ToLower(t.Name()[:40])+`.test", every: 10s}
journeys:
  - {name: search, steps: [{url: /search}]}
  - {name: price, matrix: {sku: [A]}, steps: [{url: "/pay?sku=${matrix.sku}"}]}
  - {name: checkout, steps: [{method: POST, url: /pay, dry_run: {header: {X-Dry-Run: "true"}, proof: json.dry_run == true}}]}
`, shop)
		public, err := record.Open(t.Context(), rig.Internal, nil, nil)
		probetest.Must(t, err)
		d := &desk{rig: rig, public: public, Actions: operator.New(operator.Options{
			Runner: rig.Runner, Evaluator: rig.Evaluator, Record: public, Store: rig.Internal, Logger: slog.New(slog.DiscardHandler),
		})}
		time.Sleep(time.Minute)
		for _, i := range rig.Evaluator.Snapshot().OpenIncidents() {
			if i.Kind == alerting.Availability {
				d.outage = i.ID
			}
		}
		test(t, d)
	})
}

// record lists the stored actions, oldest first.
func (d *desk) record(t *testing.T) (lines []string) {
	t.Helper()
	actions, err := d.rig.Store.Actions(t.Context(), 100, 0)
	probetest.Must(t, err)
	for _, a := range slices.Backward(actions) {
		lines = append(lines, a.By+": "+a.What)
	}
	return lines
}

func TestAnActionHasItsEffectAndIsOnDiskByTheTimeItIsConfirmed(t *testing.T) {
	atTheDesk(t, func(t *testing.T, d *desk) {
		probetest.Must(t, d.RunNow("search", "ci"))
		probetest.Must(t, d.Acknowledge(d.outage, "on-call"))
		probetest.Must(t, d.Release("checkout", "payments"))
		if open := d.rig.Evaluator.Snapshot().OpenIncidents(); len(open) != 1 || open[0].AcknowledgedBy != "on-call" {
			t.Errorf("the open incidents are %+v", open)
		}
		if got, want := d.record(t), []string{"ci: run", "on-call: acknowledge", "payments: release"}; !slices.Equal(got, want) {
			t.Errorf("the record is %q, want %q", got, want)
		}
	})
}

func TestARefusalSaysWhyAndLeavesNoEntryInTheRecord(t *testing.T) {
	atTheDesk(t, func(t *testing.T, d *desk) {
		_, silencing := d.Silence(alerting.Silence{Service: "serach", Until: time.Now().Add(time.Hour)})
		for _, c := range []struct {
			got, kind error
			says      string
		}{
			{d.RunNow("serach", ""), refusal.NotFound(""), `did you mean "search"`},
			{d.RunNow("checkout", ""), refusal.Conflict(""), "release it first"},
			{d.Release("search", ""), refusal.Conflict(""), "is not quarantined"},
			{d.Release("price", ""), refusal.NotFound(""), `such as "price (A)"`},
			{d.Release("gone", ""), refusal.NotFound(""), "there is no journey"},
			{d.Acknowledge("old", ""), refusal.NotFound(""), "no open incident"},
			{d.SilenceIncident("old", time.Hour, ""), refusal.NotFound(""), "no open incident"},
			{d.Unsilence("old", ""), refusal.NotFound(""), "no silence in force"},
			{d.Reload(""), refusal.Conflict(""), "no config file"},
			{silencing, refusal.NotFound(""), `there is no service named "serach"`},
		} {
			got, isRefusal := errors.AsType[*refusal.Error](c.got)
			want, _ := errors.AsType[*refusal.Error](c.kind)
			if !isRefusal || got.Kind != want.Kind || !strings.Contains(got.Message, c.says) {
				t.Errorf("got %#v, want a refusal of kind %v that says %q", c.got, want.Kind, c.says)
			}
		}
		if record := d.record(t); len(record) > 0 {
			t.Errorf("the record is %q", record)
		}
	})
}

func TestTheSilenceButtonClickedTwiceMakesOneSilence(t *testing.T) {
	atTheDesk(t, func(t *testing.T, d *desk) {
		probetest.Must(t, d.SilenceIncident(d.outage, time.Hour, "first"))
		probetest.Must(t, d.SilenceIncident(d.outage, time.Hour, "second"))
		silences := d.rig.Evaluator.Snapshot().Silences()
		if len(silences) != 1 || silences[0].Service != "search" {
			t.Fatalf("the silences are %+v", silences)
		}
		probetest.Must(t, d.Unsilence(silences[0].ID, "third"))
		if got, want := d.record(t), []string{"first: silence", "third: unsilence"}; !slices.Equal(got, want) {
			t.Errorf("the record is %q, want %q", got, want)
		}
	})
}

func TestABulletinReplacesItsEarlierVersionAndOutlivesARestart(t *testing.T) {
	atTheDesk(t, func(t *testing.T, d *desk) {
		updates := []alerting.Update{{Stage: alerting.Identified, Body: "A supplier is slow."}}
		d.Publish(alerting.Bulletin{ID: "a", Title: "Slow", Updates: updates}, "post", "support")
		d.Publish(alerting.Bulletin{ID: "a", Title: "Down", Updates: updates}, "update", "support")
		restarted, err := record.Open(t.Context(), d.rig.Internal, nil, nil)
		probetest.Must(t, err)
		for _, list := range [][]alerting.Bulletin{d.public.Bulletins(), restarted.Bulletins()} {
			if len(list) != 1 || list[0].Title != "Down" {
				t.Errorf("the bulletins are %+v", list)
			}
		}
	})
}
