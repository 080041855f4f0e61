package discovery

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/probe/probe/internal/humanize"
)

// mostHosts keeps one annotation from using up the journeys that its namespace may have.
const mostHosts = 10

// Journey is one that an annotation asks for.
type Journey struct {
	// Name is KIND/NAME/HOST, and has no namespace.
	Name string
	// Spec is that of a Journey resource.
	Spec []byte
	From Object
	URL  string
	// Service is the backend, or "" if that is no Service of this namespace.
	Service string
}

// atlas has every route that is known, since one of them may take a path from another.
type atlas struct {
	routes []route
	rivals map[place][]rule
}

type place struct {
	kind, front, host string
	port              int
}

func newAtlas(routes []route) atlas {
	a := atlas{routes: routes, rivals: map[place][]rule{}}
	for _, r := range routes {
		for _, s := range r.sites {
			at := place{r.Kind, s.front, s.host, s.port}
			a.rivals[at] = append(a.rivals[at], s.rules...)
		}
	}
	return a
}

// entrance is an origin that leads to a site.
type entrance struct {
	site
	origin *url.URL
}

// journeysOf returns an error that tells the route's owner what to do.
func (a atlas) journeysOf(r route, clusterDomain string) (journeys []Journey, err error) {
	target, err := parsePath(*r.path)
	if err != nil {
		return nil, err
	}
	entrances, err := r.entrances()
	if err != nil {
		return nil, err
	}
	for _, e := range entrances {
		if _, isServed := bestOf(e.rules, target); isServed {
			journeys = append(journeys, r.journey(e.origin.Host, e.origin, target, a.serviceAt(r, e, target)))
		}
	}
	if len(journeys) > mostHosts {
		return nil, fmt.Errorf("%d hosts serve %s, and one annotation covers at most %d; choose some in the annotation %s",
			len(journeys), target.Path, mostHosts, OriginAnnotation)
	}
	if len(journeys) > 0 {
		return journeys, nil
	}
	return r.withoutHost(target, clusterDomain)
}

func parsePath(written string) (*url.URL, error) {
	const longest = 1000
	// Braces would otherwise be read as ${…} or {{ … }}.
	text := strings.NewReplacer("{", "%7B", "}", "%7D").Replace(strings.TrimSpace(written))
	target, err := url.ParseRequestURI(text)
	isPath := strings.HasPrefix(text, "/") && !strings.HasPrefix(text, "//") && !strings.ContainsFunc(text, unicode.IsSpace)
	if err != nil || !isPath || len(text) > longest ||
		strings.Contains(text, "#") || slices.Contains(strings.Split(target.Path, "/"), "..") {
		return nil, fmt.Errorf("%s is %q; write one path, such as /price?sku=A1", PathAnnotation, humanize.Cut(written, 60))
	}
	return target, nil
}

// entrances has one for each host, over HTTPS if there is a choice, or else those of the origin annotation.
func (r route) entrances() (found []entrance, err error) {
	if r.origin != "" {
		return r.namedEntrances()
	}
	for _, s := range r.sitesInOrder() {
		host := s.host
		if host == "" && s.scheme == "http" && !slices.ContainsFunc(r.sites, site.hasOneHost) {
			host = r.balancer // no certificate names it
		} else if !s.hasOneHost() {
			continue
		}
		if host != "" && s.scheme != "" && !slices.ContainsFunc(found, func(e entrance) bool { return e.origin.Hostname() == host }) {
			found = append(found, entrance{s, s.originOf(host)})
		}
	}
	return found, nil
}

// sitesInOrder puts first those with one host, and among equals those with HTTPS.
func (r route) sitesInOrder() []site {
	return slices.SortedStableFunc(slices.Values(r.sites), func(a, b site) int {
		closeness := func(s site) int {
			if s.hasOneHost() {
				return 1000
			}
			return len(s.host)
		}
		return cmp.Or(cmp.Compare(closeness(b), closeness(a)), cmp.Compare(b.scheme, a.scheme))
	})
}

func (r route) namedEntrances() (found []entrance, err error) {
	sites := r.sitesInOrder()
	for written := range strings.SplitSeq(r.origin, ",") {
		written = strings.ToLower(strings.TrimSuffix(strings.TrimSpace(written), "/"))
		origin, err := url.Parse(written)
		isWeb := err == nil && (origin.Scheme == "http" || origin.Scheme == "https")
		if !isWeb || origin.Hostname() == "" || written != origin.Scheme+"://"+origin.Host || strings.ContainsAny(written, "*${}") {
			return nil, fmt.Errorf("%s must be like https://shop.example.com, with no path; separate several with commas", OriginAnnotation)
		}
		serves := func(s site) bool { return covers(r.Kind, s.host, origin.Hostname()) }
		at := slices.IndexFunc(sites, func(s site) bool { return serves(s) && s.originOf(origin.Hostname()).String() == written })
		if at < 0 {
			at = slices.IndexFunc(sites, serves)
		}
		if at < 0 {
			return nil, cmp.Or(r.unattached,
				fmt.Errorf("%s names %s, which is no host of this %s", OriginAnnotation, origin.Hostname(), r.Kind))
		}
		if !slices.ContainsFunc(found, func(e entrance) bool { return e.origin.Host == origin.Host }) {
			found = append(found, entrance{sites[at], origin})
		}
	}
	return found, nil
}

// ruleAt returns the rule that takes a request, which may be another route's.
func (a atlas) ruleAt(r route, e entrance, target *url.URL) (rule, bool) {
	return bestOf(slices.Concat(e.rules, a.rivals[place{r.Kind, e.front, e.origin.Hostname(), e.port}]), target)
}

// serviceAt is the Service that gets a request, if it is one of the route's namespace.
func (a atlas) serviceAt(r route, e entrance, target *url.URL) string {
	best, _ := a.ruleAt(r, e, target)
	if b := best.heaviest(); b.namespace == r.Namespace {
		return b.service
	}
	return ""
}

// withoutHost asks the Service itself, for a route that serves the path on no host that probe could name.
func (r route) withoutHost(target *url.URL, clusterDomain string) ([]Journey, error) {
	if r.unattached != nil && r.origin == "" {
		return nil, fmt.Errorf("%w; mend that, or name the origin in the annotation %s", r.unattached, OriginAnnotation)
	}
	if len(r.sites) == 0 {
		return nil, errors.New("this route is attached to no Gateway; give it parentRefs")
	}
	for _, s := range r.sites {
		best, isServed := bestOf(s.rules, target)
		if !isServed || r.origin != "" {
			continue
		}
		b := best.heaviest()
		if best.alters || b.namespace != r.Namespace || b.service == "" || b.port == 0 || strings.HasSuffix(strconv.Itoa(b.port), "443") {
			return nil, fmt.Errorf("%s is served on no single host; name one in the annotation %s, such as https://shop.example.com",
				target.Path, OriginAnnotation)
		}
		address := net.JoinHostPort(b.service+"."+r.Namespace+".svc."+clusterDomain, strconv.Itoa(b.port))
		return []Journey{r.journey("service", &url.URL{Scheme: "http", Host: address}, target, b.service)}, nil
	}
	return nil, fmt.Errorf("no rule of this %s takes a plain GET of %s; put a path that it serves in %s",
		r.Kind, target.Path, PathAnnotation)
}

func (r route) journey(host string, origin, target *url.URL, service string) Journey {
	type step struct {
		URL string `json:"url"`
	}
	const longestHost = 69
	j := Journey{From: r.Object, URL: origin.String() + target.RequestURI(), Service: service}
	j.Name = r.journeyPrefix() + shortened(host, longestHost)
	spec := struct {
		Service string `json:"service,omitempty"`
		Further string `json:"allow_origins,omitempty"`
		Steps   []step `json:"steps"`
	}{Service: service, Steps: []step{{j.URL}}}
	if r.Kind == ingressKind {
		spec.Further = SecureTwin(j.URL)
	}
	j.Spec, _ = json.Marshal(spec) // plain structs always encode
	return j
}

// SecureTwin is the HTTPS origin to which a plain URL may redirect, or "". A load balancer can end TLS without the Ingress saying so.
func SecureTwin(address string) string {
	if parsed, err := url.Parse(address); err == nil && parsed.Scheme == "http" && parsed.Port() == "" {
		return "https://" + parsed.Host
	}
	return ""
}

// shortened keeps long names apart.
func shortened(name string, longest int) string {
	if len(name) <= longest {
		return name
	}
	return name[:longest-9] + "-" + digest(name)[:8]
}

func digest(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }
