package app

import (
	"context"
	"encoding/json"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/access"
	"github.com/probe/probe/internal/fleet/bus"
	"github.com/probe/probe/internal/fleet/shelf"
)

var actionKind = shelf.Kind[alerting.Action]{
	Name:    "actions",
	Expires: func(a alerting.Action) time.Time { return a.At.Add(sharedFor) },
}

// actionID is all that an action says, since each database numbers its own.
func actionID(a alerting.Action) string {
	text, _ := json.Marshal(a) // it is plain data
	return string(text)
}

func (d *documents) openActions(ctx context.Context) error {
	// The store would add an action again, so those that it has must be known. The shelf holds fewer than are read.
	const mostRead = 20_000
	stored, err := d.Actions(ctx, mostRead, 0)
	if err != nil {
		return err
	}
	wasStored := map[string]bool{}
	d.actions, err = openShelf(ctx, d, bus.Hubs, actionKind, func(id string, a alerting.Action) {
		if !wasStored[id] && time.Since(a.At) < sharedFor {
			d.Store.SaveAction(a)
		}
	})
	if err != nil {
		return err
	}
	for _, a := range stored {
		if time.Since(a.At) < sharedFor {
			a.ID = 0
			wasStored[actionID(a)] = true
			d.shareAction(a)
		}
	}
	return nil
}

func (d *documents) shareAction(a alerting.Action) <-chan struct{} {
	if d.actions == nil {
		return nil
	}
	return d.actions.Offer(actionID(a), a, a.At)
}

// SaveAction shares and stores an action. The brief wait is also for what the action has changed.
func (d *documents) SaveAction(a alerting.Action) <-chan struct{} {
	shared := d.shareAction(a)
	return d.afterBriefWait(d.Store.SaveAction(a), shared)
}

// sharedSignIn has digests alone, as the database has. An end is part of it, so that no later change can undo a sign-out.
type sharedSignIn struct {
	SignIn access.SignIn `json:"sign_in"`
	Ended  bool          `json:"ended,omitempty"`
}

var signInKind = shelf.Kind[sharedSignIn]{
	Name:    "sign-ins",
	Expires: func(s sharedSignIn) time.Time { return s.SignIn.ExpiresAt },
	Limit:   50_000,
	Merge: func(older, newer sharedSignIn) sharedSignIn {
		if older.Ended && !newer.Ended {
			return older
		}
		return newer
	},
}

func (d *documents) openSignIns(ctx context.Context) (err error) {
	d.signIns, err = openShelf(ctx, d, bus.Hubs, signInKind, func(id string, s sharedSignIn) {
		d.m.people.Adopt(s.SignIn, s.Ended)
		if s.Ended {
			d.Store.SaveSignIns(nil, []string{id})
		} else {
			d.Store.SaveSignIns([]access.SignIn{s.SignIn}, nil)
		}
	})
	if err != nil {
		return err
	}
	stored, err := d.SignIns(ctx)
	for _, s := range stored {
		d.signIns.Offer(s.ID, sharedSignIn{SignIn: s}, s.At)
	}
	return err
}

// SaveSignIns shares and stores sign-ins, and their ends.
func (d *documents) SaveSignIns(changed []access.SignIn, ended []string) <-chan struct{} {
	if !d.hasPeers() {
		return d.Store.SaveSignIns(changed, ended)
	}
	var shared <-chan struct{}
	for _, s := range changed {
		shared = d.signIns.Put(s.ID, sharedSignIn{SignIn: s})
	}
	for _, id := range ended {
		if s, found := d.signIns.Get(id); found {
			shared = d.signIns.Put(id, sharedSignIn{SignIn: access.SignIn{ID: id, ExpiresAt: s.SignIn.ExpiresAt}, Ended: true})
		}
	}
	return d.afterBriefWait(d.Store.SaveSignIns(changed, ended), shared)
}
