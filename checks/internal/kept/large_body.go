package kept

import (
	"encoding/json"
	"hash/maphash"
	"time"
	"unique"
)

// Summing a large body up can cost ten times what its run did. So each pass earns one credit, and a summary costs many.
const (
	costOfSummary = 250
	// A summary is renewed for no other reason than its age only when the credit is full, which leaves some for news.
	mostCredit = 4 * costOfSummary
	// A summary is renewed at this age whatever the credit. That is for journeys that run seldom.
	oldSummary = time.Hour
)

// largeBody sums up a passing body that is too large to hold as it came. It holds no secrets.
type largeBody struct {
	// at is the start of the last run whose body this sums up, and hash is that of the body.
	at          time.Time
	hash        uint64
	size        int
	contentType string
	credit      int
	isCut       bool
	// isOutdated says that the answer has changed since in a way that the body is likely to show too.
	isOutdated bool
	start      unique.Handle[string]
	outline    unique.Handle[string] // as JSON, which takes far less room than a map
}

var bodySeed = maphash.MakeSeed()

// note takes the body of a step, and returns what to hold in the place of l, which may be nil. isNews says that the rest
// of the answer has changed.
func (l *largeBody) note(taken *Step, run *Pass, isNews bool) *largeBody {
	if l == nil {
		l = &largeBody{credit: mostCredit}
	}
	b := taken.body()
	hash := maphash.Bytes(bodySeed, b.bytes)
	isSame := !l.at.IsZero() && hash == l.hash && b.size == l.size && b.contentType == l.contentType
	l.credit = min(l.credit+1, mostCredit)
	l.isOutdated = !isSame && (l.isOutdated || isNews || b.contentType != l.contentType)
	if !isSame && !l.isDue(run.StartedAt, b.size) {
		return l
	}
	if !isSame {
		l.renew(b, newCensor(run.known(), taken.header(), b))
	}
	l.at = run.StartedAt
	l.hash = hash
	return l
}

func (l *largeBody) isDue(now time.Time, size int) bool {
	hasOtherSize := 8*max(size-l.size, l.size-size) > l.size
	switch {
	case l.isOutdated && l.credit >= costOfSummary:
		return true
	case hasOtherSize && l.credit >= 2*costOfSummary: // sizes can vary for ever, so this too leaves some
		return true
	}
	return l.credit == mostCredit || now.Sub(l.at) >= oldSummary
}

func (l *largeBody) renew(b body, c *censor) {
	s := c.summarize(b, longestPassingBody)
	encoded, _ := json.Marshal(s.Outline) // it is all text
	*l = largeBody{
		size:        s.size,
		isCut:       s.isCut,
		contentType: b.contentType,
		credit:      max(l.credit-costOfSummary, 0),
		start:       unique.Make(s.start),
		outline:     unique.Make(string(encoded)),
	}
}

func (l *largeBody) bytes() int {
	if l == nil {
		return 0
	}
	return len(l.start.Value()) + len(l.outline.Value())
}

// addTo also dates the body, if it is that of an earlier run.
func (l *largeBody) addTo(p *Passing) {
	s := summary{start: l.start.Value(), size: l.size, isCut: l.isCut}
	if !l.isOutdated { // or it could blame a field that went while the runs still passed
		_ = json.Unmarshal([]byte(l.outline.Value()), &s.Outline) // renew wrote it
	}
	s.addTo(&p.Answer)
	if !l.at.Equal(p.At) {
		p.BodyAt = l.at
	}
}
