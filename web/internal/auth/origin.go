package auth

import (
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/probe/probe/internal/host/loopback"
)

// The errors of [Authenticator.CheckOrigin]. Their texts are for the client.
var (
	ErrForeignHost = errors.New("without a token or oidc in listen, probe answers only to localhost and to the host of listen.admin_url")
	ErrCrossOrigin = errors.New("a page of another origin may not change anything here")
)

// CheckOrigin refuses a request that another site may have sent through an operator's browser.
func (a *Authenticator) CheckOrigin(r *http.Request) error {
	// Without a credential, a site could point its own name at loopback, and then read the answers.
	if a.Rules().IsOpen() && !a.isOwnHost(r.Host) {
		return ErrForeignHost
	}
	if a.origins.Check(r) != nil {
		return ErrCrossOrigin
	}
	return nil
}

func (a *Authenticator) isOwnHost(hostAndPort string) bool {
	host := strings.ToLower((&url.URL{Host: hostAndPort}).Hostname())
	own, err := url.Parse(a.OwnURL())
	return loopback.Is(host) || err == nil && own.Host != "" && strings.EqualFold(own.Hostname(), host)
}
