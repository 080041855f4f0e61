package curl

import (
	"cmp"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/probe/probe/internal/cli/importer/draft"
	"github.com/probe/probe/internal/lazyregexp"
)

func (t *transfer) applyToConnection(o option) bool {
	c := &t.connection
	switch o.name {
	case "insecure":
		c.Insecure = true
	case "cacert":
		c.CA = draft.File(o.value, &t.Notes)
	case "cert":
		const drive = len(`C:\`)
		file := o.value
		if at := strings.Index(file[min(drive, len(file)):], ":"); at >= 0 {
			file = file[:drive+at]
			t.Notef("the certificate's password is left out; probe needs an unencrypted PEM key")
		}
		c.Cert = draft.File(file, &t.Notes)
	case "key":
		c.Key = draft.File(o.value, &t.Notes)
	case "proxy":
		t.proxy = cmp.Or(o.value, "off")
	case "socks5", "socks5-hostname":
		t.proxy = "socks5://" + o.value
	case "proxy-user":
		t.proxyUser = o.value
	case "noproxy":
		t.flags["noproxy"] = o.value == "*"
		return o.value == "*"
	case "resolve":
		return t.addRoute(resolveEntry.FindStringSubmatch(o.value))
	case "connect-to":
		return t.addRoute(connectEntry.FindStringSubmatch(o.value))
	case "max-time":
		return seconds(o.value, &t.timeout)
	case "connect-timeout":
		return seconds(o.value, &t.connectTimeout)
	default:
		return false
	}
	return true
}

func seconds(text string, into *time.Duration) bool {
	const day = 24 * 60 * 60
	n, err := strconv.ParseFloat(text, 64)
	usable := err == nil && n >= 0 && n <= day
	if usable {
		*into = time.Duration(n * float64(time.Second))
	}
	return usable
}

// Both give the host and port, the address, and the port to use instead.
var (
	resolveEntry = lazyregexp.New(`^\+?([^:]+:\d+):(\[[^\]]+\]|[^,]+)()$`)
	connectEntry = lazyregexp.New(`^([^:]+:\d+):(\[[^\]]+\]|[^:]+):(\d*)$`)
)

func (t *transfer) addRoute(m []string) bool {
	if m == nil || draft.HasReference(m[1]) {
		return false
	}
	from, fromErr := draft.HostPort(strings.ToLower(m[1]), "")
	to := strings.Trim(m[2], "[]")
	_, toErr := netip.ParseAddr(to)
	if fromErr != nil || toErr != nil && !draft.HasReference(to) || strings.Contains(to, "%") {
		return false
	}
	if m[3] != "" {
		to, toErr = draft.HostPort(m[2]+":"+m[3], "")
		if toErr != nil {
			return false
		}
	}
	c := &t.connection
	if at := slices.IndexFunc(c.Resolve, func(f draft.Field) bool { return f.Name == from }); at >= 0 {
		return c.Resolve[at].Value == to
	}
	c.Resolve = append(c.Resolve, draft.Field{Name: from, Value: to})
	return true
}

func (t *transfer) finishConnection() {
	c := &t.connection
	if c.Cert == "" && c.Key != "" {
		c.Key = ""
		t.Notef("--key is not carried over without --cert")
	}
	c.Key = cmp.Or(c.Key, c.Cert) // one file may hold both
	switch {
	case t.flags["noproxy"] || t.proxy == "off":
		c.Proxy = "off"
	case t.proxy != "":
		var login *draft.Login
		if user, password, _ := strings.Cut(t.proxyUser, ":"); user != "" {
			login = &draft.Login{User: user, Password: password}
		}
		c.Proxy = t.draft.Proxy(t.proxy, "1080", login, &t.Notes)
	case t.proxyUser != "":
		t.Losef("--proxy-user is not carried over without --proxy")
	}
}
