package config

import (
	"strings"
	"testing"
)

func TestSlipsInAStepGetOneErrorThatSaysWhatToDo(t *testing.T) {
	for step, want := range map[string]string{
		`{url: "http://a/${vars.id}"}`:                                "1:36: ${vars.id} would be sent as it stands; write {{ vars.id }}",
		`{url: "http://a/${env.TOKEN}"}`:                              "write ${TOKEN}",
		`{url: "http://a/{{ matrix.sku }}"}`:                          "write it as ${matrix.NAME}",
		`{url: "http://a/", capture: {id: $.id}}`:                     "as json.id",
		`{url: "http://a/", tls: {insecure: true}}`:                   "tls.insecure belongs on the journey",
		`{tcp: {address: "a:1", send: "PING\r\n", read_only: pings}}`: "read_only belongs to the step; put it beside tcp",
		`{tcp: {address: "a:1", send: 'PING\r\n'}, read_only: pings}`: "only in double quotes",
		`{grpc: {address: "a:1", health: false}}`:                     "health is true, or a service's name",
		`{url: "http://a/", verify: {url: /orders}}`:                  "verify goes under dry_run",
		`{dns: a.test}`: "such as dns: {name: shop.example.com}",
		`{method: GET, url: "http://a/", multipart: {photo: "@me.png"}}`: "an upload is written {file: me.png}",
	} {
		_, err := parse("journeys: [{name: a, steps: [" + step + "]}]")
		if err == nil || strings.Count(err.Error(), "p.yaml:") != 1 || !strings.Contains(err.Error(), want) {
			t.Errorf("for %s\nwant %s\ngot  %v", step, want, err)
		}
	}
}

func TestTextThatLooksLikeAReferenceCanBeSent(t *testing.T) {
	wantPreview(t, `journeys: [{name: a, steps: [{method: GET, url: "http://a/", body: "$${vars.id}"}]}]`, `
a of a every 1m0s
> GET http://a/
> ${vars.id}`)
}
