package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/lazyregexp"
	"github.com/probe/probe/web"
)

// serviceSet is the services while the config is being read.
type serviceSet struct {
	inOrder []*serviceDraft
	names   []string // in the same order
	byName  map[string]*serviceDraft
	cluster *Cluster // may be nil
}

// usualConcurrency is the least default of max_concurrent.
const usualConcurrency = 10

type serviceDraft struct {
	Service
	// declaredAt is its name under services; namedAt is where a journey first names one that is not declared.
	declaredAt, namedAt value
	dependsOn           []value
	podSteps            value
	stepNames           []string
}

func (set *serviceSet) add(name string) *serviceDraft {
	draft := &serviceDraft{Service: Service{Service: alerting.Service{Name: name}}}
	set.inOrder = append(set.inOrder, draft)
	set.names = append(set.names, name)
	set.byName[name] = draft
	return draft
}

func (s *sections) readServices(c *Config) *serviceSet {
	set := &serviceSet{byName: map[string]*serviceDraft{}, cluster: c.Cluster}
	taken := names{}
	for _, v := range s.lists["services"] {
		v.object("a service", func(o *object) {
			at := o.need("name", scalar, "Any printable text.", "checkout")
			draft := &serviceDraft{}
			if name := taken.claim("service", at); name != "" {
				draft = set.add(name)
			}
			draft.declaredAt = at
			draft.read(o, c)
		})
	}
	set.warnOfSharedPublicNames()
	return set
}

func (d *serviceDraft) read(o *object, c *Config) {
	d.Labels = o.get("labels", dictionary, "For routes, search and Alertmanager.").labels()
	d.Runbook = o.get("runbook", scalar, "A link in alerts.").url()
	d.Dashboard = o.get("dashboard", scalar, "A link in alerts.").url()
	d.MaxConcurrent = o.get("max_concurrent", scalar, "Runs in flight at once.").integer(0, 1, 10_000)
	d.dependsOn = o.get("depends_on", scalars, "Services whose outage explains this one's.").list()
	d.Quorum = o.quorum()
	d.readPublic(o.get("public", scalar|mapping, "Puts it on the status page.", "true"))
	d.OnStatusPage = d.Public != nil
	o.get("slo", mapping, "An objective for scheduled runs.").object("slo", d.readSLO)
	o.get("readiness", mapping, "What its pods say of themselves.").object("readiness", func(o *object) { d.readReadiness(o, c) })
	ofNamespace := c.Cluster.namespaceOf(d.Name) != "" && !d.HasReadiness
	d.readGate(o, ofNamespace)
	d.readEvidence(o, ofNamespace)
	if last := len(c.Actuators) - 1; last >= 0 && c.Actuators[last].Service == d.Name {
		c.Actuators[last].Names = podNames(c.Actuators[last].URLs, d.Pods.Listed)
	}
}

func (d *serviceDraft) readPublic(v value) {
	if v.isText() {
		if v.boolean(false) {
			d.Public = &web.Component{Service: d.Name, Name: d.Name}
		}
		return
	}
	v.object("public", func(o *object) {
		d.Public = &web.Component{
			Service:     d.Name,
			Name:        cmp.Or(o.get("name", scalar, "What customers call it.").name(), d.Name),
			Group:       o.get("group", scalar, "A heading.").name(),
			Description: o.get("description", scalar, "A line under its name.").text(),
		}
	})
}

func (d *serviceDraft) readSLO(o *object) {
	const day = 24 * time.Hour
	window := o.get("window", scalar, "At most 90d.", "30d")
	d.SLO = &alerting.SLO{
		Target: o.need("target", scalar, "The share that must pass.", "99.9%").percentage(0.999, 0.999999),
		Window: window.duration(30*day, day),
	}
	if d.SLO.Window > 90*day {
		window.problemf("window can be at most 90d")
	}
}

var labelName = lazyregexp.New(`^[A-Za-z_][A-Za-z0-9_]*$`)

func (v value) labels() map[string]string {
	var labels map[string]string
	for _, e := range v.entries() {
		if !labelName.MatchString(e.key) {
			e.name.problemf("the label name %q can have only letters, digits and underscores", e.key)
		}
		if labels == nil {
			labels = map[string]string{}
		}
		labels[e.key] = e.value.name()
	}
	return labels
}

// join adds a journey to its service, which need not be declared.
func (set *serviceSet) join(j Journey, name string, namedAt value) {
	draft := set.byName[j.Service]
	if draft == nil {
		draft = set.add(j.Service)
		draft.namedAt = namedAt
	}
	draft.Journeys = append(draft.Journeys, j.forAlerting(name))
	if j.Journey != nil && len(draft.Pods.Steps) > 0 {
		for _, step := range j.Plan() {
			draft.stepNames = append(draft.stepNames, step.Name)
		}
	}
}

// forAlerting is told the name, since a journey with problems has none to ask for.
func (j Journey) forAlerting(name string) alerting.Journey {
	journey := alerting.Journey{
		Name:              name,
		Interval:          j.Schedule.Interval(),
		Timeout:           j.Timeout,
		Rule:              j.Rule,
		CertificateNotice: j.CertificateNotice,
		CheckIn:           j.CheckIn != nil,
	}
	if j.Schedule.IsCron() {
		journey.Next = j.Schedule.Next
	}
	if j.Journey != nil {
		journey.Writes = j.Writes()
		journey.Pings = j.Pings()
		journey.Browses = j.Browses()
		for _, step := range j.Plan() {
			if step.Cleanup {
				journey.Timeout = 3 * j.Timeout // a run may clean up before its first write, and again at its end
			} else {
				journey.Origin = cmp.Or(step.Origin, journey.Origin)
			}
		}
	}
	return journey
}

// refer reads the name of a service that must exist, unless a resource could bring it.
func (set *serviceSet) refer(v value) string {
	name := v.name()
	if name != "" && set.byName[name] == nil && set.cluster.namespaceOf(name) == "" {
		hint := "; there are " + humanize.List(set.names, 8)
		if v.mayCompare(len(set.names)) {
			hint = humanize.DidYouMean(name, set.names, hint)
		}
		v.problemf("there is no service named %q%s", name, hint)
	}
	return name
}

func (set *serviceSet) finish(c *Config) {
	var idle []string
	for _, d := range set.inOrder {
		if namespace := c.Cluster.namespaceOf(d.Name); namespace != "" && len(d.Journeys) == 0 {
			d.giveTo(namespace, c)
		} else if len(d.Journeys) == 0 && !c.IsHub() { // a hub's agents may have the journeys
			idle = append(idle, d.Name)
			d.declaredAt.warnf("no journey has service: %s, so it will never have data", d.Name)
		}
		for _, step := range d.Pods.Steps {
			if len(d.stepNames) > 0 && !slices.Contains(d.stepNames, step) {
				d.podSteps.problemf("no journey of %s has a step named %q%s", d.Name, step, humanize.DidYouMean(step, d.stepNames, ""))
			}
		}
		for _, v := range d.dependsOn {
			d.DependsOn = append(d.DependsOn, set.refer(v))
		}
	}
	cycles := cycleSearch{services: set.byName, places: map[*serviceDraft]int{}, done: map[*serviceDraft]bool{}}
	c.Services = make([]Service, len(set.inOrder))
	for i, d := range set.inOrder {
		d.refuseMisspelling(idle)
		cycles.from(d)
		d.MaxConcurrent = cmp.Or(d.MaxConcurrent, max(usualConcurrency, len(d.Journeys)/4))
		if c.Fleet != nil {
			d.Quorum = cmp.Or(d.Quorum, c.Fleet.Quorum)
		}
		d.Journeys = slices.Clone(d.Journeys) // without the room that append has left
		c.Services[i] = d.Service
	}
}

// refuseMisspelling catches a journey that misspells a declared service, and so would run without its readiness.
func (d *serviceDraft) refuseMisspelling(idle []string) {
	if !d.namedAt.present() || !d.namedAt.mayCompare(len(idle)) {
		return
	}
	if meant := humanize.Closest(d.Name, idle); meant != "" {
		d.namedAt.problemf("no service is declared as %q; did you mean %q, which has no journeys?", d.Name, meant)
	}
}

// cycleSearch refuses circles of depends_on. It visits each service once.
type cycleSearch struct {
	services map[string]*serviceDraft
	// trail leads to the service that is being visited, and places has the index of each service on it.
	trail  []string
	places map[*serviceDraft]int
	done   map[*serviceDraft]bool
}

func (s *cycleSearch) from(d *serviceDraft) {
	if d == nil || len(d.DependsOn) == 0 || s.done[d] {
		return
	}
	s.places[d] = len(s.trail)
	s.trail = append(s.trail, d.Name)
	for i, name := range d.DependsOn {
		next := s.services[name]
		if start, isOnTrail := s.places[next]; isOnTrail {
			way := shortTrail(s.trail[start:])
			d.dependsOn[i].problemf("depends_on goes in a circle: %s → %s; remove one of these", way, name)
		} else {
			s.from(next)
		}
	}
	s.trail = s.trail[:len(s.trail)-1]
	delete(s.places, d)
	s.done[d] = true
}

// shortTrail joins the names, and leaves out the middle of a long list.
func shortTrail(names []string) string {
	const atEachEnd = 5
	if between := len(names) - 2*atEachEnd; between > 1 {
		names = slices.Concat(names[:atEachEnd], []string{fmt.Sprintf("(%d more)", between)}, names[len(names)-atEachEnd:])
	}
	return strings.Join(names, " → ")
}
