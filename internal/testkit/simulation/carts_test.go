package simulation

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/probe/probe/checks"
)

// This file is the part of a shop that keeps sessions and carts.

// write is a request to put an item in a cart.
type write struct {
	// account has everySKU if the endpoint's journeys share it. cart is empty for the account's own.
	account subject
	cart    string
	visit   *visit
	at      moment
	// landsAt is forever if the write was turned away, and undoneAt until a cleanup has taken the item out.
	landsAt, undoneAt moment
	// escaped says that it landed only after a later run had been shown an empty cart, which is a documented limit.
	escaped bool
	// cleanupWasAnswered says that the shop itself has failed a cleanup of it.
	cleanupWasAnswered bool
	// debt is the id of the debt that the database had for it when it arrived. uncoveredAt is when that was found gone too soon.
	debt        string
	uncoveredAt moment
}

// isOwedAt reports whether the item is in its cart or on its way there, and probe has to know that.
func (wr *write) isOwedAt(at moment) bool {
	return wr.at <= at && at < wr.undoneAt && wr.landsAt != forever && !wr.escaped
}

func (wr *write) String() string {
	return fmt.Sprintf("the write of %s at %s", wr.visit.subject, clock(wr.at))
}

// cleanup is a request to empty a cart.
type cleanup struct {
	account subject
	visit   *visit
	span
	// after is the account's latest write, if it has had one.
	after *write
	met   symptom
	// mayCount and mustCount say whether it is one of the attempts that make a debt overdue.
	mayCount, mustCount bool
}

func (e *endpoint) account(sku int) subject {
	if e.oneAccount {
		sku = everySKU
	}
	return subject{e, sku}
}

// serveAccount answers a login, a write, a cleanup or a logout.
func (w *world) serveAccount(v *visit, what string, req *http.Request) reply {
	e := v.subject.endpoint
	trouble := w.troubleAt(e, what)
	if trouble.symptom == sluggish {
		trouble = outage{symptom: served} // with these slow too, a run would not fit in its timeout
	}
	if e.login && what != "login" && req.Header.Get("Authorization") != "Bearer "+v.session {
		w.t.Errorf("at %s, %s sent %s without a session", clock(w.now()), v.subject, req.URL.Path)
	}
	r := trouble.reply()
	switch what {
	case "login":
		v.meet(trouble)
		v.session = fmt.Sprint("session-token-", len(w.visits))
		r.body = fmt.Sprintf(`{"token":%q}`, v.session)
	case "add":
		v.meet(trouble)
		w.takeWrite(v, req.URL.Query().Get("cart"), trouble)
	case "empty":
		r = w.takeCleanup(v, req.URL.Query().Get("cart"), trouble)
	case "logout":
		v.session = ""
	}
	return r
}

func (w *world) takeWrite(v *visit, cart string, trouble outage) {
	wr := &write{
		account: v.subject.account(v.subject.sku), cart: cart, visit: v,
		at: w.now(), landsAt: w.now() + trouble.landsAfter, undoneAt: forever,
	}
	if trouble.symptom.sheds() || trouble.symptom == overloaded {
		wr.landsAt = forever
	}
	debt, _ := find(w.storedDebts(), func(d checks.Debt) bool {
		isNew := !slices.ContainsFunc(w.writes, func(earlier *write) bool { return earlier.debt == d.ID })
		return isNew && w.named(d.Journey) == v.subject && (cart == "" || d.Vars["cart"] == `"`+cart+`"`)
	})
	wr.debt = debt.ID
	w.writes = append(w.writes, wr)
	select {
	case w.written <- struct{}{}:
	default:
	}
}

func (w *world) takeCleanup(v *visit, cart string, trouble outage) reply {
	now, account := w.now(), v.subject.account(v.subject.sku)
	broken, isBroken := find(w.brokenCleanups, func(b brokenCleanup) bool { return b.endpoint == account.endpoint && b.has(now) })
	if isBroken && trouble.symptom == served {
		trouble = outage{span: broken.span, symptom: broken.symptom}
	}
	r := trouble.reply()
	c := &cleanup{account: account, visit: v, span: span{now, now + r.after}, met: trouble.symptom}
	for _, wr := range w.writes {
		if wr.account == account {
			c.after = wr
		}
	}
	w.cleanups = append(w.cleanups, c)
	if trouble.symptom == served {
		w.emptyCart(c, cart)
		r.body = `{"items":0}`
		return r
	}
	w.classify(c, trouble)
	r.body = `{"items":1}`
	return r
}

func (w *world) emptyCart(c *cleanup, cart string) {
	for _, wr := range w.writes {
		switch {
		case wr.account != c.account || wr.cart != cart || wr.undoneAt != forever:
		case wr.landsAt <= c.from:
			wr.undoneAt = c.from
		case wr.visit != c.visit && wr.landsAt != forever:
			wr.escaped = true
		}
	}
}

// classify says what probe is to make of a cleanup that fails. That depends on whether the run that wrote had passed.
func (w *world) classify(c *cleanup, trouble outage) {
	mayHavePassed, mayHaveFailed := w.writersOutcome(c)
	var mayShowOutage, mayBlock bool
	switch c.met {
	case hanging:
		mayShowOutage = true
	case wrong, erring:
		c.mayCount, c.mustCount = true, true
		wasCutOff := c.after == nil || w.isDisturbed(c.after.visit) || c.after.visit.sawOrder
		mayShowOutage, mayBlock = mayHaveFailed, mayHavePassed || wasCutOff
		if c.after != nil {
			c.after.cleanupWasAnswered = true
		}
	default: // it was turned away
		mayHaveFailed = mayHaveFailed || c.after.cleanupWasAnswered
		c.mayCount, c.mustCount = mayHavePassed, !mayHaveFailed
		mayShowOutage, mayBlock = mayHaveFailed, mayHavePassed
	}
	if c.after != nil && c.after.visit == c.visit {
		return // a run's own cleanup does not change its outcome
	}
	c.visit.mayBeBlocked = mayBlock
	if mayShowOutage {
		c.visit.meet(trouble)
	} else {
		c.visit.symptom = blocked
	}
}

// writersOutcome cannot tell if probe had trouble of its own, or if the debt is for a write that never arrived.
func (w *world) writersOutcome(c *cleanup) (mayHavePassed, mayHaveFailed bool) {
	if c.after == nil {
		return false, true
	}
	v := c.after.visit
	passed := v.tookStep && !failed(v) && !v.sawOrder
	wasRefused := slices.ContainsFunc(w.outages, func(o outage) bool { return o.symptom == refused && o.overlaps(v.span) })
	return passed, !passed || wasRefused || w.isDisturbed(v) || c.after.undoneAt != forever
}

// auditCarts looks in the database for the debt of each item that is in a cart.
func (w *world) auditCarts() {
	w.mu.Lock()
	defer w.mu.Unlock()
	owed := where(w.writes, func(wr *write) bool { return wr.isOwedAt(w.now()) && wr.uncoveredAt == 0 })
	if len(owed) == 0 {
		return
	}
	stored := w.storedDebts()
	for _, wr := range owed {
		if !slices.ContainsFunc(stored, func(d checks.Debt) bool { return d.ID == wr.debt }) {
			wr.uncoveredAt = w.now()
		}
	}
}
