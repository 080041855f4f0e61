package config

import (
	"os"

	"github.com/probe/probe/internal/config/source/files"
)

// Origin is where a config was read from. Path is empty for one that was given as text.
type Origin struct {
	Path string
	// Included lists the other files that the load asked for, such as secrets, even if they could not be read.
	Included []string
	// Loaded is the fingerprint of the files as the load found them. While [Origin.Fingerprint] equals it, another load
	// would give the same result, whether that was a config or a refusal.
	Loaded string
}

// Load reads the config at Path. It returns the origin of this load even if the config is refused. Its error is [Problems].
func (o Origin) Load() (*Config, Origin, error) { return o.Reload(nil) }

// Reload gives what [Origin.Load] gives, but a journey that has not changed shares its compiled form with the one that is running.
func (o Origin) Reload(running Running) (*Config, Origin, error) {
	reading := files.Read(o.Path)
	s := newSections(o.Path, reading.Folder, reading.Documents, os.LookupEnv)
	reading.Documents = nil // s has their text
	s.running = running
	c, err := s.config()
	origin := Origin{Path: o.Path, Included: reading.Included, Loaded: reading.Fingerprint()}
	if err != nil {
		return nil, origin, err
	}
	c.Origin = origin
	return c, origin, nil
}

// Fingerprint is that of the files as they are at this moment. It is cheap to take every second.
func (o Origin) Fingerprint() string { return files.Fingerprint(o.Path, o.Included) }
