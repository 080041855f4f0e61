// Package config turns YAML into the other packages' options. It reports every mistake at once, each with its place
// and the likely fix, and sends nothing.
package config

import (
	"crypto/tls"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/access"
	"github.com/probe/probe/internal/evidence"
	"github.com/probe/probe/internal/fleet/shard"
	"github.com/probe/probe/internal/notify/slack"
	"github.com/probe/probe/internal/readiness/actuator"
	"github.com/probe/probe/internal/readiness/kubernetes"
	"github.com/probe/probe/internal/secret"
	"github.com/probe/probe/internal/subscribers"
	"github.com/probe/probe/internal/telemetry/tracing"
	"github.com/probe/probe/scheduler"
	"github.com/probe/probe/store"
	"github.com/probe/probe/web"
)

// Config is a valid config, with its defaults filled in.
type Config struct {
	Origin Origin
	Process
	Location string
	// Fleet is nil for a probe that works by itself.
	Fleet *Fleet
	// Services includes those that only a journey names.
	Services   []Service
	Journeys   []Journey
	Kubernetes []kubernetes.Source
	Actuators  []actuator.Source
	// Cluster is nil without the kubernetes key.
	Cluster *Cluster

	Destinations      []alerting.Destination
	SlackApps         []slack.BotOptions
	Routes            []alerting.Route
	Maintenance       []alerting.Maintenance
	Review            bool // incidents wait for approval before customers see them
	Controls          []string
	Heartbeat         Heartbeat
	Site              web.Site
	Subscriptions     *subscribers.Settings // nil without any
	TraceURL          string
	MetricsPerService bool
	OTLP              *tracing.Options
	Browser           checks.BrowserOptions

	// Warnings are about things that are allowed but probably not meant.
	Warnings Problems

	// Shard, Elsewhere and ShardWarnings are set by [Config.ForShard]. Elsewhere has the other shards' services.
	Shard         shard.Shard
	Elsewhere     map[string][]alerting.Service
	ShardWarnings []string

	// PrivateStatusPage limits the status page to people who have signed in.
	PrivateStatusPage bool

	whole   *Config     // see [Config.Whole]
	secrets *secret.Set // nil unless a journey awaits check-ins
}

// Process is the part of the config that says where a probe listens and keeps its data.
type Process struct {
	Listen  Listen
	Storage Storage
}

// Listen has the listeners. An empty address turns one off.
type Listen struct {
	Admin, Public string
	AdminToken    string
	Tokens        []access.Token
	// OIDC is nil without a provider.
	OIDC *access.OIDC
	// SignInLifetime is 0 for the default.
	SignInLifetime time.Duration
	// AdminURL is how people reach the admin listener, for links in alerts.
	AdminURL string
	// AdminTLS and PublicTLS are nil for plain HTTP.
	AdminTLS, PublicTLS *tls.Certificate

	hasCredential bool // even if it could not be read
}

// Storage locates the database.
type Storage struct {
	Path      string
	Retention store.Retention
}

// Service is a service's settings. Its Journeys are filled in.
type Service struct {
	alerting.Service
	// Public is nil for a service that is not on the status page.
	Public        *web.Component
	MaxConcurrent int
	Evidence
	Gate Gate
	// Deadline is how long the service's callers wait. It and DependencyTimeouts are for the audit.
	Deadline           time.Duration
	DependencyTimeouts []DependencyTimeout
}

// Evidence is what there is to look at when the service has an incident.
type Evidence = evidence.Service

// DependencyTimeout is how long a service waits for something that it calls.
type DependencyTimeout struct {
	Name    string
	Timeout time.Duration
}

// Journey is a compiled journey and when it runs.
type Journey struct {
	*checks.Journey
	Service       string
	Schedule      scheduler.Schedule
	Jitter        time.Duration
	Timeout, Slow time.Duration
	Rule          alerting.Rule
	// Matrix is the name that was written, if a matrix has added to it.
	Matrix string
	// CertificateNotice is as in [alerting.Journey].
	CertificateNotice time.Duration
	// CheckIn is nil for a journey with steps.
	CheckIn *CheckIn
	// Locations says where it runs, and is empty for everywhere.
	Locations []string
	// Digest is the same at two probes that have written the journey alike. It is empty without a fleet, and for a resource.
	Digest string

	dryRunGroups []string // as in [checks.DryRun]
	specSum      uint64   // see [Running.compile]
	// lacksSteps says that its list of steps could not be read.
	lacksSteps bool
}

// Heartbeat is a URL to call while journeys are running. It is off if URL is empty.
type Heartbeat struct {
	URL   string
	Every time.Duration
}

// Alerting returns the options for the engine.
func (c *Config) Alerting() alerting.Options {
	options := alerting.Options{Destinations: c.Destinations, Routes: c.Routes, Maintenance: c.Maintenance, Location: c.Location}
	options.Review, options.ByLocation = c.Review, c.IsHub()
	if c.IsHub() {
		options.Location = "" // it speaks for them all
	}
	if c.Shard.Count > 1 {
		options.Shard = c.Shard.String()
		options.Elsewhere = c.Elsewhere
	}
	for _, s := range c.Services {
		options.Services = append(options.Services, s.Service)
	}
	return options
}

// Compiled lists the journeys as package checks knows them.
func (c *Config) Compiled() []*checks.Journey {
	journeys := make([]*checks.Journey, len(c.Journeys))
	for i, j := range c.Journeys {
		journeys[i] = j.Journey
	}
	return journeys
}
