package config

import (
	"fmt"
	"slices"

	"gopkg.in/yaml.v3"
)

// placedStep is a step of a journey, and the list in which it was written.
type placedStep struct {
	value
	list  stepList
	index int
}

// stepList is a journey's own steps, or a list of shared steps.
type stepList struct {
	value
	// kind and name say whose steps they are. A journey's name is as typed, without what a matrix makes of it.
	kind, name string
}

// dryRunGroups gives every dry run that comes from one written step the same name. Quarantines are stored under that
// name, so it must not change when lines or files move.
type dryRunGroups struct {
	byOrigin map[*yaml.Node]string
	uses     map[string]int
}

func newDryRunGroups() dryRunGroups {
	return dryRunGroups{byOrigin: map[*yaml.Node]string{}, uses: map[string]int{}}
}

func (g dryRunGroups) of(step placedStep) string {
	origin := writtenOrigin(step.value)
	if group, met := g.byOrigin[origin]; met {
		return group
	}
	group := fmt.Sprintf("%s %q, step %d", step.list.kind, step.list.name, step.index+1)
	if name := step.typedName(); name != "" {
		group = fmt.Sprintf("%s %q, step %q", step.list.kind, step.list.name, name)
	}
	// Names can be typed alike and still differ, as with name: ${matrix.shop} in two journeys.
	g.uses[group]++
	if count := g.uses[group]; count > 1 {
		group = fmt.Sprintf("%s (%d)", group, count)
	}
	g.byOrigin[origin] = group
	return group
}

// journeyName is a journey's name as typed, or that of its resource.
func (o *object) journeyName() string {
	if o.tenant != nil {
		return o.tenant.resource
	}
	return o.typedName()
}

// typedName is a mapping's name before anything in it is replaced.
func (v value) typedName() string {
	v.bound = nil
	if name := v.member("name"); name.present() {
		return name.node.Value
	}
	return ""
}

// writtenOrigin identifies the step that this one is a copy of, by the key that says where that step is sent. A step
// that merges a whole dry run is a copy of it, unless it replaces both the target and the dry_run block.
func writtenOrigin(step value) *yaml.Node {
	target, dryRun := targetAndDryRunKeys(step)
	for _, source := range step.mergeSources() {
		sourceTarget, sourceDryRun := targetAndDryRunKeys(source)
		isWhole := sourceTarget != nil && sourceDryRun != nil
		if isWhole && (sourceTarget == target || sourceDryRun == dryRun) {
			return writtenOrigin(source)
		}
	}
	if target == nil {
		return step.node
	}
	return target
}

func targetAndDryRunKeys(step value) (target, dryRun *yaml.Node) {
	for _, e := range step.entries() {
		switch e.key {
		case "url", "graphql", "grpc":
			target = e.name.node
		case "dry_run":
			dryRun = e.name.node
		}
	}
	return target, dryRun
}

// mergeSources lists what a mapping takes in with <<.
func (v value) mergeSources() []value {
	var sources []value
	for pair := range slices.Chunk(v.node.Content, 2) {
		if pair[0].ShortTag() == "!!merge" {
			sources = append(sources, v.child("<<", pair[1]).list()...)
		}
	}
	return sources
}
