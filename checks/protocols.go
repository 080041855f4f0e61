package checks

import (
	"github.com/probe/probe/checks/internal/expr"
	"github.com/probe/probe/checks/internal/step"
	"github.com/probe/probe/checks/internal/step/dnsstep"
	"github.com/probe/probe/checks/internal/step/graphqlstep"
	"github.com/probe/probe/checks/internal/step/grpcstep"
	"github.com/probe/probe/checks/internal/step/pingstep"
	"github.com/probe/probe/checks/internal/step/tcpstep"
	"github.com/probe/probe/checks/internal/step/websocketstep"
)

// Protocol makes a step speak something other than plain HTTP. It is one of [GraphQL], [GRPC], [WebSocket], [TCP],
// [TLS], [DNS], [Ping] and [Browser].
type Protocol interface {
	kind() step.Kind
}

// GraphQL posts one operation. A query may run; a mutation needs the step's DryRun. An answer with errors fails.
type GraphQL struct {
	URL Text
	// Query is the document. It cannot hold templates, so that what was parsed is what is sent.
	Query Text
	// Variables is a JSON object whose strings may hold templates.
	Variables Text
	// Operation names one of several in Query.
	Operation string
}

func (g GraphQL) kind() step.Kind {
	return graphqlstep.Kind{URL: expr.Text(g.URL), Query: expr.Text(g.Query), Variables: expr.Text(g.Variables), Operation: g.Operation}
}

// GRPC makes one unary call, with the step's Headers as metadata. A health check and a method marked NO_SIDE_EFFECTS
// may run; any other needs the step's ReadOnly or DryRun.
type GRPC struct {
	// Address is a host and port.
	Address   Text
	Plaintext bool
	// Method is package.Service/Method. Without one, the step checks the health of HealthOf, or of the whole server.
	Method, HealthOf string
	// Request is a JSON object whose strings may hold templates.
	Request Text
	// Descriptors is an encoded FileDescriptorSet. Without it, the server is asked by reflection.
	Descriptors []byte
	// Status lists the acceptable codes by name, such as NOT_FOUND. The default is OK.
	Status []string
}

func (g GRPC) kind() step.Kind {
	return grpcstep.Kind{
		Address:     expr.Text(g.Address),
		Plaintext:   g.Plaintext,
		Method:      g.Method,
		HealthOf:    g.HealthOf,
		Request:     expr.Text(g.Request),
		Descriptors: g.Descriptors,
		Status:      g.Status,
	}
}

// WebSocket connects, with the step's Headers and the run's cookies. To send anything it needs the step's ReadOnly.
// The answer is the first message for which Until holds. Without Until it is the first of all, and the step waits for
// one only if something reads it.
type WebSocket struct {
	URL          Text
	Subprotocols []string
	// Send holds text messages. In one that is a JSON object or array, templates are escaped as in a JSON body.
	Send  []Text
	Until Text
}

func (w WebSocket) kind() step.Kind {
	return websocketstep.Kind{URL: expr.Text(w.URL), Subprotocols: w.Subprotocols, Send: internalTexts(w.Send), Until: expr.Text(w.Until)}
}

// TCP connects to a port. To send anything it needs the step's ReadOnly. If something reads the answer, the step
// reads until Until holds. Without Until, it reads until its expectations hold, or the server closes or falls silent.
type TCP struct {
	// Address is a host and port.
	Address     Text
	TLS         bool
	Send, Until Text
}

func (t TCP) kind() step.Kind {
	return tcpstep.Kind{Address: expr.Text(t.Address), TLS: t.TLS, Send: expr.Text(t.Send), Until: expr.Text(t.Until)}
}

// TLS makes a handshake, which verifies the certificate, and sends nothing.
type TLS struct {
	// Address is a host, with a port if that is not 443.
	Address Text
}

func (t TLS) kind() step.Kind { return tcpstep.TLSKind{Address: expr.Text(t.Address)} }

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

func (d DNS) kind() step.Kind {
	return dnsstep.Kind{Name: expr.Text(d.Name), Type: d.Type, Server: expr.Text(d.Server), TCP: d.TCP, Rcode: d.Rcode}
}

// Ping sends up to four ICMP echo requests, past any proxy, and passes on the first reply. It needs Linux, and no
// privilege but a group within net.ipv4.ping_group_range.
type Ping struct {
	// Host is a name or an address, without a port.
	Host Text
}

func (p Ping) kind() step.Kind { return pingstep.Kind{Host: expr.Text(p.Host)} }
