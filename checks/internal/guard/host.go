package guard

import (
	"fmt"
	"net"
	"net/url"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/idna"
)

// asBrowsersDo maps a name by UTS #46, and allows the underscores and hyphens that real hosts have.
var asBrowsersDo = idna.New(idna.MapForLookup(), idna.StrictDomainName(false), idna.CheckHyphens(false))

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf })
}

// SpellHost returns the one spelling of a host name that is looked up, compared and sent.
func SpellHost(host string) (string, error) {
	if isASCII(host) {
		return idna.ToASCII(strings.ToLower(host))
	}
	spelt, err := asBrowsersDo.ToASCII(host)
	// A full-width slash or colon becomes a real one, which a proxy would read as the end of the host.
	if err == nil && (spelt == "" || strings.ContainsAny(spelt, " /\\:@?#%[]")) {
		err = fmt.Errorf("%q is not a host", host)
	}
	return spelt, err
}

// withSpeltHost returns a URL that names its host as its origin does, so that what is sent is what was checked.
func withSpeltHost(u *url.URL, to Origin) *url.URL {
	if isASCII(u.Host) {
		return u
	}
	spelt := *u
	spelt.Host = to.Address
	if u.Port() == "" {
		spelt.Host, _, _ = net.SplitHostPort(to.Address)
	}
	return &spelt
}
