package har

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"net/netip"
	"net/url"
	"path"
	"slices"
	"strings"

	"golang.org/x/net/publicsuffix"

	"github.com/probe/probe/internal/cli/importer/draft"
	"github.com/probe/probe/internal/lazyregexp"
)

// exchange is an entry that is kept.
type exchange struct {
	*entry
	step *draft.Step
	// index is its place in the journey. from and to link the hops of a redirect.
	index    int
	from, to *exchange
	// needed says that probe must stop at this answer, as it must if a later request takes something from it.
	needed bool
}

var (
	assetKinds = draft.Set(`stylesheet style script image font media audio video track texttrack
		manifest worker serviceworker sharedworker`)
	assetExtensions = draft.Set(`.js .mjs .css .map .png .jpg .jpeg .gif .svg .webp .avif .ico
		.woff .woff2 .ttf .otf .eot .mp3 .mp4 .webm .wasm .webmanifest`)
	assetType   = lazyregexp.New(`^(image|font|audio|video)/|css|javascript|wasm|font-`)
	beaconKinds = draft.Set("ping beacon cspviolationreport csp-violation-report report prefetch")
	beaconPath  = lazyregexp.New(`^/cdn-cgi/|/[gj]/collect$|^/_vercel/(insights|speed-insights)/|/(matomo|piwik)\.php$|` +
		`^/api/\d+/envelope/|^/__webpack_hmr|^/_next/webpack-hmr`)
)

// kind is what the browser wanted, as far as the recording says.
func (e *entry) kind() string {
	return strings.ToLower(cmp.Or(e.ResourceType, e.Request.Headers.get("Sec-Fetch-Dest")))
}

// isPage reports whether the entry is a page that the person visited, and not a frame inside one.
func (e *entry) isPage() bool {
	if destination := e.Request.Headers.get("Sec-Fetch-Dest"); destination != "" {
		return destination == "document"
	}
	return e.kind() == "document" || e.kind() == "" && strings.HasPrefix(e.Request.Headers.get("Accept"), "text/html")
}

func (e *entry) isAsset(u draft.URL) bool {
	hasExtension := assetExtensions[strings.ToLower(path.Ext(u.Path))]
	switch {
	case e.Request.Method != http.MethodGet:
		return false
	case e.isPage():
		// Accept alone does not make a page: some browsers ask for an icon as they do for one.
		return hasExtension && e.kind() == "" || path.Base(u.Path) == "favicon.ico"
	}
	return assetKinds[e.kind()] || hasExtension || assetType.MatchString(e.Response.Content.MimeType)
}

// siteOf is the domain that a host was registered under.
func siteOf(host string) string {
	if _, err := netip.ParseAddr(host); err == nil {
		return host
	}
	site, _ := publicsuffix.EffectiveTLDPlusOne(host) // localhost has none
	return cmp.Or(site, host)
}

// location is where the answer sends the browser, if anywhere.
func (e *entry) location() string {
	base, err := url.Parse(e.Request.URL)
	target := cmp.Or(e.Response.Headers.get("Location"), e.Response.RedirectURL)
	if err != nil || target == "" || !slices.Contains(draft.Redirects, int(e.Response.Status)) {
		return ""
	}
	next, err := base.Parse(target)
	if err != nil {
		return ""
	}
	return addressKey(next.String())
}

// addressKey spells an address so that a Location and the request that followed it compare equal.
func addressKey(address string) string {
	u, _, _ := draft.ParseURL(address) // an invalid URL matches no redirect
	origin := strings.TrimSuffix(strings.TrimSuffix(u.Origin, ":443"), ":80")
	rest := cmp.Or(u.Path, "/") + u.Query
	decoded, _ := url.PathUnescape(rest)
	return origin + cmp.Or(decoded, rest)
}

// sifter separates the journey from the rest of a recording.
type sifter struct {
	sites map[string]bool
	hosts []string
	// left counts what is left out, by the reason. others has the hosts of other sites.
	left   map[string]int
	others map[string]bool
}

func newSifter(entries []*entry, hosts []string) *sifter {
	s := &sifter{sites: map[string]bool{}, left: map[string]int{}, others: map[string]bool{}}
	for _, host := range hosts {
		u, _, _ := draft.ParseURL(host) // an invalid host matches nothing
		s.hosts = append(s.hosts, u.Host())
	}
	var first string
	for _, e := range entries {
		u, _, err := draft.ParseHTTP(e.Request.URL)
		if err != nil || draft.Scheme(e.Request.URL) == "" {
			continue
		}
		// Without Sec-Fetch-Dest, a page cannot be told from a frame with an advertisement in it.
		if e.isPage() && (len(s.sites) == 0 || e.Request.Headers.get("Sec-Fetch-Dest") != "") {
			s.sites[siteOf(u.Host())] = true
		} else if first == "" && !e.isAsset(u) {
			// A recording that began after its page had loaded may start with a third party's request, made from that page.
			if page, _, err := draft.ParseHTTP(e.Request.Headers.get("Referer")); err == nil {
				u = page
			}
			first = siteOf(u.Host())
		}
	}
	if len(s.sites) == 0 {
		s.sites[first] = true
	}
	return s
}

func (s *sifter) isOwn(host string) bool {
	covers := func(kept string) bool { return host == kept || strings.HasSuffix(host, "."+kept) }
	return s.sites[siteOf(host)] || slices.ContainsFunc(s.hosts, covers)
}

// sift returns the exchanges of the journey, with the hops of each redirect together.
func (s *sifter) sift(entries []*entry) []*exchange {
	var starts, all []*exchange
	redirected := map[string]*exchange{}
	for _, e := range entries {
		key := addressKey(e.Request.URL)
		x := &exchange{entry: e, from: redirected[key]}
		if !s.keeps(x) {
			continue
		}
		delete(redirected, key)
		switch {
		case x.from != nil:
			x.from.to = x
		case len(starts) > 0 && x.repeats(starts[len(starts)-1]):
			s.left["repeated request"]++
			continue
		default:
			starts = append(starts, x)
		}
		if x.from != nil && e.isPage() {
			s.sites[siteOf(x.step.URL.Host())] = true // a login at another site goes on there
		}
		if next := e.location(); next != "" {
			redirected[next] = x
		}
	}
	for _, start := range starts {
		for x := start; x != nil; x = x.to {
			x.index = len(all)
			all = append(all, x)
		}
	}
	return all
}

func (x *exchange) repeats(last *exchange) bool {
	return x.step.IsSafe() && x.Request.Method == last.Request.Method && x.Request.URL == last.Request.URL &&
		x.Response.Status == last.Response.Status && x.Response.Content == last.Response.Content && x.location() == ""
}

// keeps gives an exchange its step, or counts why it has none.
func (s *sifter) keeps(x *exchange) bool {
	x.step = &draft.Step{}
	var err error
	switch scheme := draft.Scheme(x.Request.URL); {
	case scheme == "ws" || scheme == "wss":
		err = x.step.SetWebSocket(x.Request.URL, nil)
	case (scheme == "http" || scheme == "https") && x.isWebSocket():
		err = x.step.SetWebSocket("ws"+strings.TrimSpace(x.Request.URL)[len("http"):], nil)
		x.Request.Method = http.MethodGet // over HTTP/2 it is CONNECT
	case scheme == "http" || scheme == "https":
		x.step.URL, x.step.Login, err = draft.ParseHTTP(x.Request.URL)
	default:
		s.left["request that is not HTTP"]++
		return false
	}
	u := x.step.URL
	sendable := x.step.SetMethod(x.Request.Method)
	asksPermission := x.kind() == "preflight" || x.Request.Headers.get("Access-Control-Request-Method") != ""
	switch {
	case x.Request.Method == http.MethodOptions && asksPermission:
		s.left["CORS preflight"]++
	case err != nil || !sendable:
		s.left["request with a URL or method that probe cannot send"]++
	case x.from != nil:
		return true
	case x.isAsset(u):
		s.left["asset"]++
	case !s.isOwn(u.Host()):
		s.others[u.Host()] = true
	case beaconKinds[x.kind()], beaconPath.MatchString(u.Path), strings.HasPrefix(x.Request.Headers.get("Sec-Purpose"), "prefetch"):
		s.left["beacon or prefetch"]++
	case x.Response.Status <= 0:
		s.left["request without an answer"]++
	default:
		return true
	}
	return false
}

func (s *sifter) note(notes *draft.Notes) {
	var counts []string
	for _, why := range slices.Sorted(maps.Keys(s.left)) {
		counts = append(counts, fmt.Sprintf("%s (%d)", why, s.left[why]))
	}
	if len(counts) > 0 {
		notes.Notef("left out: %s", strings.Join(counts, ", "))
	}
	const perNote = 6
	for hosts := range slices.Chunk(slices.Sorted(maps.Keys(s.others)), perNote) {
		notes.Notef("left out, unless you name them with --host: requests to %s", strings.Join(hosts, ", "))
	}
}
