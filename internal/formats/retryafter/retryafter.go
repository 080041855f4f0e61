// Package retryafter reads the Retry-After header.
package retryafter

import (
	"net/http"
	"strconv"
	"time"
)

// Wait is how long the header asks a client to stay away, as a number of seconds or as a date, and at most longest.
// It is zero if the header is missing, malformed or in the past.
func Wait(header http.Header, longest time.Duration) time.Duration {
	value := header.Get("Retry-After")
	if value == "" {
		return 0
	}
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil {
		return min(time.Duration(seconds)*time.Second, longest)
	}
	if at, err := http.ParseTime(value); err == nil {
		return max(0, min(time.Until(at), longest))
	}
	return 0
}
