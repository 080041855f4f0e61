package config

import (
	"cmp"
	"time"

	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/lazyregexp"
	"github.com/probe/probe/internal/readiness"
	"github.com/probe/probe/internal/readiness/actuator"
	"github.com/probe/probe/internal/readiness/kubernetes"
)

func (d *serviceDraft) readReadiness(o *object, c *Config) {
	d.HasReadiness = true
	d.AtRiskAfter = o.get("at_risk_after", scalar, "How long pods may be unready while journeys pass.", "2m").duration(2*time.Minute, 0)
	minReady := o.get("min_ready", scalar, "A share or a count.", "50%").minReady()

	cluster := o.get("kubernetes", mapping, "From a Service's EndpointSlices.")
	endpoints := o.get("http", mapping, "From readiness endpoints.")
	o.oneOf(cluster, endpoints)
	cluster.object("kubernetes", func(o *object) {
		source := readKubernetes(o, d.Name, minReady)
		c.Cluster.complete(&source)
		if d.Name != "" && !kubernetesName.MatchString(source.Name) {
			o.reportIfMissing(o.lookUp("service"), "checkout")
		}
		d.Kubernetes = &source
		c.Kubernetes = append(c.Kubernetes, source)
	})
	endpoints.object("http", func(o *object) {
		c.Actuators = append(c.Actuators, readEndpoints(o, d.Name, minReady))
	})
}

func (v value) minReady() readiness.Threshold {
	if v.present() && !v.isPercentage() {
		return readiness.Threshold{Count: v.integer(1, 1, 100_000)}
	}
	return readiness.Threshold{Share: v.percentage(0.5, 1)}
}

var kubernetesName = lazyregexp.New(`^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$`)

func readKubernetes(o *object, serviceName string, minReady readiness.Threshold) kubernetes.Source {
	namespace := o.get("namespace", scalar, "The default is the context's, or probe's own.")
	service := o.get("service", scalar, "The default is the name.")
	for _, v := range []value{namespace, service} {
		if v.present() && !kubernetesName.MatchString(v.name()) {
			v.problemf("%s is not a Kubernetes name: those have only lower-case letters, digits and hyphens", v.typed())
		}
	}
	return kubernetes.Source{
		Service:  serviceName,
		Name:     cmp.Or(service.name(), serviceName),
		MinReady: minReady,
		Place: kubernetes.Place{
			Namespace:  namespace.name(),
			Context:    o.get("context", scalar, "One in the kubeconfig.").text(),
			Kubeconfig: o.get("kubeconfig", scalar, "A path.").path(),
		},
	}
}

func readEndpoints(o *object, serviceName string, minReady readiness.Threshold) actuator.Source {
	urls := o.need("urls", scalars, "One for each pod.", "[http://checkout-0:9091/actuator/health/readiness]")
	source := actuator.Source{
		Service:  serviceName,
		URLs:     each(urls, value.parsedURL),
		Header:   o.get("headers", dictionary, "Sent with each.").header(),
		MinReady: minReady,
		Every:    o.get("every", scalar, "The time between looks.", "5s").duration(5*time.Second, shortestInterval),
		Timeout:  o.get("timeout", scalar, "For each.", "2s").duration(2*time.Second, time.Millisecond),
	}
	if urls.present() && len(source.URLs) == 0 {
		urls.problemf("urls is empty; list one readiness URL for each pod")
	}
	if urls.present() && minReady.Count > len(source.URLs) {
		urls.problemf("min_ready is %d, but this lists only %s", minReady.Count, humanize.Count(len(source.URLs), "URL"))
	}
	if source.Every+source.Every/10+source.Timeout > readiness.StaleAfter {
		o.at("every").problemf("readiness counts as unknown after %s without contact, so every and timeout must add up to less; "+
			"try every: 10s", readiness.StaleAfter)
	}
	return source
}
