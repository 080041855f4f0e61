package dashboard

import (
	"fmt"
	"net/http"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/api/refusal"
	"github.com/probe/probe/web/internal/forms"
	"github.com/probe/probe/web/internal/render"
)

// askIfOvertaken refuses an update that would undo a resolution, or a reopening, that came while it was being written.
func (d *Dashboard) askIfOvertaken(r *http.Request) error {
	seen, chosen := alerting.Stage(r.PostFormValue(forms.SeenField)), updateIn(r).Status
	id := r.PostFormValue("subject")
	if seen == "" || id == "" {
		return nil
	}
	found, err := d.Editor.Entries(r.Context(), id)
	if err != nil || len(found) == 0 || found[0].Retraction != nil {
		return err // the editor says what is wrong with the entry
	}
	entry := found[0]
	switch {
	case !entry.IsOngoing() && seen != alerting.Over && chosen != alerting.Over:
		return refusal.Conflict(fmt.Sprintf("status “%s” would reopen this incident (impact: %s), which was resolved while you were "+
			"writing. Nothing was posted. Choose “Resolved” to add only your words, or post again to reopen it",
			render.Capitalise(string(chosen)), apijson.ImpactInWords(entry.ShownImpact())))
	case entry.IsOngoing() && seen == alerting.Over && chosen == alerting.Over:
		return refusal.Conflict("status “Resolved” would close this incident, which was reopened while you were writing. " +
			"Nothing was posted. Choose another status, or post again to close it")
	}
	return nil
}
