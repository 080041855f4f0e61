package diagnosis

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/lazyregexp"
)

// causes has the only codes that can be the likely cause. An earlier one beats a later one.
var causes = []string{
	// 1. It is about probe's own requests, and customers may be fine.
	"dry_run_ignored",
	"probe_account", "probe_credentials", "probe_certificate", "probe_blocked", "probe_rate_limited", "probe_fenced",

	// 2. Requests do not get to the service, for a reason that probe saw itself.
	"address_changed", "tls", "dns", "auth",

	// 3. One thing sets the failures apart from the passes, so there is something to take out or roll back.
	"one_version", "one_node", "one_zone", "one_pod",
	"failures_share", "changed_at_onset",
	"in_front",

	// 4. Something inside the service was measured at its limit.
	"restarts", "pods_dropping",
	"pool_exhausted", "descriptors_exhausted", "threads_exhausted", "slow_dependency", "breaker_open", "bulkhead_full", "signal",

	// 5. The page shows what broke, or whoever made the answer says why, or where the time went.
	"request_failed", "script_error", "blocked_by_probe",
	"proxy_says", "server_says", "server_timing",

	// 6. The answer has changed in a way that explains the failure.
	"redirected", "fields_changed", "content_changed", "cut_short", "cached", "clock_off",

	// 7. Something happened at the same time.
	"cpu_saturated", "goroutines_piling_up", "rollout", "deploy", "rhythm",

	// 8. It is known only how far requests get, or how the trouble grew.
	"connect", "slow_network", "slow_in_front", "slow_download", "no_healthy_upstream", "stopped_at_proxy", "load_shedding",
	"slow_climb", "declared_request_failed",
}

// descriptions orders the findings that describe the failure. They come after all causes, and a code that is listed
// nowhere comes last.
var descriptions = []string{
	"failure_changed", "same_as_earlier",
	"deploy_then_recovery", "deploy_marked_late", "deploy_nearby", "deploy_since",
	"wrong_answer", "deadline", "hanging", "proxy_error", "every_pod", "some_pods", "readiness_blind",
	"made_by_service", "slow_first_byte", "pod_dropped", "new_pods",
}

var ranking = slices.Concat(causes, descriptions)

// rank is a code's place in the ranking, or -1.
func rank(code string) int { return slices.Index(ranking, code) }

func (s statement) isCause() bool { return s.kind == finding && slices.Contains(causes, s.code) }

// place orders findings. One that only describes comes after all causes, even if its code could be one.
func (s statement) place() int {
	switch at := rank(s.code); {
	case s.isCause():
		return at
	case at >= 0:
		return len(ranking) + at
	}
	return 2 * len(ranking)
}

// repeatsFailure reports whether a finding has hardly a word that the error line of a run lacks. The page has that line
// already. The line may quote the start of the body, but a reason that the server gives there is still the cause.
func (f Facts) repeatsFailure(s statement) bool {
	const fewNewWords = 2
	if s.code == "server_says" && s.isCause() {
		return false
	}
	said := wordsOf(s.text)
	return slices.ContainsFunc(f.Bad, func(r checks.Result) bool {
		if r.Failure == nil {
			return false
		}
		known := wordsOf(r.Failure.Message)
		added := len(where(said, func(word string) bool { return !slices.Contains(known, word) }))
		return added <= fewNewWords && 2*added < len(said)
	})
}

func wordsOf(text string) []string {
	return strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) })
}

var quotation = lazyregexp.New(`“.*”`)

// toldOnce keeps the first of the findings that blame the same value, or quote the same words.
func toldOnce(findings []statement) []statement {
	told := map[string]bool{}
	return where(findings, func(s statement) bool {
		about := cmp.Or(s.subject, quotation.FindString(s.text))
		isNews := about == "" || !told[about]
		told[about] = true
		return isNews
	})
}
