package simulation

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const slowAfter = 700 * time.Millisecond

var routingKey = strings.Repeat("k", 32)

// names counts how often things have been renamed. An endpoint's paths stay, so the shops know its journeys throughout.
type names struct {
	journeys, services map[*endpoint]int
	notifiers          int
}

func (n names) journey(e *endpoint, sku string) string {
	return fmt.Sprintf("journey%d%s-%s", e.id, strings.Repeat("x", n.journeys[e]), sku)
}

func (n names) service(e *endpoint, sku string) string {
	name := fmt.Sprintf("service%d%s", e.id, strings.Repeat("x", n.services[e]))
	if e.serviceEach {
		return name + "-" + sku
	}
	return name
}

func (n names) notifier(id int) string {
	return fmt.Sprintf("notifier%d%s", id, strings.Repeat("x", n.notifiers))
}

// everySKU stands for all of an endpoint's journeys.
const everySKU = -1

// subject is a journey or a service, under any of its names.
type subject struct {
	*endpoint
	sku int
}

func (s subject) overlaps(other subject) bool {
	return s.endpoint == other.endpoint && (s.sku == other.sku || s.sku == everySKU || other.sku == everySKU)
}

func (s subject) String() string {
	if s.sku == everySKU {
		return s.endpoint.String()
	}
	return fmt.Sprintf("%s, sku %d", s.endpoint, s.sku)
}

var namePattern = regexp.MustCompile(`^(?:journey|service)(\d+)x*(?:-(\d+))?$`)

// named returns the zero subject for a name that no config had.
func (p *plan) named(name string) subject {
	parts := namePattern.FindStringSubmatch(name)
	if parts == nil {
		return subject{}
	}
	id, _ := strconv.Atoi(parts[1])
	sku, err := strconv.Atoi(parts[2])
	if err != nil {
		sku = everySKU
	}
	return subject{p.endpoints[id], sku}
}

func (e *endpoint) services() []subject {
	if !e.serviceEach {
		return []subject{{e, everySKU}}
	}
	all := make([]subject, e.journeys)
	for sku := range all {
		all[sku] = subject{e, sku}
	}
	return all
}

func (e *endpoint) skus() []string {
	skus := make([]string, e.journeys)
	for i := range skus {
		skus[i] = strconv.Itoa(i)
	}
	return skus
}

// Hosts have the seed in their names, since package checks keeps some things by host for the whole process.
func (p *plan) host(role string, id int) string {
	return fmt.Sprintf("%s-%d.seed-%d.test", role, id, p.seed)
}

func (p *plan) podHost(e *endpoint, pod int) string { return p.host(fmt.Sprint("pod-", e.id), pod) }

type yaml struct{ strings.Builder }

func (y *yaml) line(text string) { y.WriteString(text + "\n") }

// config writes the plan as a user would.
func (p *plan) config(n names) string {
	var y yaml
	y.line("listen: {admin: off, public: off}")
	y.line("storage: {path: data/probe.db}")
	if hasWrites(p.seed) {
		y.line("safety: {allow_undo: true}")
	}
	if p.controls {
		y.line("controls: [http://" + p.host("control", 0) + "/]")
	}
	y.line("notifiers:")
	var notifiers []string
	for id := range p.notifiers {
		notifiers = append(notifiers, n.notifier(id))
		y.line(fmt.Sprintf("  - {name: %s, webhook: {url: 'http://%s/'}}", n.notifier(id), p.host("inbox", id)))
	}
	notifiers = append(notifiers, n.notifier(p.pagerID()))
	y.line(fmt.Sprintf("  - {name: %s, pagerduty: {url: 'http://%s/', routing_key: %s}}",
		n.notifier(p.pagerID()), p.host("pager", 0), routingKey))
	if p.reminders {
		y.line("routes: [{notifiers: [" + strings.Join(notifiers, ", ") + "], remind: 1m}]")
	}
	for _, e := range p.endpoints {
		y.line("---")
		p.writeServices(&y, e, n)
		p.writeJourneys(&y, e, n)
	}
	return y.String()
}

func (p *plan) writeServices(y *yaml, e *endpoint, n names) {
	y.line("services:")
	for _, s := range e.services() {
		y.line("  - name: " + n.service(e, strconv.Itoa(s.sku)))
		if e.dependsOn != nil {
			y.line("    depends_on: [" + n.service(e.dependsOn, "") + "]")
		}
	}
	var urls, addresses []string
	for pod := range e.pods {
		urls = append(urls, "'http://"+p.podHost(e, pod)+":9091/ready'")
		addresses = append(addresses, "'"+p.podHost(e, pod)+":80'")
	}
	if e.pods > 0 {
		y.line("    readiness: {http: {urls: [" + strings.Join(urls, ", ") + "]}}")
	}
	if e.askPods {
		y.line("    pods: {list: [" + strings.Join(addresses, ", ") + "]}")
	}
}

func (p *plan) writeJourneys(y *yaml, e *endpoint, n names) {
	head := func(sku string) {
		y.line("  - name: " + n.journey(e, sku))
		y.line("    service: " + n.service(e, sku))
		y.line("    base_url: http://" + p.host("shop", e.shop.id))
		y.line(fmt.Sprintf("    every: %s\n    timeout: %s\n    slow: %s", e.every, e.timeout, slowAfter))
		if e.writes {
			writeCleanup(y, e, sku)
		}
	}
	if !e.sharedSteps {
		y.line("journeys:")
		head("${matrix.sku}")
		y.line("    matrix: {sku: [" + strings.Join(e.skus(), ", ") + "]}")
		writeSteps(y, e, "${matrix.sku}")
		return
	}
	y.line(fmt.Sprint("shared_steps:\n  - name: steps", e.id))
	writeSteps(y, e, "${with.sku}")
	y.line("journeys:")
	for _, sku := range e.skus() {
		head(sku)
		y.line(fmt.Sprintf("    steps: [{use: steps%d, with: {sku: %s}}]", e.id, sku))
	}
}

func writeSteps(y *yaml, e *endpoint, sku string) {
	y.line("    steps:")
	if e.login {
		y.line("      - {method: POST, url: '" + e.accountPath(sku) + "/login', read_only: signs in, capture: {token: json.token}}")
	}
	if e.writes {
		y.line(fmt.Sprintf("      - {name: add, method: POST, url: '/%d/%s/add', undone_by: empty%s}", e.id, sku, e.cartKeys()))
	}
	y.line(fmt.Sprintf("      - url: /%d/%s/step", e.id, sku))
	y.line("        expect: json.total > 0")
	if !e.dryRun {
		return
	}
	y.line("        method: POST")
	y.line("        dry_run:")
	y.line("          header: {X-Dry-Run: 'true'}")
	y.line("          proof: json.dry_run == true")
	if !e.verifyEach {
		sku = strconv.Itoa(everySKU)
	}
	if e.verify {
		y.line(fmt.Sprintf("          verify: {url: '/%d/%s/orders', expect: size(json.orders) == 0}", e.id, sku))
	}
}

const sessionKeys = ", headers: {Authorization: 'Bearer {{ vars.token }}'}"

func writeCleanup(y *yaml, e *endpoint, sku string) {
	if e.uuidCart {
		y.line("    vars: {cart: '{{ uuid() }}'}")
	}
	y.line("    cleanup:")
	y.line("      - {name: empty, method: DELETE, url: '" + e.accountPath(sku) + "/empty', proof: json.items == 0" + e.cartKeys() + "}")
	if e.logout {
		y.line("      - {method: POST, url: '" + e.accountPath(sku) + "/logout', read_only: signs out" + sessionKeys + "}")
	}
}

func (e *endpoint) accountPath(sku string) string {
	if e.oneAccount {
		sku = strconv.Itoa(everySKU)
	}
	return fmt.Sprintf("/%d/%s", e.id, sku)
}

// cartKeys are the keys by which a step says whose cart it means, and which.
func (e *endpoint) cartKeys() (keys string) {
	if e.login {
		keys += sessionKeys
	}
	if e.uuidCart {
		keys += ", query: {cart: '{{ vars.cart }}'}"
	}
	return keys
}
