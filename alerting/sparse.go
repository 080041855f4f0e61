package alerting

// sparse holds a value that is zero for nearly every journey, and takes only a pointer's room while it is.
// It is copied like the value itself: changing one copy leaves the others as they were.
type sparse[T comparable] struct{ value *T }

func (s *sparse[T]) isZero() bool { return s.value == nil }

func (s *sparse[T]) get() (value T) {
	if s.value != nil {
		value = *s.value
	}
	return value
}

func (s *sparse[T]) set(value T) {
	var zero T
	s.value = nil
	if value != zero {
		s.value = new(value)
	}
}

func (s *sparse[T]) clear() { s.value = nil }

func (s *sparse[T]) change(edit func(*T)) {
	value := s.get()
	edit(&value)
	s.set(value)
}
