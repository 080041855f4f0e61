package metrics

import (
	"time"

	"github.com/probe/probe/alerting"
)

// vitals is the worst that the browser steps of one run have measured.
type vitals struct {
	lcp time.Duration
	cls float64
}

// worse may be given nil for either, and changes neither.
func worse(a, b *vitals) *vitals {
	switch {
	case a == nil:
		return b
	case b == nil:
		return a
	}
	return &vitals{lcp: max(a.lcp, b.lcp), cls: max(a.cls, b.cls)}
}

// vitalsOf returns nil if no page has painted anything. A zero would look like a very quick page.
func vitalsOf(r *alerting.Run) (worst *vitals) {
	for i := range r.Steps {
		if page := r.Steps[i].Page; page != nil && page.LCP > 0 {
			worst = worse(worst, &vitals{page.LCP, page.CLS})
		}
	}
	return worst
}
