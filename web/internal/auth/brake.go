package auth

import (
	"log/slog"
	"net/http"
	"time"

	"golang.org/x/time/rate"
)

const (
	// freeMistakes are answered at once, so that a slip of the finger costs nothing. One comes back each mistakeEvery.
	freeMistakes = 10
	mistakeEvery = 10 * time.Second
	penalty      = 2 * time.Second
	// mostHeld keeps wrong tokens from taking the listener's connections.
	mostHeld = 8
)

// brake slows down the answers to wrong tokens. It bans no address: behind a proxy, whoever is on call may have the same
// address as whoever is guessing.
type brake struct {
	free    *rate.Limiter
	held    chan struct{}
	warning rate.Sometimes
	logger  *slog.Logger
}

func newBrake(logger *slog.Logger) *brake {
	return &brake{
		free:    rate.NewLimiter(rate.Every(mistakeEvery), freeMistakes),
		held:    make(chan struct{}, mostHeld),
		warning: rate.Sometimes{Interval: time.Minute},
		logger:  logger,
	}
}

// slowDown returns when a request with a wrong token may be refused.
func (b *brake) slowDown(r *http.Request) {
	if b.free.Allow() {
		return
	}
	b.warning.Do(func() {
		b.logger.Warn("wrong tokens keep coming, so their answers are slowed down", "from", r.RemoteAddr)
	})
	select {
	case b.held <- struct{}{}:
		defer func() { <-b.held }()
	default:
		return
	}
	select {
	case <-time.After(penalty):
	case <-r.Context().Done():
	}
}
