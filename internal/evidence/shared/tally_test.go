package shared

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/probe/probe/checks"
)

// answer is what a journey of one step meets. A status of zero is a timeout.
type answer struct {
	status  int
	headers map[string]string
	address string
	vars    map[string]string
	wrong   bool // it fails although its status is 200
}

// journey makes results as checks does, and counts them from the first bad one on.
type journey struct {
	Tally
	last         *checks.PassingAnswer
	ended, begun bool
}

func (j *journey) meet(a answer) {
	step := checks.StepResult{Name: "pay", Status: a.status}
	step.Answer = &checks.Answer{Status: a.status, Headers: a.headers, Address: a.address}
	r := checks.Result{Outcome: checks.Pass, Vars: a.vars, Location: "eu"}
	if a.status != 200 || a.wrong {
		r.Outcome, r.Failure = checks.Fail, &checks.Failure{Step: "pay", Class: checks.ClassStatus}
		step.LastPass = j.last
		j.ended, j.begun = true, true
	} else {
		j.notePass(step.Answer)
	}
	r.Steps = []checks.StepResult{step}
	if j.begun {
		j.Add(r)
	}
}

func (j *journey) notePass(a *checks.Answer) {
	before := j.last
	if before == nil || j.ended {
		before = &checks.PassingAnswer{}
	}
	now := &checks.PassingAnswer{Answer: *a, Passes: before.Passes + 1, Steady: map[string]int{}, SteadyAddress: 1}
	for name, value := range a.Headers {
		now.Steady[name] = 1 + index(before.Headers[name] == value)*before.Steady[name]
	}
	now.SteadyAddress += index(before.Address == a.Address) * before.SteadyAddress
	j.last, j.ended = now, false
}

// blames returns all that the tally would report now.
func (j *journey) blames() (all []string) {
	for _, p := range j.Patterns(j.bad) {
		text := strings.TrimSpace(p.Name + " " + strings.Join(p.Values, ","))
		if p.Lacked {
			text = "no " + text
		}
		if p.MayFollow {
			text += "?"
		}
		all = append(all, text)
	}
	for _, c := range j.Changes() {
		if !c.MayBeChance {
			all = append(all, c.Name+" now "+c.After)
		}
	}
	return all
}

func pairs(texts ...string) map[string]string {
	m := map[string]string{}
	for _, text := range texts {
		name, value, _ := strings.Cut(text, ": ")
		m[name] = value
	}
	return m
}

func TestWhatSetsFailuresApartIsFoundAndWhatFollowsFromThemIsNot(t *testing.T) {
	page := func(status int, headers ...string) answer { return answer{status: status, headers: pairs(headers...)} }
	wrong := func(headers ...string) answer { return answer{status: 200, headers: pairs(headers...), wrong: true} }
	for name, c := range map[string]struct {
		pass, fail answer
		want       string
	}{
		"a version":          {page(200, "x-version: 2.4.0"), page(500, "x-version: 2.4.1"), "x-version 2.4.1"},
		"a build number":     {page(200, "x-build: 411"), page(500, "x-build: 412"), "x-build 412"},
		"a header of theirs": {page(200, "x-pricing: classic"), page(500, "x-pricing: dynamic"), "x-pricing dynamic"},
		"a data centre":      {page(200, "cf-ray: ID-AMS", "x-app: shop"), page(522, "cf-ray: ID-FRA"), "cf-ray FRA"},
		"a host in Via":      {page(200, "via: 1.1 edge-a (ID)"), page(502, "via: 1.1 edge-b (ID)"), "via edge-b"},
		"a cookie's name":    {page(200, "set-cookie: s=ID"), page(500, "set-cookie: s=ID; Path=/, canary=ID"), "canary"},
		"a marker":           {page(200, "x-app: shop"), page(500, "x-app: shop", "x-canary: ID"), "x-canary"},
		"a missing marker":   {page(200, "x-app: shop", "x-feature: on"), wrong("x-app: shop"), "no x-feature"},
		"a poisoned cache":   {page(200, "x-cache: MISS"), wrong("x-cache: Hit from cloudfront"), "x-cache HIT"},
		"a server's version": {page(200, "server: nginx/1.25"), page(502, "server: nginx/1.27"), "server nginx/1.27"},
		"an address":         {answer{status: 200, address: "10.0.0.1:80"}, answer{address: "10.0.0.2:80"}, "10.0.0.2:80"},
		"a var":              {answer{status: 200, vars: pairs("sku: 1")}, answer{vars: pairs("sku: 2")}, "sku 2"},
		"perhaps a result":   {page(200, "x-app: shop"), wrong("x-app: shop", "x-partial: ID"), "x-partial?"},

		"the kind of body": {
			page(200, "content-type: application/json", "content-length: 90", "cache-control: public", "connection: keep-alive"),
			page(503, "content-type: text/html", "content-length: 12", "cache-control: no-store", "connection: close", "retry-after: 5"),
			"",
		},
		"a proxy's page": {
			page(200, "server: gunicorn/21", "x-version: 1", "x-powered-by: Django", "set-cookie: session=ID", "x-mode: shop", "x-a: b"),
			page(502, "server: nginx/1.27", "x-served-by: lb", "x-mode: proxy"), "",
		},
		"the error again": {
			page(200, "x-route: /cart", "x-handler: Cart", "x-cache: Hit", "x-status: ok", "x-backend: web"),
			page(500, "x-route: /500", "x-handler: ErrorPage", "x-cache: Error", "x-status: no", "x-backend: none", "x-oops: yes"), "",
		},
		"counters and times": {
			page(200, "x-ratelimit-remaining: 9", "x-runtime: 0.1", "x-queue: 1", "age: 5", "x-request-id: ID"),
			page(429, "x-ratelimit-remaining: 0", "x-runtime: 5.0", "x-queue: 100", "age: 0", "x-request-id: 1"), "",
		},
		"a timeout":        {page(200, "x-version: 1", "x-canary: no", "set-cookie: canary=1"), answer{}, ""},
		"a hidden secret":  {page(200, "x-tenant: a"), page(500, "x-tenant: [hidden]"), ""},
		"what all runs do": {page(200, "x-version: 1"), page(500, "x-version: 1"), ""},
	} {
		random := rand.New(rand.NewPCG(1, 1))
		var j journey
		for range 100 {
			a := []answer{c.pass, c.pass, c.fail}[random.IntN(3)]
			a.headers = maps.Clone(a.headers)
			for name, value := range a.headers {
				a.headers[name] = strings.ReplaceAll(value, "ID", fmt.Sprintf("%016x", random.Uint64()))
			}
			j.meet(a)
		}
		if got := append(j.blames(), "")[0]; got != c.want {
			t.Errorf("%s: blames %q, want %q", name, j.blames(), c.want)
		}
	}
}

func atPod(pod string, fails bool) answer {
	return answer{status: 200, wrong: fails, headers: pairs("x-pod: " + pod)}
}

func TestABalancerThatTakesTurnsAndTwoBadServersAreFound(t *testing.T) {
	for pods, want := range map[string]string{"aB": "x-pod B", "abC": "x-pod C", "aBcDe": "x-pod B,D"} {
		var j journey
		for turn := range 120 {
			pod := string(pods[turn%len(pods)])
			j.meet(atPod(pod, pod < "a"))
		}
		if got := j.blames(); len(got) == 0 || got[0] != want {
			t.Errorf("%s: blames %q", pods, got)
		}
	}
}

func TestABurstThatMeetsADriftingValueBlamesNothing(t *testing.T) {
	var j journey
	for _, pod := range "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBcccccccccccccccccccccccccccccc" {
		j.meet(atPod(string(pod), pod == 'B'))
		if got := j.blames(); len(got) > 0 {
			t.Fatalf("blames %q", got)
		}
	}
}

func TestAPatternOutlastsThePassesButNotOtherFailures(t *testing.T) {
	var j journey
	for turn := range 400 {
		j.meet(atPod([]string{"a", "B"}[turn%2], turn%2 == 1))
	}
	for range 500 {
		j.meet(atPod("B", true))
	}
	if p := j.Patterns(30); len(p) == 0 || p[0].Bad != (Share{700, 700}) || p[0].Passes != (Share{0, 199}) {
		t.Errorf("after 500 failures in a row: %+v", p)
	}
	for range 12 {
		j.meet(atPod("a", true))
	}
	if got := j.blames(); len(got) > 0 {
		t.Errorf("the other pod fails now, yet it blames %q", got)
	}
}

func TestAPatternThatBeginsLateInAnOutageIsFound(t *testing.T) {
	var j journey
	for turn := range 1000 {
		j.meet(atPod([]string{"a", "B"}[turn%2], turn < 800 || turn%2 == 1))
	}
	if got := j.blames(); len(got) == 0 || got[0] != "x-pod B" {
		t.Errorf("blames %q", got)
	}
}

func TestOnlyAChangeAtTheVeryStartOfAnOutageIsBlamed(t *testing.T) {
	// Each letter is a run: a and b pass with that version, A and B fail with it, and - is a proxy's error.
	calm := strings.Repeat("a", 125)
	for runs, want := range map[string]string{
		calm + "BBB": "x-version now b", calm + "--BBB": "x-version now b", calm + "BBBaaaaa": "x-version now b",
		calm + "bBBB": "", calm + "AAABBBBBBBBBBBBBBBBBBBB": "", calm + "-----BBB": "", calm + "BBBb": "", calm[1:] + "BBB": "",
	} {
		var j journey
		for _, run := range runs {
			a := answer{status: 200, wrong: run < 'a', headers: pairs("x-version: " + strings.ToLower(string(run)))}
			if run == '-' {
				a = answer{status: 502, headers: pairs("server: nginx")}
			}
			j.meet(a)
		}
		if got := append(j.blames(), "")[0]; got != want {
			t.Errorf("%s: blames %q, want %q", runs, got, want)
		}
	}
}

func TestATallyStaysSmallAndItsCountsTrueWhateverTheServerSends(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	var j journey
	passesAtBad := 0
	for run := range 300 {
		pod := fmt.Sprint("p", random.IntN(500))
		fails := random.IntN(3) == 0
		if fails || run == 1 {
			pod, fails = "bad", run != 1
		}
		passesAtBad += index(pod == "bad" && !fails && j.begun)
		a := answer{status: 200, wrong: fails, headers: pairs("a-pod: " + pod)}
		for i := range 40 {
			a.headers[fmt.Sprint("x-", i, "-", random.IntN(3))] = fmt.Sprint("v", random.IntN(1000), " w", random.IntN(1000))
		}
		j.meet(a)
	}
	traits := 0
	for _, a := range j.attributes {
		traits += len(a.traits)
	}
	if len(j.attributes) > mostAttributes || traits > mostTraits {
		t.Errorf("%d attributes with %d values", len(j.attributes), traits)
	}
	if p := j.Patterns(30); len(p) == 0 || p[0].Values[0] != "bad" || p[0].Passes.Runs > passesAtBad {
		t.Errorf("found %+v", p)
	}
}
