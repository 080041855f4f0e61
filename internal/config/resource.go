package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"gopkg.in/yaml.v3"

	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/lazyregexp"
)

// SecretLabel must be "true" on each Secret that a resource reads.
const SecretLabel = "probe.monitoring/secret"

// Resource is a journey that a namespace has asked for.
type Resource struct {
	Namespace, Name string
	// Spec is JSON: a journey as in the config, without its name.
	Spec []byte
	// Secrets has those of the namespace that carry [SecretLabel], by name and then by key.
	Secrets map[string]map[string][]byte
	// Hosts are those of the namespace's Ingresses and HTTPRoutes. One without a port is reached on 80 and 443.
	Hosts []string
}

// FullName is what its journey is called. A matrix adds to that.
func (r Resource) FullName() string { return r.Namespace + "/" + r.Name }

var secretReference = lazyregexp.New(`\$\$\{|\$\{secret:([^/}]+)/`)

// SecretNames lists the Secrets that the spec refers to, in order. It needs only Spec.
func (r Resource) SecretNames() []string {
	found := map[string]bool{}
	note := func(n *yaml.Node) {
		for _, m := range secretReference.FindAllStringSubmatch(n.Value, -1) {
			found[m[1]] = true
		}
	}
	if spec, err := parseSpec(r.Spec); err == nil {
		visit(spec.root, note)
	}
	delete(found, "")
	return slices.Sorted(maps.Keys(found))
}

// CompiledResource is a resource that has passed every rule that can be judged from it alone.
type CompiledResource struct {
	Namespace, Name string
	// Service is NAMESPACE/SERVICE. All its journeys have it.
	Service  string
	Journeys []Journey
	// Warnings are placed as the problems of [Config.CompileResource] are.
	Warnings Problems
}

// FullName is as in [Resource].
func (r *CompiledResource) FullName() string { return r.Namespace + "/" + r.Name }

// ErrSecretMissing is wrapped in the error for a resource that refers to a Secret, or a key of one, that it was not given.
var ErrSecretMissing = errors.New("a Secret is missing")

// lackingSecret is [Problems] that also match [ErrSecretMissing].
type lackingSecret struct{ Problems }

func (e lackingSecret) Unwrap() []error { return []error{e.Problems, ErrSecretMissing} }

// CompileResource compiles a resource alone, within what the config allows its namespace. It is safe for concurrent use.
// Its error holds [Problems], whose File is a field, such as spec.steps[0].url. They never show what a Secret holds.
func (c *Config) CompileResource(r Resource) (*CompiledResource, error) {
	if problem := c.checkResourceName(r); problem != nil {
		return nil, Problems{*problem}
	}
	spec, err := parseSpec(r.Spec)
	if err != nil {
		return nil, Problems{{Position{File: "spec"}, err.Error()}}
	}
	d := &decoder{spoiled: map[*yaml.Node]bool{}, tenant: c.tenantOf(r)}
	root := value{decoder: d, file: &file{name: "spec", others: noFiles{}}, node: spec.root, key: "spec"}
	compiled := &CompiledResource{Namespace: r.Namespace, Name: r.Name}
	compiled.read(root)
	switch {
	case len(d.problems) > 0 && d.lacksSecret:
		return nil, lackingSecret{spec.byField(d.problems)}
	case len(d.problems) > 0:
		return nil, spec.byField(d.problems)
	}
	compiled.Warnings = spec.byField(d.warnings)
	return compiled, nil
}

// resourceName has no space or bracket, so it is never what a matrix makes of another name.
var resourceName = lazyregexp.New(`^[a-z0-9][-a-z0-9._:/]*$`)

func (c *Config) checkResourceName(r Resource) *Problem {
	const longest = 130 // which leaves room for the namespace in the name of a journey
	switch {
	case !kubernetesName.MatchString(r.Namespace):
		return &Problem{Position{File: "metadata.namespace"},
			fmt.Sprintf("%q is not the name of a namespace", humanize.Cut(r.Namespace, 70))}
	case !c.Cluster.Follows(r.Namespace):
		return &Problem{Position{File: "metadata.namespace"},
			fmt.Sprintf("probe takes no journeys from %s; ask whoever runs it to add that to kubernetes.namespaces", r.Namespace)}
	case !resourceName.MatchString(r.Name) || len(r.Name) > longest:
		return &Problem{Position{File: "metadata.name"},
			fmt.Sprintf("a name has at most %d lower-case letters, digits, hyphens and dots; choose another", longest)}
	}
	return nil
}

func (r *CompiledResource) read(spec value) {
	t := spec.tenant
	if _, combinations := readMatrix(spec.member("matrix")); combinations > t.matrix {
		spec.at("matrix").problemf("this matrix has %d combinations, and %s", combinations, t.overLimit("matrix", t.matrix))
		return
	}
	reader := journeyReader{
		defaults:    map[*file]defaults{spec.file: {settings: t.inherited}},
		credentials: &sharedCredentials{},
		groups:      newDryRunGroups(),
		allowUndo:   t.undo,
	}
	r.Service = r.readService(spec.member("service"))
	taken := names{}
	expandMatrix(spec, func(v value, combination string) {
		v.object("a journey", func(o *object) {
			o.declareMatrix()
			o.sayWhereKeysGo("under metadata, and the journey runs as "+r.FullName(), "name")
			name := r.FullName()
			if combination != "" {
				name += " (" + combination + ")"
			}
			j := reader.read(o, taken.claimAs("journey", name, o.at("matrix")))
			if combination != "" {
				j.Matrix = r.FullName()
			}
			o.get("service", scalar, "The Service that it tests, in its own namespace. The default is the resource's name.")
			j.Service = r.Service
			r.Journeys = append(r.Journeys, j)
		})
	})
}

// readService takes the name as it was typed. So it is the same for the whole matrix, and shows no Secret.
func (r *CompiledResource) readService(service value) string {
	written, _ := service.raw()
	if service.present() && !kubernetesName.MatchString(written) {
		service.problemf("service is the plain name of a Service in %s, such as checkout, not %s; a resource can join no other",
			r.Namespace, service.typed())
	}
	return r.Namespace + "/" + cmp.Or(written, r.Name)
}
