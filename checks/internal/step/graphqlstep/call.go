package graphqlstep

import (
	"cmp"
	"encoding/json"
	"mime"
	"net/http"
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

// ReadCall finds the GraphQL in a request. parameters are those of its query and of its form.
func ReadCall(method string, parameters []guard.Pair, header http.Header, body string) (c Call) {
	mediaType, _, _ := mime.ParseMediaType(header.Get("Content-Type"))
	// A server could read other bodies as a form, and act on a field that probe knows nothing of.
	mayBeRead := method == http.MethodPost &&
		(strings.HasSuffix(mediaType, "json") || mediaType == "text/plain" || mediaType == "application/graphql")
	hasParameters, operationName := false, ""
	for _, p := range parameters {
		switch strings.ToLower(p.Name) {
		case "query":
			hasParameters = true
			c.Operations = append(c.Operations, operationsIn(p.Value)...)
		case "extensions", "documentid":
			hasParameters = true
		case "operationname":
			operationName = p.Value
		case "operations":
			if mediaType == "multipart/form-data" { // an upload has its JSON here
				body = p.Value
			}
		}
	}
	hasExtras := false
	switch {
	case json.Valid([]byte(body)): // whatever its type says; Valid also bounds the depth
		c.IsAmbiguous = hasParameters
		hasExtras = c.addJSON(body)
	case mediaType == "application/graphql":
		c.IsAmbiguous = hasParameters
		c.Operations = append(c.Operations, operationsIn(body)...)
	case body == "" && len(c.Operations) == 0 && operationName != "":
		c.Operations = []Operation{{name: operationName, isPersisted: true}}
	default:
		mayBeRead = false
	}
	c.IsRead = mayBeRead && len(c.Operations) > 0 && len(c.Writes()) == 0 && !c.IsAmbiguous && !hasExtras
	return c
}

// addJSON is addEnvelope for a body that has one, or a list of them.
func (c *Call) addJSON(body string) (hasExtras bool) {
	document, _ := jsondoc.Parse(body, func(_ []string, text string) jsondoc.Value { return jsondoc.String(text) })
	envelopes := []jsondoc.Member{{Value: document}}
	if document.Kind == jsondoc.Array {
		envelopes = document.Members
		c.IsBatch = true
	}
	for _, envelope := range envelopes {
		hasExtras = c.addEnvelope(envelope.Value) || hasExtras
	}
	return hasExtras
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
