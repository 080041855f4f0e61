package auth

import (
	"crypto/sha256"
	"net/http"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/probe/probe/web/internal/visitor"
)

const (
	// mostGuesses is for one client in one round.
	mostGuesses = 10
	round       = time.Minute
	// Clients beyond mostClients count as one.
	mostClients = 1000
)

// guesses bounds the tries at a short admin token. A delay cannot, since a guesser need not wait for a refusal.
// Its zero value is ready.
type guesses struct {
	mu    sync.Mutex
	began time.Time
	// wrong has each client's different wrong tokens of this round. So a job that repeats an old token bars nobody.
	wrong map[netip.Prefix][][sha256.Size]byte
}

// admit reports whether the sender of r may learn if a secret is right.
func (g *guesses) admit(r *http.Request, secret string, isRight bool) bool {
	if isFromThisMachine(r) {
		return true
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if time.Since(g.began) >= round {
		g.began = time.Now()
		g.wrong = map[netip.Prefix][][sha256.Size]byte{}
	}
	client := clientOf(r)
	if g.wrong[client] == nil && len(g.wrong) >= mostClients {
		client = netip.Prefix{}
	}
	if len(g.wrong[client]) >= mostGuesses {
		return false
	}
	if digest := sha256.Sum256([]byte(secret)); !isRight && !slices.Contains(g.wrong[client], digest) {
		g.wrong[client] = append(g.wrong[client], digest)
	}
	return true
}

// isFromThisMachine is the way in that no guesser can bar.
func isFromThisMachine(r *http.Request) bool {
	return r.Header.Get("X-Forwarded-For") == "" && visitor.Address(r, "").IsLoopback()
}

// clientOf takes an IPv6 network for one client, who can use any address in it.
func clientOf(r *http.Request) netip.Prefix {
	const networkBits = 64
	address := visitor.Address(r, "").Unmap()
	client, _ := address.Prefix(min(address.BitLen(), networkBits)) // the length fits the address
	return client
}
