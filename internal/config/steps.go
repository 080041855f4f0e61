package config

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"gopkg.in/yaml.v3"

	"github.com/probe/probe/checks"
)

// protocols has a reader for each key that makes a step something other than plain HTTP.
var protocols = []struct {
	key, example string
	read         func(*object) checks.Protocol
}{
	{"graphql", `{url: /graphql, query: "{ shop { name } }"}`, readGraphQL},
	{"grpc", `{address: "shop.example.com:443", health: true}`, readGRPC},
	{"websocket", "{url: wss://shop.example.com/prices}", readWebSocket},
	{"tcp", `{address: "shop.example.com:25"}`, readTCP},
	{"tls", "{address: shop.example.com}", readHandshake},
	{"dns", "{name: shop.example.com}", readDNS},
}

func readStep(v value) checks.Step {
	var step checks.Step
	if v.describe() == "text" {
		v.spoilf("a step is a mapping; write - url: followed by the URL")
	}
	v.object("a step", func(o *object) {
		step = readRequest(o)
		readDeclaration(o, &step)
		o.get("use") // named among the keys, though a step that has it never gets here
		spoilIfMisspelt(o, step)
	})
	return step
}

// readVerify is nil if the key is absent.
func readVerify(v value) *checks.Step {
	if !v.present() {
		return nil
	}
	if v.describe() != "a mapping" {
		v.spoilf(`verify is one step, such as verify: {url: "/orders?customer=probe", expect: size(json.orders) == 0}`)
	}
	if use := v.member("use"); use.present() {
		use.problemf("verify cannot use shared steps; write its one step here, or share it with a YAML anchor")
		v.spoiled[v.node] = true
	}
	if v.spoiled[v.node] {
		return nil
	}
	var step checks.Step
	v.object("verify", func(o *object) {
		step = readRequest(o)
		// The compiler says why these are refused. They are not offered among the keys.
		if o.member("read_only").present() || o.member("dry_run").present() {
			readDeclaration(o, &step)
		}
		spoilIfMisspelt(o, step)
	})
	return &step
}

// readRequest reads all of a step but its claim to write nothing.
func readRequest(o *object) checks.Step {
	step := checks.Step{
		Name:        o.get("name").name(),
		Protocol:    readProtocol(o),
		Method:      o.get("method").text(),
		URL:         o.get("url").template(),
		Query:       o.get("query").parameters(),
		Headers:     o.get("headers").parameters(),
		Auth:        o.get("auth").auth(),
		JSON:        o.get("json").jsonDocument(),
		Form:        o.get("form").parameters(),
		Multipart:   o.get("multipart").parts(),
		Body:        o.get("body").template(),
		NoRedirects: !o.get("follow_redirects").boolean(true),
		Status:      o.get("status").statuses(),
		JSONSchema:  o.get("json_schema").jsonSchema(),
		Expect:      each(o.get("expect"), value.template),
		Capture:     o.get("capture").fields(),
	}
	o.get("poll").object("poll", func(o *object) {
		step.Poll = &checks.Poll{Until: o.get("until").template(), Every: o.get("every").duration(0, time.Millisecond)}
	})
	return step
}

func readDeclaration(o *object, step *checks.Step) {
	step.ReadOnly = o.get("read_only").text()
	if dryRun := o.get("dry_run"); dryRun.present() {
		step.DryRun = readDryRun(dryRun)
	}
}

// spoilIfMisspelt keeps a step from being said to have no url, when an unknown key may be url or a protocol.
func spoilIfMisspelt(o *object, step checks.Step) {
	if step.URL == "" && step.Protocol == nil && o.hasUnknown() {
		o.spoiled[o.node] = true
	}
}

func readProtocol(step *object) (protocol checks.Protocol) {
	var first string
	for _, p := range protocols {
		v := step.get(p.key)
		if !v.present() {
			continue
		}
		if first != "" {
			v.problemf("a step speaks one protocol, but this one has %s and %s; make it two steps", first, p.key)
		}
		first = p.key
		if v.describe() == "text" {
			v.spoilf("%s must be a mapping, such as %[1]s: %s", p.key, p.example)
		}
		misplaced := false
		v.object(p.key, func(o *object) {
			protocol = p.read(o)
			misplaced = o.refuseMisplaced()
		})
		if misplaced || v.spoiled[v.node] {
			step.spoiled[step.node], protocol = true, nil
			for _, e := range step.members {
				step.spoiled[e.node] = true // without its protocol, whatever else is said of the step could mislead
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
		o.known, found = append(o.known, e.key), true
	}
	return found
}

func readGraphQL(o *object) checks.Protocol {
	query := o.get("query")
	document := query.template()
	if query.present() && strings.HasPrefix(query.node.Value, "${file:") {
		document = checks.Insert("", query.text()) // a query in a file is no secret
	}
	return checks.GraphQL{URL: o.get("url").template(), Query: document, Variables: o.get("variables").jsonDocument(), Operation: o.get("operation").name()}
}

func readGRPC(o *object) checks.Protocol {
	method, health := o.get("method"), o.get("health")
	o.oneOf(method, health)
	call := checks.GRPC{
		Address: o.get("address").template(), Plaintext: o.get("plaintext").boolean(false), Method: method.name(), HealthOf: strings.TrimSpace(health.text()),
		Request: o.get("request").jsonDocument(), Descriptors: o.get("descriptors").fileContent(), Status: each(o.get("status"), value.name),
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
		if v.describe() == "text" {
			return v.template()
		}
		return v.jsonDocument()
	}
	return checks.WebSocket{
		URL: o.get("url").template(), Subprotocols: each(o.get("subprotocols"), value.name), Send: each(o.get("send"), message), Until: o.get("until").template(),
	}
}

func readTCP(o *object) checks.Protocol {
	send := o.get("send")
	if send.present() && send.node.Style&yaml.DoubleQuotedStyle == 0 && strings.HasSuffix(send.node.Value, `\n`) {
		send.problemf(`YAML reads \r and \n as a line end only in double quotes; write it like send: "PING\r\n"`)
	}
	return checks.TCP{Address: o.get("address").template(), TLS: o.get("tls").boolean(false), Send: send.template(), Until: o.get("until").template()}
}

func readHandshake(o *object) checks.Protocol {
	return checks.TLS{Address: o.get("address").template()}
}

func readDNS(o *object) checks.Protocol {
	return checks.DNS{
		Name: o.get("name").template(), Type: o.get("type").name(), Server: o.get("server").template(),
		TCP: o.get("tcp").boolean(false), Rcode: o.get("rcode").name(),
	}
}

var statusClass = regexp.MustCompile(`^[2-5]xx$`)

// statuses expands a class, such as 3xx, and any. It is nil for the default.
func (v value) statuses() []int {
	var all []int
	items := v.list()
	for _, item := range items {
		first, count := 200, 1
		switch word := item.word(); {
		case word == "2xx" && len(items) == 1:
			return nil
		case word == "any":
			count = 400
		case statusClass.MatchString(word):
			first, count = 100*int(word[0]-'0'), 100
		default:
			first = item.integer(200, 200, 599)
		}
		for i := range count {
			all = append(all, first+i)
		}
	}
	return all
}

// jsonSchema takes a schema written in place, or JSON text such as ${file:…} gives.
func (v value) jsonSchema() checks.Text {
	if !v.present() || v.describe() == "text" {
		return checks.Text(v.text())
	}
	return v.jsonValue()
}

var curlUpload = regexp.MustCompile(`^@[\w./-]+\.\w+$`)

func (v value) parts() []checks.Part {
	var parts []checks.Part
	for _, e := range v.entries() {
		for _, item := range e.list() {
			part := checks.Part{Name: e.key}
			if item.describe() == "text" {
				if curlUpload.MatchString(item.node.Value) {
					item.problemf("an upload is written {file: %s}; to send this text, write {content: %s}", item.node.Value[1:], item.typed())
				}
				part.Content = item.template()
			} else {
				item.object("a part", func(o *object) { readPart(o, &part) })
			}
			parts = append(parts, part)
		}
	}
	return parts
}

func readPart(o *object, part *checks.Part) {
	content, file := o.get("content"), o.get("file")
	o.oneOf(content, file)
	part.Content, part.Filename, part.ContentType = content.template(), o.get("filename").name(), o.get("content_type").name()
	if file.present() {
		part.Content, part.Filename = checks.Insert("", string(file.fileContent())), cmp.Or(part.Filename, filepath.Base(file.text()))
	}
}

// fileContent reads the file at a path byte for byte, which ${file:…} does not.
func (v value) fileContent() []byte {
	if !v.present() {
		return nil
	}
	if strings.HasPrefix(v.node.Value, "${file:") {
		v.spoilf("%s is the path of a file; leave out the ${file:…}", v.key)
		return nil
	}
	content, err := v.include(v.text())
	if err != nil {
		v.spoilf("cannot read %s: %v", v.key, err)
	}
	return content
}

func readDryRun(v value) *checks.DryRun {
	dryRun := &checks.DryRun{}
	if v.describe() == "text" {
		v.spoilf(`dry_run needs a marker and a proof, such as dry_run: {header: {X-Dry-Run: "true"}, proof: json.dry_run == true}`)
	}
	v.object("dry_run", func(o *object) {
		*dryRun = checks.DryRun{
			Header: o.get("header").fields(), Query: o.get("query").fields(), Form: o.get("form").fields(),
			JSON: o.get("json").jsonDocument(), Proof: o.get("proof").template(), Verify: readVerify(o.get("verify")),
		}
	})
	return dryRun
}
