package chromium

import (
	"context"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/storage"
)

// Cookie is a cookie, and the URL that has set it.
type Cookie struct {
	*http.Cookie
	From *url.URL
}

// Cookies returns all the cookies of the tab, also those that scripts have set.
func (t *Tab) Cookies(ctx context.Context) (cookies []Cookie, err error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	stored, err := call(ctx, t.session.root(), storage.GetCookies, storage.GetCookiesParams{BrowserContextID: t.context})
	if err != nil {
		return nil, t.whyNoAnswer()
	}
	for _, c := range stored.Cookies {
		host, isForDomain := strings.CutPrefix(c.Domain, ".")
		cookie := &http.Cookie{Name: c.Name, Value: c.Value, Path: c.Path, Secure: c.Secure} //nolint:gosec // it is the site's
		if isForDomain {
			cookie.Domain = host
		}
		cookies = append(cookies, Cookie{cookie, &url.URL{Scheme: "https", Host: host}})
	}
	return cookies, nil
}

// SetCookie stores a cookie as if a server had set it. One that a browser would refuse is left out.
func (t *Tab) SetCookie(ctx context.Context, c Cookie) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	sameSite := map[http.SameSite]network.CookieSameSite{
		http.SameSiteLaxMode:    network.CookieSameSiteLax,
		http.SameSiteStrictMode: network.CookieSameSiteStrict,
		http.SameSiteNoneMode:   network.CookieSameSiteNone,
	}
	param := &network.CookieParam{
		Name: c.Name, Value: c.Value, URL: c.From.String(), Path: c.Path, Secure: c.Secure, HTTPOnly: c.HttpOnly,
		SameSite: sameSite[c.SameSite],
	}
	if c.Domain != "" {
		param.Domain = "." + strings.TrimPrefix(c.Domain, ".")
	}
	if c.MaxAge < 0 || c.MaxAge == 0 && !c.Expires.IsZero() && c.Expires.Before(time.Now()) {
		param.Expires = cdp.TimeSinceEpoch(1)
	}
	err := do(ctx, t.session.root(), storage.SetCookies, storage.SetCookiesParams{
		Cookies: []*network.CookieParam{param}, BrowserContextID: t.context,
	})
	if err != nil && !isRefusal(err) {
		return t.whyNoAnswer()
	}
	return nil
}

// whyNoAnswer explains the failure of a command that the browser answers by itself.
func (t *Tab) whyNoAnswer() error {
	t.crash() // so that the browser is replaced
	if t.session.isLost() {
		return errCrashed
	}
	return errHung
}
