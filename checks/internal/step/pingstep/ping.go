// Package pingstep is the ping step: it sends ICMP echo requests to one host, and passes on the first reply.
package pingstep

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"

	"github.com/probe/probe/checks/internal/answer"
	"github.com/probe/probe/checks/internal/expr"
	"github.com/probe/probe/checks/internal/guard"
	"github.com/probe/probe/checks/internal/report"
	"github.com/probe/probe/checks/internal/step"
	"github.com/probe/probe/checks/internal/transport"
	"github.com/probe/probe/internal/host"
	"github.com/probe/probe/internal/humanize"
)

// Kind is the config of the step, as checks.Ping documents it.
type Kind struct {
	Host expr.Text
}

type sender struct {
	step *step.Step
	host string
}

// summary is the step's json.
type summary struct {
	Address netip.Addr `json:"address"`
	Sent    int        `json:"sent"`
}

// Compile implements [step.Kind].
func (k Kind) Compile(c *step.Compiler, stepAt step.Path, s *step.Step, spec step.Spec) step.Sender {
	at := stepAt.To("ping", "host")
	c.RefuseOtherKeys(stepAt, "ping", spec)
	name, port, err := transport.SplitAddress(c.FixedText(at, k.Host))
	literal, notLiteral := netip.ParseAddr(name)
	switch {
	case err != nil || port != "":
		c.Problemf(at, "ping needs a name or an address, with no scheme, port or path, such as host: gateway.example.com")
	case strings.Contains(name, "%"):
		c.Problemf(at, "ping takes no address with a zone; use one that is not link-local")
	case notLiteral == nil && !transport.IsOneHost(literal.Unmap()):
		c.Problemf(at, "%s is not the address of one host; name the host that is to answer", name)
	}

	s.Method = "PING"
	s.ShownURL = name
	s.Permit.Ground = guard.SafeMethod
	s.Permit.Origin = guard.Origin{Scheme: "icmp", Address: net.JoinHostPort(name, "")}
	s.Server = s.Permit.Origin
	c.IfStatusIsRead = &step.Problem{
		Path:    stepAt.To("expect"),
		Message: "a ping step has no status or headers; it passes if the host replies, and can expect duration, json.address or json.sent",
	}
	c.Journey.Pings = true
	return &sender{step: s, host: name}
}

func (s *sender) Preview(_ context.Context, r *step.Run) error {
	s.announce(r)
	return nil
}

// announce writes what is about to be sent to the transcript.
func (s *sender) announce(r *step.Run) {
	if r.Transcript == nil {
		return
	}
	dialer := r.Journey.Dialer
	if dialer.Proxy != "" && dialer.Proxy != transport.NoProxy {
		r.Transcript.Remark("A proxy cannot carry a ping, so this one goes straight to the host.")
	}
	if instead := transport.HostOf(dialer.AddressOf(s.step.Server.Address)); instead != s.host {
		r.Transcript.Remark(s.host + " is reached at " + instead + ".")
	}
	r.Transcript.Sent(fmt.Sprintf("ICMP echo request to %s, up to %d times", s.host, transport.PingTries), nil, nil)
}

func (s *sender) Send(ctx context.Context, r *step.Run, out *report.Step) (step.Reply, error) {
	r.LeaveFor(s.step)
	r.StartTimer()
	s.announce(r)
	admitted, route := r.AdmitConnection(s.step.Permit)
	echo, err := route.Ping(ctx, admitted, &out.Timings)
	r.Latest.Peer.Address = netip.AddrPortFrom(echo.Address, 0)
	if err != nil {
		return step.Reply{}, s.explain(r, echo, err)
	}
	r.StopTimerAt(echo.RoundTrip) // the wait for a request that was lost says nothing of how far away the host is

	body, _ := json.Marshal(summary{echo.Address, echo.Sent}) // a plain struct always encodes
	r.Transcript.Received("echo reply", nil, body)
	a := &answer.Answer{Body: body}
	r.NoteSummary(a)
	return step.Reply{Answer: a}, nil
}

// CheckReply has nothing to add: a reply has no status.
func (s *sender) CheckReply(*step.Run, *answer.Answer) error { return nil }

// explain words a failure to reach the host. It leaves a failed lookup, and probe's own trouble, to the run.
func (s *sender) explain(r *step.Run, echo transport.Echo, err error) error {
	if !echo.Address.IsValid() || host.IsLack(err) || errors.Is(err, transport.ErrPingForbidden) {
		return err
	}
	peer := echo.Address.String()
	if peer != s.host {
		peer = s.host + " at " + peer
	}
	if report.IsTimeout(err) {
		return report.Errorf(report.Connect, "no reply from %s to %s %s",
			peer, humanize.Count(echo.Sent, "ping"), r.Within(r.Journey.Dialer.ConnectTimeout))
	}
	return report.Errorf(report.Connect, "cannot ping %s: %v", peer, err)
}
