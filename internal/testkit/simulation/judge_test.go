package simulation

import (
	"fmt"
	"slices"
	"strings"
)

// violation is a broken promise.
type violation struct{ promise, detail string }

// judge applies every oracle.
func (w *world) judge() []violation {
	return apply([]oracle{
		{"load", w.checkLoad},
		{"orders", w.checkOrders},
		{"restarts", w.checkRestartsAddNoDryRun},
		{"writes", w.checkWrites},
		{"extra runs", w.checkExtraRuns},
		{"pages", w.checkOutagesPage},
		{"pages", w.checkFailuresAreConfirmed},
		{"pages", w.checkOrdersPage},
		{"pages", w.checkShortagesPage},
		{"pages", w.checkDebtsPage},
		{"pages", w.checkBrokenCleanupsPage},
		{"pages", w.checkPagerCoversOutages},
		{"plans", w.checkPlansHold},
		{"delivery", w.checkDelivery},
		{"resolves", w.checkEverythingResolves},
		{"resolves", w.checkDebtsResolve},
		{"resolves", w.checkAlertsEnd},
		{"false page", w.checkPagesHaveCause},
		{"one page", w.checkOnePage},
		{"one page", w.checkRecurrences},
		{"one page", w.checkOneCauseOnePage},
		{"truth", w.checkMessagesAreTrue},
		{"truth", w.checkMembersFailAlike},
	})
}

type oracle struct {
	promise string
	check   func(complain complaint)
}

func apply(oracles []oracle) (broken []violation) {
	for _, o := range oracles {
		o.check(func(detail string) {
			if v := (violation{o.promise, detail}); !slices.Contains(broken, v) {
				broken = append(broken, v)
			}
		})
	}
	return broken
}

// complaint is how an oracle reports what it has found.
type complaint func(detail string)

func (w *world) report() string {
	var text strings.Builder
	fmt.Fprintf(&text, "\nConfig at the start:\n%s\nFaults:\n%s", w.config(names{}), w.faults())
	for id, in := range w.inboxes {
		fmt.Fprintf(&text, "\nNotifier %d:\n", id)
		for _, m := range in {
			fmt.Fprintf(&text, "%s (arrived at %s)\n", m, clock(m.arrived))
		}
	}
	fmt.Fprintln(&text, "\nThe pager:")
	for _, e := range w.pager {
		fmt.Fprintln(&text, e)
	}
	fmt.Fprintln(&text, "\nThe story ended at", clock(w.ended))
	if !*showAll {
		return text.String()
	}
	fmt.Fprintln(&text, "\nRuns:")
	for _, v := range w.visits {
		fmt.Fprintf(&text, "%s: shop %d, %v: %s; at a pod: %t; dry run: %t\n", v.span, v.shop.id, v.who(), v.symptom, v.atPod, v.dryRun)
	}
	fmt.Fprintln(&text, "\nWrites and cleanups:")
	for _, wr := range w.writes {
		fmt.Fprintf(&text, "%s: lands at %s; undone at %s; escaped: %t\n", wr, clock(wr.landsAt), clock(wr.undoneAt), wr.escaped)
	}
	for _, c := range w.cleanups {
		fmt.Fprintf(&text, "%s: cleanup of %s: %s; may count: %t; must count: %t\n", c.span, c.account, c.met, c.mayCount, c.mustCount)
	}
	fmt.Fprintf(&text, "\nprobe's log:\n%s", &w.log)
	return text.String()
}

func (v *visit) who() string {
	if v.subject.endpoint == nil {
		return "some journey"
	}
	return v.subject.String()
}
