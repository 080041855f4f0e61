package har

import (
	"slices"
	"strings"

	"github.com/probe/probe/internal/cli/importer/draft"
	"github.com/probe/probe/internal/lazyregexp"
)

// flows finds the values that a request took from an earlier answer.
type flows struct {
	// sources has, for each value that a request sends, where answers held it, in their order.
	sources map[string][]*source
	// sent has the first exchange to send each value. An answer after that only echoes it.
	sent  map[string]int
	names draft.Names
}

var (
	// tokenRun is a token inside a longer value, such as a Referer.
	tokenRun = lazyregexp.New(`[\w.~+-]{8,}(?:==?\B)?`)
	idName   = lazyregexp.New(`(^|_)(id|ids|uuid|guid)$`)
	oneTime  = lazyregexp.New(`(?i)csrf|xsrf|nonce|authenticity|verificationtoken|code_(verifier|challenge)$`)
	// fixedHeaders may hold what an answer held too, but do not come from it.
	fixedHeaders = draft.Set("Accept Accept-Language Content-Type Origin X-Requested-With")
)

func linkFlows(d *draft.Draft, exchanges []*exchange) {
	f := &flows{sources: map[string][]*source{}, sent: map[string]int{}, names: draft.Names{}}
	for _, x := range slices.Backward(exchanges) {
		x.step.Visit(func(_ draft.Place, _, value string) string {
			for _, part := range append(tokenRun.FindAllString(value, -1), value, afterScheme(value)) {
				f.sent[part] = x.index
			}
			return value
		})
	}
	for _, x := range exchanges {
		f.gather(x, d.VaultFor(x.step.URL.Host()))
	}
	// Backwards, because whether a redirect is followed or becomes a step depends on what later requests need of it.
	for _, x := range slices.Backward(exchanges) {
		// A step stops at the first answer with the status that it lists, so the hops before a needed one are steps too.
		if x.from != nil && x.needed && x.to != nil {
			x.from.needed = true
		}
		if x.isStep() {
			x.step.Visit(func(place draft.Place, name, value string) string { return f.link(x, place, name, value) })
		}
	}
}

func (f *flows) gather(x *exchange, vault draft.Vault) {
	// A list with thousands of keys holds no credentials, and hiding them all would take minutes.
	const (
		shortestSecret = 16
		mostSecrets    = 20
		mostPerAnswer  = 8
	)
	held := map[string]int{}
	secrets := 0
	isSecretName := map[string]bool{}
	x.eachSource(func(value string, s source) {
		first, isSent := f.sent[value]
		if len(value) >= shortestSecret && (isSent || secrets < mostSecrets) && draft.LooksRandom(value) {
			if _, known := isSecretName[s.name]; !known {
				isSecretName[s.name] = draft.IsSecretName(s.name)
			}
			if isSecretName[s.name] {
				secrets++
				vault.Hide(s.name, "the "+s.name+" of an answer", value)
			}
		}
		// A value that was sent before any answer held it came from the person, so it is not captured.
		if isSent && (x.index < first || len(f.sources[value]) > 0) && !x.resent() && held[value] < mostPerAnswer {
			held[value]++
			s.exchange = x
			f.sources[value] = append(f.sources[value], &s)
		}
	})
}

func afterScheme(value string) string {
	_, credential, _ := strings.Cut(value, " ")
	return credential
}

func (f *flows) link(x *exchange, place draft.Place, name, value string) string {
	if value == "" || place == draft.InHeader && fixedHeaders[name] {
		return value
	}
	if s := f.find(x, place, name, value); s != nil {
		return f.use(s, place)
	}
	if place == draft.InNumber {
		return value
	}
	if credential := afterScheme(value); place == draft.InHeader && credential != "" {
		if s := f.find(x, place, name, credential); s != nil {
			return strings.TrimSuffix(value, credential) + f.use(s, place)
		}
	}
	linked := draft.MapLiterals(value, func(literal string) string {
		return tokenRun.ReplaceAllStringFunc(literal, func(run string) string {
			const shortest = 16 // a shorter one may be there by chance
			if len(run) >= shortest || name == "Referer" || place == draft.InBody {
				// A Referer is seldom read, so it is no reason to stop at a redirect.
				if s := f.find(x, draft.InBody, "", run); s != nil && (name != "Referer" || s.inJar || !s.exchange.followed()) {
					return f.use(s, draft.InBody)
				}
			}
			return run
		})
	})
	if linked == value && oneTime.MatchString(name) && place != draft.InPath {
		x.step.Notef("no recorded answer holds the value of %s, which is likely to change; capture it from where it comes", name)
	}
	return linked
}

// find returns the last answer before x that held the value, if the two are unlikely to agree by chance.
func (f *flows) find(x *exchange, place draft.Place, name, value string) *source {
	var found *source
	for _, s := range slices.Backward(f.sources[value]) {
		if found != nil && s.exchange != found.exchange {
			break
		}
		// Of one answer's places the first is the best, unless only another has the name under which the value is sent.
		if s.exchange.index < x.index && (found == nil || sameName(s.name, name) || !sameName(found.name, name)) &&
			s.fits(place, name, value) && (s.holds == nil || s.holds()) {
			found = s
		}
	}
	return found
}

func sameName(a, b string) bool { return draft.SnakeCase(a) == draft.SnakeCase(b) }

func (s *source) fits(place draft.Place, name, value string) bool {
	const (
		shortestSecret = 4
		shortestID     = 3
	)
	switch {
	case place == draft.InNumber && strings.Trim(value, "0123456789") != "":
		return false
	case draft.LooksRandom(value):
		return true
	case draft.IsSecretName(s.name):
		return len(value) >= shortestSecret && draft.IsSecretName(name)
	case len(value) < shortestID || !idName.MatchString(draft.SnakeCase(s.name)):
		return false
	case place == draft.InPath:
		return strings.ContainsAny(value, "0123456789")
	}
	return idName.MatchString(draft.SnakeCase(name))
}

// use captures a source, and returns what stands for it.
func (f *flows) use(s *source, place draft.Place) string {
	if s.captured == "" {
		s.captured = f.names.Claim(draft.CaptureName(s.name), "%s_%d")
		s.exchange.step.Capture = append(s.exchange.step.Capture, draft.Field{Name: s.captured, Value: s.expression})
		s.exchange.needed = s.exchange.needed || !s.inJar
	}
	// Alone in a JSON value, a template keeps its type.
	switch {
	case place == draft.InNumber && !s.isNumber:
		return draft.Template("int(vars." + s.captured + ")")
	case place == draft.InField && s.isNumber:
		return draft.Template("string(vars." + s.captured + ")")
	}
	return draft.Captured(s.captured)
}
