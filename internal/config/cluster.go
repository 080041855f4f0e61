package config

import (
	"cmp"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/probe/probe/internal/lazyregexp"
)

// Cluster is the kubernetes key: which journeys come from a cluster, and what its namespaces may do.
type Cluster struct {
	// Journeys turns on Journey resources, and Discover annotated Ingresses and HTTPRoutes.
	Journeys, Discover bool
	// Namespaces is empty for all.
	Namespaces          []string
	Kubeconfig, Context string
	// SecretCache is the folder that keeps Secrets across a restart. It may be empty.
	SecretCache string
	// Domain is what the names of Services end in.
	Domain string

	common   allowance
	byTenant map[string]allowance
	// inherited is what resources take from defaults.
	inherited settings
	// isUnfenced is set only by [WithoutLimits].
	isUnfenced bool
}

// IsOn reports whether any journeys come from the cluster. The cluster may be nil.
func (c *Cluster) IsOn() bool { return c != nil && (c.Journeys || c.Discover) }

// Follows reports whether journeys may come from a namespace. The cluster may be nil.
func (c *Cluster) Follows(namespace string) bool {
	return c.IsOn() && (len(c.Namespaces) == 0 || slices.Contains(c.Namespaces, namespace))
}

// allowance is what the resources of one namespace may do.
type allowance struct {
	limits
	// servers and routeHosts are patterns of hosts, in which {namespace} is still to be filled in.
	servers, routeHosts         []string
	limitsRoutes                bool
	allowNetworks, denyNetworks []netip.Prefix
}

type limits struct {
	journeys, matrix, steps int
	every, timeout          time.Duration
	maxBody                 int64
	dryRuns, undo, browsers bool
}

var defaultLimits = limits{
	journeys: 50, matrix: 20, steps: 30, every: 10 * time.Second, timeout: 30 * time.Second, maxBody: 4 << 20, dryRuns: true,
}

func (c *Cluster) allowanceOf(namespace string) allowance {
	if own, has := c.byTenant[namespace]; has {
		return own
	}
	return c.common
}

// readCluster returns nil for a config without the key.
func (s *sections) readCluster() (c *Cluster) {
	s.single("kubernetes").object("kubernetes", func(o *object) {
		domain := o.get("cluster_domain", scalar, "What the names of Services end in.", "cluster.local")
		c = &Cluster{
			Journeys:    o.get("journeys", scalar, "Runs Journey resources.", "true").boolean(false),
			Discover:    o.get("discover", scalar, "Gives annotated Ingresses and HTTPRoutes a journey.", "true").boolean(false),
			Namespaces:  each(o.get("namespaces", scalars, "The default is all."), value.namespace),
			Context:     o.get("context", scalar, "One in the kubeconfig.").text(),
			Kubeconfig:  o.get("kubeconfig", scalar, "A path.").path(),
			SecretCache: o.get("secret_cache", scalar, "A folder in memory that keeps Secrets across a restart.").path(),
			Domain:      cmp.Or(strings.Trim(domain.word(), "."), "cluster.local"),
			common:      allowance{limits: defaultLimits}.overriddenBy(o),
			byTenant:    map[string]allowance{},
			inherited:   builtIn,
		}
		if !dnsName.MatchString(c.Domain) {
			domain.problemf("cluster_domain is a domain such as cluster.local, not %s", domain.typed())
		}
		if listed := o.lookUp("namespaces"); listed.present() && len(c.Namespaces) == 0 {
			listed.problemf("namespaces is empty; list some, or remove it to follow all")
		}
		if !c.IsOn() && !o.hasUnknown() && !o.lookUp("journeys").present() && !o.lookUp("discover").present() {
			o.warnf("kubernetes has no effect without journeys: true or discover: true")
		}
		c.readTenants(o.get("tenants", mappings, "What some namespaces may do, in place of the above or beyond it."))
	})
	return c
}

func (c *Cluster) readTenants(v value) {
	taken := names{}
	for _, tenant := range v.list() {
		tenant.object("a tenant", func(o *object) {
			listed := o.need("namespaces", scalars, "Whom this is for.", "[shop]")
			own := c.common.overriddenBy(o)
			for _, item := range listed.list() {
				namespace := taken.claimAs("tenant", item.namespace(), item)
				c.byTenant[namespace] = own
				if namespace != "" && c.IsOn() && !c.Follows(namespace) {
					item.warnf("%s is not among kubernetes.namespaces, so this has no effect", namespace)
				}
			}
		})
	}
}

func (v value) namespace() string {
	name := v.name()
	if !kubernetesName.MatchString(name) {
		v.spoilf("%s is not a Kubernetes name: those have only lower-case letters, digits and hyphens", v.typed())
	}
	return name
}

// overriddenBy reads the keys that kubernetes shares with each of its tenants.
func (a allowance) overriddenBy(o *object) allowance {
	o.get("limits", mapping, "The most that the resources of a namespace may ask for.").object("limits", a.read)
	origins := o.get("allow_origins", scalars, "What resources may reach beyond their namespace's Services and routes.",
		"https://login.example.com", "https://*.example.com", "db.example.com:5432")
	a.servers = slices.Concat(a.servers, each(origins, value.serverPattern))

	routes := o.get("route_hosts", scalars, "Which hosts of a namespace's routes count as its own. The default is all.",
		"*.{namespace}.example.com", "off")
	if routes.isOff() {
		a.limitsRoutes, a.routeHosts = true, nil
	} else if routes.present() {
		a.limitsRoutes, a.routeHosts = true, each(routes, value.serverPattern)
	}
	allowed := o.get("allow_networks", scalars, "Addresses that resources may reach though they are closed, such as the node's.")
	denied := o.get("deny_networks", scalars, "Addresses that resources never reach, whatever a name stands for.", "10.20.0.0/16")
	a.allowNetworks = slices.Concat(a.allowNetworks, each(allowed, value.network))
	a.denyNetworks = slices.Concat(a.denyNetworks, each(denied, value.network))
	return a
}

func (l *limits) read(o *object) {
	l.journeys = o.get("journeys", scalar, "In one namespace. The default is 50.", "50").integer(l.journeys, 0, 100_000)
	l.matrix = o.get("matrix", scalar, "Combinations in one resource. The default is 20.", "20").integer(l.matrix, 1, 1000)
	l.steps = o.get("steps", scalar, "In one journey, with its cleanup. The default is 30.", "30").integer(l.steps, 1, mostSteps)
	l.every = o.get("every", scalar, "The least time between runs. The default is 10s.", "10s").duration(l.every, shortestInterval)
	l.timeout = o.get("timeout", scalar, "The longest timeout. The default is 30s.", "30s").duration(l.timeout, time.Millisecond)
	l.maxBody = o.get("max_body", scalar, "The largest max_body. The default is 4MiB.", "4MiB").size(l.maxBody, 1, 256<<20)
	l.dryRuns = o.get("dry_runs", scalar, "Whether steps may have dry_run. The default is true.", "false").boolean(l.dryRuns)
	l.undo = o.get("undo", scalar, "Whether steps may have undone_by. The default is false.", "true").boolean(l.undo)
	l.browsers = o.get("browsers", scalar, "Whether steps may use a browser. The default is false.", "true").boolean(l.browsers)
}

const namespacePlaceholder = "{namespace}"

var (
	dnsName      = lazyregexp.New(`^([a-z0-9_]([-a-z0-9_]*[a-z0-9])?\.)*[a-z0-9]([-a-z0-9]*[a-z0-9])?$`)
	defaultPorts = map[string]string{"http": "80", "ws": "80", "https": "443", "wss": "443"}
)

// serverPattern reads an origin, or a host with an optional port, as package hostpattern takes it.
func (v value) serverPattern() string {
	text := strings.TrimSuffix(v.word(), "/")
	scheme, address, hasScheme := strings.Cut(text, "://")
	if !hasScheme {
		scheme, address = "", text
	}
	host, port, err := net.SplitHostPort(address)
	if err != nil { // it has no port
		host, port = strings.Trim(address, "[]"), defaultPorts[scheme]
	}
	host = strings.TrimSuffix(host, ".")
	literal, notLiteral := netip.ParseAddr(host)
	if notLiteral == nil {
		host = literal.Unmap().String()
	}
	isName := dnsName.MatchString(strings.ReplaceAll(strings.TrimPrefix(host, "*."), namespacePlaceholder, "a"))
	number, notNumber := strconv.ParseUint(port, 10, 16)
	hasPort := notNumber == nil && number > 0
	if notLiteral != nil && !isName || !hasPort && (hasScheme || err == nil) {
		v.problemf("%s is not an origin or a host; write it like https://login.example.com, *.example.com or db.example.com:5432",
			v.typed())
	}
	if !hasPort {
		return host
	}
	return net.JoinHostPort(host, strconv.FormatUint(number, 10))
}

func (v value) network() netip.Prefix {
	if address, err := netip.ParseAddr(v.word()); err == nil {
		return netip.PrefixFrom(address.Unmap(), address.Unmap().BitLen())
	}
	network, err := netip.ParsePrefix(v.word())
	if err != nil || network.Addr().Is4In6() {
		v.problemf("%s is not a network; write it like 10.20.0.0/16", v.typed())
	}
	return network.Masked()
}
