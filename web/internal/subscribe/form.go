package subscribe

import (
	"net/http"
	"slices"

	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/web/internal/public"
)

// form is what the templates are filled in with.
type form struct {
	Address, Token string
	Groups         []public.Group
	// Everything is the choice of all components, also those that are added later. Otherwise Chosen counts.
	Everything bool
	Chosen     []public.Component
	// HasChoice is false on a page with one component.
	HasChoice bool
	SetAside  bool

	Problem, AddressProblem, ChoiceProblem string
}

// newForm takes no components for everything. It drops any id that is not on the page.
func newForm(view public.View, components []string) form {
	everything := len(components) == 0
	return form{
		Groups: view.Groups(), Everything: everything, Chosen: view.Named(components),
		HasChoice: len(view.Components) > 1 || !everything,
	}
}

func readForm(r *http.Request, view public.View) (f form, isValid bool) {
	const longestShown = 300
	err := r.ParseForm()
	f = newForm(view, r.PostForm["component"])
	f.Address = humanize.Cut(r.PostForm.Get("email"), longestShown)
	if follow := r.PostForm.Get("follow"); follow != "" {
		f.Everything = follow == "everything"
	}
	switch {
	case err != nil:
		f.Problem = "The form could not be read. Please send it again."
	case !f.Everything && len(f.Chosen) == 0:
		f.ChoiceProblem = "Tick at least one component, or choose everything."
	default:
		isValid = true
	}
	return f, isValid
}

// components is nil for everything.
func (f form) components() (ids []string) {
	if f.Everything {
		return nil
	}
	for _, c := range f.Chosen {
		ids = append(ids, c.ID)
	}
	return ids
}

// Has reports whether a component's box is ticked.
func (f form) Has(id string) bool {
	return slices.ContainsFunc(f.Chosen, func(c public.Component) bool { return c.ID == id })
}
