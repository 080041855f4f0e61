package diagnosis

import (
	"cmp"
	"slices"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/lazyregexp"
)

// This file joins fresh evidence to earlier evidence of the same failure.

// IsLastingCause reports a cause that later runs cannot disprove. One that rests on counts is tested anew each time.
// So is one that only says which request fails.
func IsLastingCause(f alerting.Finding) bool {
	return f.Cause && !isCounted(f) && f.Code != "declared_request_failed"
}

// OutlastsRecovery reports a cause that passes alone do not disprove: a server that has been mended was still at fault.
func OutlastsRecovery(f alerting.Finding) bool { return f.Code == "failures_share" }

func isCounted(f alerting.Finding) bool {
	return f.Code == "failures_share" || f.Code == "changed_at_onset" || f.Code == "rhythm"
}

func hasCode(findings []alerting.Finding, code string) bool {
	return slices.ContainsFunc(findings, func(f alerting.Finding) bool { return f.Code == code })
}

// KeepCauses puts back the causes that fresh evidence no longer shows.
func KeepCauses(fresh *alerting.Evidence, causes []alerting.Finding) {
	stillFound := where(fresh.Findings, func(f alerting.Finding) bool { return f.Cause })
	lost := where(causes, func(f alerting.Finding) bool { return !hasCode(stillFound, f.Code) })
	if len(lost) > 0 {
		replaceFindings(fresh, lost)
	}
}

var countOfFailures = lazyregexp.New(`\(\d+ of (the last )?\d+ failures\)`)

// WithoutOldCounts leaves out of earlier evidence what it counted in runs that are no longer the latest. A cause stays
// unless it has been found again.
func WithoutOldCounts(earlier, fresh *alerting.Evidence) *alerting.Evidence {
	causes := where(fresh.Findings, func(f alerting.Finding) bool { return f.Cause })
	rest := *earlier
	rest.Findings = where(earlier.Findings, func(f alerting.Finding) bool {
		return !countOfFailures.MatchString(f.Text) || f.Cause && !hasCode(causes, f.Code)
	})
	return &rest
}

// Inherit joins the evidence from before a restart to what has been found since. Where both speak, the earlier wins:
// it could compare with the time before the trouble.
func Inherit(fresh, earlier *alerting.Evidence) {
	isBetterNow := func(f alerting.Finding) bool {
		return (isCounted(f) || !f.Cause) && slices.ContainsFunc(fresh.Findings, func(now alerting.Finding) bool {
			return now.Code == f.Code && now.Cause
		})
	}
	// That a deploy is only nearby may be all that can be said without an earlier pass.
	fresh.Findings = where(fresh.Findings, func(f alerting.Finding) bool { return f.Code != "deploy_nearby" })
	fresh.RuledOut = slices.Concat(
		where(earlier.RuledOut, func(f alerting.Finding) bool {
			return !hasCode(fresh.RuledOut, f.Code) && !hasCode(fresh.Findings, f.Code)
		}),
		fresh.RuledOut)
	replaceFindings(fresh, where(earlier.Findings, func(f alerting.Finding) bool { return !isBetterNow(f) }))
	fresh.Gaps = append(where(fresh.Gaps, func(gap string) bool { return !slices.Contains(earlier.Gaps, gap) }), earlier.Gaps...)
	fresh.Screenshot = fresh.Screenshot || earlier.Screenshot
	fresh.TraceURL = cmp.Or(earlier.TraceURL, fresh.TraceURL)
}

// replaceFindings puts findings in the place of all that is said under their codes.
func replaceFindings(ev *alerting.Evidence, findings []alerting.Finding) {
	isOther := func(f alerting.Finding) bool { return !hasCode(findings, f.Code) }
	all := append(where(ev.Findings, isOther), findings...)
	slices.SortStableFunc(all, func(a, b alerting.Finding) int { return cmp.Compare(placeOf(a), placeOf(b)) })
	ev.Findings = all[:min(len(all), mostFindings)]
	ev.RuledOut = append([]alerting.Finding{}, where(ev.RuledOut, isOther)...)
}
