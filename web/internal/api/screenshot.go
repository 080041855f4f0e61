package api

import (
	"fmt"
	"net/http"

	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/api/refusal"
	"github.com/probe/probe/web/internal/auth"
)

func (a *API) getScreenshot(w http.ResponseWriter, r *http.Request, _ auth.Identity) error {
	run, err := a.Reader.Run(r.Context(), r.PathValue("id"))
	if err != nil {
		return err
	}
	if !apijson.HasScreenshot(run.Result) {
		return refusal.NotFound(fmt.Sprintf("no screenshot is kept for run %d", run.ID))
	}
	w.Header().Set("Content-Type", "image/jpeg")
	_, _ = w.Write(run.Browser.Screenshot) // fails only if the client has gone
	return nil
}
