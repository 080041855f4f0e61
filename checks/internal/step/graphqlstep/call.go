package graphqlstep

import (
	"cmp"
	"encoding/json"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/probe/probe/checks/internal/answer"
	"github.com/probe/probe/checks/internal/guard"
	"github.com/probe/probe/checks/internal/jsondoc"
	"github.com/probe/probe/checks/internal/step"
	"github.com/probe/probe/checks/internal/step/httpstep"
)

// Call is the GraphQL in a request that probe did not write. It has no operations if the request is something else.
type Call struct {
	Operations []Operation
	// IsRead says that it is a POST in which a parser finds only queries.
	IsRead  bool
	IsBatch bool
	// IsAmbiguous says that a server could find another operation in it than probe has.
	IsAmbiguous bool
}

// Operation is one operation of a call.
type Operation struct {
	name      string
	mutations []string
	// isPersisted says that only the server has its text.
	isPersisted bool
}

// IsNamed reports whether this is the operation's own name, or that of the only mutation in it.
func (op Operation) IsNamed(name string) bool {
	return op.name == name || slices.Equal(op.mutations, []string{name})
}

// Mentions reports whether this is the operation's own name, or that of any mutation in it.
func (op Operation) Mentions(name string) bool {
	return op.name == name || slices.Contains(op.mutations, name)
}

// MayBeReadOnly reports whether nothing in the operation does more than sign in or out.
func (op Operation) MayBeReadOnly() bool { return firstWrite(op.mutations) == "" }

// Writes lists the operations that are not known to be queries.
func (c Call) Writes() []Operation {
	return slices.DeleteFunc(slices.Clone(c.Operations), func(op Operation) bool { return op.mutations == nil && !op.isPersisted })
}

// HasMutation reports whether a parser finds a mutation in the call.
func (c Call) HasMutation() bool {
	return slices.ContainsFunc(c.Operations, func(op Operation) bool { return op.mutations != nil })
}

// Name is the name that would declare the call, or is empty.
func (c Call) Name() string {
	all := slices.Concat(c.Writes(), c.Operations)
	switch {
	case len(all) == 0:
		return ""
	case all[0].name == "" && all[0].mutations != nil:
		return all[0].mutations[0]
	}
	return all[0].name
}

// ReadCall finds the GraphQL in a request: in its JSON body, or in its query.
func ReadCall(method string, address *url.URL, header http.Header, body string) (c Call) {
	hasParameters := false
	for _, p := range guard.QueryPairs(address.RawQuery) {
		name := strings.ToLower(p.Name)
		hasParameters = hasParameters || name == "query" || name == "extensions" || name == "documentid"
		if name == "query" {
			c.Operations = append(c.Operations, operationsIn(p.Value)...)
		}
	}
	mediaType, _, _ := mime.ParseMediaType(header.Get("Content-Type"))
	if !strings.HasSuffix(mediaType, "json") || !json.Valid([]byte(body)) { // Valid also bounds the depth
		return c
	}
	document, _ := jsondoc.Parse(body, func(_ []string, text string) jsondoc.Value { return jsondoc.String(text) })
	envelopes := []jsondoc.Member{{Value: document}}
	if document.Kind == jsondoc.Array {
		envelopes = document.Members
		c.IsBatch = true
	}
	c.IsAmbiguous = hasParameters
	hasExtras := false
	for _, envelope := range envelopes {
		hasExtras = c.addEnvelope(envelope.Value) || hasExtras
	}
	c.IsRead = method == http.MethodPost && len(c.Operations) > 0 && len(c.Writes()) == 0 && !c.IsAmbiguous && !hasExtras
	return c
}

// addEnvelope reports whether the object has a key that is not GraphQL's, which could be what the server acts on.
func (c *Call) addEnvelope(envelope jsondoc.Value) (hasExtras bool) {
	texts := map[string]string{}
	var operations []Operation
	for _, m := range envelope.Members {
		key := strings.ToLower(m.Key) // as some servers read it
		_, isRepeated := texts[key]
		c.IsAmbiguous = c.IsAmbiguous || isRepeated
		hasExtras = hasExtras || !slices.Contains([]string{"query", "variables", "operationName", "extensions"}, m.Key)
		var text string
		_ = json.Unmarshal([]byte(m.Value.Encoded), &text) // what is no string is empty
		texts[key] = text
		if key == "query" {
			operations = append(operations, operationsIn(text)...)
		}
	}
	if name := texts["operationname"]; texts["query"] == "" && name != "" {
		operations = append(operations, Operation{name: name, isPersisted: true})
	}
	c.IsAmbiguous = c.IsAmbiguous || len(operations) == 0
	c.Operations = append(c.Operations, operations...)
	return hasExtras
}

// operationsIn is empty for text that is no GraphQL.
func operationsIn(text string) (operations []Operation) {
	document, err := parseDocument(text)
	if err != nil {
		return nil
	}
	for _, op := range document.Operations {
		mutations := mutationsIn(&ast.QueryDocument{Operations: ast.OperationList{op}})
		if len(mutations) > 1 {
			mutations = slices.DeleteFunc(mutations, func(name string) bool { return name == "__typename" })
		}
		if op.Operation == ast.Mutation && len(mutations) == 0 {
			mutations = []string{cmp.Or(op.Name, "a mutation")}
		}
		operations = append(operations, Operation{name: op.Name, mutations: mutations})
	}
	return operations
}

// CheckAnswer is the GraphQL step's own check of a reply, for an operation that something else has sent by t.
func CheckAnswer(t *httpstep.Template, r *step.Run, a *answer.Answer) error {
	return sender{t}.CheckReply(r, a)
}
