package operator

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/store"
)

// bulletinsKept is as far back as the status page looks.
const bulletinsKept = 90 * 24 * time.Hour

// Bulletins is what operators have told customers. Its methods are safe for concurrent use.
type Bulletins struct {
	store *store.Store

	mu   sync.Mutex
	list []alerting.Bulletin
}

// LoadBulletins carries on from the bulletins in the store.
func LoadBulletins(ctx context.Context, db *store.Store) (*Bulletins, error) {
	list, err := db.Bulletins(ctx, time.Now().Add(-bulletinsKept))
	if err != nil {
		return nil, err
	}
	return &Bulletins{store: db, list: list}, nil
}

// List returns the bulletins, the latest change last.
func (b *Bulletins) List() []alerting.Bulletin {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.list)
}

func (b *Bulletins) put(fresh alerting.Bulletin) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.list = slices.DeleteFunc(b.list, func(old alerting.Bulletin) bool {
		return old.ID == fresh.ID || time.Since(old.ChangedAt) > bulletinsKept
	})
	b.list = append(b.list, fresh)
	b.store.SaveBulletin(fresh) // under the lock, so that the store gets the changes in the same order
}
