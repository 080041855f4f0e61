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

// notifierKinds has a reader for each key that says where a notifier sends.
var notifierKinds = []struct {
	key, description string
	read             func(o *object, name string, c *Config) []alerting.Destination
}{
	{"slack", "A bot token and a channel, or a webhook.", readSlack},
	{"alertmanager", "An Alertmanager cluster.", readAlertmanager},
	{"pagerduty", "Events API v2.", readPagerDuty},
	{"webhook", "JSON to a URL of yours.", readWebhook},
}

func (s *sections) readNotifiers(c *Config) notifierSet {
	set := notifierSet{}
	taken := names{}
	destinationNames := map[string]bool{}
	for _, v := range s.lists["notifiers"] {
		v.object("a notifier", func(o *object) {
			at := o.need("name", scalar, "What routes call it.", "oncall")
			name := taken.claim("notifier", at)
			set[name] = nil
			for _, d := range readNotifier(o, name, c) {
				if name != "" && destinationNames[d.Name] {
					at.problemf("the name %q is taken by an Alertmanager instance; choose another", d.Name)
				}
				destinationNames[d.Name] = true
				c.Destinations = append(c.Destinations, d)
				set[name] = append(set[name], d.Name)
			}
		})
	}
	return set
}

func readNotifier(o *object, name string, c *Config) []alerting.Destination {
	var destinations []alerting.Destination
	var blocks []value
	grouping := o.get("grouping", scalar, "Whether services that fail together share a page, in Slack and PagerDuty.", "on", "off")
	for _, kind := range notifierKinds {
		blocks = append(blocks, o.get(kind.key, mapping, kind.description))
	}
	o.oneOf(blocks...)
	for i, kind := range notifierKinds {
		blocks[i].object(kind.key, func(o *object) { destinations = append(destinations, kind.read(o, name, c)...) })
	}
	if grouping.present() {
		setGrouping(grouping, destinations)
	}
	return destinations
}

func setGrouping(grouping value, destinations []alerting.Destination) {
	isOn := grouping.onOrOff()
	for i, d := range destinations {
		at := slices.Index(d.Events, alerting.Joined)
		switch {
		case at < 0 && isOn:
			grouping.problemf("a webhook and Alertmanager get every incident; remove grouping, which is for slack and pagerduty")
			return
		case at >= 0 && !isOn:
			destinations[i].Events = slices.Delete(d.Events, at, at+1)
		}
	}
}

func readAlertmanager(o *object, name string, c *Config) []alerting.Destination {
	urls := o.need("urls", scalars, "Every instance.", "[http://alertmanager-0:9093]")
	header := o.get("headers", dictionary, "Sent with each request.").header()
	addresses := each(urls, value.url)
	if urls.present() && len(addresses) == 0 {
		urls.problemf("urls is empty; list every Alertmanager instance")
	}
	var destinations []alerting.Destination
	for i, address := range addresses {
		instance := name
		if len(addresses) > 1 {
			instance = fmt.Sprintf("%s/%d", name, i+1)
		}
		n := alertmanager.Notifier{URL: address, Header: header, AdminURL: c.Listen.AdminURL}
		destinations = append(destinations, n.Destination(instance))
	}
	return destinations
}

func readPagerDuty(o *object, name string, c *Config) []alerting.Destination {
	key := o.need("routing_key", scalar, "An integration key.", `"${PAGERDUTY_KEY}"`)
	n := pagerduty.Notifier{
		RoutingKey: key.secret(),
		URL:        o.get("url", scalar, "Instead of PagerDuty's own.").url(),
		AdminURL:   c.Listen.AdminURL,
	}
	if key.present() && len(n.RoutingKey) != 32 {
		key.problemf("an Events API v2 integration key has 32 characters, and this has %d", len(n.RoutingKey))
	}
	return []alerting.Destination{n.Destination(name)}
}

func readWebhook(o *object, name string, c *Config) []alerting.Destination {
	n := webhook.Notifier{
		URL:      o.need("url", scalar, "The URL.", "https://hooks.example.com/probe").url(),
		Secret:   o.get("secret", scalar, "Signs each body.").secret(),
		Header:   o.get("headers", dictionary, "Sent with each request.").header(),
		AdminURL: c.Listen.AdminURL,
	}
	return []alerting.Destination{n.Destination(name)}
}

func readSlack(o *object, name string, c *Config) []alerting.Destination {
	token := o.get("token", scalar, "A bot token.", "${SLACK_BOT_TOKEN}")
	hook := o.get("webhook_url", scalar, "Instead of token.", "${SLACK_WEBHOOK_URL}")
	channel := o.get("channel", scalar, "With token, in quotes.", "#oncall")
	appToken := o.get("app_token", scalar, "For buttons over Socket Mode.")
	signingSecret := o.get("signing_secret", scalar, "For buttons over HTTP.")
	app := slack.BotOptions{
		Token:         token.secret(),
		Channel:       channel.name(),
		AppToken:      appToken.secret(),
		SigningSecret: signingSecret.secret(),
		APIURL:        o.get("api_url", scalar, "Instead of Slack's own.").url(),
		AdminURL:      c.Listen.AdminURL,
	}
	o.oneOf(token, hook)
	if hook.present() {
		for _, v := range []value{channel, appToken, signingSecret} {
			if v.present() && !token.present() {
				v.problemf("%s has no effect with webhook_url, which has a fixed channel and no buttons; remove it, or use token", v.key)
			}
		}
		return []alerting.Destination{slack.Webhook{URL: hook.url(), AdminURL: app.AdminURL}.Destination(name)}
	}
	if token.present() {
		o.reportIfMissing(channel, `"#oncall"`)
	}
	if strings.HasPrefix(app.Token, "xapp-") || strings.HasPrefix(app.Token, "https://") {
		token.problemf("token must be the bot token (xoxb-…); an xapp- token goes in app_token, and a URL in webhook_url")
	}
	if appToken.present() && !strings.HasPrefix(app.AppToken, "xapp-") {
		appToken.problemf("app_token must be an app-level token (xapp-…) with the connections:write scope")
	}
	c.SlackApps = append(c.SlackApps, app)
	return []alerting.Destination{app.Destination(name)}
}

// refer reads the name of a notifier that must exist, and returns its destinations.
func (set notifierSet) refer(v value) []string {
	name := v.name()
	destinations, known := set[name]
	if !known && name != "" {
		all := slices.Sorted(maps.Keys(set))
		v.problemf("there is no notifier named %q%s", name, humanize.DidYouMean(name, all, "; declare it under notifiers"))
	}
	return destinations
}
