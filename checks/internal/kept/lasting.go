package kept

import "github.com/probe/probe/checks/internal/weakcache"

// lasting lets journeys share what is the same from run to run, such as a security policy. A value is shared once it has
// come twice. To share one that keeps changing would cost more than the rest of a run's bookkeeping.
//
// A journey's first value is shared too. Otherwise every journey would hold its own for one round, which would be the
// peak of the process's memory.
type lasting[T comparable] struct {
	cache weakcache.Cache[T, T]
}

// note makes *held point to next. isShared says whether others may hold the same pointer.
func (l *lasting[T]) note(held **T, isShared *bool, next T, isFirst bool) (isSame bool) {
	isSame = *held != nil && **held == next
	switch {
	case isSame && *isShared:
	case isSame || isFirst:
		value := next // a copy, so that next is put on the heap only here
		*held, _ = l.cache.Get(value, func() (*T, error) { return &value, nil })
		*isShared = true
	case *held == nil || *isShared:
		*held = new(next)
		*isShared = false
	default:
		**held = next
	}
	return isSame
}
