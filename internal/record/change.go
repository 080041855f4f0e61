package record

import (
	"crypto/rand"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/refusal"
	"github.com/probe/probe/internal/pick"
)

// diskWait is how long a change waits to be stored before it is confirmed all the same.
const diskWait = time.Second

// Act says who changes the record, and why. What is a word for the list of actions, such as post or retract.
type Act struct{ What, By, Reason string }

// Edit changes a copy of an entry. It runs under the record's lock, so it must not call the record, nor wait.
type Edit func(e *Entry, now time.Time) error

// Change is the one way in which operators change the record. It edits the entry with an id or, if id is "", a new
// entry, to which the edit must give a Kind. It stores the entry with the act, and returns it as it is kept.
//
// To add an update, append it; to delete one, set its Deleted. An edit that fails or changes nothing leaves no trace.
func (r *Record) Change(id string, act Act, edit Edit) (Entry, error) {
	entry, stored, err := r.change(id, act, edit)
	if stored != nil {
		select {
		case <-stored:
		case <-time.After(diskWait):
		}
	}
	return entry, err
}

func (r *Record) change(id string, act Act, edit Edit) (Entry, <-chan struct{}, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.refusal != nil {
		return Entry{}, nil, r.refusal
	}
	before, exists := r.entries[id]
	if id == "" {
		before.ID = strings.ToLower(rand.Text()[:10])
	} else if !exists {
		return Entry{}, nil, refusal.NotFound(fmt.Sprintf("nothing on the status page has the id %q", id))
	}

	now := moment(time.Now())
	after := before.clone()
	if err := edit(&after, now); err != nil {
		return before, nil, err
	}
	if exists && reflect.DeepEqual(before, after) {
		return before, nil, nil
	}
	if err := r.checkChange(before, after, exists); err != nil {
		return before, nil, err
	}
	r.stamp(before, &after, act, now)
	after = r.withVersions(after)
	r.put(after)
	action := alerting.Action{At: now, By: act.By, What: act.What, Subject: after.ID, Reason: act.Reason}
	return after, r.commit(Documents{Entries: []Entry{after}, Action: &action}), nil
}

// checkChange holds an edit to what every reader of the record relies on.
func (r *Record) checkChange(before, after Entry, existed bool) error {
	_, isTaken := r.entries[after.ID]
	sameUpdate := func(a, b Update) bool { return a.ID == b.ID && a.Serial == b.Serial && a.Impact == b.Impact }
	kept := after.Updates[:min(len(before.Updates), len(after.Updates))]
	switch {
	case existed && (after.ID != before.ID || after.Kind != before.Kind):
		return errors.New("an entry of the public record keeps its id and its kind")
	case !existed && (isTaken || after.Kind != Posted && after.Kind != Override):
		return errors.New("a new entry of the public record is a posted incident or an override, with an id of its own")
	case !slices.EqualFunc(before.Updates, kept, sameUpdate):
		return errors.New("an update of the public record keeps its place; to delete it, set Deleted")
	case after.Kind == Override && after.End.IsZero():
		return errors.New("an override needs an end")
	case after.Kind != Override && len(after.ShownUpdates()) == 0:
		return refusal.Conflict("an incident needs an update, so its last cannot be deleted; edit the update, or hide the incident")
	}
	return nil
}

// stamp gives new updates their ids, and notes what has been edited.
func (r *Record) stamp(before Entry, after *Entry, act Act, now time.Time) {
	after.ChangedAt = now
	edited := after.Title != before.Title || !after.ImpactSetAt.Equal(before.ImpactSetAt) || after.Impact != before.Impact ||
		!slices.Equal(after.Components, before.Components)
	for at := range after.Updates {
		u := &after.Updates[at]
		switch {
		case at >= len(before.Updates):
			u.Serial, u.By = r.nextSerial(now), act.By
			u.ID = r.newUpdateID(after.ID, after.Updates[:at], *u)
			if u.At.IsZero() {
				u.At = pick.Later(before.Latest().At, now)
			}
		case *u != before.Updates[at]:
			u.EditedAt = now
			edited = true
		}
	}
	switch was, is := before.Postmortem, after.Postmortem; {
	case was == nil && is != nil:
		is.At, is.By = now, act.By
	case was != nil && is == nil:
		edited = true
	case was != nil && was.Body != is.Body:
		is.At, is.By, is.EditedAt = was.At, act.By, now
	}
	if edited && before.Kind != "" {
		after.EditedAt = now
	}
}
