package standby

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/insider"
)

// engine is what a hub uses of the internal side of its engine.
type engine interface {
	Open() []alerting.Incident
	StandBy(isAlone bool)
	Adopt(i alerting.Incident, now time.Time)
	TakeIn(i alerting.Incident, now time.Time)
	Merge(known, other alerting.Incident, now time.Time)
	TakeOver(unended []alerting.Incident, now time.Time)
}

// meeting is one call of Meet. It gathers what the outbox is to be told once the lock is free.
type meeting struct {
	*Hub
	engine engine
	now    time.Time

	forgetsOutbox bool
	waiting       []alerting.Notification
	receipts      []alerting.Receipt
}

// Meet gives the engine what other hubs have shared, and has it decide or stand by, as the lease says.
func (h *Hub) Meet(e *alerting.Engine, now time.Time) {
	m := meeting{Hub: h, engine: e.Internal(insider.Key{}), now: now}
	deciding := m.meet()
	if m.forgetsOutbox {
		h.parts.Outbox.Internal(insider.Key{}).Forget()
	}
	if len(m.waiting) > 0 || len(m.receipts) > 0 {
		h.parts.Outbox.Internal(insider.Key{}).Adopt(m.waiting, m.receipts)
	}
	h.deciding.Store(&deciding) // last, since it opens the outbox
	h.logDuty()
}

// meet returns the tenure for which the engine decides, if any.
func (m *meeting) meet() (deciding string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.tenure != "" && m.claim.Tenure != m.tenure {
		m.abdicate()
	}
	held := m.lease.Tenure()
	if held == "" || held != m.claim.Tenure {
		m.standBy()
		return ""
	}
	m.aloneSince = time.Time{}
	if m.tenure == "" {
		m.succeed(held)
	} else if *m.deciding.Load() == "" {
		m.engine.TakeOver(m.unended(), m.now) // the lease had lapsed, but nobody else has had it
	}
	// What has come from a former holder since was on its way when that one lost the lease.
	for _, r := range m.takeNews() {
		m.merge(r, *r.shared)
		m.touch(r, time.Time{})
	}
	oldestFirst := func(a, b *offer) int { return byAge(a.docket.Incident, b.docket.Incident) }
	for _, o := range slices.SortedFunc(maps.Values(m.offers), oldestFirst) {
		m.mergeOffer(o)
	}
	return held
}

// abdicate makes the dockets count again in place of what this hub has not shared.
func (m *meeting) abdicate() {
	m.tenure = ""
	m.forgetsOutbox = true
	for id, r := range m.unwritten {
		if r.shared != nil {
			m.news[id] = r
		}
	}
}

func (m *meeting) standBy() {
	isAlone := m.IsAlone()
	m.engine.StandBy(isAlone)
	switch {
	case isAlone && m.aloneSince.IsZero():
		m.aloneSince = m.now
	case !isAlone && !m.aloneSince.IsZero():
		m.aloneSince = time.Time{}
		m.forgetsOutbox = m.forgetsOutbox || m.tenure == "" // the holder carries on with this hub's own incidents
	}
	if m.tenure != "" {
		return // it may yet turn out to have kept the lease
	}
	for _, r := range m.takeNews() {
		former := m.adopt(r)
		m.engine.Merge(r.ours.Incident, former.withoutStale(m.now).Incident, m.now)
		if r.ours.addsTo(*r.shared) {
			m.touch(r, time.Time{})
		} else {
			delete(m.unwritten, r.ours.Incident.ID)
		}
	}
}

// takeNews returns the oldest incident first, so that the latest of a subject is the one that stays in the engine.
func (m *meeting) takeNews() []*record {
	news := slices.SortedFunc(maps.Values(m.news), func(a, b *record) int { return byAge(a.shared.Incident, b.shared.Incident) })
	clear(m.news)
	return news
}

func byAge(a, b alerting.Incident) int {
	return cmp.Or(a.LatestEpisode().OpenedAt.Compare(b.LatestEpisode().OpenedAt), cmp.Compare(a.ID, b.ID))
}

// adopt makes the docket this hub's copy, with the receipts that only the hub has, and returns the copy that has given way.
// That is the docket itself if it is behind, as when a hub that was away has filled a lost bucket.
func (m *meeting) adopt(r *record) (former docket) {
	adopted, former := *r.shared, r.ours
	if former.isAheadOf(adopted) {
		adopted, former = former.withoutStale(m.now), adopted
	}
	adopted.takeReceipts(former)
	m.keep(r, adopted, m.now)
	m.engine.Adopt(adopted.Incident, m.now)
	return former
}

// succeed takes over from whoever had the lease before.
func (m *meeting) succeed(tenure string) {
	m.engine.StandBy(false)
	type copies struct {
		record *record
		former docket
	}
	var differing []copies
	for id, r := range m.records {
		if r.shared != nil && (m.unwritten[id] != nil || r.ours.addsTo(*r.shared)) {
			m.news[id] = r
		}
	}
	for _, r := range m.takeNews() {
		differing = append(differing, copies{r, m.adopt(r)})
	}
	m.tenure = tenure
	m.engine.TakeOver(m.unended(), m.now)
	for _, c := range differing {
		m.engine.Merge(c.record.ours.Incident, c.former.withoutStale(m.now).Incident, m.now)
	}

	isOpen := map[string]bool{}
	for _, i := range m.engine.Open() {
		isOpen[i.ID] = true
	}
	m.forgetsOutbox = true
	for _, r := range slices.SortedFunc(maps.Values(m.records), func(a, b *record) int { return byAge(a.ours.Incident, b.ours.Incident) }) {
		switch i := r.ours.Incident; {
		case r.shared == nil:
			m.takeIn(r, r.ours)
			continue
		case !i.Resolved() && !isOpen[i.ID]:
			m.engine.TakeIn(i, m.now) // the bucket has a later incident of the same subject
		}
		if r.revision == 0 || r.ours.addsTo(*r.shared) {
			m.touch(r, time.Time{})
		}
		m.resume(r.ours)
		m.endAgain(r.ours)
	}
	for _, o := range m.offers {
		o.isMerged = false
	}
}

func (m *meeting) unended() (incidents []alerting.Incident) {
	for _, r := range m.records {
		if r.ours.Incident.Resolved() {
			incidents = append(incidents, r.ours.unended())
		}
	}
	return incidents
}

// resume gives the outbox an incident's threads and what waits.
func (m *meeting) resume(d docket) {
	waiting, receipts := split(d.Deliveries)
	isLongOver := d.Incident.Resolved() && m.now.Sub(d.Incident.ResolvedAt) > alerting.DeliveryMemory
	if len(waiting) > 0 || !isLongOver || len(d.unended().Told) > 0 {
		m.waiting = append(m.waiting, waiting...)
		m.receipts = append(m.receipts, receipts...)
	}
}

// takeIn is for an incident that no holder has shared.
func (m *meeting) takeIn(r *record, d docket) {
	m.keep(r, d.withoutStale(m.now), m.now)
	m.resume(r.ours)
	m.touch(r, time.Time{})
	if r.ours.Incident.Resolved() {
		m.engine.Adopt(r.ours.Incident, m.now)
	} else {
		m.engine.TakeIn(r.ours.Incident, m.now)
	}
}

// merge adds to the holder's record what another copy has.
func (m *meeting) merge(r *record, other docket) {
	if r.ours.Incident.ID == "" {
		m.takeIn(r, other)
		return
	}
	if other.isAheadOf(r.ours) {
		other = m.giveWay(r, other)
	}
	merged := r.ours
	if taken := merged.takeReceipts(other); len(taken) > 0 {
		for _, receipt := range taken {
			m.options.Store.SaveReceipt(receipt)
		}
		r.ours = merged
		m.receipts = append(m.receipts, taken...)
		m.touch(r, time.Time{})
		m.endAgain(merged)
	}
	m.engine.Merge(r.ours.Incident, other.withoutStale(m.now).Incident, m.now)
}

// giveWay replaces the holder's copy with one that is ahead of it, and returns the former. If its trouble lasts, it pages anew.
func (m *meeting) giveWay(r *record, ahead docket) (former docket) {
	former = r.ours
	waiting, _ := split(former.Deliveries)
	for _, n := range waiting {
		m.receipts = append(m.receipts, *givenUp(n, m.now))
	}
	m.waiting = slices.DeleteFunc(m.waiting, func(n alerting.Notification) bool { return former.has(n.ID) })
	m.takeIn(r, ahead)
	return former
}

// endAgain repeats a resolution where a page has come after it, from a hub that was cut off. To the engine, that is a
// page which only another hub has sent.
func (m *meeting) endAgain(d docket) {
	raised := d.raisedAgain()
	if !d.Incident.Resolved() || len(raised) == 0 {
		return
	}
	ended, paged := d.Incident, d.Incident
	ended.Told = slices.DeleteFunc(slices.Clone(ended.Told), func(told alerting.Told) bool { return raised[told.Destination] })
	paged.ResolvedAt = time.Time{}
	m.engine.Merge(ended, paged, m.now)
}

func (m *meeting) mergeOffer(o *offer) {
	if o.isMerged {
		return
	}
	r := m.recordOf(o.docket.Incident.ID)
	m.merge(r, o.docket)
	m.touch(r, time.Time{}) // the offer is removed once this is written
	o.isMerged = true
}
