package publish

import "github.com/probe/probe/internal/record"

// EpisodeID is [record.EpisodeID].
func EpisodeID(incidentID string, number int) string { return record.EpisodeID(incidentID, number) }

// ParseEpisodeID is [record.ParseEpisodeID].
func ParseEpisodeID(id string) (incidentID string, number int) { return record.ParseEpisodeID(id) }
