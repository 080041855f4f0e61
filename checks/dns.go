package checks

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/miekg/dns"
	"golang.org/x/net/idna"

	"github.com/probe/probe/internal/host"
)

// DNS asks one server for one name, which is taken as whole: no search domain is added. It fails without a record.
type DNS struct {
	Name Text
	// Type defaults to A. For PTR, Name may be an address.
	Type string
	// Server is a host, with a port if that is not 53. The default is the first in /etc/resolv.conf.
	Server Text
	TCP    bool
	// Rcode is the code expected, such as NXDOMAIN. If it is set, an answer needs no record.
	Rcode string
}

// As resolvers do, a question is asked again if no packet comes back.
const (
	dnsTries      = 3
	dnsPacketSize = 1232
)

type dnsStep struct {
	*step
	spec       DNS
	domain     *template
	recordType uint16
	server     string
}

func (d DNS) compile(c *compiler, stepAt path, s *step, spec Step) sender {
	at := stepAt.to("dns")
	c.refuseOtherKeys(stepAt, "dns", spec)
	d.Type, d.Rcode = strings.ToUpper(cmp.Or(strings.TrimSpace(d.Type), "A")), strings.ToUpper(strings.TrimSpace(d.Rcode))
	compiled := &dnsStep{step: s, spec: d, domain: c.template(at.to("name"), d.Name), recordType: dns.StringToType[d.Type]}
	if _, err := compiled.question(compiled.domain.outline(func(*expression) string { return "x" })); err != nil {
		c.problemf(at.to("name"), "dns needs a name such as shop.example.com, with no scheme or port")
	}
	// A zone transfer is no lookup, and can be a heavy load.
	if slices.Contains([]uint16{dns.TypeNone, dns.TypeAXFR, dns.TypeIXFR, dns.TypeANY, dns.TypeOPT}, compiled.recordType) {
		c.problemf(at.to("type"), "%q is not a type to look up; use one such as A, AAAA, CNAME, MX, NS, PTR, SRV or TXT", d.Type)
	}
	if _, known := dns.StringToRcode[d.Rcode]; d.Rcode != "" && !known {
		c.problemf(at.to("rcode"), "%q is not a DNS code; use one such as NOERROR, NXDOMAIN or REFUSED", d.Rcode)
	}
	s.method, s.shownURL, s.permit = "DNS", d.Type+" "+compiled.domain.outline(asWritten), safeMethod
	if d.Server != "" {
		host, port, err := splitAddress(c.fixedText(at.to("server"), d.Server))
		if err != nil {
			c.problemf(at.to("server"), "server is a host with an optional port, such as 10.0.0.2:53")
		}
		compiled.server = net.JoinHostPort(host, cmp.Or(port, "53"))
		s.shownURL += " at " + compiled.server
	}
	return compiled
}

func (s *dnsStep) question(name string) (*dns.Msg, error) {
	name, err := idna.ToASCII(strings.ToLower(strings.TrimSpace(name)))
	if address, notAddress := netip.ParseAddr(name); notAddress == nil && s.recordType == dns.TypePTR {
		name, err = dns.ReverseAddr(address.String())
	}
	if _, valid := dns.IsDomainName(name); err != nil || !valid || strings.ContainsAny(name, ":/ ") {
		return nil, failuref(ClassTemplate, "%q is not a DNS name", name)
	}
	return new(dns.Msg).SetQuestion(dns.Fqdn(name), s.recordType).SetEdns0(dnsPacketSize, false), nil
}

func (s *dnsStep) preview(_ context.Context, r *run) error {
	r.noteSent(s.shownURL, nil, nil)
	return nil
}

func (s *dnsStep) send(ctx context.Context, r *run, out *StepResult) (*Failure, error) {
	name, err := s.domain.fill(&r.scope)
	var question *dns.Msg
	if err == nil {
		question, err = s.question(name)
	}
	if err != nil {
		return r.failedTo(s.name, err)
	}
	r.leaveFor(s.step)
	start := time.Now()
	server, reply, err := s.ask(ctx, r, question)
	out.Timings.DNS += time.Since(start)
	if err != nil {
		return r.unanswered(s.step, err, start, out)
	}
	found := s.summarize(reply)
	body, _ := json.Marshal(found) // a plain struct always encodes
	r.answered(&answer{status: reply.Rcode, body: body}, start, out)
	r.noteAnswer(found.Rcode, r.scope.answer)
	switch wanted := cmp.Or(s.spec.Rcode, "NOERROR"); {
	case found.Rcode != wanted:
		return r.fail(s.name, ClassDNS, fmt.Sprintf("%s answered %s for %s, expected %s", server, found.Rcode, name, wanted)), nil
	case s.spec.Rcode == "" && len(found.Records) == 0:
		return r.fail(s.name, ClassDNS, fmt.Sprintf("%s has no %s record for %s", server, s.spec.Type, name)), nil
	}
	return nil, nil
}

func (s *dnsStep) ask(ctx context.Context, r *run, question *dns.Msg) (server string, reply *dns.Msg, err error) {
	if server = s.server; server == "" {
		system, err := dns.ClientConfigFromFile("/etc/resolv.conf")
		if host.IsLack(err) {
			return "", nil, err
		}
		if err != nil || len(system.Servers) == 0 {
			return "", nil, failuref(ClassDNS, "/etc/resolv.conf names no server; give the step one")
		}
		server = net.JoinHostPort(system.Servers[0], system.Port)
	}
	r.noteSent(s.spec.Type+" "+question.Question[0].Name+" at "+server, nil, nil)
	address, limit := r.journey.dialer.addressOf(server), r.journey.dialer.connectTimeout
	for try := 0; !s.spec.TCP && try < dnsTries && (try == 0 || err != nil && isTimeout(err)) && ctx.Err() == nil; try++ {
		reply, err = exchangeDNS(ctx, &dns.Client{Timeout: limit / dnsTries}, address, question)
	}
	if s.spec.TCP || reply != nil && reply.Truncated {
		reply, err = exchangeDNS(ctx, &dns.Client{Net: "tcp", Timeout: limit}, address, question)
	}
	switch err = cmp.Or(ctx.Err(), err); {
	case err == nil || host.IsLack(err):
		return server, reply, err
	case isTimeout(err):
		return server, nil, failuref(ClassDNS, "no reply from %s %s", server, r.within(limit))
	}
	return server, nil, failuref(ClassDNS, "cannot ask %s: %s", server, rootCause(err))
}

func exchangeDNS(ctx context.Context, client *dns.Client, address string, question *dns.Msg) (*dns.Msg, error) {
	conn, err := client.DialContext(ctx, address)
	if err != nil {
		return nil, err
	}
	defer func() { _ = conn.Close() }()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })() // the library heeds only a deadline
	reply, _, err := client.ExchangeWithConnContext(ctx, question, conn)
	return reply, err
}

// dnsAnswer is the json of a DNS step.
type dnsAnswer struct {
	Rcode         string `json:"rcode"`
	Authoritative bool   `json:"authoritative"`
	// Records has the values of the type asked for, sorted. Answers has the whole section, aliases included.
	Records []string    `json:"records"`
	Answers []dnsRecord `json:"answers"`
}

type dnsRecord struct {
	Name string `json:"name"`
	Type string `json:"type"`
	TTL  uint32 `json:"ttl"`
	Data string `json:"data"`
}

// zoneEscape is how the library writes a quote, a backslash or a byte beyond ASCII in a text.
var zoneEscape = regexp.MustCompile(`\\(\d{3}|.)`)

func unescapeZone(escape string) string {
	if code, err := strconv.ParseUint(escape[1:], 10, 8); err == nil {
		return string([]byte{byte(code)})
	}
	return escape[1:]
}

func (s *dnsStep) summarize(reply *dns.Msg) dnsAnswer {
	found := dnsAnswer{cmp.Or(dns.RcodeToString[reply.Rcode], strconv.Itoa(reply.Rcode)), reply.Authoritative, []string{}, []dnsRecord{}}
	for _, record := range reply.Answer {
		head := record.Header()
		value := strings.TrimPrefix(record.String(), head.String())
		found.Answers = append(found.Answers, dnsRecord{head.Name, dns.Type(head.Rrtype).String(), head.Ttl, value})
		switch record := record.(type) {
		case *dns.MX:
			value = record.Mx
		case *dns.SRV:
			value = fmt.Sprintf("%s:%d", record.Target, record.Port)
		case *dns.TXT:
			value = zoneEscape.ReplaceAllStringFunc(strings.Join(record.Txt, ""), unescapeZone)
		}
		if head.Rrtype == s.recordType {
			found.Records = append(found.Records, value)
		}
	}
	slices.Sort(found.Records)
	return found
}
