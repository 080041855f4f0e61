package draft

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/formats/methodoverride"
)

const (
	largestConfig = 32 << 20
	longestName   = 120
	longestNote   = 400
)

// Config is a finished draft. Nothing in it holds a secret.
type Config struct {
	YAML            []byte
	Journeys, Steps int
	// Variables must be set before the config loads. Each has its name, and what to set it to.
	Variables []Field
	// Undeclared names the steps that could write, and Failing those that fail because they have lost something.
	Undeclared, Failing []string
	// Notes says what was not carried over as it was.
	Notes []string
	// Browses says that there are browser steps, whose writes are not known before they have run.
	Browses bool
}

// writer is the state of one Write.
type writer struct {
	Config
	draft *Draft
	sweep func(string) string
	size  int

	secretNames map[string]string
	variables   Names
	listed      map[string]bool
	audiences   audiences
}

// Write finishes the draft. source says where it came from, such as "a HAR recording".
func (d *Draft) Write(source, input string) (Config, error) {
	d.Journeys = slices.DeleteFunc(d.Journeys, func(j *Journey) bool {
		empty := len(j.Steps) == 0 && !j.AwaitsCheckIns
		if empty {
			d.Notes = append(d.Notes, j.Notes...)
		}
		return empty
	})
	steps := 0
	for _, j := range d.Journeys {
		steps += len(j.Steps)
		if steps > MostSteps {
			return Config{}, ErrTooManySteps
		}
		j.errTowardsFailing()
		d.screen(j)
	}
	w := &writer{draft: d, sweep: d.sweeper(), secretNames: map[string]string{}, variables: variablesIn(input), listed: map[string]bool{}}
	w.audiences.of = map[string]Audience{}
	w.Journeys = len(d.Journeys)
	w.Steps = steps
	notes := w.notes("", d.Notes)
	journeys := &config.Tree{Kind: config.TreeList, Key: "journeys"}
	names := Names{}
	for _, j := range d.Journeys {
		journeys.Children = append(journeys.Children, w.journey(j, names))
		if w.size > largestConfig {
			return Config{}, fmt.Errorf("the config would be larger than %d MiB; import it in parts", largestConfig>>20)
		}
	}
	if len(d.Journeys) == 0 {
		return w.Config, errors.New("there is nothing that could be imported")
	}
	whole := Mapping("", journeys, w.notifiers(), w.routes())
	journeys.Comments = []string{"Imported from " + source + ". Read it, then run: probe validate"}
	if len(w.Variables) > 0 {
		journeys.Comments = append(journeys.Comments, "", "Set these environment variables:")
		for _, v := range w.Variables {
			journeys.Comments = append(journeys.Comments, "  "+v.Name+": "+v.Value)
		}
	}
	if len(notes) > 0 {
		journeys.Comments = slices.Concat(journeys.Comments, []string{""}, notes)
	}
	var err error
	w.YAML, err = whole.YAML()
	return w.Config, err
}

// notes lists notes for the report, and returns them as comments.
func (w *writer) notes(where string, notes Notes) []string {
	var comments []string
	for _, note := range notes {
		text := w.prose(note.Text, longestNote)
		w.Notes = append(w.Notes, where+text)
		comments = append(comments, "Note: "+text+".")
		w.size += len(text)
	}
	return comments
}

// variable returns what stands between ${ and }, and lists it.
func (w *writer) variable(p piece) string {
	if p.kind == variableKind {
		if name, fallback, _ := strings.Cut(p.content, ":-"); w.sweep(fallback) != fallback {
			p.content = name
		}
		if identifier.MatchString(p.content) && !w.listed[p.content] {
			w.listed[p.content] = true
			w.Variables = append(w.Variables, Field{p.content, "as for the original"})
		}
		return p.content
	}
	if w.secretNames[p.content] == "" {
		index, _ := strconv.Atoi(p.content) // add wrote it
		s := w.draft.secrets[index]
		name := w.variables.Claim(s.variableName(), "%s_%d")
		w.secretNames[p.content] = name
		w.Variables = append(w.Variables, Field{name, w.prose(s.what, longestName)})
	}
	return w.secretNames[p.content]
}

func (w *writer) journey(j *Journey, names Names) *config.Tree {
	name := names.Claim(cmp.Or(w.prose(j.Name, longestName), "imported"), "%s (%d)")
	comments := w.notes(name+": ", j.Notes)
	service := w.prose(j.Service, longestName)
	w.audiences.add(cmp.Or(service, name), j.Audience)
	if j.AwaitsCheckIns {
		return w.checkInJourney(j, name, service, comments)
	}
	base := sharedOrigin(j.Steps)
	var alert, maxBody, addresses *config.Tree
	if j.EachAddress {
		addresses = Text("addresses", "each")
	}
	if j.Consecutive > 0 {
		alert = Mapping("alert", Bare("consecutive", strconv.Itoa(j.Consecutive)))
	}
	if j.MaxBody > 0 {
		maxBody = Bare("max_body", strconv.FormatInt(j.MaxBody, 10))
	}
	for _, s := range j.Steps {
		s.Visit(func(place Place, name, value string) string {
			swept := w.sweep(value)
			if place != InNumber && !strings.EqualFold(name, "Host") {
				return swept
			} else if swept != value && WithoutReferences(swept, "") == "" && place == InNumber {
				return Template(swept)
			}
			return value
		})
	}
	steps := &config.Tree{Kind: config.TreeList, Key: "steps"}
	t := Mapping("",
		Text("name", w.plain(name)), Optional("service", w.plain(service)),
		duration("every", j.Every), duration("timeout", j.Timeout), duration("connect_timeout", j.ConnectTimeout), alert, maxBody,
		Optional("base_url", w.plain(base)), eachText(List("allow_origins", j.AllowOrigins), w.plain),
		Optional("proxy", w.plain(j.Proxy)), eachText(fields("resolve", j.Resolve), w.plain), addresses,
		eachText(Mapping("tls", Optional("ca", j.CA), Optional("cert", j.Cert), Optional("key", j.Key),
			Optional("server_name", j.ServerName), Flag("insecure", j.Insecure)), w.plain),
		w.oauth2(j.OAuth2), eachText(fields("headers", takeSharedHeaders(j.Steps)), w.template), steps,
	)
	t.Comments = comments
	stepNames := Names{}
	for _, s := range j.Steps {
		steps.Children = append(steps.Children, w.step(s, name, base, stepNames))
	}
	return t
}

func (w *writer) oauth2(o *OAuth2) *config.Tree {
	if o == nil {
		return nil
	}
	return eachText(Mapping("auth", Mapping("oauth2",
		Text("token_url", o.TokenURL.String()), Text("client_id", o.ClientID), Text("client_secret", o.ClientSecret),
		List("scopes", o.Scopes), eachText(fields("params", o.Params), w.sweep),
	)), w.plain)
}

func duration(key string, d time.Duration) *config.Tree {
	if d <= 0 {
		return nil
	}
	text := max(d.Round(time.Millisecond), time.Millisecond).String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	return Text(key, strings.Replace(text, "h0m", "h", 1))
}

// sharedOrigin is the first step's origin, if a later step has it too. A page always has further requests.
func sharedOrigin(steps []*Step) string {
	origin := steps[0].URL.Origin
	isShared := slices.ContainsFunc(steps[1:], func(s *Step) bool { return s.URL.Origin == origin })
	if strings.HasPrefix(origin, "http") && (isShared || steps[0].Page != nil) {
		return origin
	}
	return ""
}

// takeSharedHeaders removes and returns the headers that every step has.
func takeSharedHeaders(steps []*Step) []Field {
	var shared []Field
	for _, f := range slices.Clone(steps[0].Headers) {
		lacks := func(s *Step) bool {
			others := slices.ContainsFunc(s.Headers, func(o Field) bool { return strings.EqualFold(o.Name, f.Name) && o != f })
			first := slices.Index(s.Headers, f)
			return s.Protocol != nil || others || first < 0 || slices.Contains(s.Headers[first+1:], f)
		}
		if len(steps) > 1 && !HasTemplate(f.Value) && !methodoverride.IsParameter(f.Name) && !slices.ContainsFunc(steps, lacks) {
			shared = append(shared, f)
			for _, s := range steps {
				s.RemoveHeader(f.Name)
			}
		}
	}
	return shared
}
