package config

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/version"
	"github.com/probe/probe/scheduler"
)

const shortestInterval = 100 * time.Millisecond

// settings are the keys that a journey shares with the defaults block.
type settings struct {
	spec   checks.Spec
	every  time.Duration
	zone   *time.Location
	jitter value
	rule   alerting.Rule
}

var builtIn = settings{
	spec:  checks.Spec{Timeout: 10 * time.Second, UserAgent: version.UserAgent},
	every: time.Minute, rule: alerting.Rule{Tolerate: 0.01, Confirm: true},
}

func (s settings) overriddenBy(o *object) settings {
	spec := &s.spec
	spec.BaseURL = cmp.Or(o.get("base_url").template(), spec.BaseURL)
	spec.AllowOrigins = append(each(o.get("allow_origins"), value.template), spec.AllowOrigins...)
	headers := o.get("headers").fields()
	for _, inherited := range spec.Headers {
		if !slices.ContainsFunc(headers, func(f checks.Field) bool { return strings.EqualFold(f.Name, inherited.Name) }) {
			headers = append(headers, inherited)
		}
	}
	spec.Headers = headers
	spec.Timeout = o.get("timeout").duration(spec.Timeout, time.Millisecond)
	spec.ConnectTimeout = o.get("connect_timeout").duration(spec.ConnectTimeout, time.Millisecond)
	spec.TLSTimeout = o.get("tls_timeout").duration(spec.TLSTimeout, time.Millisecond)
	if slow := o.get("slow"); slow.word() == "off" {
		spec.Slow = 0
	} else {
		spec.Slow = slow.duration(spec.Slow, time.Millisecond)
	}
	spec.MaxBody = o.get("max_body").size(spec.MaxBody, 1, 256<<20)
	spec.DeadlineHeader = cmp.Or(o.get("deadline_header").name(), spec.DeadlineHeader)
	o.get("tls").object("tls", func(o *object) {
		if ca := o.get("ca"); ca.present() {
			spec.RootCAs = ca.text()
		}
		if cert, key := o.get("cert"), o.get("key"); cert.present() || key.present() {
			spec.ClientCert, spec.ClientKey = cert.text(), key.text()
		}
	})
	if connections := o.get("connections"); connections.present() {
		spec.ReuseConnections = choice(connections, "new", "new", "reuse") == "reuse"
	}
	s.every = o.get("every").duration(s.every, shortestInterval)
	s.zone = cmp.Or(o.get("timezone").zone(), s.zone)
	if jitter := o.get("jitter"); jitter.present() {
		s.jitter = jitter
	}
	o.get("alert").object("alert", func(o *object) { s.rule = readRule(o, s.rule) })
	return s
}

func readRule(o *object, inherited alerting.Rule) alerting.Rule {
	tolerate, consecutive := o.get("tolerate"), o.get("consecutive")
	rule := inherited
	switch {
	case tolerate.present() && consecutive.present():
		consecutive.problemf("alert has both tolerate and consecutive; keep one")
	case consecutive.present():
		rule = alerting.Rule{Consecutive: consecutive.integer(1, 1, 1000)}
	case tolerate.present() && inherited.Consecutive > 0:
		rule = builtIn.rule
	}
	rule.Tolerate = tolerate.percentage(rule.Tolerate, 0.5)
	rule.Confirm = o.get("confirm").boolean(rule.Confirm)
	return rule
}

func (s *sections) readJourneys(c *Config, services *serviceSet) {
	defaults, defaultsAt := builtIn, s.single("defaults")
	defaultsAt.object("defaults", func(o *object) { defaults = defaults.overriddenBy(o) })
	taken := names{}
	c.Journeys = make([]Journey, 0, len(s.lists["journeys"]))
	for _, v := range s.lists["journeys"] {
		v.object("a journey", func(o *object) {
			name := taken.claim("journey", o.need("name", "checkout"))
			j := readJourney(o, name, defaults, defaultsAt)
			service := o.get("service")
			if j.Service = cmp.Or(service.name(), name); j.Service != "" {
				services.join(j, name, service)
			}
			c.Journeys = append(c.Journeys, j)
		})
	}
}

func readJourney(o *object, name string, defaults settings, defaultsAt value) Journey {
	s := defaults.overriddenBy(o)
	j := Journey{Timeout: s.spec.Timeout, Slow: s.spec.Slow, Rule: s.rule, Schedule: readSchedule(o, s)}
	j.Jitter = jitterFor(s.jitter, j.Schedule)

	s.spec.Name = cmp.Or(name, "unnamed") // a missing name has been reported
	steps := o.need("steps", "[{url: https://shop.example.com/}]")
	s.spec.Steps = each(steps, readStep)
	var err error
	j.Journey, err = checks.Compile(s.spec)
	problems, _ := errors.AsType[checks.Problems](err)
	for _, p := range problems {
		at := o.at(p.Path...)
		if at.node == o.node && defaultsAt.present() && defaultsAt.at(p.Path...).node != defaultsAt.node {
			at = defaultsAt.at(p.Path...)
		}
		if steps.present() || p.Path[0] != "steps" {
			at.problemf("%s", p.Message)
		}
	}
	return j
}

func readSchedule(o *object, s settings) scheduler.Schedule {
	every, cron, zone := o.get("every"), o.get("cron"), o.get("timezone")
	if !cron.present() {
		if zone.present() && !o.hasSlipFor("cron") {
			zone.problemf("timezone has no effect without cron; remove it")
		}
		return scheduler.Every(s.every)
	}
	o.oneOf(every, cron)
	if !zone.present() && strings.Contains(cron.text(), "TZ=") {
		s.zone = nil
	}
	return cron.cron(s.zone)
}

func (v value) cron(zone *time.Location) scheduler.Schedule {
	schedule, err := scheduler.Cron(v.text(), zone)
	if err != nil {
		v.spoilf("%s is not a usable cron spec: %v", v.typed(), err)
		return scheduler.Every(time.Hour)
	}
	return schedule
}

func jitterFor(v value, schedule scheduler.Schedule) time.Duration {
	span := schedule.Interval()
	if schedule.IsCron() {
		// Whoever asks for 09:00 daily does not mean some time before 11:24.
		span = min(span, time.Minute)
	}
	if !v.present() {
		return span / 10
	}
	if v.isPercentage() {
		return time.Duration(v.percentage(0, 1) * float64(span))
	}
	jitter := v.duration(0, 0)
	if jitter > schedule.Interval() {
		v.problemf("jitter (%s) is longer than the time between runs (%s); shorten it, or write a percentage", jitter, schedule.Interval())
	}
	return jitter
}

func readStep(v value) checks.Step {
	var step checks.Step
	if v.describe() == "text" {
		v.spoilf("a step is a mapping; write - url: followed by the URL")
	}
	v.object("a step", func(o *object) {
		step = checks.Step{
			Name: o.get("name").name(), Method: o.get("method").text(), URL: o.get("url").template(),
			Query: o.get("query").parameters(), Headers: o.get("headers").parameters(),
			JSON: o.get("json").jsonDocument(), Form: o.get("form").parameters(), Body: o.get("body").template(),
			ReadOnly: o.get("read_only").text(), NoRedirects: !o.get("follow_redirects").boolean(true),
			Expect: each(o.get("expect"), value.template), Capture: o.get("capture").fields(),
		}
		if status := o.get("status"); status.present() && !strings.EqualFold(status.node.Value, "2xx") {
			step.Status = each(status, func(v value) int { return v.integer(200, 200, 599) })
		}
		if dryRun := o.get("dry_run"); dryRun.present() {
			step.DryRun = readDryRun(dryRun)
		}
		if step.URL == "" && o.hasSlipFor("url") {
			o.spoiled[o.node] = true
		}
	})
	return step
}

func readDryRun(v value) *checks.DryRun {
	dryRun := &checks.DryRun{}
	if v.describe() == "text" {
		v.spoilf(`dry_run needs a marker and a proof, such as dry_run: {header: {X-Dry-Run: "true"}, proof: json.dry_run == true}`)
	}
	v.object("dry_run", func(o *object) {
		*dryRun = checks.DryRun{
			Header: o.get("header").fields(), Query: o.get("query").fields(), Form: o.get("form").fields(),
			JSON: o.get("json").jsonDocument(), Proof: o.get("proof").template(),
		}
	})
	return dryRun
}
