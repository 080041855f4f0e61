package access

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// A token may be shared by a whole team.
	mostPerPerson = 20
	mostPerToken  = 500
	mostSignIns   = 10_000
	// longestWait is for the disk. Memory is authoritative, so that a full disk keeps nobody out.
	longestWait = time.Second
)

// ErrNoRole refuses a sign-in that could read nothing.
var ErrNoRole = errors.New("no role")

// Store keeps sign-ins across a restart.
type Store interface {
	// SaveSignIns queues changes. The channel is closed when they are on disk.
	SaveSignIns(changed []SignIn, ended []string) <-chan struct{}
	SignIns(ctx context.Context) ([]SignIn, error)
}

// People has the rules in force, and who is signed in. It outlives a reload. Its methods are safe for concurrent use.
type People struct {
	store Store // nil if nothing is stored
	rules atomic.Pointer[Rules]

	mu      sync.Mutex
	signIns map[string]SignIn // by id
}

// Load reads the stored sign-ins, and ends those that the rules no longer allow. store may be nil.
// If it returns an error, the result is still usable, but nobody is signed in.
func Load(ctx context.Context, store Store, rules Rules) (p *People, err error) {
	p = &People{store: store, signIns: map[string]SignIn{}}
	var stored []SignIn
	if store != nil {
		stored, err = store.SignIns(ctx)
	}
	for _, s := range stored {
		p.signIns[s.ID] = s
	}
	p.Configure(rules)
	return p, err
}

// Rules returns the rules in force, which the caller must not change.
func (p *People) Rules() *Rules { return p.rules.Load() }

// Configure puts rules in force. The sign-ins that they end stay ended, even if the former rules come back.
func (p *People) Configure(rules Rules) {
	rules.Lifetime = cmp.Or(rules.Lifetime, DefaultLifetime)
	p.mu.Lock()
	defer p.mu.Unlock()
	former := cmp.Or(p.rules.Swap(&rules), &rules)
	ended := p.idsOf(func(s SignIn) bool {
		tokenChanged := s.usedToken() && former.tokenNamed(s.Token).Secret != rules.tokenNamed(s.Token).Secret
		return tokenChanged || s.role(&rules, time.Now()) == ""
	})
	p.change(nil, ended)
}

// Find returns the sign-in that a cookie stands for, and its role. The role is "" if there is no such sign-in.
func (p *People) Find(place Place, cookie string) (SignIn, Role) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s, found := p.signIns[idOf(cookie)]
	if !found || s.Place != place {
		return SignIn{}, ""
	}
	rules := p.Rules()
	role := s.role(rules, time.Now())
	// A token that changed while probe was stopped shows only now, since the proof needs the cookie.
	if role == "" || s.usedToken() && s.Proof != proofOf(cookie, rules.tokenNamed(s.Token)) {
		p.change(nil, []string{s.ID})
		return SignIn{}, ""
	}
	return s, role
}

// SignInWithToken returns the cookie of a new sign-in. givenName counts only for the admin token.
func (p *People) SignInWithToken(place Place, token Token, givenName string) (cookie string, err error) {
	cookie = rand.Text()
	s := SignIn{ID: idOf(cookie), Place: place, Name: cmp.Or(token.Name, givenName), Token: token.Name, Proof: proofOf(cookie, token)}
	return cookie, p.begin(s)
}

// SignInPerson returns the cookie of a new sign-in. The person's other sign-ins take on what the provider has just said,
// so they end if the person has lost every role.
func (p *People) SignInPerson(place Place, provider *OIDC, person Person) (cookie string, err error) {
	cookie = rand.Text()
	s := SignIn{
		ID: idOf(cookie), Place: place, Name: person.Name,
		Issuer: provider.Issuer, Subject: person.Subject, Memberships: provider.memberships(person),
	}
	return cookie, p.begin(s)
}

// SignOut ends the sign-in that a cookie stands for, if there is one.
func (p *People) SignOut(cookie string) {
	id := idOf(cookie)
	var stored <-chan struct{}
	p.mu.Lock()
	if _, found := p.signIns[id]; found {
		stored = p.change(nil, []string{id})
	}
	p.mu.Unlock()
	await(stored)
}

// Adopt takes on a sign-in that has begun, changed or ended on another hub. The caller stores that.
func (p *People) Adopt(s SignIn, hasEnded bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if hasEnded {
		delete(p.signIns, s.ID)
	} else {
		p.signIns[s.ID] = s
	}
}

func (p *People) begin(s SignIn) error {
	p.mu.Lock()
	rules := p.Rules()
	s.At = time.Now()
	s.ExpiresAt = s.At.Add(rules.Lifetime)
	allowed := s.role(rules, s.At) != ""
	changed := p.withMembershipsOf(s)
	if allowed {
		changed = append(changed, s)
	}
	stored := p.change(changed, nil)
	p.change(nil, p.surplus(s))
	p.mu.Unlock()
	if !allowed {
		return ErrNoRole
	}
	await(stored)
	return nil
}

// withMembershipsOf returns the holder's sign-ins whose memberships are not those of latest, brought up to date.
func (p *People) withMembershipsOf(latest SignIn) (changed []SignIn) {
	for _, s := range p.signIns {
		if s.sameHolder(latest) && !slices.Equal(s.Memberships, latest.Memberships) {
			s.Memberships = latest.Memberships
			changed = append(changed, s)
		}
	}
	return changed
}

// surplus lists the sign-ins that are over and, if latest has passed a bound, the one that makes room for it.
func (p *People) surplus(latest SignIn) []string {
	rules := p.Rules()
	over := p.idsOf(func(s SignIn) bool { return s.role(rules, latest.At) == "" })
	others := p.idsOf(func(s SignIn) bool { return s.ID != latest.ID && s.role(rules, latest.At) != "" })
	own := slices.DeleteFunc(slices.Clone(others), func(id string) bool { return !p.signIns[id].sameHolder(latest) })
	most := mostPerPerson
	if latest.usedToken() {
		most = mostPerToken
	}
	byAge := func(a, b string) int { return p.signIns[a].At.Compare(p.signIns[b].At) }
	switch {
	case len(own) >= most:
		return append(over, slices.MinFunc(own, byAge))
	case len(others) >= mostSignIns:
		// A crowd of viewers must not sign out whoever is on call.
		viewers := p.idsOf(func(s SignIn) bool { return s.ID != latest.ID && s.role(rules, latest.At) == Viewer })
		if len(viewers) > 0 {
			others = viewers
		}
		return append(over, slices.MinFunc(others, byAge))
	}
	return over
}

func (p *People) idsOf(matches func(SignIn) bool) []string {
	return slices.DeleteFunc(slices.Collect(maps.Keys(p.signIns)), func(id string) bool { return !matches(p.signIns[id]) })
}

// change is the one place where this probe changes sign-ins. The caller holds mu, so the store gets the changes in order.
// The channel is nil if there is nothing to wait for.
func (p *People) change(changed []SignIn, ended []string) <-chan struct{} {
	for _, s := range changed {
		p.signIns[s.ID] = s
	}
	for _, id := range ended {
		delete(p.signIns, id)
	}
	if p.store == nil || len(changed)+len(ended) == 0 {
		return nil
	}
	return p.store.SaveSignIns(changed, ended)
}

func await(stored <-chan struct{}) {
	if stored == nil {
		return
	}
	select {
	case <-stored:
	case <-time.After(longestWait):
	}
}
