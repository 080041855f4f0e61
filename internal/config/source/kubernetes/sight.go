package kubernetes

import (
	"cmp"
	"errors"
	"time"

	"github.com/probe/probe/internal/cluster"
	"github.com/probe/probe/internal/config/source/kubernetes/discovery"
	"github.com/probe/probe/internal/config/source/kubernetes/lastgood"
)

// object is a journey that the cluster asks for.
type object struct {
	lastgood.Version
	createdAt time.Time
}

// sight is what a link knows at one moment. What it lacks is gone only where a whole list has been read.
type sight struct {
	objects map[string]*object
	secrets secrets
	routes  discovery.Survey

	journeyLists, secretLists, routeLists lists
	// pulseErr is why the link's pulse has no contact.
	pulseErr error
}

// lists has the state of one kind's lists, by namespace or under [cluster.AllNamespaces].
type lists map[string]cluster.State

func (l lists) of(namespace string) cluster.State {
	if state, exists := l[namespace]; exists {
		return state
	}
	return l[cluster.AllNamespaces]
}

// isWhole does not take a kind that is missing for an empty list. Removing a CRD deletes its resources first, which is seen.
func (l lists) isWhole(namespace string) bool {
	state := l.of(namespace)
	return state.Whole && !errors.Is(state.Err, cluster.ErrNotInstalled)
}

// look sees nothing if the link is nil.
func (l *link) look() *sight {
	seen := &sight{objects: map[string]*object{}, secrets: secrets{}, journeyLists: lists{}, secretLists: lists{}, routeLists: lists{}}
	if l == nil {
		return seen
	}
	if l.pulse != nil {
		seen.pulseErr = l.pulse.All().Err
	}
	seen.addRoutes(l.finder.Survey())
	for _, scope := range l.scopes {
		found := seen.routes.In(scope)
		seen.routeLists[scope] = cluster.State{Whole: found.Whole, Err: found.Err}
		if l.hasJourneys {
			seen.addJourneys(scope, l.journeys.In(scope))
		}
	}
	for _, scope := range l.secretScopes {
		seen.addSecrets(scope, l.secrets.In(scope))
	}
	return seen
}

func (s *sight) addJourneys(scope string, view cluster.View[journeyObject]) {
	s.journeyLists[scope] = view.State
	for _, o := range view.Objects {
		m := o.Metadata
		if m.DeletionTimestamp.IsZero() {
			s.objects[m.key()] = &object{
				Version:   lastgood.Version{Namespace: m.Namespace, Name: m.Name, UID: m.UID, Generation: m.Generation, Spec: o.Spec},
				createdAt: m.CreationTimestamp,
			}
		}
	}
}

func (s *sight) addSecrets(scope string, view cluster.View[secretObject]) {
	s.secretLists[scope] = view.State
	for _, o := range view.Objects {
		if o.Metadata.DeletionTimestamp.IsZero() {
			s.secrets[o.Metadata.key()] = o.Data
		}
	}
}

func (s *sight) addRoutes(survey discovery.Survey) {
	s.routes = survey
	for _, namespace := range survey.Namespaces() {
		for _, j := range survey.In(namespace).Journeys {
			v := lastgood.Version{Namespace: namespace, Name: j.Name, Discovered: true, Spec: j.Spec}
			s.objects[v.Key()] = &object{Version: v}
		}
	}
}

// provesGone is asked about an entry that is not among the objects.
func (s *sight) provesGone(e *entry) bool {
	if e.isDiscovered {
		return s.routeLists.isWhole(e.namespace) && !s.routes.In(e.namespace).Keeps(e.name)
	}
	return s.journeyLists.isWhole(e.namespace)
}

func (s *sight) hasListedSecrets(namespace string) bool { return s.secretLists.isWhole(namespace) }

func (s *sight) hostsOf(namespace string) (hosts []string, known bool) {
	found := s.routes.In(namespace)
	return found.Hosts, found.Whole && s.routeLists.isWhole(namespace)
}

// isSettled reports whether every list has either been read or failed.
func (s *sight) isSettled() bool {
	for _, kind := range []lists{s.journeyLists, s.secretLists, s.routeLists} {
		for _, state := range kind {
			if !state.Whole && state.Err == nil {
				return false
			}
		}
	}
	return true
}

// whyUnread is why a namespace's Secrets or routes are not known. It is nil while no list has failed.
func (s *sight) whyUnread(namespace string) error {
	return cmp.Or(s.secretLists.of(namespace).Err, s.routeLists.of(namespace).Err)
}
