package config

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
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

	certificateNotice time.Duration
	// flappingOff is kept apart from the rule, so that it is inherited across a change between consecutive and tolerate.
	flappingOff bool
}

var builtIn = settings{
	spec:  checks.Spec{Timeout: 10 * time.Second, UserAgent: version.UserAgent},
	every: time.Minute, rule: alerting.Rule{Tolerate: 0.01, Confirm: true, MergeRecurrences: true},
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
	if slow := o.get("slow"); slow.isOff() {
		spec.Slow = 0
	} else {
		spec.Slow = slow.duration(spec.Slow, time.Millisecond)
	}
	spec.MaxBody = o.get("max_body").size(spec.MaxBody, 1, 256<<20)
	spec.DeadlineHeader = cmp.Or(o.get("deadline_header").name(), spec.DeadlineHeader)
	s.readAccess(o)
	spec.Vars = o.get("vars").vars(spec.Vars)
	if connections := o.get("connections"); connections.present() {
		spec.ReuseConnections = choice(connections, "new", "new", "reuse") == "reuse"
	}
	s.every = o.get("every").duration(s.every, shortestInterval)
	s.zone = cmp.Or(o.get("timezone").zone(), s.zone)
	if jitter := o.get("jitter"); jitter.present() {
		s.jitter = jitter
	}
	o.get("alert").object("alert", s.readAlert)
	return s
}

func (s *settings) readAlert(o *object) {
	tolerate, consecutive := o.get("tolerate"), o.get("consecutive")
	switch {
	case tolerate.present() && consecutive.present():
		consecutive.problemf("alert has both tolerate and consecutive; keep one")
	case consecutive.present():
		s.rule = alerting.Rule{Consecutive: consecutive.integer(1, 1, 1000)}
	case tolerate.present() && s.rule.Consecutive > 0:
		s.rule = builtIn.rule
	}
	s.rule.Tolerate = tolerate.percentage(s.rule.Tolerate, 0.5)
	s.rule.Confirm = o.get("confirm").boolean(s.rule.Confirm)

	if flapping := o.get("flapping"); flapping.present() {
		s.flappingOff = !flapping.onOrOff()
		if !s.flappingOff && s.rule.Consecutive > 0 {
			flapping.problemf("flapping is always off with consecutive; remove it, or use tolerate in place of consecutive")
		}
	}
	s.rule.MergeRecurrences = !s.flappingOff && s.rule.Consecutive == 0
}

// vars adds to the inherited ones, or takes their places.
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

// journeyReader is what every journey is read against.
type journeyReader struct {
	defaults    map[*file]defaults
	credentials *sharedCredentials
	shared      sharedSteps
	taken       names
	groups      dryRunGroups
}

func (s *sections) readJourneys(c *Config, services *serviceSet) {
	r := journeyReader{defaults: s.readDefaults(), shared: s.readSharedSteps(), taken: names{}, groups: newDryRunGroups()}
	r.credentials = findSharedCredentials(s.single("defaults"))
	defer r.credentials.warn()
	c.Journeys = make([]Journey, 0, len(s.lists["journeys"]))
	for i, v := range s.lists["journeys"] {
		s.lists["journeys"][i] = value{} // a journey's YAML takes more memory than what is made of it
		expandMatrix(v, func(v value, combination string) {
			v.object("a journey", func(o *object) {
				name := r.readName(o, combination)
				j := r.read(o, name)
				if written, added := strings.CutSuffix(name, " ("+combination+")"); added && combination != "" {
					j.Matrix = written
				}
				service := o.get("service")
				if j.Service = cmp.Or(service.name(), name); j.Service != "" {
					services.join(j, name, service)
				}
				c.Journeys = append(c.Journeys, j)
			})
		})
		if s.expanded > mostNodes {
			if len(s.problems) == 0 {
				v.refuseExpansion()
			}
			return
		}
	}
}

// readName adds a matrix's combination to a name that has no part of it.
func (r journeyReader) readName(o *object, combination string) string {
	o.get("matrix")
	at := o.need("name", "checkout")
	name := at.name()
	if name != "" && combination != "" && at.bound == o.bound && !strings.Contains(at.node.Value, "${matrix.") {
		name += " (" + combination + ")"
	}
	return r.taken.claimAs("journey", name, at)
}

func (r journeyReader) read(o *object, name string) Journey {
	inherited := r.defaults[o.file]
	s := inherited.overriddenBy(o)
	j := Journey{Timeout: s.spec.Timeout, Slow: s.spec.Slow, Rule: s.rule, Schedule: readSchedule(o, s), CertificateNotice: s.certificateNotice}
	j.Jitter = jitterFor(s.jitter, j.Schedule)
	if s.spec.InsecureTLS && j.CertificateNotice == 0 {
		j.CertificateNotice = -1
	}

	s.spec.Name = cmp.Or(name, "unnamed") // a missing name has been reported
	list, before := o.need("steps", "[{url: https://shop.example.com/}]"), len(o.problems)
	var uses []*bindings
	steps := r.shared.expand(nil, stepList{list, "journey", o.typedName()}, nil, &uses)
	if len(o.problems) > before || !list.present() && o.hasSlipFor("steps") {
		return j // without all its steps, whatever else is said of it could mislead
	}
	for _, written := range steps {
		step := readStep(written.value)
		if step.DryRun != nil {
			step.DryRun.Group = r.groups.of(written)
			j.dryRunGroups = append(j.dryRunGroups, step.DryRun.Group)
		}
		s.spec.Steps = append(s.spec.Steps, step)
	}
	for _, use := range uses {
		use.reportUnused()
	}
	blocks := slices.Concat([]value{o.value}, inherited.blocks)
	var err error
	j.Journey, err = checks.Compile(s.spec)
	if err == nil {
		r.credentials.follow(j.Journey, s.spec.Steps, blocks)
	}
	problems, _ := errors.AsType[checks.Problems](err)
	for _, p := range problems {
		if list.present() || p.Path[0] != "steps" {
			locate(blocks, steps, p.Path).problemf("%s", p.Message)
		}
	}
	return j
}

// locate finds where a value of the compiled journey was written: in it, in shared steps or in the defaults.
func locate(blocks []value, steps []placedStep, path []string) value {
	if len(path) > 1 && path[0] == "steps" {
		index, _ := strconv.Atoi(path[1])
		return steps[index].at(path[2:]...)
	}
	return locateSetting(blocks, path)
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
