package draft

import (
	"net/url"
	"slices"

	"github.com/probe/probe/internal/config"
)

// checkInJourney writes a journey that has no steps. Its job must be told of the new address, so a note gives that.
func (w *writer) checkInJourney(j *Journey, name, service string, comments []string) *config.Tree {
	grace := duration("grace", j.Grace)
	if grace == nil {
		grace = Bare("grace", "off")
	}
	t := Mapping("",
		Text("name", w.plain(name)), Optional("service", w.plain(service)), duration("every", j.Every), Mapping("check_in", grace),
	)
	address := Note{Text: "point its job at POST /api/v1/journeys/" + url.PathEscape(name) + "/check-in"}
	if HasReference(name) {
		address.Text = "point its job at the address that probe check --plan gives"
	}
	t.Comments = slices.Concat(comments, w.notes(name+": ", Notes{address}))
	return t
}
