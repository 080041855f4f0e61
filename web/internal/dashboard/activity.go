package dashboard

import (
	"cmp"
	"net/http"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/web/internal/auth"
	"github.com/probe/probe/web/internal/query"
)

type activityPage struct {
	frame
	Actions []alerting.Action
	Next    string
}

func (d *Dashboard) activityPage(w http.ResponseWriter, r *http.Request, who auth.Identity) error {
	actions, err := d.Reader.Actions(r.Context(), query.ParamsOf(r), defaultLimit)
	if err != nil {
		return err
	}
	page := activityPage{frame: newFrame(r, who, "activity", "Activity"), Actions: actions.Items, Next: actions.Next}
	return writePage(w, http.StatusOK, "activity", page)
}

var actionPhrases = map[string]string{
	"run":         "Ran journey",
	"release":     "Released journey",
	"acknowledge": "Acknowledged incident",
	"silence":     "Silenced",
	"unsilence":   "Ended silence",
	"reload":      "Reloaded the",
	"post":        "Posted incident",
	"update":      "Updated customers on incident",
	"publish":     "Published incident",
	"hide":        "Hid incident",
	"unhide":      "Showed incident",
}

// actionPhrase puts an action into words, which its subject follows.
func actionPhrase(what string) string { return cmp.Or(actionPhrases[what], what) }
