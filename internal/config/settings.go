package config

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/version"
)

const (
	shortestInterval = 100 * time.Millisecond
	// noCertificateNotice turns the warning of expiry off. Zero stands for the default.
	noCertificateNotice = -1
)

// settings are the keys that a journey shares with the defaults block.
type settings struct {
	spec   checks.Spec
	every  time.Duration
	zone   *time.Location
	jitter value
	rule   alerting.Rule

	locations value

	certificateNotice time.Duration
	// flappingOff is kept apart from the rule, so that it is inherited across a change between consecutive and tolerate.
	flappingOff bool
}

var builtIn = settings{
	spec:  checks.Spec{Timeout: 10 * time.Second, UserAgent: version.UserAgent},
	every: time.Minute,
	rule:  alerting.Rule{Tolerate: 0.01, Confirm: true, MergeRecurrences: true},
}

// overriddenBy reads the settings of a journey, or of a block of defaults, on top of s.
func (s settings) overriddenBy(o *object) settings {
	s.readRequestSettings(o)
	s.readTimeouts(o)
	s.readAccess(o)
	s.every = o.get("every", scalar, "The time between runs. The default is 1m.", "10s", "1m").duration(s.every, shortestInterval)
	s.zone = cmp.Or(o.get("timezone", scalar, "For cron. The default is UTC.", "Europe/Berlin").zone(), s.zone)
	if jitter := o.get("jitter", scalar, "The most by which a run is delayed. The default is 10%.", "10%", "2s"); jitter.present() {
		s.jitter = jitter
	}
	if locations := o.get("locations", scalars, "Where it runs. The default is everywhere."); locations.present() {
		s.locations = locations
	}
	o.get("alert", mapping, "When failures open an incident.").object("alert", s.readAlert)
	return s
}

func (s *settings) readRequestSettings(o *object) {
	spec := &s.spec
	spec.BaseURL = cmp.Or(o.get("base_url", scalar, "Put in front of step URLs that have no scheme.").template(), spec.BaseURL)
	origins := o.get("allow_origins", scalars, "Further origins that redirects and links may lead to.")
	spec.AllowOrigins = append(each(origins, value.template), spec.AllowOrigins...)
	spec.Headers = o.get("headers", dictionary, "Sent with every step.").headers(spec.Headers)
	spec.Vars = o.get("vars", dictionary, "Values set at the start of each run. They may hold templates.").vars(spec.Vars)
	spec.MaxBody = o.get("max_body", scalar, "Decoded bytes read from one answer.", "4MiB").size(spec.MaxBody, 1, 256<<20)

	deadlineHeader := o.get("deadline_header", scalar, "Carries the milliseconds left of timeout.", "X-Remaining-Ms")
	spec.DeadlineHeader = cmp.Or(deadlineHeader.name(), spec.DeadlineHeader)
	if connections := o.get("connections", scalar, "Whether each run connects anew.", "new", "reuse"); connections.present() {
		spec.ReuseConnections = choice(connections, "new", "new", "reuse") == "reuse"
	}
	if addresses := o.get("addresses", scalar, "Whether runs take the host's addresses in turn.", "any", "each"); addresses.present() {
		if !addresses.isText() {
			addresses.spoilf("addresses is each or any, since a lookup gives the addresses; for fixed ones, use resolve with a matrix")
		}
		spec.EachAddress = choice(addresses, "any", "any", "each") == "each"
	}
}

func (s *settings) readTimeouts(o *object) {
	const shortest = time.Millisecond
	spec := &s.spec
	spec.Timeout = o.get("timeout", scalar, "For the whole journey. The default is 10s.", "10s").duration(spec.Timeout, shortest)
	spec.ConnectTimeout = o.get("connect_timeout", scalar, "For name lookup and connecting.", "5s").duration(spec.ConnectTimeout, shortest)
	spec.TLSTimeout = o.get("tls_timeout", scalar, "For the handshake.", "5s").duration(spec.TLSTimeout, shortest)

	slow := o.get("slow", scalar, "A run that passes but takes this long is slow.", "3s", "off")
	if slow.isOff() {
		spec.Slow = 0
	} else {
		spec.Slow = slow.duration(spec.Slow, shortest)
	}
}

func (s *settings) readAlert(o *object) {
	tolerate := o.get("tolerate", scalar, "The share of failures that is noise.", "1%")
	consecutive := o.get("consecutive", scalar, "Instead of tolerate: this many failures in a row.", "3")
	switch {
	case tolerate.present() && consecutive.present():
		consecutive.problemf("alert has both tolerate and consecutive; keep one")
	case consecutive.present():
		s.rule = alerting.Rule{Consecutive: consecutive.integer(1, 1, 1000)}
	case tolerate.present() && s.rule.Consecutive > 0:
		s.rule = builtIn.rule
	}
	s.rule.Tolerate = tolerate.percentage(s.rule.Tolerate, 0.5)
	s.rule.Confirm = o.get("confirm", scalar, "Whether a failure earns extra runs.", "true", "false").boolean(s.rule.Confirm)

	flapping := o.get("flapping", scalar, "Whether an outage that soon returns continues its incident.", "on", "off")
	if flapping.present() {
		s.flappingOff = !flapping.onOrOff()
		if !s.flappingOff && s.rule.Consecutive > 0 {
			flapping.problemf("flapping is always off with consecutive; remove it, or use tolerate in place of consecutive")
		}
	}
	s.rule.MergeRecurrences = !s.flappingOff && s.rule.Consecutive == 0
}

// headers adds the inherited headers that the value does not set itself.
func (v value) headers(inherited []checks.Field) []checks.Field {
	headers := v.fields()
	for _, header := range inherited {
		if !slices.ContainsFunc(headers, func(f checks.Field) bool { return strings.EqualFold(f.Name, header.Name) }) {
			headers = append(headers, header)
		}
	}
	return headers
}

// vars adds to the inherited ones. A var with an inherited name keeps that one's place in the order.
func (v value) vars(inherited []checks.Field) []checks.Field {
	entries := v.entries()
	if len(entries) == 0 {
		return inherited
	}
	vars := slices.Clone(inherited)
	places := make(map[string]int, len(vars))
	for i, f := range vars {
		places[f.Name] = i
	}
	for _, e := range entries {
		own := checks.Field{Name: e.key, Value: e.jsonValue()}
		if i, isInherited := places[e.key]; isInherited {
			vars[i] = own
		} else {
			vars = append(vars, own)
		}
	}
	return vars
}
