package gate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/api/refusal"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/humanize"
)

const (
	defaultRuns = 3
	mostRuns    = 20
	// mostJourneys is about what the load budget lets one origin have in the longest timeout.
	mostJourneys = 50
)

// request is a valid request, with what its names stand for in one config.
type request struct {
	apijson.GateRequest
	timeout  time.Duration
	journeys []*config.Journey
	// services is sorted. With a canary it has one, which is service.
	services []string
	service  *config.Service
	// leftOut names the service's jobs that only check in.
	leftOut []string
	// lacksJourneys says that the request is well formed, but what it names is not there.
	lacksJourneys bool
}

func (r request) hasCanary() bool { return r.Canary != "" || r.Address != "" }

func readRequest(c *config.Config, asked apijson.GateRequest) (r request, err error) {
	r = request{GateRequest: asked, timeout: apijson.DefaultGateTimeout}
	r.Runs = cmp.Or(r.Runs, defaultRuns)
	if r.Timeout != "" {
		r.timeout, err = humanize.ParseDuration(r.Timeout)
	}
	switch {
	case err != nil || r.timeout < time.Second || r.timeout > apijson.LongestGateTimeout:
		return r, refusal.Invalid("timeout must be from 1s to 10m, such as 90s")
	case r.Runs < 1 || r.Runs > mostRuns:
		return r, refusal.Invalid(fmt.Sprintf("runs must be from 1 to %d", mostRuns))
	case r.Service == "" && len(r.Journeys) == 0:
		return r, refusal.Invalid("name a service, or some journeys")
	case r.Canary != "" && r.Address != "":
		return r, refusal.Invalid("give canary or address, not both")
	case len(r.Journeys) > 0:
		err = r.chooseNamed(c)
	default:
		err = r.chooseAllOfService(c)
	}
	if err != nil {
		r.lacksJourneys = true
		return r, err
	}
	return r, r.findServices(c)
}

func (r *request) chooseNamed(c *config.Config) error {
	for _, name := range r.Journeys {
		isMeant := func(j config.Journey) bool { return j.Name() == name || j.Matrix != "" && j.Matrix == name }
		if !slices.ContainsFunc(c.Journeys, isMeant) {
			return noSuchJourney(c, name)
		}
		for i, j := range c.Journeys {
			if isMeant(j) && !slices.Contains(r.journeys, &c.Journeys[i]) {
				r.journeys = append(r.journeys, &c.Journeys[i])
			}
		}
	}
	return nil
}

func (r *request) chooseAllOfService(c *config.Config) error {
	if serviceNamed(c, r.Service) == nil {
		return noSuchService(c, r.Service)
	}
	for i, j := range c.Journeys {
		if j.Service == r.Service && j.CheckIn != nil {
			r.leftOut = append(r.leftOut, j.Name())
		} else if j.Service == r.Service {
			r.journeys = append(r.journeys, &c.Journeys[i])
		}
	}
	if len(r.journeys) == 0 {
		return noEvidencef("%s has no journey that probe can run; a job that checks in is none", r.Service)
	}
	return nil
}

func (r *request) findServices(c *config.Config) error {
	if len(r.journeys) > mostJourneys {
		return noEvidencef("%d journeys are too many for one gate; name at most %d", len(r.journeys), mostJourneys)
	}
	for _, j := range r.journeys {
		if r.Service != "" && j.Service != r.Service {
			return refusal.Invalid(fmt.Sprintf("journey %q is of the service %q, not of %q", j.Name(), j.Service, r.Service))
		}
		r.services = append(r.services, j.Service)
	}
	slices.Sort(r.services)
	r.services = slices.Compact(r.services)
	if r.hasCanary() && len(r.services) > 1 {
		return refusal.Invalid("a canary is of one service, and these journeys are of " + humanize.List(r.services, 5))
	}
	r.service = serviceNamed(c, r.services[0])
	return nil
}

func serviceNamed(c *config.Config, name string) *config.Service {
	if at := slices.IndexFunc(c.Services, func(s config.Service) bool { return s.Name == name }); at >= 0 {
		return &c.Services[at]
	}
	return nil
}

func noSuchJourney(c *config.Config, name string) error {
	return notHere(c, "journey", name, func(s alerting.Service) bool {
		return slices.ContainsFunc(s.Journeys, func(j alerting.Journey) bool { return j.Name == name })
	})
}

func noSuchService(c *config.Config, name string) error {
	return notHere(c, "service", name, func(s alerting.Service) bool { return s.Name == name })
}

// notHere suggests no other name, since the caller's role may not read.
func notHere(c *config.Config, kind, name string, hasIt func(alerting.Service) bool) error {
	for shard, services := range c.Elsewhere {
		if slices.ContainsFunc(services, hasIt) {
			return noEvidencef("%s %q is on shard %s, and this is shard %s; ask that one", kind, name, shard, c.Shard)
		}
	}
	message := fmt.Sprintf("there is no %s named %q", kind, name)
	if c.Cluster.IsOn() && !strings.Contains(name, "/") {
		message += "; if it comes from Kubernetes, write NAMESPACE/" + name
	}
	return refusal.NotFound(message)
}

// Complete fills in what a request for a Kubernetes workload leaves out: its service, and its canary Service.
func (g *Gate) Complete(asked apijson.GateRequest, namespace, workload string) (apijson.GateRequest, error) {
	c := g.options.Runner.Config()
	if asked.Service == "" && len(asked.Journeys) == 0 {
		asked.Service = workload
		if own := namespace + "/" + workload; serviceNamed(c, own) != nil || g.whyIncomplete(apijson.GateRequest{Service: own}) != "" {
			asked.Service = own
		}
	}
	r, err := g.read(c, asked)
	if err != nil {
		return asked, err
	}
	if len(r.services) == 1 {
		asked.Service = r.service.Name
	}
	source := r.service.Kubernetes
	if source == nil || asked.Address != "" {
		return asked, nil
	}
	// A release in staging must not pass on the canary in production, which has the same name.
	if own := g.namespaceOf(source); own != "" && namespace != "" && own != namespace {
		return asked, refusal.Invalid(fmt.Sprintf("the service %q is in the namespace %s, not in %s", r.service.Name, own, namespace))
	}
	asked.Canary = cmp.Or(asked.Canary, canariesOf(r.service)[0])
	return asked, nil
}
