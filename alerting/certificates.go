package alerting

import (
	"fmt"
	"slices"
	"time"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/pick"
)

const (
	usualCertificateNotice = 14 * 24 * time.Hour
	// Behind a load balancer, some servers may have a new certificate while others still have the old one.
	certificateHold = 30 * time.Minute
)

// sighting is what runs have lately shown of the expiring certificates at one address.
type sighting struct {
	at      time.Time
	journey string
	// expiresAt is the expiry of the certificate that the incident describes, and describedAt is when a run last met it.
	expiresAt, describedAt time.Time
}

// isExpiring gives a short-lived certificate less notice, since it is always within days of its end.
func (j *journeyState) isExpiring(c checks.Certificate, now time.Time) bool {
	notice := j.CertificateNotice
	if notice == 0 {
		notice = min(usualCertificateNotice, c.NotAfter.Sub(c.NotBefore)/5)
	}
	return notice > 0 && c.NotAfter.Sub(now) < notice
}

// observeCertificate keeps one incident for each server, however many journeys meet it.
func (e *Engine) observeCertificate(j *journeyState, c checks.Certificate, now time.Time) {
	if !j.isExpiring(c, now) || e.standby.isOn {
		return
	}
	t := e.open[incidentKey{Certificate, c.Address}]
	if t == nil {
		t = e.openIncident(Incident{Kind: Certificate, Subject: c.Address, Service: j.service.Name}, now)
	}
	if t.Service == j.service.Name {
		t.belongTo(j.service)
	}
	seen := &t.certificate
	seen.at = now
	seen.journey = j.Name
	if c.NotAfter.After(seen.expiresAt) && now.Sub(seen.describedAt) < certificateHold {
		return // of several certificates behind one address, the first to expire counts
	}
	seen.expiresAt = c.NotAfter
	seen.describedAt = now
	title := "The certificate of " + c.Address + " " + describeExpiry(c.NotAfter.Sub(now))
	witness := j.Name
	if j.seat != nil {
		witness += ", run from " + j.place() + ","
	}
	detail := fmt.Sprintf(
		"%s met the certificate %q, which is valid until %s. Renew it; this resolves once no run has met it for %d minutes.",
		witness, c.Subject, c.NotAfter.UTC().Format(time.RFC3339), certificateHold/time.Minute)
	t.describe(Warning, title, detail, now)
}

func describeExpiry(left time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case left <= 0:
		return "has expired"
	case left < day:
		return "expires within a day"
	}
	return "expires in " + humanize.Count(int(left/day), "day")
}

// isRenewed requires a run that did not fail: once a certificate has expired, runs fail without reporting it.
func (e *Engine) isRenewed(t *tracked, s *serviceState, now time.Time) bool {
	since := pick.Later(t.certificate.at, e.startedAt)
	if now.Sub(since) < certificateHold {
		return false
	}
	witnesses := s.journeys // after a restart, it could have been any of them
	if j := e.journeys[t.certificate.journey]; j != nil {
		witnesses = []*journeyState{j}
	}
	mayMeetIt := func(j *journeyState) bool {
		return !j.quarantined && (j.last.Outcome == checks.Fail || !j.last.StartedAt.After(since) || j.awaitsRound(since))
	}
	// Each location may be served by another server.
	mayMeetItThere := func(m *journeyState) bool { return m.hasVote(now) && mayMeetIt(m) }
	return !slices.ContainsFunc(witnesses, func(j *journeyState) bool {
		return mayMeetIt(j) || slices.ContainsFunc(j.members(), mayMeetItThere)
	})
}
