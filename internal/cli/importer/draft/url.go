package draft

import (
	"cmp"
	"errors"
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"strings"

	"golang.org/x/net/idna"

	"github.com/probe/probe/internal/lazyregexp"
)

// URL is an address in parts, each spelled as it was given. Query starts with its question mark.
type URL struct{ Origin, Path, Query string }

func (u URL) String() string { return u.Origin + u.Path + u.Query }

// Host is the name without its port.
func (u URL) Host() string {
	parsed, err := url.Parse(u.Origin)
	if err != nil {
		return ""
	}
	return parsed.Hostname()
}

// Login is a user and a password.
type Login struct{ User, Password string }

var (
	urlParts = lazyregexp.New(`(?s)^(?:([A-Za-z][A-Za-z0-9+.-]*)://)?(?:([^/?#]*)@)?([^/?#]*)([^?#]*)(\?[^#]*)?`)
	hostName = lazyregexp.New(`^[\pL\pN_][\pL\pN._-]*$`)

	errHost = errors.New("its host or port is not valid")
)

// Scheme is the address's scheme in lower case, if it has one.
func Scheme(address string) string {
	return strings.ToLower(urlParts.FindStringSubmatch(strings.TrimSpace(address))[1])
}

// ParseURL takes an address with no scheme as http, unless it starts with a variable. Its errors do not repeat the address.
func ParseURL(address string) (URL, *Login, error) {
	m := urlParts.FindStringSubmatch(strings.TrimSpace(address))
	scheme := strings.ToLower(m[1])
	userinfo := m[2]
	host := m[3]
	for _, at := range reference.FindAllStringIndex(host, -1) {
		if at[0] > 0 && strings.HasPrefix(WithDefaults(host[at[0]:at[1]]), "/") { // as in shop.test${WHERE:-/health}
			m[4] = host[at[0]:] + m[4]
			host = host[:at[0]]
			break
		}
	}
	if HasTemplate(host) || HasReference(scheme) {
		return URL{}, nil, errors.New("its scheme, host and port are not written out")
	}
	if !HasReference(host) {
		host = strings.ToLower(host)
		if !isHost(host) {
			return URL{}, nil, errHost
		}
	}
	u := URL{scheme + "://" + host, m[4], m[5]}
	if scheme == "" && strings.HasPrefix(host, mark) {
		u.Origin = host
	} else if scheme == "" {
		u.Origin = "http://" + host
	}
	if userinfo == "" {
		return u, nil, nil
	}
	user, password, _ := strings.Cut(userinfo, ":")
	return u, &Login{unescape(user, url.PathUnescape), unescape(password, url.PathUnescape)}, nil
}

// ParseHTTP is ParseURL for a step's URL.
func ParseHTTP(address string) (URL, *Login, error) {
	if scheme := Scheme(address); scheme != "" && scheme != "http" && scheme != "https" {
		return URL{}, nil, errors.New("it is not http or https")
	}
	return ParseURL(address)
}

// HostPort checks an address, and gives it the port if it has none. An empty port means that it must have one.
func HostPort(address, port string) (string, error) {
	if HasReference(address) && !HasTemplate(address) {
		return address, nil
	}
	if _, _, err := net.SplitHostPort(address); err != nil {
		if port == "" {
			return "", errors.New("it has no port")
		}
		address = net.JoinHostPort(strings.Trim(address, "[]"), port)
	}
	if HasReference(address) || !isHost(address) {
		return "", errHost
	}
	return address, nil
}

func isHost(address string) bool {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		host, port, _ = net.SplitHostPort(address + ":80")
	}
	if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 {
		return false
	}
	if strings.HasPrefix(address, "[") {
		ip, err := netip.ParseAddr(host)
		return err == nil && ip.Is6() && ip.Zone() == ""
	}
	const longest = 253 // as part of the pattern, this limit would take 10 MB at every start
	return len(host) <= longest && hostName.MatchString(host) && isIDN(host) && !hasToken(host)
}

func isIDN(name string) bool {
	_, err := idna.ToASCII(strings.ToLower(name))
	return err == nil
}

// unescape leaves text as it is if its escapes are broken.
func unescape(text string, decode func(string) (string, error)) string {
	if decoded, err := decode(text); err == nil {
		return decoded
	}
	return text
}

// visit offers each segment and parameter, decoded. Those that come back unchanged keep their spelling.
func (u *URL) visit(change Visitor) {
	segments := strings.Split(u.Path, "/")
	for i, segment := range segments {
		before := ""
		if i > 0 {
			before = segments[i-1]
		}
		value := unescape(segment, url.PathUnescape)
		if changed := change(InPath, before, value); changed != value {
			segments[i] = url.PathEscape(changed)
			for _, separator := range []string{";", ","} { // as in ;jsessionid=…
				if strings.Contains(segment, separator) {
					segments[i] = strings.ReplaceAll(segments[i], url.PathEscape(separator), separator)
				}
			}
		}
	}
	u.Path = strings.Join(segments, "/")
	if u.Query != "" {
		u.Query = "?" + visitPairs(u.Query[1:], InQuery, change)
	}
}

func visitPairs(encoded string, place Place, change Visitor) string {
	pairs := strings.Split(encoded, "&")
	for i, pair := range pairs {
		start := strings.Index(pair, "=") + 1
		name := unescape(pair[:max(start-1, 0)], url.QueryUnescape)
		value := unescape(pair[start:], url.QueryUnescape)
		if changed := change(place, name, value); changed != value {
			pairs[i] = pair[:start] + url.QueryEscape(changed)
		}
	}
	return strings.Join(pairs, "&")
}

// Proxy returns a proxy's URL with its password hidden, or notes why it cannot. port and login may be left empty.
func (d *Draft) Proxy(address, port string, login *Login, notes *Notes) string {
	u, own, err := ParseURL(address)
	scheme, host, found := strings.Cut(u.Origin, "://")
	if err == nil && !found {
		return u.Origin
	}
	if err != nil || !Set("http https socks5 socks5h")[scheme] {
		notes.Losef("the proxy is left out: it is not an http, https or socks5 URL")
		return ""
	}
	if port != "" && scheme != "https" {
		host, _ = HostPort(host, port) // ParseURL has checked it
	}
	login = cmp.Or(login, own)
	if login != nil {
		vault := d.VaultFor("proxy")
		userinfo := url.UserPassword(login.User, login.Password).String()
		host = vault.Hide("login", "the proxy's user:password, each URL-encoded", userinfo) + "@" + host
		vault.Hide("password", "the proxy's password", login.Password)
	}
	return scheme + "://" + host
}
