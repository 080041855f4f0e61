package config

import (
	"os"
	"time"

	"gopkg.in/yaml.v3"

	"github.com/probe/probe/internal/config/source"
	"github.com/probe/probe/internal/config/source/files"
)

// ParseYAML returns the parts of a text that is no config, with a config's limits and hints.
func ParseYAML(document source.Document) ([]*yaml.Node, *Problem) {
	f, problem := newFile(document)
	if problem != nil {
		return nil, problem
	}
	return f.parse()
}

// LoadForResources reads only what resources are held to, and the storage. So a team needs none of the config's secrets.
func LoadForResources(path string) (*Config, error) {
	reading := files.Read(path)
	s := newSections(path, reading.Folder, reading.Documents, os.LookupEnv)
	if s.unreadable {
		return nil, s.problems.tidy()
	}
	c := &Config{Cluster: s.readCluster(), Process: s.processWithoutListeners()}
	_ = s.aside(func() { s.readDefaults(c.Cluster) }) // resources get none of its credentials
	if !c.Cluster.IsOn() && len(s.problems) == 0 {
		s.problems = Problems{{Position{File: path}, "this config takes no journeys from a cluster; add kubernetes: {journeys: true}"}}
	}
	if len(s.problems) > 0 {
		return nil, s.problems.tidy()
	}
	return c, nil
}

// WithoutLimits stands in for a config that is not at hand. Its resources may reach any host and have any key that a config
// could allow. They may write only if undo is set.
func WithoutLimits(undo bool) *Config {
	most := limits{
		journeys: 100_000, matrix: 1000, steps: mostSteps, every: shortestInterval, timeout: 24 * time.Hour, maxBody: 256 << 20,
		dryRuns: true, undo: undo, browsers: true,
	}
	c := &Config{Process: newSections("", ".", nil, os.LookupEnv).process()}
	c.Cluster = &Cluster{Journeys: true, Discover: true, Domain: "cluster.local", common: allowance{limits: most}, inherited: builtIn}
	c.Cluster.isUnfenced = true
	return c
}
