package importer

import "testing"

func TestGatusExternalEndpointsBecomeCheckIns(t *testing.T) {
	wantExamples(t, Options{}, []example{
		makes(`
alerting: {slack: {webhook-url: "https://hooks.test/hunter2"}}
external-endpoints:
  - {name: nightly backup, group: core, token: hunter3, heartbeat: {interval: 26h}, alerts: [{type: slack}],
      maintenance-windows: [{start: "23:00", duration: 1h}]}
  - {name: disk, token: hunter4, heartbeat: {interval: 10m}, alerts: [{type: slack, failure-threshold: 1}]}
  - {name: old, enabled: false, token: hunter5}
`, "name: core/nightly backup\nevery: 26h\ncheck_in:\ngrace: 5m", "name: disk\nevery: 10m\ncheck_in:\ngrace: 1m",
			"POST /api/v1/journeys/core%2Fnightly%20backup/check-in", "where Gatus waited for 3", "!waited for 1",
			"the role automation in place of their own", "maintenance-windows is not", "old is left out",
			"!hunter", "!consecutive", "!LOST"),
		makes(`
alerting: {slack: {webhook-url: "https://hooks.test/hunter2"}}
endpoints: [{name: home, group: core, url: "https://shop.test/", conditions: ["[STATUS] == 200"], alerts: [{type: slack}]}]
external-endpoints: [{name: quiet, group: core, token: hunter3, heartbeat: {interval: 1h}}]
`, "name: core/home\nservice: core", "name: core/quiet\nevery: 1h", "- core/quiet\nnotifiers: []"),
		makes(`external-endpoints: [{name: suite, token: hunter3}]`, "name: suite\ncheck_in:\ngrace: off",
			"nobody is told if its job stops"),
		makes(`external-endpoints: [{name: job, token: a, heartbeat: {interval: "${PERIOD}"}}]`, "every: 1m\n", "LOST: its heartbeat"),
		makes(`external-endpoints: [{name: job, token: a, heartbeat: {interval: daily}}]`, "every: 1m\n", "LOST: its heartbeat"),
		makes(`external-endpoints: [{name: job, token: a, heartbeat: 1h}]`, "every: 1m\n", "LOST: its heartbeat"),
	})
}
