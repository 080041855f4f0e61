package reports

import (
	"math"
	"math/big"
	"strconv"
	"strings"
)

// SLO is where a service stood against its target.
type SLO struct {
	Target float64 `json:"target"`
	// AllowedFailures is the most runs that could fail with the target still met.
	AllowedFailures int64 `json:"allowed_failures"`
	// Met is nil if no run counts.
	Met *bool `json:"met,omitempty"`
}

// A target is taken in billionths, since a float cannot hold 99.9% exactly, and that must not decide a close case.
const billion = 1_000_000_000

func billionths(target float64) int64 { return int64(math.Round(target * billion)) }

// scaled returns n × over / under, rounded down.
func scaled(n, over, under int64) int64 {
	product := new(big.Int).Mul(big.NewInt(n), big.NewInt(over))
	return product.Quo(product, big.NewInt(under)).Int64()
}

func judge(target float64, runs, failed int64) *SLO {
	slo := &SLO{Target: target, AllowedFailures: scaled(runs, billion-billionths(target), billion)}
	if runs > 0 {
		slo.Met = new(failed <= slo.AllowedFailures)
	}
	return slo
}

// TargetPercent writes the target as in 99.9. It is "" without an SLO.
func (s Service) TargetPercent() string {
	if s.SLO == nil {
		return ""
	}
	return strconv.FormatFloat(float64(billionths(s.SLO.Target))/(billion/100), 'f', -1, 64)
}

// UptimePercent writes the uptime as in 99.953, or "" if no run counts. It is rounded down, and has no fewer decimals than
// the target. So it is below the target exactly when the SLO was missed.
func (s Service) UptimePercent() string {
	switch {
	case s.Runs == 0:
		return ""
	case s.Failed == 0:
		return "100"
	}
	_, fraction, _ := strings.Cut(s.TargetPercent(), ".")
	decimals := max(3, len(fraction))
	scale := math.Pow10(decimals)
	return strconv.FormatFloat(float64(scaled(s.Runs-s.Failed, 100*int64(scale), s.Runs))/scale, 'f', decimals, 64)
}

// Verdict is met or missed. It is "" without an SLO, or if no run counts.
func (s Service) Verdict() string {
	switch {
	case s.SLO == nil || s.SLO.Met == nil:
		return ""
	case *s.SLO.Met:
		return "met"
	}
	return "missed"
}
