package alerting

import (
	"slices"
	"strings"
)

// identity is how a destination is recognised from one config to the next.
type identity struct{ name, fingerprint string }

func (d Destination) identity() identity  { return identity{d.Name, d.Fingerprint} }
func (t Told) identity() identity         { return identity{t.Destination, t.Fingerprint} }
func (n Notification) identity() identity { return identity{n.Destination, n.Fingerprint} }
func (r Receipt) identity() identity      { return identity{r.Destination, r.Fingerprint} }

func distinct(all []identity) []identity {
	var kept []identity
	for _, id := range all {
		if !slices.Contains(kept, id) {
			kept = append(kept, id)
		}
	}
	return kept
}

func identities[T interface{ identity() identity }](list []T) []identity {
	all := make([]identity, len(list))
	for i, element := range list {
		all[i] = element.identity()
	}
	return all
}

// successor finds a former destination in the current config. former lists the known destinations of its own config.
// The engine and the outbox must agree on this, or one would count on a page that the other has given up.
func (was identity) successor(former []identity, current []Destination) (d Destination, found bool) {
	samePlace := func(d Destination) bool { return was.fingerprint != "" && d.Fingerprint == was.fingerprint }
	unchanged := func(d Destination) bool { return d.identity() == was }
	renamed := func(d Destination) bool { return samePlace(d) && !slices.Contains(former, d.identity()) }
	// A name that leads somewhere new has been given a new address or key, unless another destination took the name.
	readdressed := func(d Destination) bool {
		taken := slices.ContainsFunc(former, func(other identity) bool { return other.fingerprint == d.Fingerprint })
		return d.Name == was.name && (was.fingerprint == "" || !taken)
	}
	for _, matches := range []func(Destination) bool{unchanged, renamed, samePlace, readdressed} {
		if i := slices.IndexFunc(current, matches); i >= 0 {
			return current[i], true
		}
	}
	return Destination{}, false
}

// setDestinations lets what each destination was told follow it to its new name or address.
func (e *Engine) setDestinations(current []Destination) {
	e.followFailingDestinations(current)
	for _, t := range e.open {
		t.followDestinations(e.destinations, current)
	}
	for _, t := range e.closing {
		t.followDestinations(e.destinations, current)
	}
	e.destinations = current
}

// followFailingDestinations moves an incident that is about a destination to that destination's new name. It stays
// where it is if the new name has such an incident already.
func (e *Engine) followFailingDestinations(current []Destination) {
	for _, t := range e.openInOrder() {
		prefix, named := strings.CutSuffix(t.Subject, t.Except)
		if t.Except == "" || !named {
			continue
		}
		was := identity{t.Except, t.ExceptFingerprint}
		d, found := was.successor(t.knownDestinations(e.destinations), current)
		if !found || e.IsOpen(t.Kind, prefix+d.Name) {
			continue
		}
		delete(e.open, keyOf(t.Incident))
		t.Subject = prefix + d.Name
		t.Except, t.ExceptFingerprint = d.Name, d.Fingerprint
		t.changed = true
		e.open[keyOf(t.Incident)] = t
	}
}

// knownDestinations lists the destinations of the former config. After a restart, only those that were told are known.
func (t *tracked) knownDestinations(former []Destination) []identity {
	if len(former) == 0 {
		return identities(t.Told)
	}
	return identities(former)
}

// followDestinations updates the names and fingerprints in Told. A destination that is gone stays, since it may come back.
func (t *tracked) followDestinations(former, current []Destination) {
	known := t.knownDestinations(former)
	var followed []Told
	for _, told := range t.Told {
		was := told.identity()
		if d, found := was.successor(known, current); found {
			told.Destination, told.Fingerprint = d.Name, d.Fingerprint
		}
		t.changed = t.changed || told.identity() != was
		twin := slices.Index(identities(followed), told.identity())
		if twin < 0 {
			followed = append(followed, told)
		} else if told.Fingerprint == was.fingerprint && told.Raises >= followed[twin].Raises {
			followed[twin] = told
		}
	}
	t.Told = followed
}

// toldDestinations lists the destinations that have heard of an incident, even those that have left the config. The
// outbox reports their resolution as given up, and delivers it if they come back.
func (e *Engine) toldDestinations(t *tracked) []Destination {
	told := slices.DeleteFunc(slices.Clone(e.destinations), func(d Destination) bool { return t.toldIndex(d) < 0 })
	present := identities(told)
	for _, record := range t.Told {
		if !slices.Contains(present, record.identity()) {
			told = append(told, Destination{Name: record.Destination, Fingerprint: record.Fingerprint, Events: []Event{Updated}})
		}
	}
	return told
}
