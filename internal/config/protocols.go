package config

import (
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/probe/probe/checks"
)

type protocolKey struct {
	key, description, example string
	read                      func(*object) checks.Protocol
}

// protocols has a reader for each key that makes a step something other than plain HTTP, and that a verify may have too.
var protocols = []protocolKey{
	{"graphql", "A query may run; a mutation needs dry_run.", `{url: /graphql, query: "{ shop { name } }"}`, readGraphQL},
	{"grpc", "A health check, or a unary call.", `{address: "shop.example.com:443", health: true}`, readGRPC},
	{"websocket", "Sending needs read_only.", "{url: wss://shop.example.com/prices}", readWebSocket},
	{"tcp", "Sending needs read_only.", `{address: "shop.example.com:25"}`, readTCP},
	{"tls", "A handshake, which verifies the certificate.", "{address: shop.example.com}", readHandshake},
	{"dns", "A lookup.", "{name: shop.example.com}", readDNS},
	{"ping", "An ICMP echo. It needs Linux.", "{host: gateway.example.com}", readPing},
}

func readProtocol(step *object, protocols []protocolKey) (protocol checks.Protocol) {
	var previous string
	for _, p := range protocols {
		v := step.get(p.key, mapping, p.description)
		if !v.present() {
			continue
		}
		if previous != "" {
			v.problemf("a step speaks one protocol, but this one has %s and %s; make it two steps", previous, p.key)
		}
		previous = p.key
		if v.isText() {
			v.spoilf("%s must be a mapping, such as %[1]s: %s", p.key, p.example)
		}
		misplaced := false
		v.object(p.key, func(o *object) {
			protocol = p.read(o)
			misplaced = o.refuseMisplaced()
		})
		if misplaced || v.spoiled[v.node] {
			protocol = nil
			step.spoiled[step.node] = true
			for _, e := range step.members {
				step.spoiled[e.node] = true // with the protocol missing, further errors would mislead
			}
		}
	}
	return protocol
}

// refuseMisplaced names the right place for a key of the step or the journey that stands under a protocol.
func (o *object) refuseMisplaced() (found bool) {
	for _, e := range o.members {
		switch {
		case slices.Contains(o.known, e.key):
			continue
		case o.what == "tls" && slices.Contains([]string{"ca", "cert", "key", "server_name", "insecure", "warn_days"}, e.key):
			e.name.problemf("tls.%s belongs on the journey or under defaults; on a step, tls is a handshake with an address", e.key)
		case slices.Contains([]string{"headers", "auth", "read_only", "dry_run", "expect", "capture", "json_schema", "poll"}, e.key):
			e.name.problemf("%s belongs to the step; put it beside %s, not under it", e.key, o.what)
		default:
			continue
		}
		o.known = append(o.known, e.key)
		found = true
	}
	return found
}

func readGraphQL(o *object) checks.Protocol {
	query := o.get("query", scalar|required, "The document.")
	document := query.template()
	if query.present() && strings.HasPrefix(query.node.Value, "${file:") {
		document = checks.Insert("", query.text()) // a query in a file is no secret
	}
	return checks.GraphQL{
		URL:       o.get("url", scalar|required, "The endpoint.").template(),
		Query:     document,
		Variables: o.get("variables", dictionary, "They may hold templates.").jsonDocument(),
		Operation: o.get("operation", scalar, "One of several in the document.").name(),
	}
}

func readGRPC(o *object) checks.Protocol {
	method := o.get("method", scalar, "Instead of health.", "shop.v1.Pricing/GetPrice")
	health := o.get("health", scalar, "A service's name, or true for the whole server.", "true")
	o.oneOf(method, health)
	call := checks.GRPC{
		Address:     readAddress(o),
		Plaintext:   o.get("plaintext", scalar, "Without TLS.", "true").boolean(false),
		Method:      method.name(),
		HealthOf:    strings.TrimSpace(health.text()),
		Request:     o.get("request", dictionary, "The message's fields.").jsonDocument(),
		Descriptors: o.get("descriptors", scalar, "The path of a descriptor set. Without it, reflection is used.").fileContent(),
		Status:      each(o.get("status", scalars, "The acceptable codes.", "OK", "NOT_FOUND"), value.name),
	}
	switch {
	case health.isOn():
		call.HealthOf = ""
	case health.isOff() && health.word() != "none": // a service can be named none
		health.problemf("health is true, or a service's name; to call something else, give a method in its place")
	}
	return call
}

func readWebSocket(o *object) checks.Protocol {
	message := func(v value) checks.Text {
		if v.isText() {
			return v.template()
		}
		return v.jsonDocument()
	}
	return checks.WebSocket{
		URL:          o.get("url", scalar|required, "A ws or wss URL, or a path under base_url.").template(),
		Subprotocols: each(o.get("subprotocols", scalars, "Offered to the server."), value.name),
		Send:         each(o.get("send", anything, "Messages: texts, or mappings that are sent as JSON."), message),
		Until:        readUntil(o),
	}
}

func readTCP(o *object) checks.Protocol {
	send := o.get("send", scalar, "Text to send.")
	if send.present() && send.node.Style&yaml.DoubleQuotedStyle == 0 && strings.HasSuffix(send.node.Value, `\n`) {
		send.problemf(`YAML reads \r and \n as a line end only in double quotes; write it like send: "PING\r\n"`)
	}
	return checks.TCP{
		Address: readAddress(o),
		TLS:     o.get("tls", scalar, "With TLS.", "true").boolean(false),
		Send:    send.template(),
		Until:   readUntil(o),
	}
}

func readHandshake(o *object) checks.Protocol { return checks.TLS{Address: readAddress(o)} }

func readDNS(o *object) checks.Protocol {
	return checks.DNS{
		Name:   o.get("name", scalar|required, "The whole name.").template(),
		Type:   o.get("type", scalar, "The default is A.", "A", "AAAA", "CNAME", "MX", "NS", "PTR", "SRV", "TXT").name(),
		Server: o.get("server", scalar, "The default is the system's first.").template(),
		TCP:    o.get("tcp", scalar, "Instead of UDP.", "true").boolean(false),
		Rcode:  o.get("rcode", scalar, "The code expected.", "NXDOMAIN").name(),
	}
}

func readPing(o *object) checks.Protocol {
	return checks.Ping{Host: o.get("host", scalar|required, "A name or an address, without a port.").template()}
}

func readAddress(o *object) checks.Text {
	return o.get("address", scalar|required, "A host and port.").template()
}

func readUntil(o *object) checks.Text {
	return o.get("until", scalar, "A CEL condition that ends the reading.").template()
}
