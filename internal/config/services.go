package config

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/readiness"
	"github.com/probe/probe/internal/readiness/actuator"
	"github.com/probe/probe/internal/readiness/kubernetes"
	"github.com/probe/probe/web"
)

// serviceSet is the services while the config is being read.
type serviceSet struct {
	inOrder []*serviceDraft
	names   []string // in the same order
	byName  map[string]*serviceDraft
}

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
	set := &serviceSet{byName: map[string]*serviceDraft{}}
	taken := names{}
	for _, v := range s.lists["services"] {
		v.object("a service", func(o *object) {
			at := o.need("name", "checkout")
			draft := &serviceDraft{}
			if name := taken.claim("service", at); name != "" {
				draft = set.add(name)
			}
			draft.declaredAt = at
			draft.read(o, c)
		})
	}
	return set
}

func (d *serviceDraft) read(o *object, c *Config) {
	d.Labels = o.get("labels").labels()
	d.Runbook, d.Dashboard = o.get("runbook").url(), o.get("dashboard").url()
	d.MaxConcurrent = o.get("max_concurrent").integer(0, 1, 10_000)
	d.dependsOn = o.get("depends_on").list()
	if public := o.get("public"); public.present() && public.describe() == "text" {
		if public.boolean(false) {
			d.Public = &web.Component{Service: d.Name, Name: d.Name}
		}
	} else {
		public.object("public", func(o *object) {
			d.Public = &web.Component{Service: d.Name, Name: cmp.Or(o.get("name").name(), d.Name), Group: o.get("group").name(), Description: o.get("description").text()}
		})
	}
	o.get("slo").object("slo", func(o *object) {
		window := o.get("window")
		d.SLO = &alerting.SLO{Target: o.need("target", "99.9%").percentage(0.999, 0.999999), Window: window.duration(30*24*time.Hour, 24*time.Hour)}
		if d.SLO.Window > 90*24*time.Hour {
			window.problemf("window can be at most 90d")
		}
	})
	o.get("readiness").object("readiness", func(o *object) { d.readReadiness(o, c) })
	d.readEvidence(o)
	if last := len(c.Actuators) - 1; last >= 0 && c.Actuators[last].Service == d.Name {
		c.Actuators[last].Names = podNames(c.Actuators[last].URLs, d.Pods.Listed)
	}
}

var (
	labelName      = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	kubernetesName = regexp.MustCompile(`^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$`)
)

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

func (d *serviceDraft) readReadiness(o *object, c *Config) {
	d.HasReadiness = true
	d.AtRiskAfter = o.get("at_risk_after").duration(2*time.Minute, 0)
	threshold := readiness.Threshold{Share: 0.5}
	if minReady := o.get("min_ready"); minReady.isPercentage() {
		threshold.Share = minReady.percentage(0.5, 1)
	} else if minReady.present() {
		threshold = readiness.Threshold{Count: minReady.integer(1, 1, 100_000)}
	}
	cluster, endpoints := o.get("kubernetes"), o.get("http")
	o.oneOf(cluster, endpoints)
	cluster.object("kubernetes", func(o *object) {
		namespace, service := o.get("namespace"), o.get("service")
		source := kubernetes.Source{Service: d.Name, Name: cmp.Or(service.name(), d.Name), MinReady: threshold, Place: kubernetes.Place{
			Namespace: namespace.name(), Context: o.get("context").text(), Kubeconfig: o.get("kubeconfig").path(),
		}}
		for _, v := range []value{namespace, service} {
			if v.present() && !kubernetesName.MatchString(v.name()) {
				v.problemf("%s is not a Kubernetes name: those have only lower-case letters, digits and hyphens", v.typed())
			}
		}
		if !service.present() && d.Name != "" && !kubernetesName.MatchString(d.Name) {
			o.need("service", "checkout")
		}
		c.Kubernetes, d.Kubernetes = append(c.Kubernetes, source), &source
	})
	endpoints.object("http", func(o *object) {
		urls, every := o.need("urls", "[http://checkout-0:9091/actuator/health/readiness]"), o.get("every")
		source := actuator.Source{
			Service: d.Name, URLs: each(urls, value.parsedURL), Header: o.get("headers").header(), MinReady: threshold,
			Every: every.duration(5*time.Second, shortestInterval), Timeout: o.get("timeout").duration(2*time.Second, time.Millisecond),
		}
		if urls.present() && len(source.URLs) == 0 {
			urls.problemf("urls is empty; list one readiness URL for each pod")
		}
		if urls.present() && threshold.Count > len(source.URLs) {
			urls.problemf("min_ready is %d, but this lists only %s", threshold.Count, humanize.Count(len(source.URLs), "URL"))
		}
		if source.Every+source.Every/10+source.Timeout > readiness.StaleAfter {
			o.at("every").problemf("readiness counts as unknown after %s without contact, so every and timeout must add up to less; try every: 10s", readiness.StaleAfter)
		}
		c.Actuators = append(c.Actuators, source)
	})
}

// join adds a journey to its service, which need not be declared.
func (set *serviceSet) join(j Journey, name string, namedAt value) {
	draft := set.byName[j.Service]
	if draft == nil {
		draft = set.add(j.Service)
		draft.namedAt = namedAt
	}
	journey := alerting.Journey{Name: name, Interval: j.Schedule.Interval(), Timeout: j.Timeout, Rule: j.Rule, CertificateNotice: j.CertificateNotice}
	if j.Schedule.IsCron() {
		journey.Next = j.Schedule.Next
	}
	if j.Journey != nil {
		for _, step := range j.Plan() {
			journey.Origin = cmp.Or(step.Origin, journey.Origin)
			if len(draft.Pods.Steps) > 0 {
				draft.stepNames = append(draft.stepNames, step.Name)
			}
		}
	}
	draft.Journeys = append(draft.Journeys, journey)
}

// refer reads the name of a service that must exist.
func (set *serviceSet) refer(v value) string {
	name := v.name()
	if name != "" && set.byName[name] == nil {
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
		if len(d.Journeys) == 0 {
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
		d.refuseSlipFor(idle)
		cycles.from(d)
		d.MaxConcurrent = cmp.Or(d.MaxConcurrent, max(10, len(d.Journeys)/4))
		c.Services[i] = d.Service
	}
}

// refuseSlipFor catches a journey that misspells a declared service, which would silently part it from its readiness.
func (d *serviceDraft) refuseSlipFor(idle []string) {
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
	// trail is the way to the service that is being visited, and places has the index of each service on it.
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
			way := wayThrough(s.trail[start:])
			d.dependsOn[i].problemf("depends_on goes in a circle: %s → %s; remove one of these", way, name)
		} else {
			s.from(next)
		}
	}
	s.trail = s.trail[:len(s.trail)-1]
	delete(s.places, d)
	s.done[d] = true
}

// wayThrough leaves out the middle of a long way.
func wayThrough(names []string) string {
	const atEachEnd = 5
	if between := len(names) - 2*atEachEnd; between > 1 {
		names = slices.Concat(names[:atEachEnd], []string{fmt.Sprintf("(%d more)", between)}, names[len(names)-atEachEnd:])
	}
	return strings.Join(names, " → ")
}
