// Package discovery finds what a namespace exposes through Ingresses and HTTPRoutes: its hosts, the Service behind each
// path, and the journeys that annotations ask for. It talks only to the API server.
package discovery

import (
	"encoding/json"
	"maps"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/probe/probe/internal/humanize"
)

const (
	// PathAnnotation asks for a journey that gets this path.
	PathAnnotation = "probe.monitoring/path"
	// OriginAnnotation says where to get it, in place of each host of the route.
	OriginAnnotation = "probe.monitoring/origin"
)

// Object names an Ingress or an HTTPRoute, as an event refers to it.
type Object struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace"`
	Name       string `json:"name"`
	UID        string `json:"uid"`
}

func (o Object) String() string { return o.Kind + " " + o.Name }

// journeyPrefix begins the names of its journeys. No Journey resource has a slash in its name, so none can collide.
func (o Object) journeyPrefix() string {
	const longestName = 50
	return strings.ToLower(o.Kind) + "/" + shortened(o.Name, longestName) + "/"
}

type metadata struct {
	Namespace   string      `json:"namespace"`
	Name        string      `json:"name"`
	UID         string      `json:"uid"`
	Annotations annotations `json:"annotations"`
}

var annotationKeys = []string{PathAnnotation, OriginAnnotation}

// annotations keeps only what probe reads, since others can be large.
type annotations struct {
	Path   *string
	Origin string
	// UnknownKey is the first key that seems meant for probe, and is none of its own.
	UnknownKey string
	// These are of Ingress controllers.
	Class, Rewrite, BackendProtocol string
}

func (a *annotations) UnmarshalJSON(text []byte) error {
	var all map[string]string
	if err := json.Unmarshal(text, &all); err != nil {
		return err
	}
	*a = annotations{
		Origin: all[OriginAnnotation], Class: all["kubernetes.io/ingress.class"],
		Rewrite: all["nginx.ingress.kubernetes.io/rewrite-target"], BackendProtocol: all["nginx.ingress.kubernetes.io/backend-protocol"],
	}
	if path, isSet := all[PathAnnotation]; isSet {
		a.Path = &path
	}
	for _, key := range slices.Sorted(maps.Keys(all)) {
		isMeant := strings.HasPrefix(key, "probe.monitoring/") || humanize.Closest(key, annotationKeys) != ""
		if isMeant && !slices.Contains(annotationKeys, key) {
			a.UnknownKey = key
			break
		}
	}
	return nil
}

// route is an Ingress or an HTTPRoute, in terms that suit both.
type route struct {
	Object
	// path is nil without the annotation.
	path   *string
	origin string
	// unknownKey is an annotation that is probably misspelt.
	unknownKey string
	sites      []site
	// balancer is the host name of an Ingress's load balancer, if it has one.
	balancer string
	// unattached says why a parent gives an HTTPRoute no site.
	unattached error
	// pending is set while one of its Gateways has not been read.
	pending bool
}

func newRoute(apiVersion, kind string, m metadata) route {
	return route{
		Object: Object{apiVersion, kind, m.Namespace, m.Name, m.UID},
		path:   m.Annotations.Path, origin: strings.TrimSpace(m.Annotations.Origin), unknownKey: m.Annotations.UnknownKey,
	}
}

// site is one host of a route, on one port.
type site struct {
	// host may start with "*.", and is "" for any.
	host string
	// scheme is "" if the Gateway cannot be read.
	scheme string
	// port is 0 for an Ingress, which has 80 and 443.
	port int
	// front is the Ingress class or the Gateway. Routes compete for a path only on the same front.
	front string
	rules []rule
}

func (s site) hasOneHost() bool { return s.host != "" && !strings.HasPrefix(s.host, "*") }

func (s site) originOf(host string) *url.URL {
	if s.port == 0 || s.port == 80 && s.scheme == "http" || s.port == 443 && s.scheme == "https" {
		return &url.URL{Scheme: s.scheme, Host: host}
	}
	return &url.URL{Scheme: s.scheme, Host: s.claimOf(host)}
}

// claimOf is how a host stands among those of a namespace.
func (s site) claimOf(host string) string {
	if s.port == 0 {
		return host
	}
	return net.JoinHostPort(host, strconv.Itoa(s.port))
}

// covers reports whether a site's host takes in another. The * of an Ingress is one label, and that of an HTTPRoute any number.
func covers(kind, pattern, host string) bool {
	suffix, isWildcard := strings.CutPrefix(pattern, "*")
	if !isWildcard {
		return pattern == "" || pattern == host
	}
	labels, hasSuffix := strings.CutSuffix(host, suffix)
	return hasSuffix && labels != "" && (kind != ingressKind || !strings.Contains(labels, "."))
}
