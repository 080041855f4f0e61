package diagnosis

import (
	"fmt"
	"strings"

	"github.com/probe/probe/checks"
)

// meanings say what the error of a request that never got to the service means. The first row that matches counts.
// An error also names its host, so each phrase has a space.
var meanings = []struct {
	class           checks.Class
	phrase, meaning string
}{
	{checks.ClassDNS, "no such host", "the name is not in DNS, so its record or its domain is missing"},
	{checks.ClassDNS, "no reply", "the DNS server is down or out of reach"},
	{checks.ClassDNS, " misbehaving", "the DNS server fails for this name, as when its zone or DNSSEC is broken"},
	{checks.ClassDNS, "", "the fault is in DNS, before any request is sent"},
	{checks.ClassTLS, "ended the TLS session", "the server turns probe away during TLS, as when it does not accept a client certificate"},
	{checks.ClassTLS, "remote error", "the server turns probe away during the TLS handshake"},
	{checks.ClassTLS, "is not valid before", "a certificate was put in use too early, or probe's clock is behind"},
	{checks.ClassTLS, "certificate expired", "a certificate was not renewed in time, or the new one is not in use"},
	{checks.ClassTLS, "no TLS handshake", "the port takes connections, but whatever ends TLS there is stuck"},
	{checks.ClassTLS, " certificate ", "the server presents a certificate that probe cannot accept"},
	{checks.ClassTLS, "", "the fault is where TLS ends, before any request is sent"},
	{checks.ClassConnect, "through the proxy", "probe's proxy cannot reach the host, or will not"},
	{checks.ClassConnect, "the proxy", "probe does not get through its own proxy"},
	{checks.ClassConnect, " refused", "nothing is listening on the port, or a firewall rejects it"},
	{checks.ClassConnect, "", "the host is down or out of reach, or packets to it are dropped"},
	{checks.ClassAuth, "", "the service was not even asked, for lack of a token"},
}

// unreachable says what it means that requests do not get to the service.
func unreachable(f Facts) []statement {
	for _, class := range []checks.Class{checks.ClassTLS, checks.ClassDNS, checks.ClassConnect, checks.ClassAuth} {
		runs := f.mostly(func(r checks.Result) bool { return classOf(r) == class && r.Failure.Refusal != checks.RefusedByFence })
		if len(runs) == 0 {
			continue
		}
		last := runs[len(runs)-1]
		text := meaningOf(last.Failure) + ": " + last.Failure.Message
		step := lastStep(last)
		if class == checks.ClassTLS && step.Answer != nil && step.LastPass != nil {
			if now, before := step.Answer.Certificate, step.LastPass.Certificate; now != "" && before != "" && now != before {
				text += fmt.Sprintf("; the certificate has changed since the last pass, when it was %s", before)
			}
		}
		return found(string(class), text+f.howMany(runs))
	}
	return nil
}

func meaningOf(failure *checks.Failure) string {
	for _, m := range meanings {
		if m.class == failure.Class && strings.Contains(failure.Message+" ", m.phrase) {
			return m.meaning
		}
	}
	return ""
}

// howMany counts the runs that bear a finding out, unless all bad runs do.
func (f Facts) howMany(runs []checks.Result) string {
	if len(runs) == len(f.Bad) {
		return ""
	}
	return fmt.Sprintf(" (%d of %d failures)", len(runs), len(f.Bad))
}
