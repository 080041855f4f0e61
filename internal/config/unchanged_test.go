package config

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"net/netip"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/config/source/files"
	"github.com/probe/probe/internal/testkit/probetest"
)

// editedFiles have a «name» at each place that an edit can change.
var editedFiles = map[string]string{
	"a.yaml": `«comment»
x-accept: &accept {Accept: «anchor»}
defaults: {timeout: «timeout», base_url: "https://shop.test", headers: {X-Api-Key: "${KEY}"}}
safety: {allow_undo: «undo»}
shared_steps: [{name: login, steps: [{url: «shared»}]}]
journeys:
  - name: plain
    every: «every»
    service: «service»
    steps: [{url: «url», expect: ["«expect»"]}]
  - name: member
    auth: {bearer: "${file:token.txt}"}
    steps: [{use: login}, {url: /me, headers: *accept, json_schema: "${file:schema.json}"}]
  - name: each
    matrix: {shop: [eu, «matrix»]}
    resolve: {«resolve»: 10.0.0.1}
    steps: [{method: POST, url: "/${matrix.shop}", dry_run: {query: {dry: "1"}, proof: json.dry == true}}]
  - name: job
    «job»
services: [{name: «declared»}]
`,
	"b.yaml": `file_defaults: {max_body: «max_body»}
journeys:
- name: «name»
  steps: [{method: POST, url: "https://«host»/", read_only: it only checks the picture, multipart: {logo: {file: logo.bin}}}]
- name: cart
  steps: [{method: POST, url: /cart, undone_by: empty}]
  cleanup: [{name: empty, method: DELETE, url: /cart, proof: json.items == 0}]
- name: port
  steps: [{«protocol»: {address: "shop.test:443"}}]
`,
	"token.txt": "«token»", "schema.json": "«schema»", "logo.bin": "«logo»",
}

// edits has what each place may hold, of which the first is sound, and the journeys that must be compiled again when it changes.
var edits = map[string]struct {
	texts   []string
	affects string
}{
	"comment":  {[]string{"", "# moves\n# every line"}, ""},
	"every":    {[]string{"1m", "5s", "never"}, ""},
	"service":  {[]string{"plain", "shop"}, ""},
	"declared": {[]string{"cart", "idle", "cart, depends_on: [cart]"}, ""},
	"anchor":   {[]string{"text/html", "text/plain", "[a"}, "member"},
	"timeout":  {[]string{"10s", "9s"}, "all"},
	"KEY":      {[]string{"first-key-1", "second-key-2"}, "all"},
	"undo":     {[]string{"true", "false"}, "all"},
	"shared":   {[]string{"/login", "/sign-in"}, "member"},
	"url":      {[]string{"/a", "/b", "/a, methd: GET"}, "plain"},
	"expect":   {[]string{"json.a > 0", "json.a > 1", "json.a >"}, "plain"},
	"matrix":   {[]string{"us", "asia", "eu"}, "each (us),each (asia)"},
	"resolve":  {[]string{"shop.test", "shpo.test"}, "each (eu),each (us),each (asia)"},
	"job":      {[]string{"check_in: {}", "steps: [{url: /job}]"}, "job"},
	"max_body": {[]string{"1MiB", "2MiB"}, "upload,picture,cart,port"},
	"name":     {[]string{"upload", "picture", "plain"}, "upload,picture"},
	"host":     {[]string{"shop.test", "other.test"}, "upload,picture"},
	"protocol": {[]string{"tcp", "tls"}, "port"},
	"token":    {[]string{"first-token", "second-token"}, "member"},
	"schema":   {[]string{`{"type": "object"}`, `{"type": "array"}`, "{"}, "member"},
	"logo":     {[]string{"a\xfe", "a\xff"}, "upload,picture"},
}

func TestReloadGivesWhatAFreshLoadGives(t *testing.T) {
	folder := t.TempDir()
	random := rand.New(rand.NewPCG(3, 4))
	places := slices.Sorted(maps.Keys(edits))
	inForce, running := map[string]int{}, map[string]*Journey{}
	kept, refused, warned := 0, 0, 0
	for range 250 {
		chosen := maps.Clone(inForce)
		for range 1 + random.IntN(2) {
			place := places[random.IntN(len(places))]
			chosen[place] = random.IntN(len(edits[place].texts))
		}
		load := writeEdited(t, folder, chosen)
		fresh, freshErr := load(0, nil)
		reloaded, err := load(1, func(name string) *Journey { return running[name] })
		if fmt.Sprint(err) != fmt.Sprint(freshErr) || !isAlike(reflect.ValueOf(reloaded), reflect.ValueOf(fresh), map[[2]uintptr]bool{}) {
			t.Fatalf("from %v to %v, a reload gives\n%+v (%v)\nand a fresh load\n%+v (%v)", inForce, chosen, reloaded, err, fresh, freshErr)
		}
		if err != nil {
			refused++
			continue
		}
		var affected []string
		for place := range chosen {
			if chosen[place] != inForce[place] {
				affected = append(affected, strings.Split(edits[place].affects, ",")...)
			}
		}
		next := map[string]*Journey{}
		for _, j := range reloaded.Journeys {
			next[j.Name()] = &j
			former := running[j.Name()]
			if former == nil || j.AwaitsCheckIns() {
				continue
			}
			isKept := former.Journey == j.Journey
			if isKept == (slices.Contains(affected, j.Name()) || slices.Contains(affected, "all")) {
				t.Fatalf("from %v to %v, %s keeps its compiled form: %t", inForce, chosen, j.Name(), isKept)
			}
			if isKept {
				kept++
			}
		}
		warned += len(reloaded.Warnings)
		inForce, running = chosen, next
	}
	if min(kept, refused, warned) < 20 {
		t.Errorf("too little was tried: %d journeys kept, %d refusals and %d warnings", kept, refused, warned)
	}
}

// writeEdited writes the files with the chosen texts, and returns a function that loads them.
func writeEdited(t *testing.T, folder string, chosen map[string]int) func(pieceSize int, running Running) (*Config, error) {
	t.Helper()
	for name, text := range editedFiles {
		for place, edit := range edits {
			text = strings.ReplaceAll(text, "«"+place+"»", edit.texts[chosen[place]])
		}
		if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	lookUpEnv := func(name string) (string, bool) {
		if name != "KEY" {
			return "", false
		}
		return edits[name].texts[chosen[name]], true
	}
	return func(pieceSize int, running Running) (*Config, error) {
		reading := files.Read(folder)
		s := newSectionsInPieces(folder, folder, reading.Documents, lookUpEnv, pieceSize)
		s.running = running
		return s.config()
	}
}

// isAlike is reflect.DeepEqual, but takes two functions with the same code for equal. It sees the secrets that a preview hides.
func isAlike(a, b reflect.Value, met map[[2]uintptr]bool) bool {
	if !a.IsValid() || !b.IsValid() || a.Type() != b.Type() {
		return !a.IsValid() && !b.IsValid()
	}
	alike := true
	switch a.Kind() {
	case reflect.Func:
		return a.Pointer() == b.Pointer()
	case reflect.Pointer:
		pair := [2]uintptr{a.Pointer(), b.Pointer()}
		if pair[0] == pair[1] || met[pair] {
			return true
		}
		met[pair] = true
		return isAlike(a.Elem(), b.Elem(), met)
	case reflect.Interface:
		return isAlike(a.Elem(), b.Elem(), met)
	case reflect.Struct:
		for i := range a.NumField() {
			alike = alike && isAlike(a.Field(i), b.Field(i), met)
		}
	case reflect.Slice, reflect.Array:
		alike = a.Len() == b.Len()
		for i := range a.Len() {
			alike = alike && isAlike(a.Index(i), b.Index(i), met)
		}
	case reflect.Map:
		alike = a.Len() == b.Len()
		for _, key := range a.MapKeys() {
			alike = alike && isAlike(a.MapIndex(key), b.MapIndex(key), met)
		}
	default:
		return a.Equal(b)
	}
	return alike
}

func TestReloadRenewsAJourneyThatWasClosed(t *testing.T) {
	path := filepath.Join(t.TempDir(), "probe.yaml")
	text := "journeys: [{name: home, connections: reuse, steps: [{url: 'http://shop.test/'}]}]"
	probetest.Must(t, os.WriteFile(path, []byte(text), 0o600))
	c, err := Load(path)
	probetest.Must(t, err)
	running := &c.Journeys[0]
	isKept := func() bool {
		reloaded, _, err := c.Origin.Reload(func(string) *Journey { return running })
		probetest.Must(t, err)
		return reloaded.Journeys[0].Journey == running.Journey
	}
	if !isKept() {
		t.Fatal("an open journey was compiled again")
	}
	running.Close()
	if isKept() {
		t.Error("a closed journey goes on, though it can keep no connection")
	}
}

func TestSpecsThatDifferAtAllAreToldApart(t *testing.T) {
	network := func(text string) *checks.Fence {
		return &checks.Fence{AllowNetworks: []netip.Prefix{netip.MustParsePrefix(text)}}
	}
	step := func(s checks.Step) checks.Spec { return checks.Spec{Steps: []checks.Step{s}} }
	specs := func() []checks.Spec {
		return []checks.Spec{
			{}, {AllowUndo: true}, {InsecureTLS: true}, {RootCAs: "a"}, {RootCAs: "b"}, {ClientCert: "a"}, {ClientKey: "a"},
			{Fence: &checks.Fence{}}, {Fence: network("10.0.0.0/8")}, {Fence: network("10.0.0.0/9")}, {Fence: network("11.0.0.0/8")},
			{Resolve: map[string]string{"a": "b", "c": "d"}}, {Resolve: map[string]string{"a": "d", "c": "b"}},
			{AllowOrigins: []checks.Text{"ab", "c"}}, {AllowOrigins: []checks.Text{"a", "bc"}},
			step(checks.Step{}), step(checks.Step{Form: []checks.Field{}}), step(checks.Step{Auth: &checks.Auth{}}),
			step(checks.Step{Protocol: checks.TCP{}}), step(checks.Step{Protocol: checks.TLS{}}),
			step(checks.Step{Protocol: checks.GRPC{Descriptors: []byte{1}}}),
			step(checks.Step{Protocol: checks.GRPC{Descriptors: []byte{2}}}),
		}
	}
	for i, a := range specs() {
		for k, b := range specs() {
			if isSame := sumOf(a) == sumOf(b); isSame != (i == k) {
				t.Errorf("%+v and %+v count as the same: %t", a, b, isSame)
			}
		}
	}
}

func BenchmarkReloadOfTenThousandJourneys(b *testing.B) {
	var text strings.Builder
	text.WriteString("journeys:\n")
	for i := range 10_000 {
		fmt.Fprintf(&text, "  - name: j%d\n    steps:\n      - {url: 'http://shop.test/%[1]d', expect: [json.price > 0]}\n", i)
	}
	path := filepath.Join(b.TempDir(), "probe.yaml")
	if err := os.WriteFile(path, []byte(text.String()), 0o600); err != nil {
		b.Fatal(err)
	}
	c, err := Load(path)
	if err != nil {
		b.Fatal(err)
	}
	running := map[string]*Journey{}
	for i, j := range c.Journeys {
		running[j.Name()] = &c.Journeys[i]
	}
	for b.Loop() {
		if _, _, err := c.Origin.Reload(func(name string) *Journey { return running[name] }); err != nil {
			b.Fatal(err)
		}
	}
}
