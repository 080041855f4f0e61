package config

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestDryRunKeepsItsGroupWhateverAnotherJourneyLacks(t *testing.T) {
	const order = `&order {method: POST, url: "http://shop.test/", dry_run: {header: {Dry: "1"}, proof: json.dry}}`
	for _, first := range []string{
		`steps: [{use: login, with: {key: "${UNSET}"}}, ` + order + `]`,
		`steps: [{use: "${UNSET}"}, ` + order + `]`,
		`matrix: {key: ["${UNSET}"]}, steps: [{use: login, with: {key: "${matrix.key}"}}, ` + order + `]`,
		`matrix: {key: "${UNSET}"}, steps: [{use: login, with: {key: "${matrix.key}"}}, ` + order + `]`,
	} {
		path := filepath.Join(t.TempDir(), "probe.yaml")
		text := `
shared_steps: [{name: login, steps: [{url: "http://shop.test/?key=${with.key}"}]}]
journeys: [{name: first, ` + first + `}, {name: order, steps: [*order]}]`
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		c, err := LoadToCheck(path, []string{"order"})
		if err != nil && !strings.Contains(err.Error(), "UNSET is not set") {
			t.Errorf("%s: %v", first, err)
		}
		if err == nil && c.Journeys[0].dryRunGroups[0] != `journey "first", step 2` {
			t.Errorf("%s: the group is %s, under which no quarantine is stored", first, c.Journeys[0].dryRunGroups)
		}
	}
}

func TestNamedJourneysNeedOnlyTheirOwnSecrets(t *testing.T) {
	folder := t.TempDir()
	for name, text := range map[string]string{
		"a.yaml": `
listen: {admin_token: "${UNSET_ADMIN}"}
notifiers: [{name: oncall, slack: {webhook_url: "${UNSET_HOOK}"}}]
shared_steps: [{name: login, steps: [{url: "http://shop.test/?key=${UNSET_LOGIN}"}]}]
journeys:
  - name: first
    auth: {bearer: "${file:absent.txt}"}
    steps: [{use: login}, &order {method: POST, url: "http://shop.test/", dry_run: {header: {Dry: "1"}, proof: json.dry}}]
  - {name: second, steps: [{use: login}]}
  - {name: order, steps: [*order]}
  - {name: price, matrix: {key: ["${UNSET_KEY}", open]}, steps: [{url: "http://shop.test/${matrix.key}"}]}
`,
		"b.yaml": `
file_defaults: {auth: {bearer: "${UNSET_TEAM}"}}
journeys: [{name: team, steps: [{url: "http://shop.test/"}]}]
`,
	} {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	c, err := LoadToCheck(folder, []string{"order", "price (open)"})
	if err != nil || len(c.Journeys) != 2 {
		t.Fatalf("got %+v, %v", c, err)
	}
	if got, want := c.Journeys[0].dryRunGroups, []string{`journey "first", step 2`}; !slices.Equal(got, want) {
		t.Errorf("its dry run is in the group %q, want %q as in the whole config", got, want)
	}
	for name, want := range map[string]string{
		"second": "UNSET_LOGIN", "team": "UNSET_TEAM", "price": "UNSET_KEY", "oder": `did you mean "order"`,
	} {
		_, err := LoadToCheck(folder, []string{name})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "HOOK") {
			t.Errorf("%s: got %v, want only %s", name, err, want)
		}
	}
	if _, err := LoadToCheck(folder, nil); err == nil || !strings.Contains(err.Error(), "UNSET_HOOK") {
		t.Errorf("without names, got %v", err)
	}
}
