package simulation

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/probe/probe/alerting"
)

// These oracles say that a journey that writes leaves nothing behind, or says that it has.

const (
	mostExtraRuns = 2
	mostAttempts  = 3
	// cleanupPause is how long a journey that runs rarely waits before it tries a cleanup again.
	cleanupPause = 30 * time.Second
)

func (m message) isOfDebt() bool {
	return m.Incident.Kind == alerting.Safety && strings.Contains(m.Incident.Title, "not undone")
}

func (m message) isOfOrders() bool { return m.Incident.Kind == alerting.Safety && !m.isOfDebt() }

func (w *world) accountOf(m message) subject {
	journey := w.named(m.Incident.Subject)
	return journey.account(journey.sku)
}

func (w *world) checkWrites(complain complaint) {
	latest := map[subject]*write{}
	for _, wr := range w.writes {
		if wr.debt == "" {
			complain(fmt.Sprintf("the database had no debt for %s", wr))
		} else if wr.uncoveredAt > 0 {
			complain(fmt.Sprintf("at %s, %s was not undone, and its debt was gone", clock(wr.uncoveredAt), wr))
		}
		if earlier := latest[wr.account]; earlier != nil && earlier.isOwedAt(wr.at) {
			complain(fmt.Sprintf("%s came before %s was undone", wr, earlier))
		}
		latest[wr.account] = wr
		if due := w.cleanupDue(wr); wr.isOwedAt(due) && due <= w.ended {
			complain(fmt.Sprintf("%s was not undone by %s", wr, clock(due)))
		}
	}
}

func (w *world) cleanupDue(wr *write) moment {
	return max(w.resolutionDue(wr.account.endpoint), wr.at+wr.account.longestRun())
}

// troubledWrites are the times when an endpoint's debt could not be stored, or may have outlasted its run.
func (w *world) troubledWrites(e *endpoint) (times []span) {
	if e.writes {
		times = w.timesOf(fullDisk)
	}
	for _, wr := range w.writes {
		if wr.account.endpoint == e && (wr.undoneAt > wr.visit.to || w.isDisturbed(wr.visit)) {
			times = append(times, wr.visit.span)
		}
	}
	return times
}

// checkExtraRuns allows two runs for each that can have been scheduled, since a shop cannot tell the two kinds apart.
func (w *world) checkExtraRuns(complain complaint) {
	runs := map[subject][]*visit{}
	for _, v := range where(w.visits, (*visit).isOfWriter) {
		if v.atPod {
			complain(fmt.Sprintf("%s writes, and was run at a pod", v.subject))
		}
		if v.subject.sku != everySKU {
			runs[v.subject] = append(runs[v.subject], v)
		}
	}
	for s, all := range runs {
		if window, count, found := w.findTooManyRuns(s.endpoint, all); found {
			complain(fmt.Sprintf("%s writes, and ran %d times from %s", s, count, window))
		}
	}
}

func (w *world) findTooManyRuns(e *endpoint, runs []*visit) (window span, count int, found bool) {
	const longestRow = 12 // looking at every longer row too would take quadratic time
	for first := range runs {
		for last := first; last < min(len(runs), first+longestRow); last++ {
			window = span{runs[first].from, runs[last].from}
			allowed := mostExtraRuns // of a scheduled run before the window
			if first == 0 {
				window.from = 0
				allowed = 0
			}
			allowed += (1 + mostExtraRuns) * w.mostScheduled(e, window)
			if count = last - first + 1; count > allowed {
				return window, count, true
			}
		}
	}
	return span{}, 0, false
}

// mostScheduled adds one for each start, new name and Run now, and for each pause, which puts a run off until just before the next.
func (w *world) mostScheduled(e *endpoint, window span) int {
	runs := 1 + int((window.length()+e.every/2)/e.every)
	if e.sharesAccount() || e.dryRun || w.descriptors == fewDescriptors {
		runs++ // one that was due before the window, and had to wait
	}
	for _, h := range w.happened {
		startsAnew := h.action == restart || h.action == crash || h.action == pause || h.byRestart || h.endpoint == e
		if startsAnew && window.overlaps(span{h.at, h.at + h.length + e.every}) {
			runs++
		}
	}
	return runs
}

// attemptsBefore returns the cleanups that have followed an account's latest write.
func (w *world) attemptsBefore(account subject, at moment) []*cleanup {
	all := where(w.cleanups, func(c *cleanup) bool { return c.account == account && c.from <= at })
	return where(all, func(c *cleanup) bool { return c.after == all[len(all)-1].after })
}

// wasOverdue wants three attempts that count, and that no earlier page has told of.
func (w *world) wasOverdue(m message, earlier inbox) bool {
	account := w.accountOf(m)
	var since moment
	for _, before := range earlier {
		if before.isOfDebt() && before.Event == alerting.Opened && before.at < m.at && w.accountOf(before) == account {
			since = before.at
		}
	}
	// The run that has made the third attempt may be followed by others before probe next evaluates.
	return slices.ContainsFunc(w.cleanups, func(last *cleanup) bool {
		if last.account != account || last.from > m.at || !last.mayCount {
			return false
		}
		attempts := where(w.attemptsBefore(account, last.from), func(c *cleanup) bool { return c.mayCount && c.from > since })
		return len(attempts) >= mostAttempts
	})
}

func (w *world) hasDebtPage(in inbox, account subject, at moment) bool {
	return slices.ContainsFunc(in.openAt(at), func(m message) bool { return m.isOfDebt() && w.accountOf(m) == account })
}

// checkDebtsPage wants a page from the third attempt on, for as long as the item is in its cart.
func (w *world) checkDebtsPage(complain complaint) {
	attempts := map[*write]int{}
	for _, c := range w.cleanups {
		if !c.mustCount || c.after == nil || w.isDisturbed(c.visit) {
			continue
		}
		attempts[c.after]++
		if attempts[c.after] >= mostAttempts {
			w.checkDebtPaged(c.after, c.visit.to+settling, complain)
		}
	}
}

// checkBrokenCleanupsPage wants the attempts to be made in time, if the cleanup is all that is wrong at its shop.
func (w *world) checkBrokenCleanupsPage(complain complaint) {
	for _, b := range w.brokenCleanups {
		e := b.endpoint
		if slices.ContainsFunc(w.outages, func(o outage) bool { return o.shop == e.shop }) {
			continue
		}
		for _, wr := range where(w.writes, func(wr *write) bool { return wr.account.endpoint == e && b.has(wr.at) }) {
			pause := e.every
			if wr.at < e.every/2 && w.canConfirm(e) { // it has all its extra runs
				pause = min(pause, cleanupPause)
			}
			wait := (mostAttempts-1)*(pause+pause/2) + settling
			due := wr.at + wait
			if slices.ContainsFunc(w.blindTimes(e), span{0, due}.overlaps) {
				due = afterClear(wr.at, mostAttempts*(e.every+e.every/2)+settling, w.blindTimes(e))
			}
			if b.has(due) {
				w.checkDebtPaged(wr, due, complain)
			}
		}
	}
}

func (w *world) checkDebtPaged(wr *write, at moment, complain complaint) {
	for id, in := range w.inboxes {
		if wr.isOwedAt(at) && at < w.ended && !w.hasDebtPage(in, wr.account, at) {
			complain(fmt.Sprintf("at %s, notifier %d had no open page for %s", clock(at), id, wr))
		}
	}
}

// checkDebtsResolve wants a debt's incident to end with the proof, and no sooner.
func (w *world) checkDebtsResolve(complain complaint) {
	for _, in := range w.inboxes {
		for _, opened := range where(in, func(m message) bool { return m.isOfDebt() && m.Event == alerting.Opened }) {
			account := w.accountOf(opened)
			end, ended := find(in, func(m message) bool { return m.Incident.ID == opened.Incident.ID && m.resolves() })
			proofs := where(w.cleanups, func(c *cleanup) bool {
				return c.account == account && c.met == served && c.from > w.momentOf(opened.Incident.Since)
			})
			if ended && (len(proofs) == 0 || proofs[0].from > end.at) {
				complain(fmt.Sprintf("no cleanup was proven before %q", end))
			}
			heard, found := find(proofs, func(c *cleanup) bool { return c.from > opened.at && !w.isDisturbed(c.visit) })
			if found && ended && end.at > heard.visit.to+settling {
				complain(fmt.Sprintf("a cleanup was proven at %s, long before %q", clock(heard.to), end))
			}
		}
	}
}
