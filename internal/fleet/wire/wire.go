// Package wire has the messages of a fleet, and their form on the bus.
//
// A fleet is upgraded one probe at a time. So a field may be added, and is ignored by a probe that does not know it.
// Only a change that an older probe would misread raises the version.
package wire

import (
	"time"

	"github.com/probe/probe/alerting"
)

const (
	// BeatEvery is how often an agent says that it is there, and how often the notifying hub answers.
	BeatEvery = 2 * time.Second
	// SilentAfter is how long an agent may go unheard before its location loses its vote.
	SilentAfter = 20 * time.Second
	// AloneAfter is how long an agent goes without a hub before it pages by itself.
	AloneAfter = 2 * time.Minute
)

// Report is what an agent publishes. Its times are by the agent's clock.
type Report struct {
	// Shard, such as "0/3", is empty for an agent that has all the services of its location.
	Shard string
	// Boot is new at each start of the agent.
	Boot string
	// SentAt is taken anew for each try, so that a hub can work out how wrong the agent's clock is.
	SentAt time.Time

	Runs []Run
	// Gone has runs that a hub has asked for, and that the agent will never send. The hub stops asking.
	Gone []Range
	// Readiness, by service, has what has changed. Now and then, and when a hub asks for the Outline, it has all.
	Readiness map[string]alerting.Readiness
	// Evidence, by service, has what has changed about the outages that the agent sees. Nil says that one is over.
	Evidence map[string]*alerting.Evidence
	// Postponed says until when a failing journey is held back on purpose.
	Postponed map[string]time.Time
	// Deploys, by service, has the latest marker that was made at the agent, as for a rollout that it has seen.
	Deploys map[string]alerting.Deploy
	Beat    *Beat
	Outline *Outline
}

// Run is a run, with a name that stays the same however often it is sent.
type Run struct {
	// Journal and Number name the run in the whole fleet. Within a journal, numbers rise by one.
	Journal string
	Number  int64
	// Current marks a run from during a cut that is among the latest of its journey, and so says how things stand now.
	// It comes on the Fresh lane, whatever its age. The Late lane may bring it too, sooner or later.
	Current bool
	// Run has the agent's own Service, Readiness, Excuse and InIncident. Its ID and Location are not sent, and nor are
	// transcripts, AtPod, or more of a Page than LCP and CLS.
	Run alerting.Run
}

// Range names the runs of a journal from First to Last, both included.
type Range struct {
	Journal string `json:"journal"`
	First   int64  `json:"first"`
	Last    int64  `json:"last"`
}

// Beat says that an agent is there.
type Beat struct {
	// Release is the agent's version of probe.
	Release string
	// Outline is the digest of its current [Outline].
	Outline string
	// Conditions says what is wrong with the agent itself, by subject.
	Conditions map[string]alerting.Condition
	// Backlog is how many runs it has yet to send after a cut.
	Backlog int64
	// Sent has the runs that it will not send again unasked. A hub that lacks some, after it has read both lanes to
	// their ends, asks for them with [Order.Resend].
	Sent []Range
	// Leaving says that it is shutting down.
	Leaving bool
}

// Outline lists what an agent runs. It is sent when it changes and when a hub asks, in parts if it is large.
type Outline struct {
	Digest string
	// Part counts from 0. [EncodeReport] sets it, and Parts.
	Part, Parts int
	Journeys    []Journey
}

// Journey is what a hub must know of an agent's journey to compare it with its own, or to judge one that it lacks.
type Journey struct {
	Name, Service string
	// Digest is of what the journey does. No secret goes into it.
	Digest            string
	Interval, Timeout time.Duration
	// Cron is a spec that names its zone, unless that is UTC. It is empty for a plain interval.
	Cron string
	Rule alerting.Rule
	// Writes and CertificateNotice are as in [alerting.Journey], and HasReadiness and AtRiskAfter as in [alerting.Service].
	Writes            bool
	CertificateNotice time.Duration
	HasReadiness      bool
	AtRiskAfter       time.Duration
	// Namespace and Labels are the service's, by which its incidents are routed.
	Namespace string
	Labels    map[string]string
}

// Order is what a hub tells the agents of a location.
type Order struct {
	// Heard has the Boot of each agent there whose fresh reports the notifying hub is up to date with.
	// An agent that is not named for [AloneAfter] is alone.
	Heard []string
	// SendOutline has the Boot of each agent whose outline the hub lacks.
	SendOutline []string
	// Look names journeys that are in doubt elsewhere. They get an extra run, if the load budget allows.
	Look []string
	// Run names journeys that an operator has asked to run now.
	Run []string
	// Resend has runs that the hub lacks. The agent with that journal sends them on the Late lane, or says that they are Gone.
	Resend []Range
}
