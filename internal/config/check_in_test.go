package config

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
)

func parseJobs(yaml string) (*Config, error) {
	return Parse("probe.yaml", []byte(yaml), func(name string) (string, bool) { return "value-of-" + name, true })
}

func TestKeysThatMakeNoSenseWithCheckInAreRefused(t *testing.T) {
	for keys, want := range map[string]string{
		`check_in: {}, steps: [{url: "http://a.test/"}]`: "steps cannot go with check_in; a journey either runs steps or",
		`check_in: {}, timeout: 1h`:                      "timeout cannot go with check_in; check_in.grace says how long to wait",
		`check_in: {}, alert: {consecutive: 3}`:          "alert cannot go with check_in; one late or failed check-in",
		`check_in: {}, headers: {A: b}`:                  "headers cannot go with check_in; probe sends nothing",
		`check_in: {}, cleanup: [{url: /}]`:              "cleanup cannot go with check_in",
		`check_in: {}, colour: red`:                      `unknown key "colour"`,
		`check_in: {grase: 1m}`:                          `did you mean "grace"`,
		`check_in: {grace: 5}`:                           "it has no unit",
		`check_in: {grace: off}, every: 1h`:              "every has no effect with grace: off",
		`check_in: true`:                                 "check_in must be a mapping",
		`checkin: {}`:                                    `did you mean "check_in"`,
	} {
		if _, err := parseJobs("journeys: [{name: backup, " + keys + "}]"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", keys, err, want)
		}
	}
}

func TestOnlyTheScheduleOfTheDefaultsAppliesToCheckIns(t *testing.T) {
	c, err := parseJobs(`
defaults: {every: 10s, slow: 3s, timeout: 5s, timezone: Asia/Tokyo, base_url: "https://a.test", alert: {consecutive: 3}}
journeys:
  - {name: nightly, cron: "0 2 * * *", check_in: {}}
  - {name: hourly, every: 1h, slow: 20m, check_in: {grace: 0}}
  - {name: forgetful, check_in: {}}`)
	if err != nil {
		t.Fatal(err)
	}
	nightly, hourly := c.Journeys[0], c.Journeys[1]
	if nightly.Slow != 0 || nightly.Rule != (alerting.Rule{Consecutive: 1}) || nightly.CheckIn.Grace != 5*time.Minute {
		t.Errorf("nightly: %+v", nightly)
	}
	if nightly.Schedule.String() != "cron 0 2 * * * (Asia/Tokyo)" || hourly.Slow != 20*time.Minute || *hourly.CheckIn != (CheckIn{}) {
		t.Errorf("nightly is due at %s; hourly: %+v", nightly.Schedule, hourly)
	}
	if len(c.Warnings) != 2 || !strings.Contains(c.Warnings[1].String(), "expects a check-in every 10s") {
		t.Errorf("warnings: %v", c.Warnings)
	}
}

func TestAJobsMessageIsClearedOfTheConfigsSecrets(t *testing.T) {
	c, err := parseJobs(`
listen: {admin_token: "${ADMIN}"}
notifiers: [{name: chat, slack: {webhook_url: "https://hooks.test/T0/B0/abc"}}]
journeys:
  - {name: backup, every: 1h, check_in: {}}
  - {name: shop, auth: {basic: {user: probe, password: typed-in-place}}, steps: [{url: "https://shop.test/"}]}`)
	if err != nil {
		t.Fatal(err)
	}
	got := c.HideSecrets("probe used value-of-ADMIN, typed-in-place, https://hooks.test/T0/B0/abc and PGPASSWORD=hunter2 rows=5")
	if want := "probe used ${ADMIN}, [hidden], [hidden] and PGPASSWORD=[hidden] rows=5"; got != want {
		t.Errorf("got %q", got)
	}
}

func TestThePasswordOfAURLIsHiddenInAJobsMessage(t *testing.T) {
	for message, want := range map[string]string{
		"postgres://u:pw12345@db/x is down": "postgres://u:[hidden]@db/x is down",
		"redis://:123456@cache:6379":        "redis://:[hidden]@cache:6379",
		"amqp://me@corp:p@s/s@mq":           "amqp://me@corp:[hidden]@mq",
		"http://db:8080/@me, ssh://git@h:1": "http://db:8080/@me, ssh://git@h:1",
	} {
		if got := new(Config).HideSecrets(message); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestASlowThatOutlastsTheGraceIsWarnedOf(t *testing.T) {
	for keys, warns := range map[string]bool{
		`cron: "0 2 * * *", check_in: {}`:          true,
		`cron: "0 2 * * *", check_in: {grace: 1h}`: false,
		`check_in: {grace: off}`:                   false,
	} {
		c, err := parseJobs("journeys: [{name: backup, slow: 40m, " + keys + "}]")
		if err != nil {
			t.Fatal(err)
		}
		if got := len(c.Warnings) == 1 && strings.Contains(c.Warnings[0].String(), "is longer than the grace"); got != warns {
			t.Errorf("%s: %v", keys, c.Warnings)
		}
	}
}

func TestALikelyMistakeGetsOneErrorWithTheWayForward(t *testing.T) {
	const steps = `steps: [{url: "http://a.test/"}]`
	for keys, want := range map[string]string{
		`check_in: `:                                "check_in is empty; write check_in: {}",
		`check_in: true`:                            "write check_in: {}",
		`check_in: {every: 1h}`:                     "every goes on the journey, beside check_in",
		`check_in: {}, grace: 1h`:                   "grace goes under check_in",
		`steps: [{url: "icmp://a.test"}]`:           "write ping: {host:",
		`steps: [{icmp: {host: a.test}}]`:           `did you mean "ping"`,
		`addresses: [a, b], ` + steps:               "addresses is each or any",
		`teardown: [], ` + steps:                    `did you mean "cleanup"`,
		`finally: [], ` + steps:                     `did you mean "cleanup"`,
		`steps: [{url: "http://a.test/", undo: x}]`: `did you mean "undone_by"`,
	} {
		_, err := parseJobs("journeys: [{name: backup, every: 1h, " + keys + "}]")
		if problems, _ := errors.AsType[Problems](err); len(problems) != 1 || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", keys, err, want)
		}
	}
}
