package transport

import (
	"context"

	"github.com/miekg/dns"

	"github.com/probe/probe/checks/internal/guard"
	"github.com/probe/probe/checks/internal/report"
)

// As resolvers do, a question is asked again if no packet comes back.
const (
	dnsTries      = 3
	dnsPacketSize = 1232
)

// Question is a DNS lookup. The message is built here, so that it cannot be anything else, such as an update.
type Question struct {
	// Name ends with a dot.
	Name string
	Type uint16
	// TCP skips UDP, which is otherwise tried first.
	TCP bool
}

// Ask puts a question to a DNS server, within the connect timeout for each of UDP and TCP.
func (d *Dialer) Ask(ctx context.Context, server guard.Connection, q Question) (*dns.Msg, error) {
	to, err := server.Origin()
	if err != nil {
		return nil, err
	}
	if err := d.admit(to); err != nil {
		return nil, err
	}
	d = d.toward(to)
	address := d.AddressOf(to.Address)
	reply, err := d.ask(ctx, address, new(dns.Msg).SetQuestion(q.Name, q.Type).SetEdns0(dnsPacketSize, false), q.TCP)
	predatesEDNS := err == nil && reply.IsEdns0() == nil && (reply.Rcode == dns.RcodeFormatError || reply.Rcode == dns.RcodeNotImplemented)
	if predatesEDNS {
		return d.ask(ctx, address, new(dns.Msg).SetQuestion(q.Name, q.Type), q.TCP)
	}
	return reply, err
}

func (d *Dialer) ask(ctx context.Context, address string, question *dns.Msg, onlyTCP bool) (*dns.Msg, error) {
	if !onlyTCP {
		client := &dns.Client{Timeout: d.ConnectTimeout / dnsTries, Dialer: d.netDialer()}
		reply, err := exchangeDNS(ctx, client, address, question, dnsTries)
		if reply == nil || !reply.Truncated {
			return reply, err
		}
	}
	return exchangeDNS(ctx, &dns.Client{Net: "tcp", Timeout: d.ConnectTimeout, Dialer: d.netDialer()}, address, question, 1)
}

// exchangeDNS makes all its tries on one socket, so that a late answer to the first still counts.
func exchangeDNS(ctx context.Context, client *dns.Client, address string, question *dns.Msg, tries int) (*dns.Msg, error) {
	conn, err := client.DialContext(ctx, address)
	if err != nil {
		return nil, err
	}
	defer func() { _ = conn.Close() }()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })() // the library heeds only a deadline
	for try := 1; ; try++ {
		reply, _, err := client.ExchangeWithConnContext(ctx, question, conn)
		if try == tries || !report.IsTimeout(err) || ctx.Err() != nil {
			return reply, err
		}
	}
}
