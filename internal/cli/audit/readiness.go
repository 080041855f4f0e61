package audit

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/cluster"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/lazyregexp"
	"github.com/probe/probe/internal/outbound"
	"github.com/probe/probe/internal/readiness"
)

// readinessView is what could be learnt of a service's readiness endpoint.
type readinessView struct {
	url    string
	header http.Header
	// customerPort is "" if it is not known.
	customerPort string
	components   []string
	problem      string
}

func (s *subject) readReadiness(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	var pods []readiness.Pod
	var err error
	if source := s.Kubernetes; source != nil {
		pods, err = source.Pods(ctx, cluster.At(source.Address()))
		if err == nil {
			pods, err = source.Inspect(ctx, pods[:min(len(pods), 1)])
		}
		if len(pods) > 0 {
			s.url = pods[0].ReadinessURL
		}
	}
	pods = s.Pods.Resolve(pods)
	if len(pods) > 0 {
		s.customerPort = readiness.PortOf("//" + pods[0].Address)
	}
	switch {
	case err != nil:
		s.problem = err.Error()
	case s.url != "":
		s.readComponents(ctx)
	case s.HasReadiness:
		s.problem = "no pod with an HTTP readiness probe was found"
	}
}

func (s *subject) readComponents(ctx context.Context) {
	res, err := outbound.Get(ctx, s.url, s.header, "application/json")
	if err != nil {
		s.problem = err.Error()
		return
	}
	defer func() { _ = res.Body.Close() }()
	// Actuator's v2 type has its components under details.
	var health struct{ Components, Details map[string]json.RawMessage }
	_ = json.NewDecoder(io.LimitReader(res.Body, 1<<20)).Decode(&health) // any other body has no components
	s.components = slices.Concat(slices.Sorted(maps.Keys(health.Components)), slices.Sorted(maps.Keys(health.Details)))
	if len(s.components) == 0 {
		s.problem = "it does not show what it depends on; for Actuator, set management.endpoint.health.show-components=always"
	}
}

var healthPath = lazyregexp.New(`(?i)/(actuator|health|healthz|ready|readyz|readiness|livez|metrics)($|[/?])`)

func managementPortOnly(s *subject) []Finding {
	port := readiness.PortOf(s.url)
	if s.url == "" || port == s.customerPort {
		return nil
	}
	walksCustomersPath := func(step checks.PlannedStep) bool {
		onManagementPort := s.customerPort != "" && readiness.PortOf(step.Origin) == port
		origin := strings.TrimSuffix(strings.TrimSuffix(step.Origin, ":443"), ":80")
		return !onManagementPort && !healthPath.MatchString(strings.TrimPrefix(step.URL, origin))
	}
	if slices.ContainsFunc(s.journeys, func(j config.Journey) bool { return slices.ContainsFunc(j.Plan(), walksCustomersPath) }) {
		return nil
	}
	where := "a health endpoint"
	if s.customerPort != "" {
		where = fmt.Sprintf("port %s, apart from the customers' port %s", port, s.customerPort)
	}
	return []Finding{{
		Code: "management_port_only", Service: s.Name,
		Reason: "Readiness is answered on " + where + ", and no journey goes the customers' way. " +
			"It can say UP while every request thread is stuck.",
		Fix: "add a journey with service: " + s.Name + " that makes a customer's request",
	}}
}

// ownComponents are Actuator's indicators of the instance itself.
var ownComponents = []string{"readinessState", "livenessState", "ping", "diskSpace", "ssl", "refreshScope"}

func dependencyInReadiness(s *subject) []Finding {
	shared := slices.DeleteFunc(slices.Clone(s.components), func(name string) bool { return slices.Contains(ownComponents, name) })
	if len(shared) == 0 {
		return nil
	}
	return []Finding{{
		Code: "dependency_in_readiness", Service: s.Name,
		Reason: "Readiness includes " + strings.Join(shared, ", ") + ". " +
			"When something that all pods share fails, they all turn unready at once, and requests that do not need it fail too.",
		Fix: "keep shared dependencies out of management.endpoint.health.group.readiness.include, and let journeys watch them",
	}}
}
