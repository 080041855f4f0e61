package retryafter_test

import (
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/probe/probe/internal/formats/retryafter"
)

func TestWaitReadsSecondsAndDatesUpToItsLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		date := func(ahead time.Duration) string { return time.Now().Add(ahead).UTC().Format(http.TimeFormat) }
		for value, want := range map[string]time.Duration{
			"30":                 30 * time.Second,
			"4000000000":         time.Hour,
			date(time.Minute):    time.Minute,
			date(48 * time.Hour): time.Hour,
			date(-time.Minute):   0,
			"":                   0,
			"-1":                 0,
			"soon":               0,
		} {
			if got := retryafter.Wait(http.Header{"Retry-After": {value}}, time.Hour); got != want {
				t.Errorf("%q gives %s, want %s", value, got, want)
			}
		}
	})
}
