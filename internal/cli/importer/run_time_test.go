package importer

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/config"
)

func TestWhatImportHidesStaysHiddenAtRunTime(t *testing.T) {
	echo := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		w.Header().Set("Content-Type", "text/plain")
		w.WriteHeader(http.StatusInternalServerError)
		_, _ = fmt.Fprintf(w, "%s %s %s", body, r.URL.RawQuery, r.Header.Get("Cookie"))
	}))
	defer echo.Close()

	// The values are numbers, which a run shows unless it is told otherwise. No port, id or time is spelt like them.
	const (
		long  = "4111111111111111"
		short = "7.3"
	)
	places := []string{
		`-G -d 'NAME=VALUE'`, `-d 'NAME=VALUE'`, `-F 'NAME=VALUE'`, `-H 'NAME: VALUE'`, `-b 'NAME=VALUE'`,
		`--json '{"NAME":"VALUE"}'`, `--json '{"NAME":VALUE}'`, `--json '[{"name":"NAME","value":"VALUE"}]'`,
		`--json '{"NAME": "VALUE"}'`, `--json '{"NAME": VALUE}'`, `-d 'a=%20&NAME=VALUE'`,
		`-H 'Content-Type: text/xml' -d '<NAME>VALUE</NAME>'`, `-H 'Content-Type: text/plain' -d 'NAME: VALUE'`,
	}
	names := strings.Fields(`card_number cardNo cvv cvc2 passcode ssn iban pin userPin
		nonce appid hmac sortKey code ticket visitor`)
	hiddenByImport := 0
	for _, place := range places {
		for _, name := range names {
			for _, value := range []string{long, short} {
				command := "curl " + echo.URL + " " + strings.NewReplacer("NAME", name, "VALUE", value).Replace(place)
				draft := imported(t, command, Options{})
				if strings.Contains(string(draft.YAML), value) {
					continue
				}
				hiddenByImport++
				if said := runImported(t, string(draft.YAML), name, value); strings.Contains(said, value) {
					t.Errorf("%s\nbecomes\n%s\nwhich says %s", command, draft.YAML, said)
				}
			}
		}
	}
	if hiddenByImport < 200 {
		t.Errorf("import hid only %d values", hiddenByImport)
	}
}

// runImported gives every variable the value, and returns all that a run and a preview say.
func runImported(t *testing.T, text, name, value string) string {
	t.Helper()
	text = strings.Replace(text, "method: POST", "method: GET", 1) // which needs no declaration
	c, err := config.Parse("imported.yaml", []byte(text), func(variable string) (string, bool) {
		if strings.HasSuffix(variable, "_COOKIE") {
			return name + "=" + value, true
		}
		return value, true
	})
	if err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	j := c.Journeys[0]
	result, err := j.Run(t.Context(), checks.RunOptions{Transcript: true, Trace: true})
	if err != nil || result.Failure == nil || result.Failure.Class != checks.ClassStatus {
		t.Fatalf("got %+v, %v from:\n%s", result.Failure, err, text)
	}
	said := result.Failure.Message
	for _, step := range append(result.Steps, j.Preview()...) {
		said += "\n" + step.URL + "\n" + step.Transcript
	}
	return said
}
