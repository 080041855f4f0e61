package alerting

const (
	// A bad run after more good ones than longestLull, at one address, is a stray or a new fault. It says nothing of the rate.
	longestLull = 30
	// An address with less than strayShare of the worst one's recent bad runs has had only strays.
	strayShare = 0.25
)

// addressTally is how the runs of one detector's trouble divide among the addresses. It ends with that trouble.
type addressTally struct {
	// setAside counts the good runs that were not weighed at each address, since its last bad one.
	setAside map[string]int
	// recentBad counts the bad runs at each address. They fade as those of the detector do. worst is the highest count.
	recentBad map[string]float64
	worst     float64
}

// tallyOfAddresses makes the tally when it is first needed, and anew if ever new addresses have filled it.
func (d *detector) tallyOfAddresses() *addressTally {
	if t := d.byAddress; t == nil || len(t.setAside)+len(t.recentBad) > 2*mostRemembered {
		d.byAddress = &addressTally{setAside: map[string]int{}, recentBad: map[string]float64{}}
	}
	return d.byAddress
}

// noteBadAt comes before the run is weighed. It counts the address's good runs that were set aside after all: when every
// address fails now and then, one is always in doubt. That outage would look total, and a few lucky passes would end it.
func (d *detector) noteBadAt(address string) {
	t := d.tallyOfAddresses()
	if good := t.setAside[address]; d.active && good <= longestLull {
		d.runs += good
		d.recentRuns += float64(good)
	}
	delete(t.setAside, address)

	for other := range t.recentBad {
		t.recentBad[other] *= rateMemory
	}
	t.recentBad[address]++
	t.worst = max(t.worst*rateMemory, t.recentBad[address])
}

// hasOnlyStrays reports whether the address has had few bad runs, beside the worst one. It is false for nil.
func (t *addressTally) hasOnlyStrays(address string) bool {
	return t != nil && t.recentBad[address] < strayShare*t.worst
}
