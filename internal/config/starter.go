package config

import (
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"
)

const starterHead = `## probe check runs these journeys once; probe run keeps running them, with a dashboard on http://` + DefaultAdmin + `.
journeys:
`

const starterJourney = `  - name: %s
    every: %s
    steps:
      - url: %s
`

// starterTail stays valid when the "# " of its lines is removed. Lines that start with "## " are remarks.
const starterTail = `        ## Any 2xx passes. To look closer:
        # expect: ["body.contains('Add to cart')"]

      ## A request that could write needs a marker that tells the server not to, and a proof that it did not.
      # - method: POST
      #   url: https://shop.example.com/checkout
      #   json: {sku: A1, quantity: 1}
      #   dry_run: {header: {X-Dry-Run: "true"}, proof: json.dry_run == true}

## To be told when pods are ready but the journey fails:
# services:
#   - name: %s
#     readiness:
#       kubernetes: {namespace: shop, service: storefront}

## Without a notifier, incidents show only on the dashboard and in the log. Try it with: probe notify-test
# notifiers:
#   - name: oncall
#     slack: {webhook_url: "${SLACK_WEBHOOK_URL}"}
`

// Starter returns a commented config with one journey, which gets the address.
func Starter(address, every string) ([]byte, error) {
	name, quoted, err := starterTarget(address)
	if err != nil {
		return nil, err
	}
	text := fmt.Appendf(nil, starterHead+starterJourney+starterTail, strconv.Quote(name), every, quoted, strconv.Quote(name))
	_, err = parseGenerated(text)
	return text, err
}

// ForAddresses returns a config without a database, in which one journey gets each address.
func ForAddresses(addresses []string) (*Config, error) {
	text := []byte(starterHead)
	seen := map[string]int{}
	for _, address := range addresses {
		name, quoted, err := starterTarget(address)
		if err != nil {
			return nil, err
		}
		seen[name]++
		if seen[name] > 1 {
			name = fmt.Sprintf("%s (%d)", name, seen[name])
		}
		text = fmt.Appendf(text, starterJourney, strconv.Quote(name), "1m", quoted)
	}
	c, err := parseGenerated(text)
	if err == nil {
		c.Storage.Path = ""
	}
	return c, err
}

// parseGenerated leaves positions out of its error, because they are in a file that nobody has seen.
func parseGenerated(text []byte) (*Config, error) {
	c, err := Parse("probe.yaml", text, func(string) (string, bool) { return "", false })
	if problems, ok := errors.AsType[Problems](err); ok {
		return nil, errors.New(problems[0].Message)
	}
	return c, err
}

// starterTarget returns a journey's name and its URL as YAML. Its errors do not repeat an address, which may hold a secret.
func starterTarget(address string) (name, quoted string, err error) {
	// Braces would otherwise be read as ${…} or {{ … }}.
	address = strings.NewReplacer("{", "%7B", "}", "%7D").Replace(strings.TrimSpace(address))
	parsed, err := url.Parse(address)
	switch {
	case err != nil || parsed.Hostname() == "" || parsed.Scheme != "http" && parsed.Scheme != "https":
		return "", "", errors.New("give a whole http or https URL, such as https://shop.example.com/price?sku=A1")
	case parsed.User != nil:
		return "", "", errors.New("take the user and password out of the URL; " +
			`in a config, send them as auth: {basic: {user: probe, password: "${PASSWORD}"}}`)
	}
	return parsed.Hostname(), strconv.Quote(address), nil
}
