package safety

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/probe/probe/checks"
)

const (
	// version is raised by any change that an older probe would misread, or lose when it writes the value back.
	version = 1

	lanePrefix = "lane."
	endedKey   = "ended"
)

var errUnreadable = errors.New("the fleet's safety records cannot be read; if another probe has a newer release, upgrade this one")

// lane is all that the fleet knows of one endpoint, group or account. It is one value, so the swap that takes its turn
// also proves that it has no quarantine, and the swap that frees the turn also adds the quarantine.
type lane struct {
	Version int `json:"version"`
	// Birth tells a lane from one that was made after it was lost.
	Birth string `json:"birth"`

	Holder *holder `json:"holder,omitempty"`
	// Queue has the ids of the turns that wait, in order.
	Queue []string `json:"queue,omitempty"`
	// Span is the Busy of the latest holder.
	Span time.Duration `json:"span,omitempty"`
	// Pause follows the loss of the lane, whose holder nobody may know of.
	Pause *timer `json:"pause,omitempty"`

	Unconfirmed []unconfirmed `json:"unconfirmed,omitempty"`
	Lead        *lead         `json:"lead,omitempty"`
	Streaks     []streak      `json:"streaks,omitempty"`

	Quarantines []checks.Quarantine `json:"quarantines,omitempty"`
	Debts       []sharedDebt        `json:"debts,omitempty"`
}

// timer runs out For after a probe first sees it. So no two clocks need agree, and a probe that sees it late waits longer.
type timer struct {
	ID  string        `json:"id"`
	For time.Duration `json:"for"`
}

func newTimer(length time.Duration) timer { return timer{ID: newID(), For: length} }

func newID() string { return rand.Text()[:12] }

// holder has the turn. Others may take it over when its timer runs out.
type holder struct {
	timer
	Turn     string `json:"turn"`
	Location string `json:"location"`
	// Start names the process, from its start to its end.
	Start string `json:"start"`
	// Busy is the longest that its run can take. After that it is missing.
	Busy time.Duration `json:"busy"`
}

// unconfirmed is a dry run with a verify, whose write may land until its timer runs out.
type unconfirmed struct {
	timer
	Turn     string `json:"turn"`
	Location string `json:"location"`
}

// lead is a journey that has begun to fail. Until its timer runs out, locations that fail run no other.
type lead struct {
	timer
	Journey string `json:"journey"`
}

// streak is a journey's unconfirmed dry runs without a verify, since it last passed anywhere. Its timer is the back-off.
type streak struct {
	timer
	Journey string `json:"journey"`
	Count   int    `json:"count"`
	// Senders ends with the latest.
	Senders []sender `json:"senders"`
	// Turn is the latest that was counted.
	Turn string `json:"turn"`
}

type sender struct {
	Location string `json:"location"`
	DryRuns  string `json:"dry_runs"`
}

type sharedDebt struct {
	checks.Debt
	// Location is where the write was sent from.
	Location string `json:"location"`
	// Tended starts again with each run that tries the cleanup.
	Tended timer `json:"tended"`
}

// decodeLane takes a value without a Birth for one of another kind.
func decodeLane(data []byte) (*lane, error) {
	var n lane
	if err := json.Unmarshal(data, &n); err != nil || n.Version != version || n.Birth == "" {
		return nil, errUnreadable
	}
	if slices.ContainsFunc(n.Debts, func(d sharedDebt) bool { return len(d.Writes) == 0 }) {
		return nil, errUnreadable
	}
	return &n, nil
}

func (n *lane) isHeldBy(turn string) bool { return n.Holder != nil && n.Holder.Turn == turn }

func (n *lane) timers() (all []timer) {
	if n.Holder != nil {
		all = append(all, n.Holder.timer)
	}
	if n.Pause != nil {
		all = append(all, *n.Pause)
	}
	if n.Lead != nil {
		all = append(all, n.Lead.timer)
	}
	for _, u := range n.Unconfirmed {
		all = append(all, u.timer)
	}
	for _, s := range n.Streaks {
		all = append(all, s.timer)
	}
	for _, d := range n.Debts {
		all = append(all, d.Tended)
	}
	return all
}

func (n *lane) debtIndex(id string) int {
	return slices.IndexFunc(n.Debts, func(d sharedDebt) bool { return d.ID == id })
}

func (n *lane) streakIndex(journey string) int {
	return slices.IndexFunc(n.Streaks, func(s streak) bool { return s.Journey == journey })
}

// sighting is what this probe has seen of a lane.
type sighting struct {
	// lane is nil if the key is gone, or its value cannot be read.
	lane     *lane
	revision uint64
	seenAt   time.Time
	// firstSeen is by the id of a timer.
	firstSeen map[string]time.Time
	// lost is the lane as it was before the bucket lost it, until that has been put back.
	lost *lane
}

// see takes on a later value. next is nil if the key is gone.
func (v *sighting) see(next *lane, revision uint64) {
	isSameLane := next != nil && v.lane != nil && next.Birth == v.lane.Birth
	if isSameLane && revision <= v.revision {
		return // a server that is behind
	}
	if !isSameLane && v.lost == nil {
		v.lost = v.lane
	}
	v.lane, v.revision, v.seenAt = next, revision, time.Now()
	if next == nil {
		return
	}
	if v.lost != nil && v.lost.Birth == next.Birth {
		v.lost = nil // it was only a server that had not heard of it
	}
	firstSeen := map[string]time.Time{}
	for _, t := range next.timers() {
		firstSeen[t.ID] = time.Now().Add(-v.age(t))
	}
	v.firstSeen = firstSeen
}

// latest is nil if the lane has never been seen.
func (v *sighting) latest() *lane { return cmp.Or(v.lane, v.lost) }

// isIdle reports whether nothing would be lost with the lane.
func (v *sighting) isIdle() bool {
	n := v.lane
	if n == nil || len(n.Quarantines)+len(n.Debts) > 0 {
		return false
	}
	return !slices.ContainsFunc(n.timers(), func(t timer) bool { return v.left(t) > 0 })
}

func (v *sighting) age(t timer) time.Duration {
	at, wasSeen := v.firstSeen[t.ID]
	if !wasSeen {
		return 0
	}
	return time.Since(at)
}

func (v *sighting) left(t timer) time.Duration { return max(t.For-v.age(t), 0) }

func (v *sighting) isMissing(h *holder) bool { return v.age(h.timer) > h.Busy }
