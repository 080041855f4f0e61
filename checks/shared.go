package checks

import (
	"runtime"
	"sync"
	"weak"
)

// shared lets thousands of journeys use one value for one key, for as long as any of them is in use.
type shared[K comparable, V any] struct {
	mu     sync.Mutex
	values map[K]weak.Pointer[V]
}

func (s *shared[K, V]) get(key K, create func() (*V, error)) (*V, error) {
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

func (s *shared[K, V]) forget(key K) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.values[key].Value() == nil {
		delete(s.values, key)
	}
}
