// Package starter writes a first config from what a namespace exposes.
package starter

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/probe/probe/internal/cluster"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/config/source/kubernetes/discovery"
	"github.com/probe/probe/internal/humanize"
)

const head = `## Written from the Ingresses and HTTPRoutes of %s. Nothing has been sent to these hosts.
## Each journey gets the start of a route, where there may be no page. Give it one that customers use, then run: probe check
`

// FromExposures returns a config with a journey for each URL, and the number of those.
func FromExposures(at cluster.Address, namespace string, exposures []discovery.Exposure) (text []byte, journeys int, err error) {
	var services, bodies, left strings.Builder
	var seenURLs, seenServices []string
	names := map[string]int{}
	for _, e := range exposures {
		service := e.Service
		if e.Namespace != namespace {
			service = e.Namespace + "/" + e.Service
		}
		if e.URL == "" {
			fmt.Fprintf(&left, "## No journey for %s, behind %s: %s\n", service, e.Through, humanize.Line(e.Lack, 300))
			continue
		}
		if slices.Contains(seenURLs, e.URL) {
			continue
		}
		seenURLs = append(seenURLs, e.URL)
		if !slices.Contains(seenServices, service) {
			seenServices = append(seenServices, service)
			fmt.Fprintf(&services, "  - name: %q\n    readiness:\n      kubernetes: {%s}\n", service, sourceOf(at, e))
		}
		bodies.WriteString(journeyOf(e, nameOf(e.URL, names), service))
	}
	if len(seenURLs) == 0 {
		why := cmp.Or(strings.ReplaceAll(left.String(), "## ", "  "), "  It has no Ingress or HTTPRoute that leads to a Service\n")
		return nil, 0, fmt.Errorf("found no URL in the namespace %s:\n%sChoose another with --namespace, or give a URL: probe init URL",
			namespace, why)
	}
	text = fmt.Appendf(nil, head+"%s\nservices:\n%s\njourneys:\n%s", namespace, &left, &services, &bodies)
	if _, err := config.Parse("the new config", text, func(string) (string, bool) { return "", false }); err != nil {
		return nil, 0, err
	}
	return text, len(seenURLs), nil
}

func sourceOf(at cluster.Address, e discovery.Exposure) string {
	source := fmt.Sprintf("namespace: %q, service: %q", e.Namespace, e.Service)
	if at.Context != "" {
		source += fmt.Sprintf(", context: %q", at.Context)
	}
	return source
}

// nameOf names a journey after its URL, and counts in taken how often that name has come up.
func nameOf(address string, taken map[string]int) string {
	const longest = 150
	_, name, _ := strings.Cut(address, "://")
	name, _, _ = strings.Cut(name, "?")
	name = humanize.Cut(strings.TrimSuffix(name, "/"), longest)
	taken[name]++
	if taken[name] > 1 {
		return fmt.Sprintf("%s (%d)", name, taken[name])
	}
	return name
}

func journeyOf(e discovery.Exposure, name, service string) string {
	text := fmt.Sprintf("  - name: %q\n    service: %q\n    every: 1m\n", name, service)
	if secure := discovery.SecureTwin(e.URL); secure != "" {
		text += fmt.Sprintf("    allow_origins: [%q]\n", secure)
	}
	return text + fmt.Sprintf("    steps:\n      - url: %q\n", e.URL)
}
