package config

import (
	"strings"
	"testing"
)

func TestResolveOfAHostThatNoJourneyReachesIsWarnedOf(t *testing.T) {
	c := mustParse(t, `
defaults: {resolve: {SHOP.test: 127.0.0.1, cache.test: 127.0.0.1, shpo.test: 127.0.0.1}}
journeys:
  - name: a
    allow_origins: [https://login.test]
    resolve: {"login.test:443": 127.0.0.1, "shop.test:443": 127.0.0.1}
    steps: [{url: http://shop.test/}]
  - {name: b, steps: [{tcp: {address: "cache.test:6379"}}]}
`)
	said := c.Warnings.Error()
	if len(c.Warnings) != 2 || !strings.Contains(said, "shpo.test") || !strings.Contains(said, "shop.test:443") {
		t.Errorf("got the warnings\n%v", c.Warnings)
	}
}
