package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/probe/probe/internal/cluster"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/config/source/kubernetes/discovery"
	"github.com/probe/probe/internal/readiness/kubernetes"
)

// AddUnwatched suggests a journey for each exposed Service that has a readiness probe and none. It looks in the given
// namespaces, or else in those that the config names. It talks only to API servers.
func (r *Report) AddUnwatched(ctx context.Context, c *config.Config, namespaces []string) {
	r.addUnwatched(ctx, c, namespaces, cluster.At)
}

func (r *Report) addUnwatched(ctx context.Context, c *config.Config, namespaces []string, at func(cluster.Address) *cluster.Cluster) {
	silent := map[*cluster.Cluster]error{} // each of their namespaces would take as long to fail
	for _, place := range placesOf(c, namespaces) {
		s := survey{Place: place, config: c, cluster: at(cluster.Address{Kubeconfig: place.Kubeconfig, Context: place.Context})}
		err := silent[s.cluster]
		if err == nil {
			var found []Finding
			found, err = s.unwatched(ctx)
			r.Suggestions = append(r.Suggestions, found...)
		}
		if errors.Is(err, cluster.ErrNoAnswer) {
			silent[s.cluster] = cluster.ErrNoAnswer
		}
		if err != nil {
			where := strings.Replace(cmp.Or(s.Namespace, "the context's namespace"), cluster.AllNamespaces, "all namespaces", 1)
			r.NotChecked = append(r.NotChecked, "exposed Services in "+where+": "+err.Error())
		}
	}
}

func placesOf(c *config.Config, namespaces []string) (places []kubernetes.Place) {
	add := func(p kubernetes.Place) {
		if p.Namespace == cluster.OwnNamespace {
			// If it is not known, the survey says why.
			p.Namespace, _ = cluster.At(cluster.Address{Kubeconfig: p.Kubeconfig, Context: p.Context}).Namespace()
		}
		everywhere := kubernetes.Place{Kubeconfig: p.Kubeconfig, Context: p.Context, Namespace: cluster.AllNamespaces}
		if !slices.Contains(places, p) && !slices.Contains(places, everywhere) {
			places = append(places, p)
		}
	}
	settings := cmp.Or(c.Cluster, &config.Cluster{})
	listed := namespaces
	if len(listed) == 0 && settings.IsOn() {
		listed = settings.Namespaces
		if len(listed) == 0 {
			listed = []string{cluster.AllNamespaces}
		}
	}
	for _, namespace := range listed {
		add(kubernetes.Place{Kubeconfig: settings.Kubeconfig, Context: settings.Context, Namespace: namespace})
	}
	for _, source := range c.Kubernetes {
		if len(namespaces) == 0 {
			add(source.Place)
		}
	}
	return places
}

// survey looks at one place. Its maps are by NAMESPACE/SERVICE.
type survey struct {
	kubernetes.Place
	config  *config.Config
	cluster *cluster.Cluster
}

// unwatched may return both findings and what it could not read.
func (s survey) unwatched(ctx context.Context) (found []Finding, err error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	routes, err := discovery.List(ctx, s.cluster, s.Namespace)
	if err != nil {
		return nil, err
	}
	exposed, gap := s.balanced(ctx)
	for _, e := range slices.Backward(routes.Exposures()) {
		annotate := fmt.Sprintf("with kubernetes.discover, put the annotation %s on the %s; or ", discovery.PathAnnotation, e.Through)
		exposed[e.Namespace+"/"+e.Service] = exposure{"The " + e.Through.String() + " exposes it", annotate}
	}
	if len(exposed) == 0 {
		return nil, gap
	}
	watched, err := s.watched(ctx, routes)
	if err != nil {
		return nil, err
	}
	probed, err := s.withReadinessProbe(ctx)
	if err != nil {
		return nil, err
	}
	for _, service := range slices.Sorted(maps.Keys(exposed)) {
		if probed[service] && !watched[service] {
			found = append(found, Finding{
				Code: "no_journey", Service: service,
				Reason: exposed[service].how + ", and only its readiness probe says whether it works.",
				Fix:    exposed[service].shortcut + "write a journey that makes a customer's request",
			})
		}
	}
	return found, gap
}

type exposure struct{ how, shortcut string }

type objectName struct{ Namespace, Name string }

func (n objectName) String() string { return n.Namespace + "/" + n.Name }

func listOf[T any](ctx context.Context, s survey, group, version, resource string) ([]T, error) {
	kind := cluster.Kind{Group: group, Version: version, Resource: resource}
	return cluster.List[T](ctx, s.cluster, cluster.Query{Kind: kind}, s.Namespace)
}

// balanced finds the Services that need no route to be reached from outside.
func (s survey) balanced(ctx context.Context) (map[string]exposure, error) {
	type service struct {
		Metadata objectName
		Spec     struct{ Type string }
	}
	exposed := map[string]exposure{}
	services, err := listOf[service](ctx, s, "", "v1", "services")
	if err != nil {
		return exposed, fmt.Errorf("those of type LoadBalancer or NodePort: %w", err)
	}
	if len(services) == 0 {
		return exposed, errors.New("probe saw no Service there; check the namespace's name and the context")
	}
	for _, service := range services {
		if kind := service.Spec.Type; kind == "LoadBalancer" || kind == "NodePort" {
			exposed[service.Metadata.String()] = exposure{how: "It is a " + kind}
		}
	}
	return exposed, nil
}

// withReadinessProbe finds the Services that have a pod with one.
func (s survey) withReadinessProbe(ctx context.Context) (map[string]bool, error) {
	type container struct{ ReadinessProbe *struct{} }
	type pod struct {
		Metadata objectName
		Spec     struct{ Containers, InitContainers []container }
	}
	type slice struct {
		Metadata struct {
			Namespace string
			Labels    map[string]string
		}
		Endpoints []struct{ TargetRef struct{ Name string } }
	}
	pods, err := listOf[pod](ctx, s, "", "v1", "pods")
	if err != nil {
		return nil, err
	}
	hasProbe := map[objectName]bool{}
	for _, p := range pods {
		containers := slices.Concat(p.Spec.Containers, p.Spec.InitContainers)
		hasProbe[p.Metadata] = slices.ContainsFunc(containers, func(c container) bool { return c.ReadinessProbe != nil })
	}
	all, err := listOf[slice](ctx, s, "discovery.k8s.io", "v1", "endpointslices")
	probed := map[string]bool{}
	for _, slice := range all {
		for _, e := range slice.Endpoints {
			if hasProbe[objectName{slice.Metadata.Namespace, e.TargetRef.Name}] {
				probed[slice.Metadata.Namespace+"/"+slice.Metadata.Labels["kubernetes.io/service-name"]] = true
			}
		}
	}
	return probed, err
}

// watched finds the Services that a journey names, or sends a request to.
func (s survey) watched(ctx context.Context, routes discovery.Listing) (map[string]bool, error) {
	watched := map[string]bool{}
	for _, service := range s.config.Services {
		source := service.Kubernetes
		if source != nil && len(service.Journeys) > 0 && source.Context == s.Context && source.Kubeconfig == s.Kubeconfig {
			own, _ := s.cluster.Namespace() // the routes have been read, so it is known
			watched[cmp.Or(source.Namespace, own)+"/"+source.Name] = true
		}
	}
	for _, j := range s.config.Journeys {
		for _, step := range j.Plan() {
			noteRequest(watched, routes, step.URL)
		}
	}
	settings := cmp.Or(s.config.Cluster, &config.Cluster{})
	for namespace, found := range routes.Annotated(settings.Domain) {
		for _, j := range found.Journeys {
			if settings.Discover && settings.Follows(namespace) {
				watched[namespace+"/"+j.Service] = true
				noteRequest(watched, routes, j.URL)
			}
		}
	}
	if !settings.Journeys {
		return watched, nil
	}
	return watched, s.noteResources(ctx, watched)
}

func noteRequest(watched map[string]bool, routes discovery.Listing, address string) {
	target, err := url.Parse(address)
	if err != nil {
		return
	}
	for _, service := range routes.ServicesAt(target) {
		watched[service] = true
	}
	if labels := strings.Split(target.Hostname(), "."); len(labels) == 2 || len(labels) > 2 && labels[2] == "svc" {
		watched[labels[1]+"/"+labels[0]] = true
	}
}

func (s survey) noteResources(ctx context.Context, watched map[string]bool) error {
	type journey struct {
		Metadata objectName
		// Service may be any JSON, since the API server leaves a spec for probe to judge.
		Spec   struct{ Service any }
		Status *struct{ RunningGeneration int64 }
	}
	journeys, err := listOf[journey](ctx, s, "probe.monitoring", "v1alpha1", "journeys")
	for _, j := range journeys {
		service, _ := j.Spec.Service.(string)
		if isRefused := j.Status != nil && j.Status.RunningGeneration == 0; !isRefused && s.config.Cluster.Follows(j.Metadata.Namespace) {
			watched[j.Metadata.Namespace+"/"+cmp.Or(service, j.Metadata.Name)] = true
		}
	}
	if errors.Is(err, cluster.ErrNotInstalled) {
		return nil
	}
	return err
}
