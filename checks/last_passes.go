package checks

import (
	"encoding/json"
	"hash/maphash"
	"maps"
	"sync"

	"github.com/probe/probe/checks/internal/kept"
)

// lastPasses has each journey's last passing run. It is safe for concurrent use.
type lastPasses struct {
	mu sync.Mutex
	of map[edition]*kept.LastPass
}

// edition tells journeys apart by all that their Spec says. So a reload keeps the last pass of a journey that it does not
// change, and no edit is ever told as a change in the server's answer. It means nothing to another process.
type edition uint64

var editionSeed = maphash.MakeSeed()

func editionOf(spec Spec) edition {
	spec.RootCAs = "" // it changes no answer, and can be very long
	var hash maphash.Hash
	hash.SetSeed(editionSeed)
	_ = json.NewEncoder(&hash).Encode(spec) //nolint:gosec // only a hash is kept, and a Spec is all text, numbers and lists
	return edition(hash.Sum64())
}

// lastPassFor gives a run without a ledger the journey's own.
func (j *Journey) lastPassFor(options RunOptions) *kept.LastPass {
	if options.Ledger != nil {
		return options.Ledger.lastPasses.get(j.edition)
	}
	j.ownLastPass.CompareAndSwap(nil, &kept.LastPass{})
	return j.ownLastPass.Load()
}

func (l *lastPasses) get(e edition) *kept.LastPass {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.of == nil {
		l.of = map[edition]*kept.LastPass{}
	}
	if l.of[e] == nil {
		l.of[e] = &kept.LastPass{}
	}
	return l.of[e]
}

// follow forgets the journeys that are gone, or have been edited.
func (l *lastPasses) follow(journeys []*Journey) {
	current := make(map[edition]bool, len(journeys))
	for _, j := range journeys {
		current[j.edition] = true
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	maps.DeleteFunc(l.of, func(e edition, _ *kept.LastPass) bool { return !current[e] })
}
