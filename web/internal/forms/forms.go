// Package forms keeps what a person typed into a form of the dashboard, and shows an error beside its field.
//
// A new form gets all of this by being plain HTML:
//
//	<form method="post" action="silence" class="fields">
//	<input type="hidden" name="subject" value="{{.Name}}"><input type="hidden" name="back" value="{{.Self}}">
//	<label>Reason <input name="reason" required></label>
//	<button>Silence</button></form>
//
// Write method="post" first. Name the page to return to in back, and what the form acts on in hidden fields: the action and
// the hidden fields tell a form from the others on its page, so they must not change from one refresh to the next.
// Add the route with Router.Protected, and have the handler return an error, not write one.
//
//   - A refusal whose first word is the name of a field, as in "reason is missing", is shown beside that field. Any other is
//     shown above the button. Either way the page comes back as the person left the form ([Refill]).
//   - A copy of a form that has been sent gets the first answer and is not carried out. [AddKeys] gives the forms a key for
//     that, and the router does the rest. An action that finds nothing to change should succeed, and record nothing.
//   - The dashboard's forms.js sends forms without leaving the page. It keeps a draft through refreshes, reloads and
//     sign-ins, and even if its form goes from the page. It leaves alone a form that has data-plain.
package forms

import (
	"crypto/rand"

	"github.com/probe/probe/internal/lazyregexp"
)

// The hidden fields that say nothing of what a form acts on.
const (
	// KeyField is the same in every copy of a form that is sent twice.
	KeyField = "once"
	// BackField has the relative address of the form's page.
	BackField = "back"
	// SeenField says how things stood when the form was begun. A draft keeps it, so a handler can tell that they have
	// changed, and refuse with a conflict. That empties the field, and the person can then send the form as it is.
	SeenField = "seen"
)

// opening cannot match a person's or a server's text, in which templates escape the angle brackets.
var opening = lazyregexp.New(`<form method="post"[^>]*>`)

// AddKeys gives a new key to the forms of a page that post.
func AddKeys(page []byte) []byte {
	return opening.Compiled().ReplaceAll(page, []byte(`$0<input type="hidden" name="`+KeyField+`" value="`+rand.Text()+`">`))
}
