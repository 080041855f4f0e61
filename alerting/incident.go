package alerting

import (
	"crypto/sha256"
	"encoding/base32"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/probe/probe/checks"
)

// Kind is what an incident is about.
type Kind string

// The kinds of incident.
const (
	Availability Kind = "availability" // a service's verdict
	Safety       Kind = "safety"       // a quarantined journey, or a write that could not be undone
	Monitor      Kind = "monitor"      // probe itself
	BudgetBurn   Kind = "slo"          // an error budget that is leaking away
	Certificate  Kind = "certificate"  // a server's certificate that is about to expire
)

// Kinds lists every kind of incident.
func Kinds() []Kind { return []Kind{Availability, Safety, Monitor, BudgetBurn, Certificate} }

// Incident is a problem from its opening to its resolution. At most one is open for each kind and subject.
// Its slices and maps are shared between copies: do not modify them. Its JSON form is what the store keeps.
type Incident struct {
	ID   string `json:"id"`
	Kind Kind   `json:"kind"`
	// Subject is a service, a journey (for Safety), a host and port (for Certificate) or a part of probe (for Monitor).
	Subject  string `json:"subject"`
	Service  string `json:"service,omitempty"`
	Location string `json:"location,omitempty"`
	// Locations is set by an engine with [Options.ByLocation]. Minority marks a warning about trouble at fewer of them
	// than the quorum. That has no Verdict, and no Impact.
	Locations []LocationVerdict `json:"locations,omitempty"`
	Minority  bool              `json:"minority,omitempty"`
	// Quorum is the one by which the Locations were last counted.
	Quorum Quorum `json:"quorum,omitempty"`
	// Verdict is the latest that warranted the incident, or Healthy while it is held; only Availability has one.
	// Severity is the highest reached since it last opened.
	Verdict  Verdict  `json:"verdict,omitempty"`
	Severity Severity `json:"severity"`
	Title    string   `json:"title"`
	Detail   string   `json:"detail,omitempty"`

	// Impact is the worst that customers have met outside maintenance, and ImpactSince when they first met any.
	Impact      Impact    `json:"impact,omitempty"`
	ImpactSince time.Time `json:"impact_since,omitzero"`
	// Refusal is set while the failing journeys are only being turned away, so that customers may not be affected.
	// Withheld is then the impact that the status page does not show until [Engine.Publish], as it is for any incident
	// under [Options.Review]. It is no part of Impact.
	Refusal  checks.Refusal `json:"refusal,omitempty"`
	Withheld Impact         `json:"withheld,omitempty"`
	// WithheldSince is what ImpactSince will be, once Withheld is published.
	WithheldSince time.Time `json:"withheld_since,omitzero"`

	// Since is when the trouble began, which is before it was certain enough to open an incident.
	Since      time.Time `json:"since"`
	OpenedAt   time.Time `json:"opened_at"`
	ResolvedAt time.Time `json:"resolved_at,omitzero"`
	// Resolution says how it ended.
	Resolution string `json:"resolution,omitempty"`
	// Superseded says that it ended without a recovery, because another incident has taken its place.
	Superseded bool `json:"superseded,omitempty"`
	// Recurrences is how many times the outage has come back after it had ended.
	Recurrences int `json:"recurrences,omitempty"`
	// Episodes is empty until the outage recurs. Impact and ImpactSince are then those of the latest episode.
	Episodes []Episode `json:"episodes,omitempty"`
	// HeldUntil is set between episodes, and is when the incident resolves unless the outage returns.
	HeldUntil time.Time `json:"held_until,omitzero"`

	Readiness Readiness `json:"readiness,omitzero"`
	Journeys  []Trouble `json:"journeys,omitempty"`
	// AlsoUnconfirmed has the service's other journeys that have sent unconfirmed dry runs.
	AlsoUnconfirmed []UnconfirmedRuns `json:"also_unconfirmed,omitempty"`
	// Cause names a dependency that is in trouble too; Affected names the services in trouble that depend on this one.
	Cause    string    `json:"cause,omitempty"`
	Affected []string  `json:"affected,omitempty"`
	Evidence *Evidence `json:"evidence,omitempty"`
	// QuarantineID links a Safety incident to its quarantine, or else DebtID links it to its debt.
	QuarantineID string `json:"quarantine_id,omitempty"`
	DebtID       string `json:"debt_id,omitempty"`

	Labels    map[string]string `json:"labels,omitempty"`
	Runbook   string            `json:"runbook,omitempty"`
	Dashboard string            `json:"dashboard,omitempty"`

	// SuppressedBy names what holds notifications back: "silence:ID", "maintenance:NAME", "pause:JOURNEY" or "dependency:SERVICE".
	SuppressedBy   string    `json:"suppressed_by,omitempty"`
	AcknowledgedBy string    `json:"acknowledged_by,omitempty"`
	AcknowledgedAt time.Time `json:"acknowledged_at,omitzero"`

	Timeline []Entry `json:"timeline,omitempty"`
	// Except names a destination that is not told, because the incident is about it. ExceptFingerprint is its Fingerprint.
	Except            string `json:"except,omitempty"`
	ExceptFingerprint string `json:"except_fingerprint,omitempty"`
	// Told records what each destination has been sent, so that a restart repeats nothing.
	Told []Told `json:"told,omitempty"`
}

// Trouble is one journey's part in an incident.
type Trouble struct {
	Journey string `json:"journey"`
	// Outcome is Fail or Slow, or Pass once the journey has recovered.
	Outcome checks.Outcome `json:"outcome"`
	// Runs counts the runs from the first bad one, at Since, to the latest bad one. Bad counts those that failed or were slow.
	Bad   int       `json:"bad"`
	Runs  int       `json:"runs"`
	Since time.Time `json:"since"`
	// Failure and Duration are those of the latest bad run.
	Failure  *checks.Failure `json:"failure,omitempty"`
	Duration time.Duration   `json:"duration_ns"`
	// Unconfirmed counts the journey's unconfirmed dry runs in the whole incident. Each may have been a real write.
	Unconfirmed int `json:"unconfirmed,omitempty"`
	// Addresses is set for a journey that takes its host's addresses in turn. Runs then leaves out the passes at the
	// addresses that the trouble spares.
	Addresses *Addresses `json:"addresses,omitempty"`
	// CheckIn marks a journey that awaits check-ins. Message is what its job said with a slow one.
	CheckIn bool   `json:"check_in,omitempty"`
	Message string `json:"message,omitempty"`
	// Unpaged marks a failure that needs a page of its own although the incident has paged, until that page is sent.
	Unpaged bool `json:"unpaged,omitempty"`
	// Worst is the worst Outcome that it has had in the latest episode that it was part of.
	Worst checks.Outcome `json:"worst,omitempty"`
	// Paused says that the journey was paused, and has not been judged since. The other fields are as they were before the pause.
	Paused bool `json:"paused,omitempty"`
	// InMaintenance says that the latest bad run touched a maintenance window.
	InMaintenance bool `json:"in_maintenance,omitempty"`
	// With locations, Location is the one whose runs the counts and Failure come from, and Votes is what each of them says.
	Location string `json:"location,omitempty"`
	Votes    *Votes `json:"votes,omitempty"`
}

// UnconfirmedRuns counts the unconfirmed dry runs of a journey that has failed too little to be part of an incident.
type UnconfirmedRuns struct {
	Journey string    `json:"journey"`
	Count   int       `json:"count"`
	Since   time.Time `json:"since"`
}

// Entry is a line of an incident's timeline.
type Entry struct {
	At   time.Time `json:"at"`
	Text string    `json:"text"`
}

// Told is the state of an incident as one destination knows it.
type Told struct {
	Destination string    `json:"destination"`
	Verdict     Verdict   `json:"verdict,omitempty"`
	Worst       Verdict   `json:"worst,omitempty"`
	Severity    Severity  `json:"severity"`
	PagedAt     time.Time `json:"paged_at"`
	ChangedAt   time.Time `json:"changed_at,omitzero"`
	// Causes holds the likely causes that it has heard of, each as a code and the words that make up its gist.
	Causes []string `json:"causes,omitempty"`
	// Refused says that the incident had a Refusal when it last heard of it.
	Refused bool `json:"refused,omitempty"`
	// Fingerprint is the destination's [Destination.Fingerprint].
	Fingerprint string `json:"fingerprint,omitempty"`
	// Raises is how often it has been paged anew, because a warning became critical, an episode was unusual, or a
	// failure was [Trouble.Unpaged].
	Raises int `json:"raises,omitempty"`
	// Episode is the number of the episode in which it was last paged, at first or anew. A reminder does not count.
	Episode int `json:"episode,omitempty"`
	// Members are the services that share the incident's page there.
	Members []Member `json:"members,omitempty"`
	// Under is the id of another incident, if the destination knows this one only as a member of that one's page.
	// Sign is then what the failures of the two have in common, in a form that is the engine's own.
	Under string `json:"under,omitempty"`
	Sign  string `json:"sign,omitempty"`
}

// Resolved reports whether the incident is over.
func (i Incident) Resolved() bool { return !i.ResolvedAt.IsZero() }

// SilenceName is the narrowest name that a [Silence] can give to cover this incident. For a certificate that is the
// subject, so that silencing the warning does not silence its service's outages.
func (i Incident) SilenceName() string {
	if i.Service == "" || i.Kind == Certificate {
		return i.Subject
	}
	return i.Service
}

// note adds to the timeline. A flapping incident keeps its beginning and its latest entries.
func (i *Incident) note(at time.Time, text string) {
	const longest, head = 100, 20
	kept := slices.Clip(i.Timeline)
	if len(kept) >= longest {
		kept = slices.Concat(kept[:head], kept[head+1:])
	}
	kept = append(kept, Entry{at.UTC(), text})
	i.Timeline = kept
}

// noteAt notes what has happened at a destination. What happens at several together gets one entry, which names them all.
func (i *Incident) noteAt(d Destination, at time.Time, what, why string) {
	const together = 5 * time.Second
	what += " at "
	for n, earlier := range slices.Backward(i.Timeline) {
		if at.Sub(earlier.At) > together {
			break
		}
		rest, isSame := strings.CutPrefix(earlier.Text, what)
		names, isForSameReason := strings.CutSuffix(rest, why)
		if isSame && isForSameReason && !slices.Contains(strings.Split(names, ", "), d.Name) {
			i.Timeline = slices.Clone(i.Timeline) // copies of the incident share the slice
			i.Timeline[n].Text = what + names + ", " + d.Name + why
			return
		}
	}
	i.note(at, what+d.Name+why)
}

var idEncoding = base32.NewEncoding("abcdefghijkmnpqrstuvwxyz23456789").WithPadding(base32.NoPadding)

// newID derives an id from its inputs, so that the engine needs no source of randomness.
func (e *Engine) newID(subject string, now time.Time) string {
	e.serial++
	sum := sha256.Sum256(fmt.Append(nil, e.location, " ", subject, " ", now.UnixNano(), " ", e.serial))
	return idEncoding.EncodeToString(sum[:])[:10]
}

// listNames gives "a", "a and b" or "a, b and 3 more".
func listNames(names []string) string {
	const shown = 3
	n := len(names)
	switch {
	case n <= 1:
		return strings.Join(names, "")
	case n <= shown:
		return strings.Join(names[:n-1], ", ") + " and " + names[n-1]
	default:
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown-1], ", "), n-shown+1)
	}
}

func isOrAre(names []string) string {
	if len(names) == 1 {
		return listNames(names) + " is"
	}
	return listNames(names) + " are"
}
