package kubernetes

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/config/source/kubernetes/journeystatus"
	"github.com/probe/probe/internal/config/source/kubernetes/lastgood"
	"github.com/probe/probe/internal/humanize"
)

// outcomes is what came of one merge, for the resources that are this shard's. It never changes.
type outcomes struct {
	byKey  map[string]outcome
	report *journeystatus.Report // nil while nothing is followed
	// isSettled says that every list has been read, or has failed.
	isSettled bool
}

// outcome is what came of one generation of a Journey resource.
type outcome struct {
	uid                           string
	generation, runningGeneration int64
	// running is nil if no version runs.
	running *lastgood.Outline
	// refusal is zero if the generation runs.
	refusal journeystatus.Refusal
	// warnings are about a spec that runs.
	warnings string
}

// Report says how the resources stand. It is nil while the config takes nothing from a cluster.
func (s *Source) Report() *journeystatus.Report {
	if current := s.outcomes.Load(); current != nil {
		return current.report
	}
	return nil
}

// IsInContact reports whether everything has been listed, and nothing has failed since.
func (s *Source) IsInContact() bool {
	current := s.outcomes.Load()
	return current != nil && current.report != nil && current.isSettled && current.report.Lost == ""
}

// NoteInForce lets the last merge show in the log, the report and the status of the resources.
func (s *Source) NoteInForce() {
	if s.judged == nil {
		return // nothing has been merged, as on a hub
	}
	former := cmp.Or(s.Report(), &journeystatus.Report{})
	s.outcomes.Store(s.judged)
	current := s.judged.report
	if current == nil {
		return
	}
	logger := s.options.Logger
	switch {
	case current.Lost != "" && former.Lost == "":
		logger.Warn("probe cannot follow its resources in Kubernetes; the journeys that it knows go on", "error", current.Lost)
	case current.Lost == "" && former.Lost != "":
		logger.Info("probe follows its resources in Kubernetes again")
	}
	said := func(r journeystatus.Refusal) string { return r.Name + r.Consequence() + r.Reason }
	known := map[string]bool{}
	for _, r := range former.Refused {
		known[said(r)] = true
	}
	for _, r := range current.Refused {
		if !known[said(r)] {
			logger.Warn("a resource "+r.Consequence(), "resource", r.Name, "reason", r.Reason)
		}
	}
}

func (s *Source) judge(seen *sight) *outcomes {
	judged := &outcomes{byKey: map[string]outcome{}, isSettled: seen.isSettled()}
	if !s.central.Cluster.IsOn() {
		return judged
	}
	judged.report = &journeystatus.Report{Refused: []journeystatus.Refusal{}, Lost: s.whyLost(seen)}
	own := s.ownNamespaces(seen)
	for _, key := range s.keys() {
		e := s.entries[key]
		if !own[e.namespace] {
			continue
		}
		o := e.outcome(key, seen)
		if o.running != nil {
			judged.report.Running++
		}
		if o.refusal.Name != "" {
			judged.report.Refused = append(judged.report.Refused, o.refusal)
		}
		// A wait for a first list is over in a moment, or else that list fails.
		isPassing := o.refusal.Waiting && seen.whyUnread(e.namespace) == nil
		if e.latest != nil && !e.isDiscovered && !isPassing {
			judged.byKey[key] = o
		}
	}
	judged.report.Refused = append(judged.report.Refused, s.refusedAnnotations(seen, own)...)
	slices.SortStableFunc(judged.report.Refused, func(a, b journeystatus.Refusal) int { return cmp.Compare(a.Name, b.Name) })
	return judged
}

// ownNamespaces finds the namespaces that this shard reports on. One in which nothing runs goes where it would run.
func (s *Source) ownNamespaces(seen *sight) map[string]bool {
	own := map[string]bool{}
	for _, e := range s.entries {
		own[e.namespace] = true
	}
	for _, namespace := range seen.routes.Namespaces() {
		own[namespace] = true
	}
	shard := s.central.Shard
	if shard.Count < 2 {
		return own
	}
	anyServiceOf := func(namespace string) string { return namespace + "/any:service" }
	whole := *s.last.Whole()
	whole.Services = slices.Clip(whole.Services)
	for namespace := range own {
		var service config.Service
		service.Name, service.Namespace = anyServiceOf(namespace), namespace
		whole.Services = append(whole.Services, service)
	}
	shards := whole.Shards(shard.Count)
	for namespace := range own {
		own[namespace] = shards[anyServiceOf(namespace)] == shard.Index
	}
	return own
}

func (e *entry) outcome(key string, seen *sight) (o outcome) {
	const longest = 1000 // an event's message is cut at 1024 bytes
	judged := e.latest
	if judged == nil && !e.isDeleted {
		judged = e.good
	}
	if judged == nil {
		return o
	}
	o.uid, o.generation = judged.UID, judged.Generation
	if e.chosen != nil {
		o.running, o.runningGeneration = e.outline, e.chosen.Generation
	}
	if e.chosen == judged {
		o.warnings = humanize.Cut(judged.compiled.Warnings.Error(), longest)
		return o
	}
	reason := cmp.Or(judged.problem, e.conflict).Error()
	if judged.waits {
		reason = "probe has not yet read the Secrets and routes of " + e.namespace
		if err := seen.whyUnread(e.namespace); err != nil {
			reason += ": " + err.Error()
		}
	} else if routes := seen.routeLists.of(e.namespace); !routes.Whole && routes.Err != nil {
		reason += "\nThe hosts of the namespace's routes are not known: " + routes.Err.Error()
	}
	reason = humanize.Cut(reason, longest)
	o.refusal = journeystatus.Refusal{Name: key, Reason: reason, Waiting: judged.waits, LastGoodRuns: e.chosen != nil}
	o.refusal.HasStopped = e.chosen == nil && e.good != nil && !e.isDeleted
	o.refusal.LastVerdict, o.refusal.Services = e.lastVerdict, e.services()
	return o
}

// whyLost leaves out Secrets while no resource has run with any, so that one team's wish for a permission warns nobody else.
func (s *Source) whyLost(seen *sight) string {
	reasons := map[string]bool{}
	note := func(err error) {
		if err != nil {
			reasons[err.Error()] = true
		}
	}
	note(seen.pulseErr)
	for _, state := range seen.journeyLists {
		note(state.Err)
	}
	for _, e := range s.entries {
		if e.good.refersToSecrets() {
			note(seen.secretLists.of(e.namespace).Err)
		}
	}
	if s.central.Cluster.Discover {
		for _, state := range seen.routeLists {
			note(state.Err)
		}
	}
	const most = 3
	sorted := slices.Sorted(maps.Keys(reasons))
	return strings.Join(sorted[:min(most, len(sorted))], "\n")
}
