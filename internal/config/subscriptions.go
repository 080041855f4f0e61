package config

import (
	"cmp"

	"golang.org/x/net/http/httpguts"

	"github.com/probe/probe/internal/lazyregexp"
	"github.com/probe/probe/internal/subscribers"
)

var dnsLabels = lazyregexp.New(`^[\w-]+(\.[\w-]+)*$`)

// readSubscriptions comes after the rest of status_page. It returns nil without the key.
func readSubscriptions(statusPage *object, c *Config) *subscribers.Settings {
	v := statusPage.get("subscriptions", mapping, "Lets customers subscribe by email.")
	settings := &subscribers.Settings{Title: c.Site.Title, URL: c.Site.URL, Accent: c.Site.Accent}
	v.object("subscriptions", func(o *object) {
		o.need("email", mapping, "The relay, and the sender.", "{host: smtp.example.com, from: status@example.com}").
			object("email", func(o *object) {
				settings.Server = readMailServer(o)
				settings.DKIM = readDKIM(o, settings.Server.Domain())
			})
		header := o.get("client_header", scalar, "Where a proxy with a public address puts the visitor's.", "CF-Connecting-IP")
		settings.ClientHeader = header.name()
		if settings.ClientHeader != "" && !httpguts.ValidHeaderFieldName(settings.ClientHeader) {
			header.problemf("client_header is the name of a header, such as CF-Connecting-IP")
		}
	})
	if !v.present() {
		return nil
	}
	if !statusPage.lookUp("url").present() {
		v.problemf("subscriptions needs status_page.url, for the links in its mail; add the page's public address")
	}
	if c.Listen.Public == "" && !c.IsAgent() { // an agent shares its hub's config, and leaves the mail to it
		v.warnf("listen.public is off, so nobody can subscribe or unsubscribe, and no mail is sent")
		return nil
	}
	return settings
}

func readDKIM(email *object, sendersDomain string) (dkim subscribers.DKIM) {
	email.get("dkim", mapping, "Signs the mail, for a relay that does not.").object("dkim", func(o *object) {
		selector := o.need("selector", scalar, "The public key is at SELECTOR._domainkey.DOMAIN.", "status")
		key := o.need("key", scalar, "An RSA or Ed25519 private key, as PEM.", "${file:dkim.pem}")
		domain := o.get("domain", scalar, "By default that of from.", "example.com")
		dkim = subscribers.DKIM{Selector: selector.name(), Key: key.text(), Domain: cmp.Or(domain.name(), sendersDomain)}
		for _, v := range []value{selector, domain} {
			if v.name() != "" && !dnsLabels.MatchString(v.name()) {
				v.problemf("%s must be a name as in DNS, not %s", v.key, v.typed())
			}
		}
		if max(len(dkim.Selector), len(dkim.Domain)) > subscribers.LongestDKIMValue {
			selector.problemf("probe cannot sign with a selector or domain of over %d characters", subscribers.LongestDKIMValue)
		}
		if key.present() && dkim.Check() != nil {
			key.spoilf(`key must be an RSA or Ed25519 private key as PEM, without a password; write "${file:dkim.pem}"`)
		}
	})
	return dkim
}
