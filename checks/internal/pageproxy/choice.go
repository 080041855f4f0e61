package pageproxy

import (
	"slices"
	"strings"

	"github.com/probe/probe/checks/internal/guard"
	"github.com/probe/probe/internal/formats/methodoverride"
	"github.com/probe/probe/internal/lazyregexp"
	"github.com/probe/probe/internal/secret"
)

// Many sites have one path for everything, and a parameter chooses between a quote and an order. This file tells those apart.

var (
	actionName = lazyregexp.New(`(?i)^((.*[_-])?(action|ajax|route)|act|cmd|command|controller|dispatch|do|handler|intent|op|task)$`)
	// sharedPath matches where a site commonly takes all its requests, under parameters of any name.
	sharedPath = lazyregexp.New(`(?i)^/?$|\.(php|cgi|aspx?|ashx|do)$`)

	plainText  = lazyregexp.New(`^[\w/.|:$\[\]-]{0,64}$`)
	randomText = lazyregexp.New(`\d{3}|\d[a-zA-Z]+\d|[A-Z][a-z][A-Z][a-z]?[A-Z]|[A-Z]{2}[a-z][A-Z]|[a-zA-Z]{32}`)
	tokenName  = lazyregexp.New(`(?i)nonce|csrf|xsrf|security`)
)

// Choice has the parameters that tell a request from others to its path. A value that could be a token is *.
type Choice struct{ Query, Form []guard.Pair }

func isPlain(text string) bool { return plainText.MatchString(text) && !randomText.MatchString(text) }

// isWord reports a parameter that reads like the name of an action, and not like a number, an id or a secret.
func isWord(p guard.Pair) bool {
	isSecret := secret.Suggests(p.Name) || secret.IsOneTime(p.Name) || tokenName.MatchString(p.Name)
	isID := p.Value == "" && strings.ContainsAny(p.Name, "0123456789")
	return isPlain(p.Name) && isPlain(p.Value) && !strings.ContainsAny(p.Value, "0123456789") &&
		!isSecret && !isID && !methodoverride.IsParameter(p.Name)
}

// namesAction also knows ?/pay, as SvelteKit writes it.
func namesAction(p guard.Pair) bool {
	return isPlain(p.Name) && (actionName.MatchString(p.Name) || strings.HasPrefix(p.Name, "/"))
}

func keep(pairs []guard.Pair, wanted func(guard.Pair) bool) []guard.Pair {
	return slices.DeleteFunc(slices.Clone(pairs), func(p guard.Pair) bool { return !wanted(p) })
}

// words has the parameters of the query that may choose the action. In GraphQL, it is the operation that does.
func (r *request) words() []guard.Pair {
	return keep(r.query, func(p guard.Pair) bool { return namesAction(p) || isWord(p) && len(r.graphQL.Operations) == 0 })
}

// actions has the parameters that are taken to choose the action.
func (r *request) actions() []guard.Pair {
	if sharedPath.MatchString(r.url.Path) {
		return slices.Concat(r.words(), keep(r.fields, namesAction))
	}
	return keep(slices.Concat(r.query, r.fields), namesAction)
}

// unnamed has those of the parameters that the declaration does not speak of.
func (d *Declaration) unnamed(pairs []guard.Pair) []guard.Pair {
	named := slices.Concat(d.query, d.Form)
	return keep(pairs, func(p guard.Pair) bool {
		return !slices.ContainsFunc(named, func(wanted guard.Pair) bool { return wanted.Name == p.Name })
	})
}

// fieldsBeyond has the fields of a form that an earlier one lacked, such as that of another submit button.
func (r *request) fieldsBeyond(earlier *request) (added []guard.Pair) {
	for _, p := range r.fields {
		field := guard.Pair{Name: p.Name, Value: anyText}
		if r.isForm && isPlain(p.Name) && !hasParameters(earlier.fields, []guard.Pair{field}) {
			added = append(added, field)
		}
	}
	return added
}

// isAnotherAction reports whether two requests differ in what may choose the action, and the declaration does not say that they may.
func (d *Declaration) isAnotherAction(r, earlier *request) bool {
	return !slices.Equal(d.unnamed(r.words()), d.unnamed(earlier.words())) || len(d.unnamed(r.fieldsBeyond(earlier))) > 0
}

// repeats compares the fields of a form, since a multipart body has a new boundary each time.
func (r *request) repeats(earlier *request) bool {
	hasSameBody := r.body == earlier.body || r.isForm && slices.Equal(r.fields, earlier.fields)
	return hasSameBody && r.url.RequestURI() == earlier.url.RequestURI()
}

// choice is what a declaration for just this request would name. earlier is one to tell it from, or nil.
func (r *request) choice(earlier *request) Choice {
	c := Choice{Query: r.words(), Form: keep(r.fields, namesAction)}
	if earlier != nil {
		if added := keep(r.fieldsBeyond(earlier), func(p guard.Pair) bool { return !namesAction(p) }); len(added) > 0 {
			c.Form = append(c.Form, added[len(added)-1]) // a form's button comes last
		}
	}
	for _, pairs := range [][]guard.Pair{c.Query, c.Form} {
		for i, p := range pairs {
			if !isPlain(p.Value) {
				pairs[i].Value = anyText
			}
		}
	}
	return c
}
