package config

import (
	"crypto/tls"
	"maps"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/fleet/bus"
	"github.com/probe/probe/internal/formats/certpem"
	"github.com/probe/probe/internal/host/loopback"
)

// readFleet needs the location and the storage. It returns nil for a probe that works by itself.
func (s *sections) readFleet(c *Config) (fleet *Fleet) {
	s.single("fleet").object("fleet", func(o *object) {
		role := choice(o.need("role", scalar, "An agent runs journeys. A hub judges and notifies.", "agent"), "", "agent", "hub")
		fleet = &Fleet{Bus: bus.Options{IsHub: role == "hub", Location: c.Location}}
		fleet.Quorum = o.quorum()
		fleet.Locations = o.get("locations", scalars, "The locations that a hub expects. The default is all that it hears.").distinctNames()
		if role == "agent" && !s.single("location").present() {
			o.problemf("an agent needs a location; add one at the top level, such as location: eu-west")
		}
		if quorum := o.lookUp("quorum"); role == "agent" && quorum.present() {
			quorum.warnf("only a hub reads fleet.quorum, so it does nothing on an agent; set it on the hub")
		}
		fleet.readServers(o, role)
		fleet.readCredentials(o)
		fleet.readTLS(o)
		if fleet.Bus.Listen != "" {
			fleet.Bus.Folder = c.Storage.Path + "-nats"
		}
		if c.Location != "" && !fleet.expects(c.Location) {
			o.lookUp("locations").problemf("locations leaves out this probe's own, %q; add it", c.Location)
		}
	})
	return fleet
}

func (o *object) quorum() alerting.Quorum {
	v := o.get("quorum", scalar, "At how many locations a journey must fail to page. The default is majority.",
		"majority", "all", "any", "2")
	word := alerting.Quorum(v.word())
	if !v.present() || slices.Contains([]alerting.Quorum{alerting.Majority, alerting.AllLocations, alerting.AnyLocation}, word) {
		return word
	}
	count, err := strconv.Atoi(v.word())
	if err != nil || count < 1 {
		v.spoilf("quorum must be majority, all, any, or a count of locations such as 2, not %s", v.typed())
		return ""
	}
	return alerting.Quorum(strconv.Itoa(count))
}

func (v value) distinctNames() (names []string) {
	for _, item := range v.list() {
		if name := item.name(); name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

func (f *Fleet) readServers(o *object, role string) {
	urls := o.get("url", scalars, "A hub's listen, or the servers of a NATS cluster.", "nats://hub.example.com:4222")
	listen := o.get("listen", scalar, "Runs a NATS server inside this hub.", "127.0.0.1:4222")
	switch {
	case role == "agent" && listen.present():
		listen.problemf("only a hub can listen; give an agent the hub's address, such as url: nats://hub.example.com:4222")
	case role == "agent":
		o.reportIfMissing(urls, "nats://hub.example.com:4222")
	case role == "hub":
		o.oneOf(listen, urls)
	}
	if _, ok := hostBeforePort(listen.word()); listen.present() && !ok {
		listen.spoilf("listen must be a host and port such as 127.0.0.1:4222, not %s", listen.typed())
	}
	f.Bus.Listen = listen.word()
	for _, v := range urls.list() {
		for text := range strings.SplitSeq(v.text(), ",") { // as NATS's own tools take them
			f.Bus.URLs = append(f.Bus.URLs, v.natsURL(strings.TrimSpace(text)))
		}
	}
	if urls.present() && len(f.Bus.URLs) == 0 {
		urls.problemf("url is empty; give it a server, such as nats://hub.example.com:4222")
	}
}

// natsURL does not quote the text, which may hold a password.
func (v value) natsURL(text string) string {
	if !strings.Contains(text, "://") {
		text = "nats://" + text
	}
	u, err := url.Parse(text)
	switch {
	case err != nil || u.Hostname() == "" || u.Scheme != "nats" && u.Scheme != "tls" || strings.Trim(u.Path, "/") != "" || u.RawQuery != "":
		v.spoilf("url must be a NATS server's address, such as nats://hub.example.com:4222")
		return ""
	case u.User != nil:
		v.spoilf("url must not hold credentials, since probe shows it; move them to token or creds")
		return ""
	case u.Port() == "":
		u.Host = net.JoinHostPort(u.Hostname(), "4222")
	}
	return u.Scheme + "://" + u.Host
}

func (f *Fleet) readCredentials(o *object) {
	token := o.get("token", scalar, "The fleet's shared token, or this location's own.", "${FLEET_TOKEN}")
	creds := o.get("creds", scalar, "Instead of token: the path of a NATS credentials file.", "probe.creds")
	agents := o.get("agents", dictionary, "With listen: a token for each location, which lets an agent speak for that one alone.")
	f.Bus.Token = token.secret()
	f.Bus.CredsFile = creds.path()
	for _, e := range agents.entries() {
		f.addAgent(e)
	}
	listens := o.lookUp("listen").present()
	switch {
	case listens && creds.present():
		creds.problemf("creds is for a NATS cluster; with listen, use token or agents")
	case !listens && agents.present():
		agents.problemf("agents goes with listen; a NATS cluster has its users in its own config")
	case listens && len(f.Bus.AgentTokens) > 0:
	case creds.present():
		o.oneOf(token, creds)
	default:
		o.reportIfMissing(token, `"${FLEET_TOKEN}"`)
	}
}

func (f *Fleet) addAgent(e entry) {
	token := e.secret()
	isTaken := token == f.Bus.Token || slices.Contains(slices.Collect(maps.Values(f.Bus.AgentTokens)), token)
	if token != "" && isTaken {
		e.problemf("the token of %s is not its own, so others could speak for it; give each location another", e.key)
	}
	if !f.expects(e.key) {
		e.name.problemf("fleet.locations leaves out %q, so it would have no vote; add it there", e.key)
	}
	if f.Bus.AgentTokens == nil {
		f.Bus.AgentTokens = map[string]string{}
	}
	f.Bus.AgentTokens[e.key] = token
}

func (f *Fleet) readTLS(o *object) {
	listen := o.lookUp("listen")
	block := o.get("tls", mapping, "Certificates. A connection beyond loopback always uses TLS.")
	block.object("fleet.tls", func(o *object) {
		settings := readFleetTLS(o, listen.present())
		f.Bus.TLS = func() (*tls.Config, error) { return settings.Clone(), nil }
	})
	host, isAddress := hostBeforePort(f.Bus.Listen)
	if isAddress && !loopback.Is(host) && !block.present() && !o.hasMisspelt("tls") {
		listen.problemf(`a fleet that listens beyond loopback needs TLS; add tls: {cert: "${file:tls.crt}", key: "${file:tls.key}"}`)
	}
}

func readFleetTLS(o *object, isServer bool) *tls.Config {
	ca := o.get("ca", scalar, "PEM certificates to trust instead of the system's. With listen, agents must show one of theirs.",
		"${file:ca.pem}")
	cert := o.get("cert", scalar, "A PEM certificate chain: the server's with listen, and otherwise the client's.", "${file:tls.crt}")
	key := o.get("key", scalar, "Its PEM key.", "${file:tls.key}")
	name := o.get("server_name", scalar, "Asked for and verified in place of the url's host.")
	insecure := o.get("insecure", scalar, "Accepts any certificate.", "true")

	settings := &tls.Config{MinVersion: tls.VersionTLS12, ServerName: name.name()}
	if settings.InsecureSkipVerify = insecure.boolean(false); settings.InsecureSkipVerify && !isServer {
		insecure.warnf("with insecure, whoever can intercept the connection gets the fleet's token; trust the server with ca instead")
	}
	if isServer || cert.present() || key.present() {
		o.reportIfMissing(cert, `"${file:tls.crt}"`)
		o.reportIfMissing(key, `"${file:tls.key}"`)
	}
	if cert.present() && key.present() {
		settings.Certificates = []tls.Certificate{*readIdentity(cert, key)}
	}
	if !ca.present() {
		return settings
	}
	pool, err := certpem.Pool(ca.text(), "ca.pem")
	if err != nil {
		ca.problemf("%v", err)
	}
	if isServer {
		settings.ClientCAs, settings.ClientAuth = pool, tls.RequireAndVerifyClientCert
	} else {
		settings.RootCAs = pool
	}
	return settings
}
