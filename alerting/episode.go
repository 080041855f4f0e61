package alerting

import (
	"slices"
	"time"
)

// mostEpisodes is how many of its latest episodes an incident keeps.
const mostEpisodes = 50

// Episode is one stretch of an outage that recurs. Its JSON form is what the store keeps.
type Episode struct {
	// Number counts from 1.
	Number   int       `json:"number"`
	Since    time.Time `json:"since"`
	OpenedAt time.Time `json:"opened_at"`
	// EndedAt is zero while it lasts.
	EndedAt time.Time `json:"ended_at,omitzero"`

	// Unusual says why the episode was escalated, if it was unlike those before it.
	Unusual string `json:"unusual,omitempty"`

	// The rest is what the incident said during the episode.
	Verdict     Verdict   `json:"verdict,omitempty"`
	Severity    Severity  `json:"severity"`
	Title       string    `json:"title"`
	Impact      Impact    `json:"impact,omitempty"`
	ImpactSince time.Time `json:"impact_since,omitzero"`
}

// AllEpisodes lists the incident's episodes, oldest first. An incident that has not recurred is one episode.
func (i Incident) AllEpisodes() []Episode {
	if len(i.Episodes) > 0 {
		return i.Episodes
	}
	return []Episode{i.LatestEpisode()}
}

// LatestEpisode is the last of [Incident.AllEpisodes].
func (i Incident) LatestEpisode() Episode {
	if len(i.Episodes) > 0 {
		return i.Episodes[len(i.Episodes)-1]
	}
	return Episode{
		Number: 1, Since: i.Since, OpenedAt: i.OpenedAt, EndedAt: i.ResolvedAt,
		Verdict: i.Verdict, Severity: i.Severity, Title: i.Title, Impact: i.Impact, ImpactSince: i.ImpactSince,
	}
}

// Held reports whether the service has recovered, and the incident stays open only because its outage recurs.
func (i Incident) Held() bool { return !i.HeldUntil.IsZero() }

func (t *tracked) isOfEarlierEpisode(trouble Trouble) bool {
	return len(t.Episodes) > 1 && trouble.Since.Before(t.Episodes[len(t.Episodes)-2].EndedAt)
}

// addEpisode begins a new episode, and clears what the incident said of the former one.
func (t *tracked) addEpisode(since, now time.Time) {
	earlier := t.AllEpisodes()
	earlier = earlier[max(0, len(earlier)-mostEpisodes+1):]
	t.Recurrences++
	t.Episodes = append(slices.Clip(earlier), Episode{Number: t.Recurrences + 1, Since: since.UTC(), OpenedAt: now.UTC()})
	t.ResolvedAt, t.HeldUntil = time.Time{}, time.Time{}
	t.Impact, t.ImpactSince = "", time.Time{}
	t.Withheld, t.WithheldSince = "", time.Time{}
	t.Resolution, t.Superseded = "", false
	t.Evidence = nil
	t.wasSuppressed, t.behindOutage = false, false
	t.changed = true
}

// recordEpisode copies what the incident says now to its latest episode.
func (t *tracked) recordEpisode() {
	episode := t.LatestEpisode()
	episode.Verdict, episode.Title = t.Verdict, t.Title
	episode.Impact, episode.ImpactSince = t.Impact, t.ImpactSince
	if episode.Severity != Critical {
		episode.Severity = t.Verdict.Severity()
	}
	t.setLatestEpisode(episode)
}

// endEpisode ends the latest episode, unless it has ended already.
func (t *tracked) endEpisode(now time.Time) {
	if episode := t.LatestEpisode(); episode.EndedAt.IsZero() {
		episode.EndedAt = now.UTC()
		t.setLatestEpisode(episode)
	}
}

func (t *tracked) setLatestEpisode(episode Episode) {
	if last := len(t.Episodes) - 1; last >= 0 && t.Episodes[last] != episode {
		t.Episodes = append(slices.Clip(t.Episodes[:last]), episode)
	}
}
