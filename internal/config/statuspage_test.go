package config

import (
	"strings"
	"testing"
)

func TestOnePublicNameForTwoServicesIsWarnedOf(t *testing.T) {
	for second, want := range map[string]string{
		"{name: API, group: EU}": `services "a" and "b" have the public name "API" in one group`,
		"{name: API, group: US}": `services "a" and "b" have the public name "API", so incidents add the group`,
		"{name: Web, group: EU}": "",
	} {
		c := mustParse(t, `
services: [{name: a, public: {name: API, group: EU}}, {name: b, public: `+second+`}]
journeys: [{name: a, steps: [{url: "https://a.test"}]}, {name: b, steps: [{url: "https://b.test"}]}]`)
		if said := c.Warnings.Error(); !strings.Contains(said, want) || (want == "") != (said == "") {
			t.Errorf("%s: %s", second, said)
		}
	}
}

func TestStatusPageTakesAZoneAndADarkLogoOnlyBesideALogo(t *testing.T) {
	if zone := mustParse(t, oneJourney+"status_page: {timezone: Asia/Tokyo}").Site.Zone; zone.String() != "Asia/Tokyo" {
		t.Errorf("the zone is %v", zone)
	}
	if _, err := parse(oneJourney + "status_page: {logo_dark: white.svg}"); err == nil || !strings.Contains(err.Error(), "give logo too") {
		t.Errorf("a dark logo alone: %v", err)
	}
}
