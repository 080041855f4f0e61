package config

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"gopkg.in/yaml.v3"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/scheduler"
)

// journeyReader holds what all journeys share while they are read.
type journeyReader struct {
	defaults    map[*file]defaults
	credentials *sharedCredentials
	resolve     resolveUses
	shared      sharedSteps
	taken       names
	groups      dryRunGroups
	allowUndo   bool
	location    string
	fleet       *Fleet // may be nil
	digests     digests
	running     Running
}

func (s *sections) newJourneyReader(c *Config, byFile map[*file]defaults) journeyReader {
	return journeyReader{
		defaults:    byFile,
		credentials: findSharedCredentials(s.single("defaults")),
		resolve:     resolveUses{},
		shared:      s.readSharedSteps(),
		taken:       names{},
		groups:      newDryRunGroups(),
		allowUndo:   s.readAllowUndo(),
		location:    c.Location,
		fleet:       c.Fleet,
		digests:     digests{known: map[*yaml.Node]string{}},
		running:     s.running,
	}
}

func (s *sections) readAllowUndo() (allowed bool) {
	s.single("safety").object("safety", func(o *object) {
		allowed = o.get("allow_undo", scalar, "Lets steps with undone_by write scratch state, such as a cart.", "true").boolean(false)
	})
	return allowed
}

func (s *sections) readJourneys(c *Config, services *serviceSet) {
	r := s.newJourneyReader(c, s.readDefaults(c.Cluster))
	defer r.credentials.warn()
	defer r.resolve.warn()
	c.Journeys = make([]Journey, 0, s.countJourneys())
	for v := range s.takeJourneys() {
		expandMatrix(v, func(v value, combination string) {
			v.object("a journey", func(o *object) {
				j, name, service := r.readJourney(o, combination)
				if j.Service != "" {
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

// readJourney returns the name too, since a journey with problems has none to ask for.
func (r journeyReader) readJourney(o *object, combination string) (j Journey, name string, service value) {
	name = r.readName(o, combination)
	j = r.read(o, name)
	if written, added := strings.CutSuffix(name, " ("+combination+")"); added && combination != "" {
		j.Matrix = written
	}
	service = o.get("service", scalar, "The service that it tests. The default is the journey's name.")
	j.Service = cmp.Or(service.name(), name)
	return j, name, service
}

// readName adds a matrix's combination to a name that has no part of it.
func (r journeyReader) readName(o *object, combination string) string {
	o.declareMatrix()
	at := o.need("name", scalar, "Any printable text.", "checkout")
	name := at.name()
	if name != "" && combination != "" && at.bound == o.bound && !strings.Contains(at.node.Value, "${matrix.") {
		name += " (" + combination + ")"
	}
	return r.taken.claimAs("journey", name, at)
}

func (r journeyReader) read(o *object, name string) Journey {
	inherited := r.defaults[o.file]
	s := inherited.overriddenBy(o)
	j := Journey{Timeout: s.spec.Timeout, Slow: s.spec.Slow, Rule: s.rule, CertificateNotice: s.certificateNotice}
	j.Schedule = readSchedule(o, s)
	j.CheckIn = readCheckIn(o)
	if j.CheckIn != nil {
		return awaitCheckIns(o, j, name, inherited)
	}
	j.Jitter = jitterFor(s.jitter, j.Schedule)
	if o.tenant == nil && s.locations.present() { // a resource runs where its cluster is followed
		j.Locations = r.readLocations(s.locations)
	}
	if s.spec.InsecureTLS && j.CertificateNotice == 0 {
		j.CertificateNotice = noCertificateNotice
	}

	s.spec.Name = cmp.Or(name, "unnamed") // a missing name has been reported
	ownSteps := o.steps("[{url: https://shop.example.com/}]")
	o.describeEither("steps", "check_in")
	before := len(o.problems)
	var uses []*bindings
	steps := r.shared.expand(nil, stepList{ownSteps, "journey", o.journeyName()}, nil, &uses)
	ownCleanup := o.get("cleanup", mappings|reused, "Steps that end every run, however it went. They undo its writes, or sign out.")
	cleanup := r.shared.expand(nil, stepList{ownCleanup, "cleanup", o.journeyName()}, nil, &uses)
	if len(o.problems) > before || !ownSteps.present() && o.hasMisspelt("steps") {
		j.lacksSteps = true
		return j // with steps missing, further errors would mislead
	}
	for _, written := range steps {
		step := readStep(written.value)
		if step.DryRun != nil {
			step.DryRun.Group = r.groups.of(written)
			j.dryRunGroups = append(j.dryRunGroups, step.DryRun.Group)
		}
		j.dryRunGroups = append(j.dryRunGroups, r.groups.groupPageRequests(step, written)...)
		s.spec.Steps = append(s.spec.Steps, step)
	}
	for _, written := range cleanup {
		s.spec.Cleanup = append(s.spec.Cleanup, readStep(written.value))
	}
	s.spec.AllowUndo = r.allowUndo
	if o.tenant != nil && !o.tenant.mayCompile(o, j, s.spec) {
		return j
	}
	for _, use := range uses {
		use.reportUnused()
	}
	blocks := slices.Concat([]value{o.value}, inherited.blocks)
	err := r.running.compile(&j, s.spec)
	if err == nil {
		r.credentials.follow(j.Journey, slices.Concat(s.spec.Steps, s.spec.Cleanup), blocks)
	}
	if err == nil && r.fleet != nil {
		j.Digest = r.digests.of(blocks, slices.Concat(steps, cleanup))
	}
	if err == nil && len(s.spec.Resolve) > 0 {
		r.resolve.follow(j.Journey, blocks)
	}
	problems, _ := errors.AsType[checks.Problems](err)
	for _, p := range problems {
		if ownSteps.present() || p.Path[0] != "steps" {
			locate(blocks, map[string][]placedStep{"steps": steps, "cleanup": cleanup}, p.Path).problemf("%s", p.Message)
		}
	}
	return j
}

// locate finds where a value of the compiled journey was written: in it, in shared steps or in the defaults.
func locate(blocks []value, lists map[string][]placedStep, path []string) value {
	if len(path) > 1 && lists[path[0]] != nil {
		index, _ := strconv.Atoi(path[1])
		return lists[path[0]][index].at(path[2:]...)
	}
	return locateSetting(blocks, path)
}

func readSchedule(o *object, s settings) scheduler.Schedule {
	cron := o.get("cron", scalar, "Instead of every.", "*/5 9-17 * * MON-FRI")
	zone := o.lookUp("timezone")
	if !cron.present() {
		if zone.present() && !o.hasMisspelt("cron") {
			zone.problemf("timezone has no effect without cron; remove it")
		}
		return scheduler.Every(s.every)
	}
	o.oneOf(o.lookUp("every"), cron)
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
		// A share of a daily schedule would delay a run by hours.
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
