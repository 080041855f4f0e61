// Package guard decides what may leave the process. It checks every request of a run, redirects included, whatever
// was checked when the journey was compiled.
//
// What passes comes back as an [Admitted], a [Message] or a [Connection]. Only this package can make one that works,
// and package transport takes nothing else.
package guard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
)

// ErrQuarantined is the refusal of anything that could write, for a journey that a quarantine has stopped.
var ErrQuarantined = errors.New("the journey is quarantined")

// Quarantine tells whether a run's journey has been stopped.
type Quarantine interface {
	IsQuarantined() bool
}

// Guard guards one run. It is not safe for concurrent use. Its zero value admits no request.
type Guard struct {
	origins    []Origin
	quarantine Quarantine
	used       []*Permit // the permits that are good for one use, and have had it
	opened     []*Permit
}

// New returns the guard of a run that may send requests to these origins.
func New(origins []Origin, quarantine Quarantine) Guard {
	return Guard{origins: origins, quarantine: quarantine}
}

// Admit returns the request ready to send, with its marker if it is a dry run, or the reason to refuse it.
// It takes over the URL and the header of r, which the caller must not change afterwards.
func (g *Guard) Admit(ctx context.Context, permit *Permit, r Request) (*Admitted, error) {
	to, err := OriginOf(r.URL)
	if err != nil {
		return nil, fmt.Errorf("the URL is not usable: %w", err)
	}
	if !slices.Contains(g.origins, to) {
		return nil, fmt.Errorf("%s is not an origin of this journey; if it is expected, add it to allow_origins", to)
	}
	mayOverride := r.Method == http.MethodPost && r.StandsFor != "" && permit.IsForOneUse()
	if name := r.MethodOverride(); name != "" && !mayOverride {
		return nil, fmt.Errorf("the request carries %s, which can change its method", name)
	}
	isTheWrite := permit.Writes() && !g.HasUsed(permit) // and not a redirect that follows it
	if !IsSafeMethod(r.Method) || permit.Ground == DryRun || isTheWrite {
		if err := g.admitUnsafe(permit, r, to); err != nil {
			return nil, err
		}
	}
	if permit.Ground == DryRun {
		r, err = permit.Marker.Apply(r)
		if err != nil {
			return nil, err
		}
	}
	return newAdmitted(ctx, &r, to, permit.ShowsRead(r))
}

// admitUnsafe decides on a request whose method could write.
func (g *Guard) admitUnsafe(permit *Permit, r Request, to Origin) error {
	r.Method = cmp.Or(r.StandsFor, r.Method)
	declared := permit.Ground == DryRun || permit.Writes() || permit.Ground == DeclaredReadOnly && r.Method == http.MethodPost
	asPermitted := r.Method == permit.Method && to == permit.Origin
	switch {
	case permit.Ground == ProvenEachTime && !r.ProvenRead:
		return cmp.Or(permit.IfUnproven, errors.New("nothing shows that this request is a read"))
	case !asPermitted || !declared && !permit.ShowsRead(r):
		return fmt.Errorf("this %s is declared neither dry_run nor read_only", r.Method)
	case permit.Ground == DryRun && permit.Marker.IsEmpty():
		return errors.New("this dry run has no marker")
	case permit.Writes() && !slices.Contains(g.opened, permit):
		return errors.New("no debt has been recorded for this write")
	case declared:
		return g.useOnce(permit)
	}
	return nil
}

// AdmitConnection comes before a step opens a socket to the permit's origin, in order to listen or to look a name up.
// Like a GET, that writes nothing and needs no particular ground.
func (g *Guard) AdmitConnection(permit *Permit) Connection { return Connection{to: permit.Origin} }

// AdmitMessages comes before a step writes to a socket that it has opened. It admits all of the step's messages at once.
func (g *Guard) AdmitMessages(permit *Permit, texts ...string) ([]*Message, error) {
	if len(texts) == 0 {
		return nil, nil
	}
	if permit.Ground != DeclaredReadOnly {
		return nil, errors.New("this message is not declared read_only")
	}
	if err := g.useOnce(permit); err != nil {
		return nil, err
	}
	messages := make([]*Message, len(texts))
	for i, text := range texts {
		messages[i] = &Message{to: permit.Origin, text: text}
	}
	return messages, nil
}

func (g *Guard) useOnce(permit *Permit) error {
	if g.HasUsed(permit) {
		return fmt.Errorf("this %s has been sent once already", cmp.Or(permit.Label, permit.Method))
	}
	// Another journey may have found out, since this run began, that the server ignores the marker.
	if !permit.IsCleanup && g.quarantine.IsQuarantined() {
		return ErrQuarantined
	}
	g.used = append(g.used, permit)
	return nil
}

// Open comes before a write, once its debt is stored, and before each cleanup step. The cleanup may be taken more than
// once in a run, so each of its permits is then good for another use.
func (g *Guard) Open(permit *Permit) {
	g.opened = append(g.opened, permit)
	if permit.IsCleanup {
		g.used = slices.DeleteFunc(g.used, func(used *Permit) bool { return used == permit })
	}
}

// HasUsed reports whether the permit is good for one use in a run, and has had it.
func (g *Guard) HasUsed(permit *Permit) bool { return slices.Contains(g.used, permit) }
