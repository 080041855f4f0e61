package transport

import (
	"crypto/fips140"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"runtime"
	"slices"
	"sync"
	"time"
	"weak"

	"github.com/probe/probe/checks/internal/report"
)

// Checking a chain's signatures can cost more than all the rest of a run, and the same chain gives the same result
// until one of its dates is reached. So a chain that has passed is remembered.

const (
	// longestChainMemory limits how late a second way to a root is noticed, when that root has only just become valid.
	longestChainMemory = time.Hour
	// mostChains leaves room for 10,000 hosts, at about 250 bytes each.
	mostChains = 14_000
)

// chainKey is all that a verification depends on, but for the time.
type chainKey struct {
	roots weak.Pointer[x509.CertPool] // zero for the system's, which are read once
	sent  [sha256.Size]byte           // of the certificates in their order, and of the name that was asked for
}

// verifiedChain holds no certificate, so a server cannot choose its size.
type verifiedChain struct {
	from, until   time.Time // no certificate begins or ends in between
	firstToExpire report.Certificate
}

type chainMemory struct {
	mu     sync.Mutex
	chains map[chainKey]*verifiedChain
}

var verifiedChains = chainMemory{chains: map[chainKey]*verifiedChain{}}

// recall returns nil if the chain is not known to be good at this time.
func (m *chainMemory) recall(key chainKey, now time.Time) *verifiedChain {
	m.mu.Lock()
	defer m.mu.Unlock()
	chain := m.chains[key]
	if chain == nil || now.Before(chain.from) || !now.Before(chain.until) {
		return nil
	}
	return chain
}

func (m *chainMemory) remember(key chainKey, chain *verifiedChain) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.chains[key] == nil && len(m.chains) >= mostChains {
		// Any one will do. Journeys take turns, so the least recently used is the next to be needed.
		for other := range m.chains {
			delete(m.chains, other)
			break
		}
	}
	m.chains[key] = chain
}

// chainCheck is the verification of one handshake.
type chainCheck struct {
	config *tls.Config
	key    chainKey
	chain  *verifiedChain // nil until it has passed, or if it is left to crypto/tls
}

// takeOverVerification has the handshake with this config use the memory, if it may. Nothing else turns off the
// verification of crypto/tls for a journey that wants one, so a handshake without this call is only slower.
func takeOverVerification(config *tls.Config) *chainCheck {
	check := &chainCheck{config: config}
	// These systems judge by their own settings and lists of revocations, which can change at any time.
	asksSystem := config.RootCAs == nil && (runtime.GOOS == "darwin" || runtime.GOOS == "windows")
	// Without a name crypto/tls refuses to start, and in FIPS mode it has further rules.
	if config.InsecureSkipVerify || asksSystem || config.ServerName == "" || fips140.Enabled() {
		return check
	}
	config.InsecureSkipVerify, config.VerifyConnection = true, check.verify
	return check
}

// verify refuses what crypto/tls would, with the same error. The server has not proved its key yet.
func (c *chainCheck) verify(state tls.ConnectionState) error {
	sent, name := state.PeerCertificates, c.config.ServerName
	now := time.Now().Round(0) // certificates go by the wall clock, which can be set back
	if c.config.Time != nil {
		now = c.config.Time()
	}
	c.key = chainKey{roots: weak.Make(c.config.RootCAs), sent: digestOf(sent, name)}
	if known := verifiedChains.recall(c.key, now); known != nil && sent[0].VerifyHostname(name) == nil {
		c.chain = known
		return nil
	}
	options := x509.VerifyOptions{Roots: c.config.RootCAs, Intermediates: x509.NewCertPool(), DNSName: name, CurrentTime: now}
	for _, intermediate := range sent[1:] {
		options.Intermediates.AddCert(intermediate)
	}
	chains, err := sent[0].Verify(options)
	if err != nil {
		return &tls.CertificateVerificationError{UnverifiedCertificates: sent, Err: err}
	}
	// One that was sent and is not valid yet may make a better chain later.
	involved := slices.Concat(sent, slices.Concat(chains...))
	c.chain = &verifiedChain{from: now, until: nextDate(involved, now), firstToExpire: firstToExpire(sent[0], chains)}
	return nil
}

// finish is for a handshake that has succeeded. It remembers the chain, and returns the certificate that expires first.
func (c *chainCheck) finish(state tls.ConnectionState) report.Certificate {
	if c.chain == nil {
		return firstToExpire(state.PeerCertificates[0], state.VerifiedChains)
	}
	verifiedChains.remember(c.key, c.chain)
	return c.chain.firstToExpire
}

func digestOf(sent []*x509.Certificate, name string) (digest [sha256.Size]byte) {
	hash := sha256.New()
	nameDigest := sha256.Sum256([]byte(name))
	hash.Write(nameDigest[:])
	for _, c := range sent {
		hash.Write(c.Raw) // it starts with its own length
	}
	hash.Sum(digest[:0])
	return digest
}

// nextDate is when the next of these certificates begins or ends, if that is within longestChainMemory.
func nextDate(certificates []*x509.Certificate, now time.Time) time.Time {
	next := now.Add(longestChainMemory)
	for _, c := range certificates {
		for _, date := range []time.Time{c.NotBefore, c.NotAfter} {
			if !date.Before(now) && date.Before(next) {
				next = date
			}
		}
	}
	return next
}
