package web_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/web"
)

// outage is a Monitor whose every service is down. It implements only the methods that these examples reach.
// A real one answers from an alerting.Engine, under a lock.
type outage struct{ web.Monitor }

func (outage) Service(name string) (alerting.ServiceStatus, bool) {
	return alerting.ServiceStatus{Name: name, Verdict: alerting.Down, Impact: alerting.MajorOutage}, true
}

func (outage) OpenIncidents() []alerting.Incident { return nil }
func (outage) Bulletins() []alerting.Bulletin     { return nil }

// The status page is an http.Handler for customers. It shows each service under its public name.
func ExampleNewStatusPage() {
	// To add the past and keep the page fresh, also set History to a *store.Store, and call page.Run.
	page := web.NewStatusPage(web.StatusOptions{
		Monitor: outage{},
		Site: web.Site{
			Title:      "Example Shop",
			Components: []web.Component{{Service: "checkout-v2", Name: "Checkout"}},
		},
	})

	answer := httptest.NewRecorder()
	page.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "/api/v2/components.json", nil))

	var body struct {
		Components []struct{ Name, Status string }
	}
	if err := json.Unmarshal(answer.Body.Bytes(), &body); err != nil {
		panic(err)
	}
	for _, component := range body.Components {
		fmt.Println(component.Name, component.Status)
	}
	// Output: Checkout major_outage
}

// operator implements the one method of Actions that the example reaches.
type operator struct{ web.Actions }

func (operator) Acknowledge(incidentID, by string) error {
	if incidentID != "42" {
		return web.NotFound("no such incident is open")
	}
	fmt.Println(by, "acknowledges incident", incidentID)
	return nil
}

// The admin handler serves the dashboard and the API. It checks the token, and passes what operators do on to Actions.
func ExampleNewAdmin() {
	admin := web.NewAdmin(web.AdminOptions{Monitor: outage{}, Actions: operator{}, Token: "example-token"})

	acknowledge := func(incidentID, token string) {
		request := httptest.NewRequest(http.MethodPost, "/api/v1/incidents/"+incidentID+"/acknowledge", nil)
		request.Header.Set("Authorization", "Bearer "+token)
		request.Header.Set("X-Probe-User", "Ada")
		answer := httptest.NewRecorder()
		admin.ServeHTTP(answer, request)
		fmt.Println(answer.Code, http.StatusText(answer.Code))
	}
	acknowledge("42", "wrong-token")
	acknowledge("7", "example-token")
	acknowledge("42", "example-token")
	// Output:
	// 401 Unauthorized
	// 404 Not Found
	// Ada acknowledges incident 42
	// 200 OK
}
