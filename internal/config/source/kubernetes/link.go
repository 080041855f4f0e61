package kubernetes

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/probe/probe/internal/cluster"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/config/source/kubernetes/discovery"
	"github.com/probe/probe/internal/config/source/kubernetes/journeystatus"
)

var (
	journeyKind = cluster.Kind{Group: "probe.monitoring", Version: "v1alpha1", Resource: "journeys"}
	secretKind  = cluster.Kind{Version: "v1", Resource: "secrets"}
)

const lostContactShowsWithin = 30 * time.Second

type metadata struct {
	Namespace         string    `json:"namespace"`
	Name              string    `json:"name"`
	UID               string    `json:"uid"`
	ResourceVersion   string    `json:"resourceVersion"`
	Generation        int64     `json:"generation"`
	CreationTimestamp time.Time `json:"creationTimestamp"`
	// DeletionTimestamp is set while a finalizer holds up a deletion.
	DeletionTimestamp time.Time `json:"deletionTimestamp"`
}

func (m metadata) key() string { return m.Namespace + "/" + m.Name }

// journeyObject can be read whatever its spec and its status hold.
type journeyObject struct {
	Metadata metadata        `json:"metadata"`
	Spec     json.RawMessage `json:"spec"`
	Status   foundStatus     `json:"status"`
}

type foundStatus struct{ journeystatus.Status }

func (f *foundStatus) UnmarshalJSON(text []byte) error {
	_ = json.Unmarshal(text, &f.Status) // one that cannot be read is written again
	return nil
}

type secretObject struct {
	Metadata metadata   `json:"metadata"`
	Data     secretData `json:"data"`
}

// linkSettings is what a link cannot change while it runs.
type linkSettings struct {
	cluster.Address
	hasJourneys, discovers bool
	domain                 string
	staleAfter             time.Duration
}

func linkSettingsOf(c *config.Cluster) linkSettings {
	settings := linkSettings{
		Address:     cluster.Address{Kubeconfig: c.Kubeconfig, Context: c.Context},
		hasJourneys: c.Journeys, discovers: c.Discover, domain: c.Domain,
	}
	// A prompt proof of contact costs requests for each namespace that is listed.
	const fewNamespaces = 10
	if c.Journeys && len(c.Namespaces) <= fewNamespaces {
		settings.staleAfter = lostContactShowsWithin
	}
	return settings
}

// link follows one cluster.
type link struct {
	linkSettings
	api *cluster.Cluster
	// scopes has the namespaces that are listed one by one, or only [cluster.AllNamespaces].
	scopes []string
	// secretScopes has those of the scopes in which some resource refers to a Secret.
	secretScopes []string

	// These are nil without Journey resources.
	journeys *cluster.Follower[journeyObject]
	secrets  *cluster.Follower[secretObject]
	// pulse notices a loss of contact for followers that ask rarely. It is nil if they notice that themselves.
	pulse *cluster.Follower[struct{}]
	stops []context.CancelFunc

	finder     *discovery.Finder
	stopFinder context.CancelFunc
}

// start runs work until stop is called, or probe ends.
func (s *Source) start(work func(context.Context)) (stop context.CancelFunc) {
	ending, stop := context.WithCancel(context.Background())
	s.options.Go(func(ctx context.Context) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(ending, cancel)()
		work(ctx)
	})
	return stop
}

func (s *Source) startLink(settings *config.Cluster) *link {
	l := &link{linkSettings: linkSettingsOf(settings), stopFinder: func() {}}
	l.api = s.options.Connect(l.Address)
	if l.staleAfter == 0 {
		s.startPulse(l)
	}
	if !l.hasJourneys {
		return l
	}
	l.journeys = cluster.NewFollower(l.api, cluster.Following[journeyObject]{
		Query: cluster.Query{Kind: journeyKind}, StaleAfter: l.staleAfter,
		Changed: func(c cluster.Change[journeyObject]) {
			if !isOnlyStatus(c) {
				s.noteChange()
			}
		},
	})
	l.secrets = cluster.NewFollower(l.api, cluster.Following[secretObject]{
		Query: cluster.Query{Kind: secretKind, Labels: config.SecretLabel + "=true"}, StaleAfter: l.staleAfter,
		Changed: func(cluster.Change[secretObject]) { s.noteChange() },
	})
	writer := &reporter{source: s, api: l.api, journeys: l.journeys, retryAt: map[string]time.Time{}}
	l.stops = append(l.stops, s.start(l.journeys.Run), s.start(l.secrets.Run), s.start(writer.run))
	return l
}

// startPulse watches a kind that probe follows anyway, for a label that nothing has.
func (s *Source) startPulse(l *link) {
	query := cluster.Query{Kind: discovery.Ingresses, Labels: "probe.monitoring/nothing=true"}
	if l.hasJourneys {
		query.Kind = journeyKind
	}
	l.pulse = cluster.NewFollower(l.api, cluster.Following[struct{}]{
		Query: query, StaleAfter: lostContactShowsWithin, Changed: func(cluster.Change[struct{}]) { s.noteChange() },
	})
	l.stops = append(l.stops, s.start(l.pulse.Run))
}

// isOnlyStatus relies on the generation, which a new spec or the start of a deletion raises.
func isOnlyStatus(c cluster.Change[journeyObject]) bool {
	if c.Before == nil || c.After == nil {
		return false
	}
	return c.Before.Metadata.UID == c.After.Metadata.UID && c.Before.Metadata.Generation == c.After.Metadata.Generation
}

func (l *link) suits(settings *config.Cluster) bool {
	return settings.IsOn() && l.linkSettings == linkSettingsOf(settings)
}

func (l *link) stop() {
	l.stopFinder()
	for _, stop := range l.stops {
		stop()
	}
}

func (s *Source) setNamespaces(namespaces []string) {
	l := s.link
	if len(namespaces) == 0 {
		namespaces = []string{cluster.AllNamespaces}
	}
	if slices.Equal(namespaces, l.scopes) {
		return
	}
	l.scopes = namespaces
	if l.pulse != nil {
		l.pulse.SetNamespaces(l.scopes[0])
	}
	if l.hasJourneys {
		l.journeys.SetNamespaces(l.scopes...)
	}
	if l.finder != nil {
		l.finder.SetNamespaces(l.scopes)
		return
	}
	l.finder = discovery.New(l.api, discovery.Options{
		Namespaces: l.scopes, Annotations: l.discovers, ClusterDomain: l.domain, Changed: s.noteChange,
	})
	l.stopFinder = s.start(l.finder.Run)
}
