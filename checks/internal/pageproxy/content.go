package pageproxy

import (
	"encoding/json"
	"io"
	"maps"
	"mime"
	"mime/multipart"
	"net/http"
	"slices"
	"strings"

	"github.com/probe/probe/checks/internal/guard"
	"github.com/probe/probe/checks/internal/step/graphqlstep"
	"github.com/probe/probe/internal/formats/methodoverride"
)

// readContent finds what a request asks of the server beyond its method and URL.
func (r *request) readContent(body string) {
	r.body = body
	r.fields = r.formFields()
	parameters := slices.Concat(r.query, r.fields)
	if r.isForm = len(r.fields) > 0; !r.isForm {
		r.fields = r.jsonFields()
	}
	r.graphQL = graphqlstep.ReadCall(r.method, parameters, r.header, body)
	r.overrides = guard.Request{URL: r.url, Header: r.header, Raw: body}.MethodOverride() != ""
	if r.overrides {
		r.meantMethod = r.overriddenMethod(parameters)
	}
}

// formFields has the fields of a form's body, without its files.
func (r *request) formFields() (fields []guard.Pair) {
	mediaType, about, _ := mime.ParseMediaType(r.header.Get("Content-Type"))
	switch mediaType {
	case "application/x-www-form-urlencoded":
		return guard.QueryPairs(r.body)
	case "multipart/form-data":
		parts := multipart.NewReader(strings.NewReader(r.body), about["boundary"])
		for part, err := parts.NextPart(); err == nil; part, err = parts.NextPart() {
			if part.FileName() == "" {
				value, _ := io.ReadAll(part) // a fault ends the loop
				fields = append(fields, guard.Pair{Name: part.FormName(), Value: string(value)})
			}
		}
	}
	return fields
}

// jsonFields has the members of a JSON object that are strings.
func (r *request) jsonFields() (fields []guard.Pair) {
	var members map[string]json.RawMessage
	_ = json.Unmarshal([]byte(r.body), &members) // any other body has none
	for _, name := range slices.Sorted(maps.Keys(members)) {
		var text *string
		if json.Unmarshal(members[name], &text) == nil && text != nil {
			fields = append(fields, guard.Pair{Name: name, Value: *text})
		}
	}
	return fields
}

// overriddenMethod is the method that a POST stands for, as forms of Rails and Laravel do. It is empty if that is in doubt.
func (r *request) overriddenMethod(parameters []guard.Pair) string {
	for name, values := range r.header {
		parameters = append(parameters, guard.Pair{Name: name, Value: strings.Join(values, ",")})
	}
	var members map[string]json.RawMessage
	_ = json.Unmarshal([]byte(r.body), &members) // any other body has none
	for name, value := range members {
		parameters = append(parameters, guard.Pair{Name: name, Value: strings.Trim(string(value), `"`)})
	}
	var named []string
	for _, p := range parameters {
		if methodoverride.IsParameter(p.Name) {
			named = append(named, strings.ToUpper(p.Value))
		}
	}
	unsafe := []string{http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete}
	if named = slices.Compact(named); r.method != http.MethodPost || len(named) != 1 || !slices.Contains(unsafe, named[0]) {
		return ""
	}
	return named[0]
}
