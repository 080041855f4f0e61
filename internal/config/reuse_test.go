package config

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// preview is what a config's journeys would send, without the headers that every request has.
func preview(c *Config) string {
	var lines []string
	for _, j := range c.Journeys {
		lines = append(lines, j.Name()+" of "+j.Service+" "+j.Schedule.String())
		for _, step := range j.Preview() {
			for line := range strings.Lines(step.Transcript) {
				common := []string{"> Accept", "> Traceparent", "> User-Agent", "> X-Synthetic", "> Content-Type", ">\n"}
				if !slices.ContainsFunc(common, func(prefix string) bool { return strings.HasPrefix(line, prefix) }) {
					lines = append(lines, strings.TrimSpace(line))
				}
			}
		}
	}
	return strings.Join(lines, "\n")
}

func wantPreview(t *testing.T, text, want string) {
	t.Helper()
	if got := preview(mustParse(t, text)); got != strings.TrimSpace(want) {
		t.Errorf("got\n%s\nwant%s", got, want)
	}
}

func TestMatrixMakesAJourneyOfEachCombination(t *testing.T) {
	wantPreview(t, `
journeys:
  - name: price
    service: pricing-${matrix.region.name}
    every: ${matrix.region.every}
    matrix:
      region: [{name: eu, host: eu.shop.test, every: 10s}, {name: us, host: us.shop.test, every: 20s}]
      sku: [A&B, 7]
    steps:
      - method: GET
        url: https://${matrix.region.host}/price?sku=${matrix.sku}
        json: {sku: "${matrix.sku}", label: "no. ${matrix.sku}"}
  - name: home in ${matrix.lang}
    matrix: {lang: de}
    steps: [{url: "https://shop.test/${matrix.lang}", expect: "json.lang == ${matrix.lang}"}]
`, `
price (eu, A&B) of pricing-eu every 10s
> GET https://eu.shop.test/price?sku=A%26B
> {"sku":"A&B","label":"no. A&B"}
price (eu, 7) of pricing-eu every 10s
> GET https://eu.shop.test/price?sku=7
> {"sku":7,"label":"no. 7"}
price (us, A&B) of pricing-us every 20s
> GET https://us.shop.test/price?sku=A%26B
> {"sku":"A&B","label":"no. A&B"}
price (us, 7) of pricing-us every 20s
> GET https://us.shop.test/price?sku=7
> {"sku":7,"label":"no. 7"}
home in de of home in de every 1m0s
> GET https://shop.test/de`)
}

func TestSharedStepsTakeParametersAndUseEachOther(t *testing.T) {
	wantPreview(t, `
journeys:
  - name: cart
    base_url: https://shop.test
    matrix: {who: [ann]}
    steps:
      - {use: enter, with: {user: "${matrix.who}"}}
      - url: /cart/{{ vars.id }}
---
shared_steps:
  - name: enter
    steps:
      - {use: login, with: {user: "${with.user}@shop.test", nonce: "{{ uuid() }}", password: "${PASSWORD}"}}
  - name: login
    steps:
      - method: POST
        url: /login?n=${with.nonce}&l=${with.lang:-en}
        form: {user: "${with.user}", x: "a ${with.password}"}
        read_only: signs in
        capture: {id: json.id}
`, `
cart (ann) of cart (ann) every 1m0s
> POST https://shop.test/login?n={{ uuid() }}&l=en
> user=ann%40shop.test&x=a+${PASSWORD}
> GET https://shop.test/cart/{{ vars.id }}`)
}

func TestJourneysOverrideInheritedAccessAndVars(t *testing.T) {
	wantPreview(t, `
defaults: {auth: {bearer: "${PASSWORD}"}, vars: {a: 1}, base_url: "https://shop.test"}
journeys:
  - {name: a, vars: {b: 2}, steps: [{url: "/{{ vars.a }}{{ vars.b }}"}, {url: /open, auth: off}]}
  - {name: b, auth: off, steps: [{url: /}]}
`, `
a of a every 1m0s
> GET https://shop.test/{{ vars.a }}{{ vars.b }}
> Authorization: Bearer ${PASSWORD}
> GET https://shop.test/open
b of b every 1m0s
> GET https://shop.test/`)
}

func TestMistakesInStepsAndTheirReuse(t *testing.T) {
	const login = "shared_steps: [{name: login, steps: [{url: 'http://a/${with.user:-x}'}]}]\n"
	step := func(text string) string { return "journeys:\n  - name: a\n    steps:\n      - " + text + "\n" }
	for _, c := range []struct{ text, want string }{
		{step("use: logon") + login, `4:14: there are no shared steps named "logon"; did you mean "login"?`},
		{step("{use: login, with: {usr: a}}") + login, "4:34: the shared steps have no ${with.usr}"},
		{step("{use: login, url: /}") + login, `4:22: unknown key "url" in a step with use`},
		{step("use: login") + strings.Replace(login, ":-x", "", 1), "4:9: these steps need user, at p.yaml:5:44"},
		{step("use: a") + "shared_steps: [{name: a, steps: [{use: a}]}]", "5:40: these steps use themselves: a → a"},
		{step("use: a") + "shared_steps: [{name: a, steps: [{url: /x}]}]", "5:40: the url is not usable"},
		{step("url: http://a/${matrix.x}"), "4:14: ${matrix.x} has a meaning only in a journey that has a matrix"},
		{step("url: http://a/${with.x}"), "4:14: ${with.x} has a meaning only in shared_steps"},
		{
			step("url: http://a/${matrix.regoin}") + "    matrix: {region: [eu]}",
			`4:14: the matrix has no regoin; did you mean "region"? (matrix: eu)`,
		},
		{
			step("url: http://${matrix.h}/") + "    matrix: {h: [a, 'b:c']}",
			"4:14: the url is not usable: its host or port is not valid (matrix: b:c)",
		},
		{step("url: http://a/") + "    matrix: {region: []}", "5:14: region has no values"},
		{
			step("url: http://a/") + "    matrix: {region: [eu, eu]}",
			`2:11: another journey is also named "a (eu)", through the same anchor or matrix`,
		},
		{step("grcp: {address: 'a:1'}"), `4:9: unknown key "grcp" in a step; did you mean "grpc"?`},
		{step("grpc: {address: 'a:1'}"), "4:15: grpc needs one of: method, health"},
		{
			step("graphql:\n          query: { a { b } }"),
			"5:18: this is not valid YAML (did not find expected ',' or '}'); a GraphQL query must be in quotes",
		},
		{step("tcp: a:1"), "4:14: tcp must be a mapping"},
		{step("{tcp: {address: 'a:1'}, tls: {address: a}}"), "4:38: a step speaks one protocol"},
		{step("{tcp: {address: 'a:1'}, url: 'http://a/'}"), "4:38: url has no meaning beside tcp"},
		{step("{url: 'http://a/', auth: token}"), "4:34: auth is off, or one of"},
		{step("{url: 'http://a/', auth: {basic: {username: a}}}"), `4:43: unknown key "username" in basic; did you mean "user"?`},
		{step("{url: 'http://a/', auth: {bearer: '${EMPTY}'}}"), "4:43: the token is empty"},
		{step("{url: 'http://a/', auth: {oauth2: {client_id: a}}}"), "4:43: oauth2 needs a token_url"},
		{step("{url: 'http://a/', poll: {every: 1s}}"), "4:34: poll has no until"},
		{step("url: http://a/") + "    proxy: proxy:3128", "5:12: proxy is off, or a URL"},
	} {
		_, err := parse(c.text)
		if err == nil || !strings.Contains(err.Error(), "p.yaml:"+c.want) {
			t.Errorf("for\n%s\nwant %s\ngot  %v", c.text, c.want, err)
		}
	}
}

func TestExpansionBombsAreRefused(t *testing.T) {
	hundred := "[" + strings.Repeat("a,", 99) + "a]"
	var numbers, doubling, growing []string
	for i := range 300 {
		numbers = append(numbers, fmt.Sprint(i))
	}
	for i := range 9 {
		doubling = append(doubling, fmt.Sprintf("{name: s%d, steps: [%s]}", i, strings.Repeat(fmt.Sprintf("{use: s%d},", i+1), 50)))
		growing = append(growing,
			fmt.Sprintf("{name: s%d, steps: [{use: s%d, with: {a: '%s'}}]}", i, i+1, strings.Repeat("${with.a}", 100)))
	}
	list := "[" + strings.Join(numbers, ",") + "]"
	for _, c := range []struct{ text, want string }{
		{oneJourney + "    matrix: {a: " + hundred + ", b: " + hundred + ", c: " + hundred + "}", "more than 100000 combinations"},
		{
			"journeys: [{name: a, matrix: {a: " + list + ", b: " + list + "}, steps: [" + strings.Repeat("{url: 'http://a/'},", 900) +
				"]}]",
			"more than 20000000 values",
		},
		{
			"journeys: [{name: a, steps: [{use: s0}]}]\nshared_steps: [" + strings.Join(doubling, ",") + ", {name: s9, steps: []}]",
			"at most 1000 steps",
		},
		{
			"journeys: [{name: a, steps: [{use: s0, with: {a: b}}]}]\nshared_steps: [" + strings.Join(growing, ",") +
				", {name: s9, steps: [{url: 'http://a/${with.a}'}]}]",
			"more than 1000 ${…}",
		},
	} {
		if _, err := parse(c.text); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("want %q, got %.300v", c.want, err)
		}
	}
}
