package draft

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/formats/methodoverride"
)

const (
	readOnlyExample = "  read_only: WHY IT WRITES NOTHING"
	dryRunExample   = `  dry_run: {header: {X-Dry-Run: "true"}, proof: json.dry_run == true}`
)

func (w *writer) step(s *Step, journey, base string, names Names) *config.Tree {
	name := s.Name
	if strings.TrimSpace(name) == "" && s.Protocol != nil {
		name = s.Protocol.Key
	} else if strings.TrimSpace(name) == "" {
		name = s.Method + " " + cmp.Or(s.URL.Path, "/")
	}
	name = names.Claim(cmp.Or(w.prose(name, longestName), "request"), "%s (%d)")

	children := []*config.Tree{Text("name", w.plain(name))}
	query, mutates := s.graphQL()
	if query == nil {
		s.keepSpelling()
	}
	advice := s.advice(query != nil, mutates)
	switch {
	case s.Page != nil:
		children = append(children, w.page(s, base), w.auth(s))
	case s.Protocol != nil:
		for _, child := range s.Protocol.Children {
			if child.Key == "send" {
				eachText(child, func(text string) string { return w.message(s, w.sweep(text)) })
			} else {
				eachText(child, w.plain)
			}
		}
		if s.URL.Origin != "" {
			s.Protocol.Children = append([]*config.Tree{Text("url", w.url(s.URL.String()))}, s.Protocol.Children...)
		}
		children = append(children, s.Protocol, w.auth(s), w.headers(s))
	case query != nil:
		s.RemoveHeader("Content-Type")
		eachText(Child(query, "variables"), w.template)
		eachText(Child(query, "query"), w.raw)
		query.Children = append([]*config.Tree{Text("url", w.url(s.address(base)))}, query.Children...)
		children = append(children, query, w.auth(s), w.headers(s))
	default:
		body := w.body(s)
		if body != nil || s.Method != http.MethodGet {
			children = append(children, Text("method", s.Method))
		}
		children = append(children, Text("url", w.url(s.address(base))), w.auth(s), w.headers(s), body)
	}
	if s.NoRedirects && query == nil && s.Protocol == nil {
		children = append(children, Bare("follow_redirects", "false"))
	}
	t := Mapping("", append(children, eachText(statuses(s.Status), w.plain),
		w.expectations(s), eachText(fields("capture", s.Capture), w.expression))...)
	t.Comments = append(w.notes(journey+", "+name+": ", s.Notes), advice...)
	if s.hasLost() {
		t.Comments = append(t.Comments, lostAdvice)
		w.Failing = append(w.Failing, journey+", "+name)
	}
	if advice != nil {
		w.Undeclared = append(w.Undeclared, journey+", "+name)
	}
	return t
}

// address is the URL, or its path where base_url supplies the rest.
func (s *Step) address(base string) string {
	if s.URL.Origin != base || strings.HasPrefix(s.URL.Path, "//") || strings.HasPrefix(s.URL.Path, mark) {
		return s.URL.String()
	}
	return cmp.Or(s.URL.Path, "/") + s.URL.Query
}

func (w *writer) auth(s *Step) *config.Tree {
	if _, overruled := s.Header("Authorization"); s.Login == nil || overruled {
		return nil
	}
	kind := "basic"
	if s.Digest {
		kind = "digest"
	}
	return eachText(Mapping("auth", Mapping(kind, Text("user", w.sweep(s.Login.User)), Text("password", s.Login.Password))), w.template)
}

func (w *writer) headers(s *Step) *config.Tree {
	return eachText(fields("headers", s.Headers), w.template)
}

func (w *writer) body(s *Step) *config.Tree {
	switch {
	case s.JSON != nil:
		s.JSON.Key = "json"
		return eachText(s.JSON, w.template)
	case s.Form != nil:
		return eachText(fields("form", s.Form), w.template)
	case s.Multipart != nil:
		var parts []*config.Tree
		for _, p := range s.Multipart {
			parts = append(parts, w.part(p))
		}
		return grouped("multipart", parts)
	case s.isRawForm():
		s.Raw = secretsAsTemplates(s.Raw)
	}
	return Optional("body", w.raw(s.Raw))
}

func (w *writer) part(p Part) *config.Tree {
	content := Text("content", w.template(p.Value))
	if p.Path != "" {
		content = Text("file", w.plain(p.Path))
	} else if p.Filename == "" && p.ContentType == "" {
		return Text(p.Name, content.Value)
	}
	return Mapping(p.Name, Optional("filename", w.plain(w.sweep(p.Filename))), Optional("content_type", w.plain(p.ContentType)), content)
}

func statuses(all []string) *config.Tree {
	list := List("status", all)
	if list == nil || len(all) == 1 && all[0] == "2xx" {
		return nil
	}
	for _, status := range list.Children {
		if strings.Trim(status.Value, "0123456789") == "" {
			status.Kind = config.TreeBare
		}
	}
	list.Inline = true
	if len(all) == 1 {
		list.Children[0].Key = list.Key
		return list.Children[0]
	}
	return list
}

func (s *Step) overridesMethod() bool {
	found := methodoverride.InBody(s.Raw) != ""
	s.Visit(func(place Place, name, value string) string {
		if place != InPath && methodoverride.IsParameter(name) {
			found = true
		}
		// A query parameter without a name is a piece of the query as it was typed.
		if place == InQuery && name == "" && methodoverride.InQuery(value) != "" {
			found = true
		}
		return value
	})
	return found
}

// advice says how to declare a step that could write. It is nil for any other.
func (s *Step) advice(isGraphQL, mutates bool) []string {
	const orDeclare = "the step, or add a marker that the server honours and a proof that it did:"
	switch {
	case s.Sends:
		return []string{"UNDECLARED: what this step sends could write. If it does not, add", readOnlyExample}
	case s.overridesMethod():
		return []string{
			"UNDECLARED: this request overrides its method, which probe refuses. Set method itself, and declare it with",
			dryRunExample,
		}
	case mutates:
		return []string{"UNDECLARED: this mutation could write. Remove " + orDeclare, dryRunExample}
	case s.IsSafe() || isGraphQL:
		return nil
	case s.Method == http.MethodPost:
		return []string{"UNDECLARED: this POST could write. If it does not, as with a login or a search, add", readOnlyExample,
			"If it does, remove " + orDeclare, dryRunExample}
	}
	return []string{"UNDECLARED: this " + s.Method + " could write. Remove " + orDeclare, dryRunExample}
}
