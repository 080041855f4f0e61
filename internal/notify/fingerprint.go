package notify

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"net/url"
	"strings"
)

// Fingerprint digests where a notifier leads. Headers and keys count, since they often choose the tenant or the team.
// A URL's password does not: it chooses nothing, and may be weak enough to be guessed from a digest.
func Fingerprint(kind, address string, header http.Header, keys ...string) string {
	if u, err := url.Parse(address); err == nil && u.User != nil {
		u.User = url.User(u.User.Username())
		address = u.String()
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q", kind, strings.TrimSuffix(address, "/"), header, keys))
	return hex.EncodeToString(sum[:8])
}
