package ledger

import (
	"slices"

	"github.com/probe/probe/internal/pick"
)

// followRenames keeps a group's lane when the group gets another name, which it does with its journeys. A fresh lane
// would let one more dry run go beside the one in flight, and four more while four may still land.
func (l *Ledger) followRenames(journeys []*Journey) {
	l.inUse = lanesInUse(journeys)
	passedOn := map[string]bool{}
	exists := map[string]bool{}
	for _, j := range journeys {
		exists[j.Name] = true
		for _, d := range j.DryRuns {
			if d.Group != "" {
				l.followGroup(d, passedOn)
			}
		}
	}
	for _, lane := range l.lanes {
		if !exists[lane.lead] {
			lane.endLead() // it would hold back the same journey under its new name
		}
	}
}

// followGroup knows a renamed group by its endpoints, which a rename leaves as they are.
func (l *Ledger) followGroup(d *DryRun, passedOn map[string]bool) {
	endpoint := l.lane(d.Endpoint)
	oldKey := endpoint.group
	endpoint.group = d.Group
	isFree := l.lanes[oldKey] != nil && !l.inUse[oldKey] && !passedOn[oldKey]
	if isFree && l.lanes[d.Group] == nil {
		// The old key stays for now, since a run in flight reports to it.
		l.lanes[d.Group] = l.lanes[oldKey]
		passedOn[oldKey] = true // if the group was split, only one part gets its lane
	}

	// After a restart there is no old lane, but the endpoint's own has what was stored.
	group := l.lane(d.Group)
	group.cutOffAt = pick.Later(group.cutOffAt, endpoint.cutOffAt)
	for _, s := range endpoint.unconfirmed {
		if oldKey != d.Group && !slices.Contains(group.unconfirmed, s) {
			group.noteUnconfirmed(s)
		}
	}
}

// withPresentGroup adds the new name of a dry run's group, if it was renamed while the dry run was in flight.
func (l *Ledger) withPresentGroup(d *DryRun) *DryRun {
	present := l.lane(d.Endpoint).group
	wasRenamed := d.Group != "" && present != "" && present != d.Group && !l.inUse[d.Group]
	if !wasRenamed {
		return d
	}
	renamed := *d
	renamed.Lanes = append(slices.Clone(d.Lanes), present)
	return &renamed
}

// lanesInUse has the key of each lane that one of the journeys is in.
func lanesInUse(journeys []*Journey) map[string]bool {
	inUse := map[string]bool{}
	for _, j := range journeys {
		for _, d := range j.DryRuns {
			for _, key := range d.Lanes {
				inUse[key] = true
			}
		}
	}
	return inUse
}
