package shared

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/probe/probe/checks"
)

// Kind is a sort of attribute. Of several that say the same, the earlier kind is told first.
type Kind int

// The kinds of attribute.
const (
	Var Kind = iota
	Header
	Address
	HeaderPart
	Cookie
	HeaderName
	Location
)

// key names an attribute. A header's is compared within one step, since the steps may go to different servers.
type key struct {
	step string
	kind Kind
	name string
	// product keeps "Server: nginx/1.27" from being compared with the application's own Server header.
	product string
}

// setting is how far an answer may have been shaped by its run's failure.
type setting int

const (
	passed    setting = iota // its step passed
	lookalike                // it is wrong or late, but has the status and type of a passing answer
	errorPage                // it has another status or type
	foreign                  // it is an error page that seems to be made by another server, such as a proxy
)

// observation is the values that a run has for an attribute. A run that says nothing of an attribute, as a timeout says
// nothing of headers, has no observation for it.
type observation struct {
	key
	values  []string
	setting setting
}

// isOptional reports an attribute whose values are the names of things that an answer may lack.
func (k key) isOptional() bool { return k.kind == HeaderName || k.kind == Cookie }

// outlastsProxy reports an attribute that means the same on a proxy's error page as on the service's own answer.
func (k key) outlastsProxy() bool {
	return k.kind == Address || !k.isOptional() && topicOf(k.name) != unknown
}

func observe(r checks.Result) []observation {
	var all []observation
	for _, name := range slices.Sorted(maps.Keys(r.Vars)) {
		if value := r.Vars[name]; len(value) <= longestValue {
			all = append(all, observation{key: key{kind: Var, name: name}, values: []string{value}})
		}
	}
	if r.Location != "" {
		all = append(all, observation{key: key{kind: Location}, values: []string{r.Location}})
	}
	// The last steps come first, so that a long journey's failing step finds room in the tally.
	at := Culprit(r)
	for i, step := range slices.Backward(r.Steps) {
		if step.Answer == nil || i == at && wentElsewhere(step) {
			continue
		}
		ofStep := observeHeaders(step.Answer.Headers)
		if address := addressOf(r, step, i == at); address != "" {
			ofStep = append(ofStep, observation{key: key{kind: Address}, values: []string{address}})
		}
		shaped := passed
		if i == at {
			shaped = settingOf(step)
		}
		for _, o := range ofStep {
			o.step, o.setting = step.Name, shaped
			if shaped != foreign || o.outlastsProxy() {
				all = append(all, o)
			}
		}
	}
	return all
}

// Culprit is the index of the step that failed or, in a slow run, of the longest. It is -1 for a pass.
func Culprit(r checks.Result) int {
	if r.Outcome == checks.Pass {
		return -1
	}
	if r.Outcome == checks.Fail || len(r.Steps) == 0 {
		return len(r.Steps) - 1
	}
	longest := slices.MaxFunc(r.Steps, func(a, b checks.StepResult) int { return cmp.Compare(a.Duration, b.Duration) })
	return slices.IndexFunc(r.Steps, func(s checks.StepResult) bool { return s.Duration == longest.Duration })
}

// wentElsewhere reports an answer from another host than usual, such as a page that errors are redirected to.
func wentElsewhere(step checks.StepResult) bool {
	if step.LastPass == nil {
		return false
	}
	now, err := url.Parse(step.Answer.URL)
	before, errBefore := url.Parse(step.LastPass.URL)
	return err == nil && errBefore == nil && now.Host != "" && now.Host != before.Host
}

// addressOf is empty for a run that could not connect and was free to try every address: its last try says nothing.
func addressOf(r checks.Result, step checks.StepResult, isCulprit bool) string {
	if isCulprit && r.Failure != nil && r.Failure.Class == checks.ClassConnect && r.Address == "" {
		return ""
	}
	return step.Answer.Address
}

func settingOf(step checks.StepResult) setting {
	if step.LastPass == nil {
		return foreign // nothing shows that it is not
	}
	now, before := step.Answer, step.LastPass
	if now.Status == before.Status && now.Headers["content-type"] == before.Headers["content-type"] {
		return lookalike
	}
	usual, lost := 0, 0
	for name := range before.Headers {
		_, kept := now.Headers[name]
		if about := topicOf(name); about != ignored && about != cookies && about != cache {
			usual++
			lost += index(!kept)
		}
	}
	if lost > 0 && 2*lost >= usual || productOf(now.Headers["server"]) != productOf(before.Headers["server"]) {
		return foreign
	}
	return errorPage
}

func productOf(software string) string {
	product, _, _ := strings.Cut(software, "/")
	return product
}

func observeHeaders(headers map[string]string) []observation {
	if len(headers) == 0 {
		return nil
	}
	var all []observation
	var names []string
	note := func(k key, values ...string) { all = append(all, observation{key: k, values: values}) }
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		value := headers[name]
		about := topicOf(name)
		switch {
		case about == ignored, about == cookies, len(name) > longestValue:
		case about == cache:
			note(key{kind: HeaderPart, name: name}, cacheState(value)...)
		case about == serial:
			note(key{kind: HeaderPart, name: name}, partsOf(value, about)...)
		case about == software:
			if product := productOf(value); product != value && isName(value, release) {
				note(key{kind: Header, name: name, product: product}, value)
			}
		default:
			names = append(names, name)
			if isName(value, about) {
				note(key{kind: Header, name: name}, value)
			}
			if !tellsOfFailure(value, about) {
				note(key{kind: HeaderPart, name: name}, partsOf(value, about)...)
			}
		}
	}
	note(key{kind: HeaderName}, names...)
	note(key{kind: Cookie}, cookieNames(headers["set-cookie"])...)
	return all
}
