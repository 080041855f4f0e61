package subscribers

import (
	"errors"
	"strings"

	"golang.org/x/net/idna"

	"github.com/probe/probe/internal/lazyregexp"
)

// ErrBadAddress means that a text is not an address that probe sends to.
var ErrBadAddress = errors.New("that is not an email address such as name@example.com")

// An address is plain. Quotes, comments, % and ! could each spell one mailbox in endless ways, or route to another.
var (
	localPart  = lazyregexp.New(`^[\w+'=&#$*/?^{|}~-]+(\.[\w+'=&#$*/?^{|}~-]+)*$`)
	domainName = lazyregexp.New(`^([a-z0-9-]+\.)+[a-z][a-z0-9-]*$`)
)

// parseAddress returns the address as it is sent to, with its domain in lower-case ASCII.
func parseAddress(text string) (string, error) {
	const longestLocalPart, longestAddress = 64, 254
	local, domain, _ := strings.Cut(strings.TrimSpace(text), "@")
	if len(local) > longestLocalPart || len(domain) > longestAddress || !localPart.MatchString(local) {
		return "", ErrBadAddress
	}
	domain, err := idna.Lookup.ToASCII(domain)
	address := local + "@" + domain
	if err != nil || !domainName.MatchString(domain) || len(address) > longestAddress {
		return "", ErrBadAddress
	}
	return address, nil
}

// mailboxOf is the same for the usual spellings of one mailbox. It serves only to limit mail, so it may join too many.
func mailboxOf(address string) string {
	local, domain, _ := strings.Cut(strings.ToLower(address), "@")
	local, _, _ = strings.Cut(local, "+")
	switch {
	case domain == "gmail.com", domain == "googlemail.com":
		return strings.ReplaceAll(local, ".", "") + "@gmail.com"
	case strings.HasPrefix(domain, "yahoo."):
		local, _, _ = strings.Cut(local, "-")
	}
	return local + "@" + domain
}

// Masked shows enough of an address for its owner to know it. A mail that is forwarded takes its links along.
func Masked(address string) string {
	local, domain, _ := strings.Cut(address, "@")
	return local[:min(1, len(local))] + "•••@" + domain
}
