// Package weakcache lets thousands of journeys share one value for one key, such as a compiled expression.
package weakcache

import (
	"runtime"
	"sync"
	"weak"
)

// Cache keeps each value for as long as something else refers to it. Its zero value is ready to use.
type Cache[K comparable, V any] struct {
	mu     sync.Mutex
	values map[K]weak.Pointer[V]
}

// Get returns the value for key, and calls create if there is none. An error is not kept.
func (s *Cache[K, V]) Get(key K, create func() (*V, error)) (*V, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if value := s.values[key].Value(); value != nil {
		return value, nil
	}
	value, err := create()
	if err != nil {
		return nil, err
	}
	if s.values == nil {
		s.values = map[K]weak.Pointer[V]{}
	}
	s.values[key] = weak.Make(value)
	runtime.AddCleanup(value, s.forget, key)
	return value, nil
}

func (s *Cache[K, V]) forget(key K) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.values[key].Value() == nil {
		delete(s.values, key)
	}
}
