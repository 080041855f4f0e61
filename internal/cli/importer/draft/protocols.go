package draft

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/lazyregexp"
)

// SetTCP makes the step a connection. With TLS and nothing to send or read, it is a handshake.
func (s *Step) SetTCP(address, send string, secure, reads bool) error {
	address, err := HostPort(address, "")
	if secure && send == "" && !reads {
		s.Protocol = Mapping("tls", Text("address", address))
	} else {
		s.Protocol = Mapping("tcp", Text("address", address), Flag("tls", secure), Optional("send", send))
		s.Sends = send != ""
	}
	return err
}

// SetPing makes the step a ping. version is 4 or 6 if the original pings by that version of IP alone, and otherwise 0.
func (s *Step) SetPing(host string, version int) error {
	address, notAddress := netip.ParseAddr(strings.Trim(host, "[]"))
	address = address.Unmap()
	isAddress := notAddress == nil
	switch {
	case isAddress && (address.Zone() != "" || !address.IsGlobalUnicast() && !address.IsLoopback() && !address.IsLinkLocalUnicast()):
		return errors.New("probe pings one host, by an address without a zone")
	case isAddress:
		host = address.String()
	case HasTemplate(host) || !HasReference(host) && (strings.Contains(host, ":") || !isHost(host)):
		return errors.New("what it pings is not a name or an address without a port")
	}
	switch {
	case version == 0 || isAddress && address.Is4() == (version == 4):
	case version == 4:
		s.Require(`!json.address.contains(":")`)
	default:
		s.Losef("pinging by IPv6 alone is not carried over: a step prefers IPv4; give it the IPv6 address")
	}
	s.Notef("the original fails on one lost packet; the step sends up to four, unless you expect json.sent == 1")
	s.Protocol = Mapping("ping", Text("host", host))
	return nil
}

// SetGRPCHealth makes the step a health check.
func (s *Step) SetGRPCHealth(address, service string, secure bool) error {
	port := "80"
	if secure {
		port = "443"
	}
	address, err := HostPort(address, port)
	s.Protocol = Mapping("grpc", Text("address", address), Text("health", service), Flag("plaintext", !secure))
	return err
}

// SetWebSocket makes the step a WebSocket.
func (s *Step) SetWebSocket(address string, send []string) (err error) {
	if scheme := Scheme(address); scheme != "ws" && scheme != "wss" {
		return errors.New("it is not ws or wss")
	}
	s.URL, s.Login, err = ParseURL(address)
	s.Protocol = &config.Tree{Kind: config.TreeMapping, Key: "websocket"}
	s.SetMessages(nil, send)
	return err
}

// SetMessages says what a WebSocket offers and sends.
func (s *Step) SetMessages(subprotocols, send []string) {
	s.Sends = len(send) > 0
	if settings := Mapping("websocket", List("subprotocols", subprotocols), List("send", send)); settings != nil {
		s.Protocol = settings
	}
}

var (
	dnsName  = lazyregexp.New(`^(?:\.|(?:[\w*-]{1,63}\.)*[\w-]{1,63}\.?)$`)
	dnsTypes = Set("A AAAA CAA CNAME DNSKEY DS HTTPS MX NAPTR NS PTR SOA SRV SSHFP SVCB TLSA TXT")
	dnsCodes = Set("NOERROR FORMERR SERVFAIL NXDOMAIN NOTIMP REFUSED")
)

// Lookup is a DNS question. Without an Rcode, the answer must have a record.
type Lookup struct {
	Name, Type, Server, Rcode string
	TCP                       bool
}

// SetDNS makes the step a lookup.
func (s *Step) SetDNS(l Lookup) error {
	const longest = 250
	server, err := HostPort(l.Server, "53")
	name := WithoutReferences(l.Name, "x")
	l.Type = strings.ToUpper(l.Type)
	switch {
	case err != nil:
		return err
	case (!dnsName.MatchString(name) || len(name) > longest || !isIDN(name)) && (l.Type != "PTR" || !isHost("["+name+"]")):
		return errors.New("its query's name is not a DNS name")
	case !dnsTypes[l.Type]:
		return errors.New("its query's type is not one that probe looks up")
	case l.Rcode != "" && !dnsCodes[l.Rcode]:
		return errors.New("the code that it expects is not one that probe knows")
	}
	s.Protocol = Mapping("dns",
		Text("name", l.Name), Text("type", l.Type), Text("server", server), Flag("tcp", l.TCP), Optional("rcode", l.Rcode))
	return nil
}

// Redirects are the statuses that a client follows.
var Redirects = []int{301, 302, 303, 307, 308}

// SetStatuses takes the statuses that pass. Where the original follows redirects, it judges the answer at their end.
// probe would stop at a redirect that is listed, so those are left out.
func (s *Step) SetStatuses(codes []int) {
	followed := slices.DeleteFunc(slices.Clone(codes), func(code int) bool { return slices.Contains(Redirects, code) })
	switch {
	case s.NoRedirects || len(followed) == len(codes):
	case len(followed) == 0:
		s.Notef("the original follows redirects but expects one, and so does the step; to judge the first answer, list its status")
		s.Status = []string{AnyStatus}
		s.Require("status in " + strings.ReplaceAll(fmt.Sprint(codes), " ", ", "))
		return
	default:
		codes = followed
	}
	for _, code := range codes {
		s.Status = append(s.Status, strconv.Itoa(code))
	}
}

// NewOAuth2 returns nil, and adds a note, if the grant lacks one of its parts.
func NewOAuth2(tokenURL, clientID, clientSecret string, scopes []string, notes *Notes) *OAuth2 {
	u, login, err := ParseHTTP(tokenURL)
	if err != nil || login != nil || strings.TrimSpace(clientID) == "" || strings.TrimSpace(clientSecret) == "" {
		notes.Losef("oauth2 is not carried over: it needs a token URL, a client id and a client secret")
		return nil
	}
	return &OAuth2{TokenURL: u, ClientID: clientID, ClientSecret: clientSecret, Scopes: scopes}
}
