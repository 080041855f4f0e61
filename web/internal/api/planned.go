package api

import (
	"net/http"

	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/planned"
	"github.com/probe/probe/web/internal/router"
)

func (a *API) addPlannedRoutes(routes *router.Router) {
	routes.Protected("GET /api/v1/pauses", read(a.listPauses))
	routes.Protected("POST /api/v1/journeys/{name}/pause", write(http.StatusOK, a.pause))
	routes.Protected("POST /api/v1/journeys/{name}/resume", write(http.StatusOK, a.resume))

	routes.Protected("GET /api/v1/maintenance", read(a.listWindows))
	routes.Protected("POST /api/v1/maintenance", write(http.StatusCreated, a.scheduleWindow))
	routes.Protected("POST /api/v1/maintenance/{id}/extend", write(http.StatusOK, a.extendWindow))
	routes.Protected("POST /api/v1/maintenance/{id}/end", closeWindow(a.Planner.End))
	routes.Protected("POST /api/v1/maintenance/{id}/cancel", closeWindow(a.Planner.Cancel))
}

func (a *API) listPauses(*http.Request) (apijson.PauseList, error) {
	return apijson.PauseList{Pauses: apijson.List(a.Planner.Pauses())}, nil
}

func (a *API) pause(r *http.Request, actor string) (planned.Pause, error) {
	request, err := readBody[apijson.PauseRequest](r)
	if err != nil {
		return planned.Pause{}, err
	}
	return a.Planner.Pause(r.PathValue("name"), request, actor)
}

func (a *API) resume(r *http.Request, actor string) (apijson.Done, error) {
	reason, err := readWhy(r)
	if err != nil {
		return apijson.Done{}, err
	}
	return apijson.Done{OK: true}, a.Planner.Resume(r.PathValue("name"), reason, actor)
}

func (a *API) listWindows(*http.Request) (apijson.WindowList, error) {
	return apijson.WindowList{Maintenance: apijson.Each(a.Planner.Windows(), apijson.FromWindow)}, nil
}

func (a *API) scheduleWindow(r *http.Request, actor string) (apijson.Window, error) {
	request, err := readBody[apijson.WindowRequest](r)
	if err != nil {
		return apijson.Window{}, err
	}
	w, err := a.Planner.Schedule(request, actor)
	return apijson.FromWindow(w), err
}

func (a *API) extendWindow(r *http.Request, actor string) (apijson.Window, error) {
	request, err := readBody[apijson.WindowEnd](r)
	if err != nil {
		return apijson.Window{}, err
	}
	w, err := a.Planner.Extend(r.PathValue("id"), request, actor)
	return apijson.FromWindow(w), err
}

// closeWindow makes a handler of ending or cancelling a window.
func closeWindow(act func(id, reason, actor string) (planned.Window, error)) router.Handler {
	return write(http.StatusOK, func(r *http.Request, actor string) (apijson.Window, error) {
		reason, err := readWhy(r)
		if err != nil {
			return apijson.Window{}, err
		}
		w, err := act(r.PathValue("id"), reason, actor)
		return apijson.FromWindow(w), err
	})
}

func (a *API) publishIncident(r *http.Request, actor string) (apijson.Done, error) {
	reason, err := readWhy(r)
	if err != nil {
		return apijson.Done{}, err
	}
	return apijson.Done{OK: true}, a.Editor.PublishWithheld(r.PathValue("id"), reason, actor)
}

// readWhy reads the reason of a request whose body is optional.
func readWhy(r *http.Request) (string, error) {
	if r.ContentLength == 0 {
		return "", nil
	}
	request, err := readBody[apijson.WhyRequest](r)
	return request.Reason, err
}
