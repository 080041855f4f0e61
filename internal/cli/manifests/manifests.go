// Package manifests reads Journey resources from the files that a team would apply, as the cluster would hand them to probe.
package manifests

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/config/source"
	"github.com/probe/probe/internal/config/source/kubernetes/discovery"
)

// Options has what the manifests may lack.
type Options struct {
	// Namespace is for the objects that name none. The default is the one named default.
	Namespace string
	// Secrets are by name and key. They count as labelled, in every namespace, and win over those of the manifests.
	Secrets map[string]map[string][]byte
	// Hosts are those of routes that are not among the manifests.
	Hosts []string
	// StandIns makes up the Secrets that are not given. Journeys that have them must not be run.
	StandIns bool
}

// Compile returns central with the manifests' journeys, and with their warnings. Its error is [config.Problems].
func Compile(central *config.Config, documents []source.Document, o Options) (*config.Config, error) {
	s := &set{Options: o, secrets: map[string]secret{}, objects: map[string]object{}}
	for _, document := range documents {
		s.addDocument(document)
	}
	exposed := s.routes.Listing().Annotated(central.Cluster.Domain)
	if central.Cluster.Discover {
		s.addAnnotations(exposed)
	}
	if len(s.journeys) == 0 && len(s.problems) == 0 && len(s.warnings) == 0 {
		s.problems = config.Problems{{Position: config.Position{File: documents[0].Name},
			Message: "there is no Journey here, and no route that probe would find by the annotation " + discovery.PathAnnotation}}
	}
	var compiled []*config.CompiledResource
	from := map[*config.CompiledResource]journey{}
	for _, j := range s.journeys {
		j.Hosts = slices.Concat(exposed[j.Namespace].Hosts, o.Hosts)
		if r := s.compile(central, j); r != nil {
			compiled = append(compiled, r)
			from[r] = j
		}
	}
	whole, refused := central.WithResources(compiled)
	for _, r := range compiled {
		s.problems = append(s.problems, from[r].place(refused[r])...)
	}
	if len(s.problems) > 0 {
		return nil, s.problems
	}
	whole.Warnings = s.warnings
	return whole, nil
}

// set is all the manifests.
type set struct {
	Options
	journeys []journey
	routes   discovery.Manifests
	// secrets are by NAMESPACE/NAME, and objects by KIND/NAMESPACE/NAME.
	secrets            map[string]secret
	objects            map[string]object
	problems, warnings config.Problems
}

// journey is a Journey resource, or what a route's annotation asks for.
type journey struct {
	config.Resource
	from object
}

func (j journey) place(problems config.Problems) (placed config.Problems) {
	for _, p := range problems {
		if j.from.kind != journeyKind && !strings.HasPrefix(p.File, "metadata.") {
			p.File = annotationField
		}
		if p.File == "metadata.namespace" && !j.from.namesNamespace {
			p.Message += ", or give --namespace"
		}
		placed = append(placed, j.from.problem(p.File, p.Message))
	}
	return placed
}

const annotationField = `metadata.annotations["` + discovery.PathAnnotation + `"]`

func (s *set) addAnnotations(exposed map[string]discovery.Found) {
	objectOf := func(o discovery.Object) object { return s.objects[o.Kind+"/"+o.Namespace+"/"+o.Name] }
	for _, namespace := range slices.Sorted(maps.Keys(exposed)) {
		for _, j := range exposed[namespace].Journeys {
			s.journeys = append(s.journeys, journey{config.Resource{Namespace: namespace, Name: j.Name, Spec: j.Spec}, objectOf(j.From)})
		}
		for _, r := range exposed[namespace].Refusals {
			if r.LacksGateway {
				const why = "not checked, because its Gateway is not among the manifests; add that, or the annotation "
				s.warnings = append(s.warnings, objectOf(r.Of).problem(annotationField, why+discovery.OriginAnnotation))
			} else {
				s.problems = append(s.problems, objectOf(r.Of).problem(fmt.Sprintf("metadata.annotations[%q]", r.Annotation), r.Reason))
			}
		}
	}
}

// compile returns nil for a journey with problems.
func (s *set) compile(central *config.Config, j journey) *config.CompiledResource {
	if j.from.kind == journeyKind && !central.Cluster.Journeys {
		s.problems = append(s.problems, j.from.problem("kind", "the config runs no Journey resources; it needs kubernetes.journeys"))
		return nil
	}
	madeUp := s.giveSecrets(&j)
	r, err := central.CompileResource(j.Resource)
	problems, _ := errors.AsType[config.Problems](err)
	if len(madeUp) > 0 {
		const advice = "what it holds is not checked; to check that too, give --secret NAME/KEY=VARIABLE"
		s.warnings = append(s.warnings, j.from.problem("spec", fmt.Sprintf("%s is not among the manifests, so %s", madeUp[0], advice)))
		// A made-up value is no certificate and no URL.
		problems = slices.DeleteFunc(problems, func(p config.Problem) bool { return j.from.refersTo(p.File, madeUp) })
	}
	if errors.Is(err, config.ErrSecretMissing) && len(problems) > 0 {
		problems = append(problems, s.adviseOnSecrets(j)...)
	}
	s.problems = append(s.problems, j.place(problems)...)
	if err != nil {
		return nil
	}
	s.warnings = append(s.warnings, j.place(r.Warnings)...)
	return r
}

func (s *set) namespaceOr(written string) string { return cmp.Or(written, s.Namespace, "default") }
