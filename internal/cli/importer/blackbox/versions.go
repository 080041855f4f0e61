package blackbox

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/probe/probe/internal/cli/importer/draft"
)

// readHTTPVersions loses the list only if it refuses a version that probe could come to speak with the target.
func (p *prober) readHTTPVersions(s *draft.Section) {
	valid := s.Texts("valid_http_versions")
	http2 := s.Bool("enable_http2", true)
	takesHTTP2 := slices.Contains(valid, "HTTP/2.0") || slices.Contains(valid, "HTTP/2")
	staysPlain := strings.HasPrefix(p.step.URL.Origin, "http:") && p.step.NoRedirects
	switch {
	case s.Bool("enable_http3", false):
		s.Losef("enable_http3 is not carried over: probe does not speak HTTP/3")
	case len(valid) == 0:
	case !slices.Contains(valid, "HTTP/1.1"), !takesHTTP2 && http2 && !staysPlain:
		s.Losef("valid_http_versions is not carried over: the step takes HTTP/1.1 and HTTP/2 alike")
	case !slices.Contains(valid, "HTTP/1.0"):
		p.step.Notef("the step takes the versions of valid_http_versions, and also an answer in HTTP/1.0")
	}
	if !http2 && !staysPlain {
		p.step.Notef("enable_http2: false is not carried over; probe uses HTTP/2 where TLS offers it")
	}
}

// readIPVersion has nothing to carry over for a target that is an address of the version asked for.
func (p *prober) readIPVersion(s *draft.Section) {
	preferred := s.Text("preferred_ip_protocol")
	fallsBack := s.Bool("ip_protocol_fallback", true)
	u, _, _ := draft.ParseURL(p.Address) // an invalid target is reported by its prober
	address, err := netip.ParseAddr(u.Host())
	switch {
	case err == nil && (fallsBack || address.Is4() == (preferred == "ip4")):
	case !fallsBack:
		s.Losef("ip_protocol_fallback: false is not carried over: the step passes by IPv4 or IPv6; resolve can name one address")
	case preferred != "":
		p.step.Notef("preferred_ip_protocol is not carried over; the step passes as long as either IPv4 or IPv6 connects")
	}
}
