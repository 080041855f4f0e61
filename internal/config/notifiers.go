package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/notify/alertmanager"
	"github.com/probe/probe/internal/notify/pagerduty"
	"github.com/probe/probe/internal/notify/slack"
	"github.com/probe/probe/internal/notify/webhook"
)

// notifierSet has each notifier's destinations. Only an Alertmanager cluster has more than one.
type notifierSet map[string][]string

func (s *sections) readNotifiers(c *Config) notifierSet {
	set, taken := notifierSet{}, names{}
	for _, v := range s.lists["notifiers"] {
		v.object("a notifier", func(o *object) {
			at := o.need("name", "oncall")
			name := taken.claim("notifier", at)
			set[name] = nil
			for _, d := range readNotifier(o, name, c) {
				if name != "" && slices.ContainsFunc(c.Destinations, func(other alerting.Destination) bool { return other.Name == d.Name }) {
					at.problemf("the name %q is taken by an Alertmanager instance; choose another", d.Name)
				}
				c.Destinations, set[name] = append(c.Destinations, d), append(set[name], d.Name)
			}
		})
	}
	return set
}

func readNotifier(o *object, name string, c *Config) (destinations []alerting.Destination) {
	adminURL := c.Listen.AdminURL
	chat, cluster, pager, hook := o.get("slack"), o.get("alertmanager"), o.get("pagerduty"), o.get("webhook")
	o.oneOf(chat, cluster, pager, hook)
	chat.object("slack", func(o *object) { destinations = append(destinations, readSlack(o, name, c)) })
	cluster.object("alertmanager", func(o *object) {
		urls, header := o.need("urls", "[http://alertmanager-0:9093]"), o.get("headers").header()
		addresses := each(urls, value.url)
		if urls.present() && len(addresses) == 0 {
			urls.problemf("urls is empty; list every Alertmanager instance")
		}
		for i, address := range addresses {
			instance := name
			if len(addresses) > 1 {
				instance = fmt.Sprintf("%s/%d", name, i+1)
			}
			destinations = append(destinations, alertmanager.Notifier{URL: address, Header: header, AdminURL: adminURL}.Destination(instance))
		}
	})
	pager.object("pagerduty", func(o *object) {
		key := o.need("routing_key", `"${PAGERDUTY_KEY}"`)
		n := pagerduty.Notifier{RoutingKey: key.secret(), URL: o.get("url").url(), AdminURL: adminURL}
		if key.present() && len(n.RoutingKey) != 32 {
			key.problemf("an Events API v2 integration key has 32 characters, and this has %d", len(n.RoutingKey))
		}
		destinations = append(destinations, n.Destination(name))
	})
	hook.object("webhook", func(o *object) {
		destinations = append(destinations, webhook.Notifier{
			URL: o.need("url", "https://hooks.example.com/probe").url(), Secret: o.get("secret").secret(),
			Header: o.get("headers").header(), AdminURL: adminURL,
		}.Destination(name))
	})
	return destinations
}

func readSlack(o *object, name string, c *Config) alerting.Destination {
	token, hook := o.get("token"), o.get("webhook_url")
	channel, appToken, signingSecret := o.get("channel"), o.get("app_token"), o.get("signing_secret")
	app := slack.BotOptions{
		Token: token.secret(), Channel: channel.name(), AppToken: appToken.secret(), SigningSecret: signingSecret.secret(),
		APIURL: o.get("api_url").url(), AdminURL: c.Listen.AdminURL,
	}
	if o.oneOf(token, hook); hook.present() {
		for _, v := range []value{channel, appToken, signingSecret} {
			if v.present() && !token.present() {
				v.problemf("%s has no effect with webhook_url, which has a fixed channel and no buttons; remove it, or use token", v.key)
			}
		}
		return slack.Webhook{URL: hook.url(), AdminURL: app.AdminURL}.Destination(name)
	}
	if token.present() {
		o.need("channel", `"#oncall"`)
	}
	if strings.HasPrefix(app.Token, "xapp-") || strings.HasPrefix(app.Token, "https://") {
		token.problemf("token must be the bot token (xoxb-…); an xapp- token goes in app_token, and a URL in webhook_url")
	}
	if appToken.present() && !strings.HasPrefix(app.AppToken, "xapp-") {
		appToken.problemf("app_token must be an app-level token (xapp-…) with the connections:write scope")
	}
	c.SlackApps = append(c.SlackApps, app)
	return app.Destination(name)
}

func (set notifierSet) refer(v value) []string {
	name := v.name()
	destinations, known := set[name]
	if !known && name != "" {
		all := slices.Sorted(maps.Keys(set))
		v.problemf("there is no notifier named %q%s", name, humanize.DidYouMean(name, all, "; declare it under notifiers"))
	}
	return destinations
}
