package standby

import (
	"slices"
	"time"

	"github.com/probe/probe/alerting"
)

const (
	// mostReceipts is how many of its latest receipts a docket has, besides those that a takeover needs.
	mostReceipts = 100
	// clockAllowance is how much earlier than a resolution another hub's page may be dated, and still have come after it.
	clockAllowance = time.Minute

	overtaken = "not sent, since another hub had taken over"
)

// docket is an incident with its deliveries. They are one document, so that nobody counts as told of what is not on its way.
// Its slices are shared between copies.
type docket struct {
	Version int `json:"version"`
	// Writer and Change tell one write from another.
	Writer     string            `json:"writer"`
	Change     uint64            `json:"change"`
	Incident   alerting.Incident `json:"incident"`
	Deliveries []delivery        `json:"deliveries,omitempty"`
}

// delivery has a notification that waits, or its receipt. It has both while it is kept for a notifier that has left the config.
type delivery struct {
	ID      string                 `json:"id"`
	Waiting *alerting.Notification `json:"waiting,omitempty"`
	Receipt *alerting.Receipt      `json:"receipt,omitempty"`
}

func (d *docket) index(id string) int {
	return slices.IndexFunc(d.Deliveries, func(known delivery) bool { return known.ID == id })
}

// has reports whether the docket, which may be nil, knows of a notification.
func (d *docket) has(id string) bool { return d != nil && d.index(id) >= 0 }

func (d *docket) set(changed delivery) {
	d.Deliveries = slices.Clone(d.Deliveries)
	if at := d.index(changed.ID); at >= 0 {
		d.Deliveries[at] = changed
	} else {
		d.Deliveries = append(d.Deliveries, changed)
	}
}

func (d *docket) noteNotification(n alerting.Notification) {
	if !d.has(n.ID) {
		d.set(delivery{ID: n.ID, Waiting: &n})
	}
}

// noteReceipt reports whether the receipt was news.
func (d *docket) noteReceipt(r alerting.Receipt) bool {
	known := delivery{ID: r.NotificationID}
	if at := d.index(known.ID); at >= 0 {
		known = d.Deliveries[at]
	}
	switch {
	case r.At.IsZero() && known.Receipt != nil && known.Waiting != nil:
		known.Receipt = nil // its notifier is back
	case r.At.IsZero():
		return false
	case r.Kept:
		known.Receipt = &r
	default:
		known.Waiting, known.Receipt = nil, &r
	}
	d.set(known)
	d.trim()
	return true
}

// trim drops old receipts, but for each notifier's latest of each event, and its latest with a thread.
func (d *docket) trim() {
	if len(d.Deliveries) <= mostReceipts {
		return
	}
	type sort struct {
		destination string
		event       alerting.Event
		hasRef      bool
	}
	seen := map[sort]bool{}
	var kept []delivery
	receipts := 0
	for _, each := range slices.Backward(d.Deliveries) {
		if r := each.Receipt; each.Waiting == nil {
			its := sort{r.Destination, r.Event, r.Ref != ""}
			if receipts++; receipts > mostReceipts && seen[its] {
				continue
			}
			seen[its] = true
		}
		kept = append(kept, each)
	}
	slices.Reverse(kept)
	d.Deliveries = kept
}

// takeReceipts adds the deliveries that another copy has seen through, and returns their receipts.
func (d *docket) takeReceipts(other docket) (taken []alerting.Receipt) {
	before := *d
	var unknown []delivery
	for _, theirs := range other.Deliveries {
		at := d.index(theirs.ID)
		switch {
		case theirs.Waiting != nil:
		case before.isUndoneBy(*theirs.Receipt):
			d.Deliveries = slices.DeleteFunc(slices.Clone(d.Deliveries), func(known delivery) bool { return known.ID == theirs.ID })
			d.Deliveries = append(d.Deliveries, theirs)
		case at < 0:
			unknown = append(unknown, theirs)
		case d.Deliveries[at].Waiting != nil && theirs.Receipt.Error == "":
			d.set(theirs)
		}
	}
	// They go first, since of two threads at one notifier the later receipt's is the one that goes on.
	d.Deliveries = slices.Concat(unknown, d.Deliveries)
	d.trim()
	for _, each := range d.since(before) {
		taken = append(taken, *each.Receipt)
	}
	return taken
}

// isUndoneBy reports a page of another hub's that is news, and may have arrived after the incident's resolution did.
func (d *docket) isUndoneBy(page alerting.Receipt) bool {
	if !raisesAlert(page) || !d.Incident.Resolved() {
		return false
	}
	if at := d.index(page.NotificationID); at >= 0 {
		if ours := d.Deliveries[at].Receipt; ours == nil || ours.Error == "" && !isLater(page, *ours) {
			return false
		}
	}
	for _, each := range slices.Backward(d.Deliveries) {
		if end := each.Receipt; end != nil && end.Event == alerting.Resolved && end.Destination == page.Destination {
			return page.At.Add(clockAllowance).After(end.At)
		}
	}
	return false
}

func raisesAlert(r alerting.Receipt) bool {
	return r.Error == "" && (isPage(r.Event) || r.Event == alerting.Reminder)
}

// isLater allows for the store, which keeps milliseconds.
func isLater(a, b alerting.Receipt) bool { return a.At.Sub(b.At) > time.Millisecond }

// raisedAgain has the destinations that have had a page after the incident's resolution, and have no other coming.
func (d *docket) raisedAgain() map[string]bool {
	hasEnded, raised := map[string]bool{}, map[string]bool{}
	waiting, receipts := split(d.Deliveries)
	for _, r := range receipts {
		if r.Event == alerting.Resolved {
			hasEnded[r.Destination] = true
			delete(raised, r.Destination)
		} else if raisesAlert(r) && hasEnded[r.Destination] {
			raised[r.Destination] = true
		}
	}
	for _, n := range waiting {
		if n.Event == alerting.Resolved {
			delete(raised, n.Destination)
		}
	}
	return raised
}

// isAheadOf reports whether the docket is of a later episode than another, or has an end that the other has missed.
// An end of which nobody has been told yet does not count, since the outage may have come back meanwhile.
func (d *docket) isAheadOf(other docket) bool {
	ours, theirs := d.Incident, other.Incident
	if ours.ID == "" || ours.Recurrences != theirs.Recurrences {
		return ours.Recurrences > theirs.Recurrences
	}
	waiting, receipts := split(d.Deliveries)
	isTold := slices.ContainsFunc(receipts, func(r alerting.Receipt) bool {
		return r.Event == alerting.Resolved && r.Error == "" && !r.At.Before(ours.ResolvedAt.Truncate(time.Millisecond))
	})
	return ours.Resolved() && !theirs.Resolved() && (isTold || len(waiting) == 0)
}

// since lists the deliveries that an earlier copy lacks, or in which it is behind.
func (d *docket) since(earlier docket) []delivery {
	return slices.DeleteFunc(slices.Clone(d.Deliveries), func(each delivery) bool {
		at := earlier.index(each.ID)
		if at < 0 {
			return false
		}
		was := earlier.Deliveries[at]
		if was.Receipt != nil && each.Receipt != nil && earlier.isUndoneBy(*each.Receipt) {
			return false
		}
		return (was.Waiting == nil) == (each.Waiting == nil) && (was.Receipt == nil) == (each.Receipt == nil)
	})
}

func split(deliveries []delivery) (waiting []alerting.Notification, receipts []alerting.Receipt) {
	for _, each := range deliveries {
		if each.Waiting != nil {
			waiting = append(waiting, *each.Waiting)
		} else {
			receipts = append(receipts, *each.Receipt)
		}
	}
	return waiting, receipts
}

// withoutStale gives up what waits in the docket of a hub that has been away, and takes back what Told says of that.
// The engine then pages anew if the trouble lasts. An incident's end stays true, and is still sent.
func (d *docket) withoutStale(now time.Time) docket {
	fresh := *d
	fresh.Incident.Told = slices.Clone(d.Incident.Told)
	neverPaged := map[string]bool{}
	for _, each := range d.Deliveries {
		n := each.Waiting
		if n == nil || n.Incident.Resolved() && !neverPaged[n.Destination] {
			continue
		}
		fresh.set(delivery{ID: n.ID, Receipt: givenUp(*n, now)})
		at := slices.IndexFunc(fresh.Incident.Told, func(told alerting.Told) bool { return told.Destination == n.Destination })
		neverPaged[n.Destination] = neverPaged[n.Destination] || n.Event == alerting.Opened
		switch {
		case at < 0:
		case n.Event == alerting.Opened:
			fresh.Incident.Told = slices.Delete(fresh.Incident.Told, at, at+1)
		case n.Event == alerting.Escalated:
			fresh.Incident.Told[at].Worst = ""
		}
	}
	return fresh
}

func givenUp(n alerting.Notification, now time.Time) *alerting.Receipt {
	return &alerting.Receipt{
		NotificationID: n.ID, Destination: n.Destination, IncidentID: n.Incident.ID, Event: n.Event,
		At: now.UTC(), Error: overtaken, Fingerprint: n.Fingerprint,
	}
}

// unended returns a resolved incident with only those in Told that have not had its resolution, nor have it coming.
func (d *docket) unended() alerting.Incident {
	hasEnded := map[string]bool{}
	note := func(destination string, event alerting.Event) {
		if event == alerting.Opened || event == alerting.Resolved {
			hasEnded[destination] = event == alerting.Resolved
		}
	}
	for _, each := range d.Deliveries {
		if each.Waiting != nil {
			note(each.Waiting.Destination, each.Waiting.Event)
		} else {
			note(each.Receipt.Destination, each.Receipt.Event)
		}
	}
	i := d.Incident
	i.Told = slices.DeleteFunc(slices.Clone(i.Told), func(told alerting.Told) bool {
		ended, isKnown := hasEnded[told.Destination]
		return ended || !isKnown
	})
	return i
}

// addsTo reports whether a standby's copy has anything that the holder's lacks.
func (d *docket) addsTo(theirs docket) bool {
	ours, known := d.Incident, theirs.Incident
	raises := func(i alerting.Incident) (sum int) {
		for _, told := range i.Told {
			sum += 1 + told.Raises
		}
		return sum
	}
	return ours.AcknowledgedAt.After(known.AcknowledgedAt) || ours.Withheld == "" && known.Withheld != "" ||
		raises(ours) > raises(known) || len(d.since(theirs)) > 0 || d.isAheadOf(theirs)
}
