package config

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/formats/hostpattern"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/lazyregexp"
)

// A resource is compiled in probe's own memory, so what its references and its matrix may grow to is limited.
const (
	mostResourceValues = 200_000
	mostResourceText   = 16 << 20
)

// tenant is all that a resource is read with. The readers have nothing else: no environment, no files and no other document.
type tenant struct {
	limits
	namespace, resource string
	secrets             map[string]map[string][]byte
	inherited           settings
	// inserted counts the bytes that its ${…} have stood for.
	inserted int
	// isIncomplete says that a part of it was refused unread, so that further errors would mislead.
	isIncomplete bool
}

func (c *Config) tenantOf(r Resource) *tenant {
	allowed := c.Cluster.allowanceOf(r.Namespace)
	t := &tenant{limits: allowed.limits, namespace: r.Namespace, resource: r.FullName(), secrets: r.Secrets, inherited: c.Cluster.inherited}
	t.inherited.every = max(t.inherited.every, t.every)
	t.inherited.spec.Timeout = min(t.inherited.spec.Timeout, t.timeout)
	t.inherited.spec.MaxBody = min(defaultLimits.maxBody, t.maxBody)
	if c.Cluster.isUnfenced {
		return t
	}
	t.inherited.spec.Fence = &checks.Fence{
		Owner:         r.Namespace,
		Domain:        r.Namespace + ".svc." + c.Cluster.Domain,
		Servers:       forNamespace(allowed.servers, r.Namespace),
		Claimed:       c.Cluster.claims(r, allowed),
		AllowNetworks: allowed.allowNetworks,
		DenyNetworks:  allowed.denyNetworks,
		OwnPorts:      portsOf(c.Listen.Admin, c.Listen.Public),
	}
	return t
}

// forResources picks what resources take from defaults. It names each setting, so that a new one is not passed on unasked.
func (s settings) forResources() settings {
	picked := builtIn
	picked.every, picked.zone = s.every, s.zone
	picked.rule, picked.flappingOff, picked.certificateNotice = s.rule, s.flappingOff, s.certificateNotice
	picked.spec.Timeout, picked.spec.ConnectTimeout, picked.spec.TLSTimeout = s.spec.Timeout, s.spec.ConnectTimeout, s.spec.TLSTimeout
	picked.spec.RootCAs = s.spec.RootCAs
	return picked
}

func forNamespace(patterns []string, namespace string) []string {
	var filled []string
	for _, pattern := range patterns {
		filled = append(filled, strings.ReplaceAll(pattern, namespacePlaceholder, namespace))
	}
	return filled
}

// claims lists the hosts and ports of a namespace's routes that count as its own. A route can claim any host, so none counts
// that could stand for a Service, a pod or an address.
func (c *Cluster) claims(r Resource, allowed allowance) []string {
	patterns := forNamespace(allowed.routeHosts, r.Namespace)
	claimed := map[string]bool{}
	for _, claim := range r.Hosts {
		host, port, err := net.SplitHostPort(claim)
		ports := []string{port}
		if err != nil { // it has no port
			host, ports = claim, []string{"80", "443"}
		}
		host = strings.ToLower(strings.TrimSuffix(host, "."))
		for _, port := range ports {
			isListed := slices.ContainsFunc(patterns, func(pattern string) bool { return hostpattern.Matches(pattern, host, port) })
			if c.mayBeClaimed(host) && (isListed || !allowed.limitsRoutes) {
				claimed[net.JoinHostPort(host, port)] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(claimed))
}

func (c *Cluster) mayBeClaimed(host string) bool {
	_, notLiteral := netip.ParseAddr(host)
	isInternal := strings.HasSuffix("."+host, "."+c.Domain) || strings.HasSuffix(host, ".svc")
	return dnsName.MatchString(host) && strings.Contains(host, ".") && notLiteral != nil && !isInternal
}

func portsOf(listeners ...string) (ports []uint16) {
	for _, address := range listeners {
		_, text, _ := net.SplitHostPort(address) // one that is off has no port
		if port, err := strconv.ParseUint(text, 10, 16); err == nil && port > 0 {
			ports = append(ports, uint16(port))
		}
	}
	return ports
}

// overLimit ends a message about a value that is beyond one of kubernetes.limits.
func (t *tenant) overLimit(key string, limit any) string {
	return fmt.Sprintf("the limit in %s is %v; keep to that, or ask whoever runs probe to change kubernetes.limits.%s",
		t.namespace, limit, key)
}

// mayCompile reports where a journey goes beyond the limits, and whether it is worth compiling.
func (t *tenant) mayCompile(o *object, j Journey, spec checks.Spec) bool {
	if interval := j.Schedule.Interval(); interval < t.every {
		at := o.at("every")
		if j.Schedule.IsCron() {
			at = o.at("cron")
		}
		at.problemf("it runs every %s, and %s",
			humanize.Duration(interval), t.overLimit("every", humanize.Duration(t.every)))
	}
	if spec.Timeout > t.timeout {
		o.at("timeout").problemf("timeout is %s, and %s",
			humanize.Duration(spec.Timeout), t.overLimit("timeout", humanize.Duration(t.timeout)))
	}
	if spec.MaxBody > t.maxBody {
		o.at("max_body").problemf("max_body is %d bytes, and %s", spec.MaxBody, t.overLimit("max_body", t.maxBody))
	}
	steps := len(spec.Steps) + len(spec.Cleanup)
	for _, s := range spec.Steps {
		if page, isPage := s.Protocol.(checks.Browser); isPage {
			steps += len(page.Requests)
		}
	}
	if steps > t.steps {
		o.at("steps").problemf("it has %d steps, and %s", steps, t.overLimit("steps", t.steps))
	}
	return steps <= t.steps && !t.isIncomplete
}

// resourceSubstitution is substitution with one more group, for a Secret.
var resourceSubstitution = lazyregexp.New(strings.TrimSuffix(substitution.String(), `)\}`) + `|(secret:[^}]*))\}`)

// readSecret gives what secret:NAME/KEY stands for.
func (v value) readSecret(reference string) (string, bool) {
	t := v.tenant
	name, key, _ := strings.Cut(strings.TrimPrefix(reference, "secret:"), "/")
	if !dnsName.MatchString(name) || key == "" || strings.Contains(key, "/") {
		v.problemf("a Secret is written ${secret:NAME/KEY}, and is always one of %s", t.namespace)
		return "", false
	}
	keys, exists := t.secrets[name]
	content, hasKey := keys[key]
	switch {
	case !exists:
		v.problemf(`%s has no Secret named %s with the label %s: "true"; make it, or label it`, t.namespace, name, SecretLabel)
	case !hasKey:
		v.problemf("the Secret %s has no key %q; add it, or check the spelling", name, humanize.Cut(key, 60))
	}
	v.lacksSecret = v.lacksSecret || !hasKey
	return strings.TrimRight(string(content), "\r\n"), hasKey
}

// plainSecretKeys are read as plain text and never shown. In a template, a Secret keeps a mark by which it is hidden.
var plainSecretKeys = []string{"ca", "cert", "key", "bearer"}

// wouldShowSecret reports a Secret in a value that results and errors show, such as the name of a step.
func (v value) wouldShowSecret(inserted string) bool {
	if v.tenant == nil || !strings.HasPrefix(inserted, "secret:") || slices.Contains(plainSecretKeys, v.key) {
		return false
	}
	v.spoilf("%s cannot come from a Secret, since probe shows it; write it out", v.key)
	v.tenant.isIncomplete = true
	return true
}

// isOvergrown counts inserted bytes, and reports a resource whose references stand for too much.
func (v value) isOvergrown(inserted int) bool {
	t := v.tenant
	if t == nil {
		return false
	}
	t.inserted += inserted
	if t.inserted <= mostResourceText && v.expanded <= mostResourceValues {
		return false
	}
	t.isIncomplete = true
	v.spoilf("with its matrix and its Secrets filled in, this resource is too large; make it smaller, or split it")
	return true
}

// noFiles is the files that a resource can read.
type noFiles struct{}

func (noFiles) Locate(string) string { return "" }

func (noFiles) Read(string) ([]byte, error) {
	return nil, errors.New("a resource cannot read probe's files; put the text in a Secret, and write ${secret:NAME/KEY}")
}
