package alerting

import "time"

// Options configures an [Engine].
type Options struct {
	// Services must have distinct names, distinct journey names and no cycle in DependsOn.
	Services     []Service
	Destinations []Destination
	// Routes pick destinations. An incident that no route matches goes to all of them.
	Routes      []Route
	Maintenance []Maintenance
	// Review keeps every incident off the status page until [Engine.Publish]. Each episode waits anew.
	Review bool
	// Location names where probe runs, and is copied to incidents.
	Location string
	// ByLocation makes the engine judge the runs of several locations, each service by its Quorum. Its incidents then have no
	// Location. It is read only by [NewEngine].
	ByLocation bool
	// Shard, such as "0/3", is set if several engines split the services. Elsewhere has the others' services, by shard.
	Shard     string
	Elsewhere map[string][]Service
	// Explain, if set, is asked for each open incident's evidence at every evaluation.
	Explain Explainer
}

// Service is a set of journeys that share readiness and incidents.
type Service struct {
	Name     string
	Journeys []Journey
	// HasReadiness says that [Engine.SetReadiness] will be called for this service.
	HasReadiness bool
	// OnStatusPage says that customers see its incidents and uptime. See [Incident.Withheld].
	OnStatusPage bool
	// AtRiskAfter is how long pods may be unready, while journeys pass, before an incident opens.
	AtRiskAfter time.Duration
	DependsOn   []string
	SLO         *SLO
	// Labels, Runbook and Dashboard are copied to incidents.
	Labels             map[string]string
	Runbook, Dashboard string
	// Namespace is set if a Kubernetes namespace owns the service. Its failures then share a page only with those of that
	// namespace, and its runs say nothing of another's outage.
	Namespace string
	// Quorum matters only to an engine that judges the runs of several locations.
	Quorum Quorum
}

// Journey is what the engine must know of a journey to judge its runs.
type Journey struct {
	Name string
	// Interval is the time between scheduled runs; for an uneven schedule, the shortest.
	Interval time.Duration
	// Next gives the scheduled run after a given time. It is needed only for an uneven schedule.
	Next    func(time.Time) time.Time
	Timeout time.Duration
	Rule    Rule
	// Writes says that it has steps that are undone.
	Writes bool
	// Pings says that it has a ping step. See [Condition.NoPing].
	Pings bool
	// Browses says that it has a browser step. See [Condition.NoBrowser].
	Browses bool
	// Stopped says that it cannot run for now. A [Condition] should say why, since its lack of data raises no warning.
	Stopped bool
	// Origin names the server that it tests, if known. Journeys with one origin help to tell when an outage is over.
	Origin string
	// CertificateNotice is how long before a certificate expires to warn of it. Zero means 14 days, or a fifth of the
	// certificate's life if that is less. A negative one means never.
	CertificateNotice time.Duration
	// CheckIn marks a journey whose results come from a job elsewhere. Its latest result stands until the next, so the
	// caller must report a missed check-in as a failure. See [Engine.SetCheckIn].
	CheckIn bool
}

// Rule decides when bad runs amount to an outage.
type Rule struct {
	// Tolerate is the share of bad runs that is normal, such as 0.01.
	Tolerate float64
	// Confirm asks for extra runs while the evidence is unclear.
	Confirm bool
	// Consecutive, if positive, replaces the weighing of evidence: so many bad runs in a row open, and as many good
	// ones resolve.
	Consecutive int
	// MergeRecurrences continues an incident when its outage returns soon after it resolved.
	MergeRecurrences bool
}

// Route sends matching incidents to destinations. An empty list matches everything.
type Route struct {
	Services   []string
	Labels     map[string]string
	Kinds      []Kind
	Severities []Severity

	Destinations []string
	// Remind repeats an announcement at this interval until the incident is acknowledged. Zero means never.
	Remind time.Duration
	// Mentions name whom a chat message should ping.
	Mentions []string
}

// SLO is a target for the share of scheduled runs that do not fail.
type SLO struct {
	// Target is a share, such as 0.999.
	Target float64
	Window time.Duration
}

// Maintenance is a planned window in which incidents are held back and runs do not count towards uptime.
type Maintenance struct {
	Name, Description string
	// Services is empty for all services.
	Services []string
	// Start begins a one-off window. A recurring one has Next instead, which gives the first start after a time.
	Start    time.Time
	Next     func(time.Time) time.Time
	Duration time.Duration
}

// Occurrence returns the window that is in progress at now, or else the next. ok is false if there is none.
func (m Maintenance) Occurrence(now time.Time) (start, end time.Time, ok bool) {
	start = m.Start
	if m.Next != nil {
		start = m.Next(now.Add(-m.Duration))
	}
	end = start.Add(m.Duration)
	return start, end, !start.IsZero() && now.Before(end)
}

// AllServices as a silence's Service matches every incident.
const AllServices = "*"

// Silence holds back notifications for a while. It never holds back a safety incident.
type Silence struct {
	ID string `json:"id"`
	// Service names a service, or is an incident's [Incident.SilenceName].
	Service   string    `json:"service"`
	CreatedAt time.Time `json:"created_at"`
	Until     time.Time `json:"until"`
	By        string    `json:"by"`
	Reason    string    `json:"reason"`
}
