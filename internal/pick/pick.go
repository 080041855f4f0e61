// Package pick is min and max for values that the built-in ones cannot compare.
package pick

import "time"

// Later returns the later time, and b if they are the same instant.
func Later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// Earlier returns the earlier time, and b if they are the same instant.
func Earlier(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}

// Worse returns the worse value, and a if neither is worse.
func Worse[T interface{ Worse(T) bool }](a, b T) T {
	if b.Worse(a) {
		return b
	}
	return a
}
