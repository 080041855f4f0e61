package kubernetes

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"reflect"
	"slices"

	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/config/source/kubernetes/lastgood"
	"github.com/probe/probe/internal/goroutines/panics"
)

// version is one spec of a resource, and what came of compiling it.
type version struct {
	lastgood.Version
	secretNames []string

	// central, secrets and Hosts are what it was compiled with.
	central *config.Config
	secrets map[string]secretData

	compiled *config.CompiledResource // nil if problem is set
	problem  error
	// waits says that the problem may be only that probe has not read something yet.
	waits bool
}

func newVersion(v lastgood.Version) *version {
	v.Outline, v.Deleted, v.LastVerdict = nil, false, ""
	return &version{Version: v, secretNames: config.Resource{Spec: v.Spec}.SecretNames()}
}

// service is the one that the spec asks for, even if the spec is refused.
func (v *version) service() string {
	var spec struct{ Service string }
	_ = json.Unmarshal(v.Spec, &spec) // what is no name counts as none
	return v.Namespace + "/" + cmp.Or(spec.Service, v.Name)
}

func (v *version) hasSpecOf(other lastgood.Version) bool {
	return v != nil && v.UID == other.UID && bytes.Equal(v.Spec, other.Spec)
}

func (v *version) refersToSecrets() bool { return v != nil && len(v.secretNames) > 0 }

// compile does nothing unless something that the version depends on has changed.
func (v *version) compile(central *config.Config, all secrets, seen *sight) {
	used := all.named(v.Namespace, v.secretNames)
	hosts, knowsHosts := seen.hostsOf(v.Namespace)
	if !knowsHosts {
		hosts = v.Hosts
	}
	onlyHosts := central == v.central && reflect.DeepEqual(used, v.secrets)
	if !onlyHosts || !slices.Equal(hosts, v.Hosts) {
		former := v.compiled
		v.central, v.secrets, v.Hosts = central, used, hosts
		resource := config.Resource{Namespace: v.Namespace, Name: v.Name, Spec: v.Spec, Secrets: used, Hosts: hosts}
		v.compiled, v.problem = compile(central, resource)
		// A journey's origins are fixed and are all still allowed, so a neighbour's route need not cost it its connections.
		// Only a browser goes where its page leads.
		if onlyHosts && former != nil && v.compiled != nil && !slices.ContainsFunc(former.Journeys, config.Journey.Browses) {
			v.compiled = former
		}
	}
	awaitsSecret := errors.Is(v.problem, config.ErrSecretMissing) && !seen.hasListedSecrets(v.Namespace)
	awaitsHosts := v.problem != nil && !knowsHosts && seen.routeLists.of(v.Namespace).Err == nil
	v.waits = awaitsSecret || awaitsHosts
}

// compile keeps one resource from ending the process, whatever it holds.
func compile(central *config.Config, r config.Resource) (compiled *config.CompiledResource, err error) {
	if caught := panics.Call(func() { compiled, err = central.CompileResource(r) }); caught != nil {
		return nil, errors.New("spec: probe failed while it read this spec, which is a bug in probe; please report it")
	}
	return compiled, err
}

func outlineOf(r *config.CompiledResource) *lastgood.Outline {
	outline := &lastgood.Outline{Service: r.Service}
	for _, j := range r.Journeys {
		outline.Journeys = append(outline.Journeys, lastgood.Journey{
			Name: j.Name(), Interval: j.Schedule.Interval(), Timeout: j.Timeout, Rule: j.Rule, Writes: j.Writes(),
		})
	}
	return outline
}
