package step

import (
	"time"

	"github.com/probe/probe/checks/internal/transport"
	"github.com/probe/probe/checks/internal/weakcache"
)

// Settings is the part of a [Journey] that most journeys have in common. Every journey has one, and it never changes.
type Settings struct {
	Timeout        time.Duration
	MaxBody        int64
	UserAgent      string
	DeadlineHeader string
	Dialer         *transport.Dialer
	// ServerName, if set, stands in for the host of [Journey.Home] in TLS.
	ServerName string
}

var sharedSettings weakcache.Cache[Settings, Settings]

// Shared returns the one copy of all settings that are equal to s.
func (s Settings) Shared() *Settings {
	shared, _ := sharedSettings.Get(s, func() (*Settings, error) { return new(s), nil })
	return shared
}
