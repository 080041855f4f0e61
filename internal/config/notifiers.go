package config

import (
	"fmt"
	"maps"
	netmail "net/mail"
	"slices"
	"strings"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/formats/jsonstring"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/notify/alertmanager"
	"github.com/probe/probe/internal/notify/email"
	"github.com/probe/probe/internal/notify/pagerduty"
	"github.com/probe/probe/internal/notify/slack"
	"github.com/probe/probe/internal/notify/teams"
	"github.com/probe/probe/internal/notify/webhook"
)

// notifierSet has each notifier's destinations. An Alertmanager cluster has one for each instance, and email one for each address.
type notifierSet map[string][]string

// notifierKinds has a reader for each key that says where a notifier sends.
var notifierKinds = []struct {
	key, description string
	read             func(o *object, name string, c *Config) []alerting.Destination
}{
	{"slack", "A bot token and a channel, or a webhook.", readSlack},
	{"alertmanager", "An Alertmanager cluster.", readAlertmanager},
	{"pagerduty", "Events API v2.", readPagerDuty},
	{"email", "An SMTP relay, and whom to write to.", readEmail},
	{"teams", "A Microsoft Teams workflow.", readTeams},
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
					at.problemf("the name %q is taken by an Alertmanager instance or an email address; choose another", d.Name)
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
	grouping := o.get("grouping", scalar, "Whether services that fail together share a page, where people read it.", "on", "off")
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
			grouping.problemf("a webhook and Alertmanager get every incident; remove grouping, which is for notifiers that people read")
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
		n := alertmanager.Notifier{URL: address, Header: header, AdminURL: c.Listen.AdminURL}
		destinations = append(destinations, n.Destination(instanceName(name, i, len(addresses))))
	}
	return destinations
}

// instanceName names one of a notifier's destinations.
func instanceName(name string, index, count int) string {
	if count == 1 {
		return name
	}
	return fmt.Sprintf("%s/%d", name, index+1)
}

func readEmail(o *object, name string, c *Config) []alerting.Destination {
	const most = 20 // each has a connection of its own
	server := readMailServer(o)
	to := o.need("to", scalars, "Who is written to.", "[oncall@example.com]")
	var addresses []netmail.Address
	for _, v := range to.list() {
		address := v.mailAddress()
		isSame := func(other netmail.Address) bool { return strings.EqualFold(other.Address, address.Address) }
		if !slices.ContainsFunc(addresses, isSame) {
			addresses = append(addresses, address)
		}
	}
	if to.present() && (len(addresses) == 0 || len(addresses) > most) {
		to.problemf("to must have from 1 to %d addresses; for more, use a mailing list", most)
	}
	var destinations []alerting.Destination
	for i, address := range addresses {
		n := email.Notifier{Server: server, To: address, AdminURL: c.Listen.AdminURL}
		destinations = append(destinations, n.Destination(instanceName(name, i, len(addresses))))
	}
	return destinations
}

func readTeams(o *object, name string, c *Config) []alerting.Destination {
	address := o.need("webhook_url", scalar, "The workflow's URL.", `"${TEAMS_WEBHOOK_URL}"`).url()
	return []alerting.Destination{teams.Notifier{URL: address, AdminURL: c.Listen.AdminURL}.Destination(name)}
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
		Body:     o.get("body", scalar|dictionary, "JSON of your own, with values such as {{ message }}.").bodyTemplate(),
		AdminURL: c.Listen.AdminURL,
	}
	return []alerting.Destination{n.Destination(name)}
}

// bodyTemplate reads JSON that is written as text, or as YAML.
func (v value) bodyTemplate() *webhook.Template {
	if !v.present() {
		return nil
	}
	var source string
	if v.isText() {
		source = v.substitute(func(_, text string) string { return jsonstring.StripQuotes(quote(text)) })
	} else {
		source = v.writeJSON(&jsonWriter{insert: func(_, text string) string { return text }})
	}
	template, err := webhook.ParseTemplate(source)
	if err != nil && !v.spoiled[v.node] {
		v.problemf("body cannot be used: %v", err)
	}
	return template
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
