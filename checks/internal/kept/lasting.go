package kept

import "github.com/probe/probe/checks/internal/weakcache"

// lasting lets journeys share what is the same from run to run, such as a security policy. A value is shared once it has
// come twice. To share one that keeps changing would cost more than the rest of a run's bookkeeping.
type lasting[T comparable] struct {
	cache weakcache.Cache[T, T]
}

// note makes *held point to next. isShared says whether others may hold the same pointer.
func (l *lasting[T]) note(held **T, isShared *bool, next T) (isSame bool) {
	isSame = *held != nil && **held == next
	switch {
	case isSame && !*isShared:
		own := *held
		*held, _ = l.cache.Get(*own, func() (*T, error) { return own, nil })
		*isShared = true
	case isSame:
	case *held == nil || *isShared:
		*held = new(next)
		*isShared = false
	default:
		**held = next
	}
	return isSame
}
