package alerting

import (
	"fmt"
	"slices"
	"time"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/words"
)

const (
	usualCertificateNotice = 14 * 24 * time.Hour
	// Behind a load balancer, some servers may have a new certificate while others still have the old one.
	certificateHold = 30 * time.Minute
)

// isExpiring gives a short-lived certificate less notice, since it is always within days of its end.
func (j *journeyState) isExpiring(c *checks.Certificate, now time.Time) bool {
	notice := j.CertificateNotice
	if notice == 0 {
		notice = min(usualCertificateNotice, c.NotAfter.Sub(c.NotBefore)/5)
	}
	return notice > 0 && c.NotAfter.Sub(now) < notice
}

// observeCertificate keeps one incident for each server, however many journeys meet it.
func (e *Engine) observeCertificate(j *journeyState, c *checks.Certificate, now time.Time) {
	if c == nil || !j.isExpiring(c, now) {
		return
	}
	t := e.open[incidentKey{Certificate, c.Address}]
	if t == nil {
		t = e.openIncident(Incident{Kind: Certificate, Subject: c.Address, Service: j.service.Name}, now)
	}
	if t.seenAt = now; t.Service != j.service.Name {
		return
	}
	t.belongTo(j.service)
	t.seenBy = j.Name
	when := "expires in " + words.Count(int(c.NotAfter.Sub(now)/(24*time.Hour)), "day")
	if left := c.NotAfter.Sub(now); left <= 0 {
		when = "has expired"
	} else if left < 24*time.Hour {
		when = "expires within a day"
	}
	t.describe(Warning, "The certificate of "+c.Address+" "+when, fmt.Sprintf(
		"%s met the certificate %q, which is valid until %s. Renew it; this resolves once no run has met it for %d minutes.",
		j.Name, c.Subject, c.NotAfter.UTC().Format(time.RFC3339), certificateHold/time.Minute), now)
}

// isRenewed wants good news: once a certificate has expired, runs fail without meeting it.
func (e *Engine) isRenewed(t *tracked, s *serviceState, now time.Time) bool {
	since := later(t.seenAt, e.startedAt)
	if now.Sub(since) < certificateHold {
		return false
	}
	witnesses := s.journeys // after a restart, it could have been any of them
	if j := e.journeys[t.seenBy]; j != nil {
		witnesses = []*journeyState{j}
	}
	return !slices.ContainsFunc(witnesses, func(j *journeyState) bool {
		return !j.quarantined && (j.last.Outcome == checks.Fail || !j.last.StartedAt.After(since))
	})
}
