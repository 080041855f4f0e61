package store

import (
	"github.com/probe/probe/internal/database"
	"github.com/probe/probe/internal/insider"
)

// internalStore has the methods that only probe itself needs.
type internalStore struct{ *Store }

// Internal is for probe itself. Other programs cannot call it.
func (s *Store) Internal(insider.Key) database.Store { return internalStore{s} }
