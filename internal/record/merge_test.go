package record

import (
	"reflect"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
)

func noJournal(Documents) <-chan struct{} { return nil }

func sharedRecord(stored Documents) *Record {
	r := New(stored, noJournal)
	r.isShared = true
	return r
}

func TestHubsThatEachDeleteAnUpdateLeaveTheIncidentOne(t *testing.T) {
	at := time.Date(2026, time.March, 1, 0, 0, 0, 0, time.UTC)
	stored := Documents{Entries: []Entry{{ID: "e", Kind: Posted, Updates: []Update{
		{ID: "first", Serial: 1, At: at, Stage: alerting.Investigating},
		{ID: "second", Serial: 2, At: at, Stage: alerting.Over},
	}}}}
	var versions []Entry
	for position := range 2 {
		e, err := sharedRecord(stored).Change("e", Act{}, func(e *Entry, _ time.Time) error {
			e.Updates[position].Deleted = true
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
		versions = append(versions, e)
	}
	merged := MergeEntries(versions[0], versions[1])
	if shown := merged.ShownUpdates(); len(shown) != 1 || shown[0].ID != "second" {
		t.Errorf("customers see %+v", shown)
	}
	for _, version := range versions {
		if again := MergeEntries(version, merged); !reflect.DeepEqual(again, merged) {
			t.Errorf("merging again gives %+v, and not %+v", again, merged)
		}
	}
}

func TestANewHubDoesNotMakeAPrivatePastPublic(t *testing.T) {
	began := time.Now().Add(-time.Hour)
	blog := Component{Service: "blog", Name: "Blog"}
	shop, renamed := Component{Service: "shop", Name: "Shop"}, Component{Service: "store", Name: "Shop"}
	old, fresh := sharedRecord(Documents{}), sharedRecord(Documents{})
	old.List([]Component{shop}, began)
	old.List([]Component{renamed, blog}, began.Add(time.Minute))
	fresh.List([]Component{renamed, blog}, time.Now())

	ofOld, ofFresh := old.listings, fresh.listings
	old.Adopt(Documents{Listings: ofFresh}, noJournal)
	fresh.Adopt(Documents{Listings: ofOld}, noJournal)
	for _, want := range ofOld {
		for _, r := range []*Record{old, fresh} {
			if got, _ := r.Listing(want.Service); !reflect.DeepEqual(got, want) {
				t.Errorf("got %+v, want %+v", got, want)
			}
		}
	}
}
