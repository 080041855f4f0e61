package standby

import (
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/fleet/lease"
)

const (
	sharePatience = time.Minute
	// reconnectTime is how long after a cut the rest of the fleet may seem to be missing without that being news.
	reconnectTime = 30 * time.Second
)

// Prefix begins the subjects of this hub's own conditions.
func (h *Hub) Prefix() string { return prefixOf(h.options.Name) }

func prefixOf(name string) string { return "hub:" + name + ":" }

// Conditions returns what to raise. own is what is wrong with this hub's machine, and fleetWide is the rest. Any hub's own
// conditions are raised under its name, so that they stay the same incidents whichever hub notifies.
// cut is why NATS cannot be reached, if that is known. isOpen says whether a subject has an incident.
func (h *Hub) Conditions(own, fleetWide map[string]alerting.Condition, cut error, isOpen func(string) bool) map[string]alerting.Condition {
	h.mu.Lock()
	defer h.mu.Unlock()
	own = maps.Clone(own)
	h.checkSharing(own)
	if h.lease.CutFor() >= lease.HoldFor {
		h.roster.cutAt = time.Now()
	}
	h.roster.own.Conditions = own

	raised := map[string]alerting.Condition{}
	raise := func(name, subject string, c alerting.Condition) {
		c.Title = "probe: hub " + name + ": " + strings.TrimPrefix(c.Title, "probe: ")
		raised[prefixOf(name)+subject] = c
	}
	for subject, c := range own {
		raise(h.options.Name, subject, c)
	}
	if h.IsAlone() {
		raise(h.options.Name, "nats", h.cutOff(cut))
		return raised
	}
	for subject, c := range fleetWide {
		if isOpen(subject) || time.Since(h.roster.cutAt) >= reconnectTime {
			raised[subject] = c
		}
	}
	for _, p := range h.roster.others {
		// A hub that has just started must not take a silence that is reported already for its end.
		isSilent := p.missed >= silentAfter || p.heardAt.IsZero() && p.missed > 1 && isOpen(prefixOf(p.Name)+"silent")
		switch {
		case isSilent && p.isSameHubAs(h.roster.own) && p.heardAt.IsZero(), isSilent && p.missed >= silentAfter && h.roster.hasSuccessor(p):
		case isSilent:
			raise(p.Name, "silent", alerting.Condition{
				Severity: alerting.Warning, Title: "has gone silent", Since: p.heardAt,
				Detail: "It has stopped, or cannot reach NATS. Start it, or mend its way to NATS. " +
					"Hub " + h.options.Name + " notifies, and the silent hub cannot take over from it.",
			})
		default:
			for subject, c := range p.Conditions {
				raise(p.Name, subject, alerting.Condition{Severity: c.Severity, Title: c.Title, Detail: c.Detail})
			}
			isUnfit := p.Fitness == Stuck || p.Fitness == Unreachable && (h.roster.reachesNotifiers() || isOpen(prefixOf(p.Name)+"unfit"))
			if isUnfit && p.Fitness > h.roster.own.Fitness {
				raise(p.Name, "unfit", alerting.Condition{
					Severity: alerting.Warning, Title: "is " + p.Fitness.String(),
					Detail: "It leaves the lease to another hub. See its log.",
				})
			}
		}
	}
	return raised
}

func (h *Hub) checkSharing(own map[string]alerting.Condition) {
	if h.writeProblem == nil || h.lease.CutFor() > 0 || len(h.unwritten) == 0 {
		h.writeFailsSince = time.Now()
	} else if time.Since(h.writeFailsSince) >= sharePatience {
		own["incidents"] = alerting.Condition{
			Severity: alerting.Warning, Title: "cannot share its incidents",
			Detail: fmt.Sprintf("%v. Alerts go on, but a hub that took over now could page again.", h.writeProblem),
		}
	}
}

func (h *Hub) cutOff(why error) alerting.Condition {
	detail := "It sees no runs, and its incidents may be out of date. " +
		"Another hub notifies if it can. If none can, the agents page by themselves."
	if why != nil {
		detail = strings.TrimSuffix(why.Error(), ".") + ". " + detail
	}
	return alerting.Condition{
		Severity: alerting.Critical, Blinding: true, Title: "cannot reach NATS", Detail: detail, Since: time.Now().Add(-h.lease.CutFor()),
	}
}
