// Package dnsstep is the DNS step: it asks one server for one name, and gives the records to expressions as json.
package dnsstep

import (
	"cmp"
	"context"
	"encoding/json"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/miekg/dns"

	"github.com/probe/probe/checks/internal/answer"
	"github.com/probe/probe/checks/internal/expr"
	"github.com/probe/probe/checks/internal/guard"
	"github.com/probe/probe/checks/internal/report"
	"github.com/probe/probe/checks/internal/step"
	"github.com/probe/probe/checks/internal/transport"
	"github.com/probe/probe/internal/host"
)

// Kind is the config of the step, as checks.DNS documents it.
type Kind struct {
	Name   expr.Text
	Type   string
	Server expr.Text
	TCP    bool
	Rcode  string
}

type sender struct {
	step       *step.Step
	name       *expr.Template
	typeName   string
	recordType uint16
	server     string // empty for the system's
	tcp        bool
	rcode      string // empty if a record is expected
}

// Compile implements [step.Kind].
func (k Kind) Compile(c *step.Compiler, stepAt step.Path, s *step.Step, spec step.Spec) step.Sender {
	at := stepAt.To("dns")
	c.RefuseOtherKeys(stepAt, "dns", spec)
	typeName := strings.ToUpper(cmp.Or(strings.TrimSpace(k.Type), "A"))
	compiled := &sender{
		step:       s,
		name:       c.Template(at.To("name"), k.Name),
		typeName:   typeName,
		recordType: dns.StringToType[typeName],
		tcp:        k.TCP,
		rcode:      strings.ToUpper(strings.TrimSpace(k.Rcode)),
	}
	sample := compiled.name.Outline(func(*expr.Expression) string { return "x" })
	if _, err := compiled.question(sample); err != nil {
		c.Problemf(at.To("name"), "dns needs a name such as shop.example.com, with no scheme or port")
	}
	// A zone transfer is no lookup, and can be a heavy load.
	if slices.Contains([]uint16{dns.TypeNone, dns.TypeAXFR, dns.TypeIXFR, dns.TypeANY, dns.TypeOPT}, compiled.recordType) {
		c.Problemf(at.To("type"), "%q is not a type to look up; use one such as A, AAAA, CNAME, MX, NS, PTR, SRV or TXT", typeName)
	}
	if _, known := dns.StringToRcode[compiled.rcode]; compiled.rcode != "" && !known {
		c.Problemf(at.To("rcode"), "%q is not a DNS code; use one such as NOERROR, NXDOMAIN or REFUSED", compiled.rcode)
	}

	s.Method = "DNS"
	s.ShownURL = typeName + " " + compiled.name.AsWritten()
	s.Permit.Ground = guard.SafeMethod
	if k.Server != "" {
		name, port, err := transport.SplitAddress(c.FixedText(at.To("server"), k.Server))
		if err != nil {
			c.Problemf(at.To("server"), "server is a host with an optional port, such as 10.0.0.2:53")
		}
		compiled.server = net.JoinHostPort(name, cmp.Or(port, "53"))
		s.ShownURL += " at " + compiled.server
	}
	s.Server = guard.Origin{Scheme: "dns", Address: compiled.server}
	return compiled
}

func (s *sender) question(name string) (transport.Question, error) {
	name, err := guard.SpellHost(strings.TrimSpace(name))
	if address, notAddress := netip.ParseAddr(name); notAddress == nil && s.recordType == dns.TypePTR {
		name, err = dns.ReverseAddr(address.String())
	}
	_, valid := dns.IsDomainName(name)
	if err != nil || !valid || strings.ContainsAny(name, ":/ ") {
		return transport.Question{}, report.Errorf(report.Template, "%q is not a DNS name", name)
	}
	return transport.Question{Name: dns.Fqdn(name), Type: s.recordType, TCP: s.tcp}, nil
}

func (s *sender) Preview(_ context.Context, r *step.Run) error {
	r.Transcript.Sent(s.step.ShownURL, nil, nil)
	return nil
}

func (s *sender) Send(ctx context.Context, r *step.Run, out *report.Step) (step.Reply, error) {
	name, err := s.name.Fill(&r.Scope)
	if err != nil {
		return step.Reply{}, err
	}
	question, err := s.question(name)
	if err != nil {
		return step.Reply{}, err
	}
	r.LeaveFor(s.step)
	r.StartTimer()
	start := time.Now()
	server, reply, err := s.ask(ctx, r, question)
	out.Timings.DNS += time.Since(start)
	if err != nil {
		return step.Reply{}, err
	}

	found := summarize(reply, s.recordType)
	body, _ := json.Marshal(found) // a plain struct always encodes
	r.Transcript.Received(found.Rcode, nil, body)
	a := &answer.Answer{Status: reply.Rcode, Body: body}
	r.NoteSummary(a)
	wanted := cmp.Or(s.rcode, "NOERROR")
	switch {
	case found.Rcode != wanted:
		return step.Reply{}, report.Errorf(report.DNS, "%s answered %s for %s, expected %s", server, found.Rcode, name, wanted)
	case s.rcode == "" && len(found.Records) == 0:
		return step.Reply{}, report.Errorf(report.DNS, "%s has no %s record for %s", server, s.typeName, name)
	}
	return step.Reply{Answer: a}, nil
}

// CheckReply has nothing to add: a wrong code or a missing record has failed in Send.
func (s *sender) CheckReply(*step.Run, *answer.Answer) error { return nil }

func (s *sender) ask(ctx context.Context, r *step.Run, question transport.Question) (server string, reply *dns.Msg, err error) {
	server = s.server
	if server == "" {
		server, err = systemServer()
		if err != nil {
			return "", nil, err
		}
	}
	permit := *s.step.Permit // the system's server can change between runs
	permit.Origin = guard.Origin{Scheme: "dns", Address: server}
	admitted, route := r.AdmitConnection(&permit)
	r.Transcript.Sent(s.typeName+" "+question.Name+" at "+server, nil, nil)
	r.Latest.Peer.Address, _ = netip.ParseAddrPort(route.Dialer.AddressOf(server)) // a name gives none
	reply, err = route.Dialer.Ask(ctx, admitted, question)
	err = cmp.Or(ctx.Err(), err)
	switch {
	case err == nil || host.IsLack(err):
		return server, reply, err
	case report.IsTimeout(err):
		return server, nil, report.Errorf(report.DNS, "no reply from %s %s", server, r.Within(route.Dialer.ConnectTimeout))
	}
	return server, nil, report.Errorf(report.DNS, "cannot ask %s: %s", server, report.RootCause(err))
}

func systemServer() (string, error) {
	system, err := dns.ClientConfigFromFile("/etc/resolv.conf")
	if host.IsLack(err) {
		return "", err
	}
	if err != nil || len(system.Servers) == 0 {
		return "", report.Errorf(report.DNS, "/etc/resolv.conf names no server; give the step one")
	}
	return net.JoinHostPort(system.Servers[0], system.Port), nil
}
