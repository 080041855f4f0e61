package kept

import (
	"encoding/json"
	"hash/maphash"
	"time"
	"unique"
)

// Summing a large body up costs many times what a run does. Each pass earns one credit, and a summary costs this many.
const (
	costOfSummary = 250
	// mostCredit leaves some to spare for news, since a summary that is only old is renewed with no less than all of it.
	mostCredit = 4 * costOfSummary
	// A summary is renewed at this age whatever the credit. That is for journeys that run seldom.
	oldSummary = time.Hour
)

// passedBody is a body of the last passing run: a small one as it came, with its secrets, and a large one summed up.
type passedBody struct {
	content, event lastingText
	contentType    string
	mayHoldToken   bool
	// large is nil for a small body.
	large *largeBody
}

// largeBody holds no secrets.
type largeBody struct {
	// at is the start of the last run whose body this sums up, and hash is that of the body.
	at          time.Time
	hash        uint64
	size        int
	isCut       bool
	contentType string
	credit      int
	// isOutdated says that a later body is known to be of another kind.
	isOutdated bool
	start      unique.Handle[string]
	outline    unique.Handle[string] // as JSON, which takes far less room than a map
}

var bodySeed = maphash.MakeSeed()

// note takes the body of a step. isNews says that the rest of the answer has changed.
func (p *passedBody) note(taken *Step, run *Pass, isNews bool) {
	b := taken.body()
	if b.isWhole && len(b.bytes) <= longestPassingBody {
		p.noteSmall(b)
		return
	}
	if p.large == nil {
		*p = passedBody{large: &largeBody{credit: mostCredit, isOutdated: true}}
	}
	large := p.large
	large.credit = min(large.credit+1, mostCredit)
	hash := maphash.Bytes(bodySeed, b.bytes)
	if hash == large.hash && b.size == large.size && b.contentType == large.contentType {
		large.at = run.StartedAt
		large.isOutdated = false
		return
	}
	large.isOutdated = large.isOutdated || isNews || b.contentType != large.contentType
	if large.isDue(run.StartedAt, b.size) {
		large.renew(b, newCensor(run.known(), taken.header(), b))
		large.at = run.StartedAt
		large.hash = hash
	}
}

func (p *passedBody) noteSmall(b body) {
	p.large = nil
	p.content.noteBytes(b.bytes)
	p.event.noteBytes(b.event)
	p.contentType = b.contentType
	p.mayHoldToken = b.mayHoldToken
}

func (l *largeBody) isDue(now time.Time, size int) bool {
	switch {
	case l.isOutdated && l.credit >= costOfSummary:
		return true
	case 8*max(size-l.size, l.size-size) > l.size && l.credit >= 2*costOfSummary: // sizes can vary for ever, so this too leaves some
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

func (p *passedBody) bytes() int {
	if p.large != nil {
		return len(p.large.start.Value()) + len(p.large.outline.Value())
	}
	return len(p.content.text) + len(p.event.text)
}

// asItCame is empty for a large body.
func (p *passedBody) asItCame() body {
	if p.large != nil {
		return body{}
	}
	return body{
		bytes: []byte(p.content.text), size: len(p.content.text), isWhole: true,
		contentType: p.contentType, event: []byte(p.event.text), mayHoldToken: p.mayHoldToken,
	}
}

// addTo dates the answer back if its body is that of an earlier run.
func (p *passedBody) addTo(passing *Passing, c *censor) {
	large := p.large
	if large == nil {
		c.summarize(p.asItCame(), longestPassingBody).addTo(&passing.Answer)
		return
	}
	s := summary{start: large.start.Value(), size: large.size, isCut: large.isCut}
	if !large.isOutdated { // or it could blame a field that went while the runs still passed
		_ = json.Unmarshal([]byte(large.outline.Value()), &s.Outline) // renew wrote it
	}
	s.addTo(&passing.Answer)
	passing.At = large.at
}
