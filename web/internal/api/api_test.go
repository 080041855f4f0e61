package api

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/api/refusal"
	"github.com/probe/probe/web/internal/router"
)

func TestCSVCellsAreNeverFormulas(t *testing.T) {
	row := csvRow(alerting.Run{Result: checks.Result{Journey: "=1+1", Failure: &checks.Failure{Message: "@SUM(A1)"}}})
	if row[2] != "'=1+1" || row[14] != "'@SUM(A1)" {
		t.Errorf("row: %q", row)
	}
}

func TestOpenAPIHasEveryRouteAndNoOther(t *testing.T) {
	var document struct {
		Paths map[string]map[string]json.RawMessage
	}
	if err := json.Unmarshal(openAPIDocument, &document); err != nil {
		t.Fatal(err)
	}
	var documented []string
	for path, methods := range document.Paths {
		for method := range methods {
			documented = append(documented, strings.ToUpper(method)+" "+path)
		}
	}
	routes := router.New(nil, nil, nil)
	(&API{Actions: struct{ Actions }{}}).AddRoutes(routes)
	served := routes.ProtectedPatterns()
	slices.Sort(documented)
	slices.Sort(served)
	if !slices.Equal(documented, served) {
		t.Errorf("documented %q, served %q", documented, served)
	}
}

func TestBadBodySaysWhatIsWrong(t *testing.T) {
	for body, want := range map[string]string{
		`{"service": 1}`:   "service cannot be a JSON number",
		`{"servise": "a"}`: `the body must be a JSON object: unknown field "servise"`,
		``:                 "the body must be a JSON object: EOF",
	} {
		_, err := readBody[apijson.SilenceRequest](httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body)))
		if refused, ok := errors.AsType[*refusal.Error](err); !ok || refused.Message != want {
			t.Errorf("%s: %v", body, err)
		}
	}
}
