package ledger

import "time"

// hasCreditToSpare keeps a gate from spending what the runs that confirm an outage would need.
func (l *Ledger) hasCreditToSpare(j *Journey, now time.Time) bool {
	for _, o := range j.Servers {
		if b := l.loadOf(j, o, now); b.credit < b.price(false, now)+runsToPage {
			return false
		}
	}
	return true
}
