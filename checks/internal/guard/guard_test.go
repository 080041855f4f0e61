package guard

import (
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/probe/probe/checks/internal/jsondoc"
)

var shop = Origin{Scheme: "https", Address: "shop.test:443"}

// switchable is a quarantine that a test turns on.
type switchable struct{ on bool }

func (s *switchable) IsQuarantined() bool { return s.on }

func newGuard() *Guard {
	g := New([]Origin{shop, {Scheme: "https", Address: "login.test:443"}}, &switchable{})
	return &g
}

func request(t *testing.T, method, address string) Request {
	t.Helper()
	u, err := url.Parse(address)
	if err != nil {
		t.Fatal(err)
	}
	return Request{Method: method, URL: u, Header: http.Header{}}
}

func permitFor(ground Ground, method string) *Permit {
	return &Permit{Ground: ground, Method: method, Origin: shop, Marker: Marker{Header: []Pair{{"X-Dry-Run", "true"}}}}
}

func wantRefusal(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("want a refusal with %q, got %v", words, err)
	}
}

func TestWhichMethodsEachGroundAdmits(t *testing.T) {
	const safe = "GET HEAD OPTIONS"
	for ground, want := range map[Ground]string{
		Refused:          safe,
		SafeMethod:       safe,
		ProvenRead:       safe + " POST",
		ProvenEachTime:   safe,
		DeclaredReadOnly: safe + " POST",
		DryRun:           safe + " POST PUT PATCH DELETE",
	} {
		var admitted []string
		for _, method := range []string{"GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE"} {
			if _, err := newGuard().Admit(t.Context(), permitFor(ground, method), request(t, method, "https://shop.test/")); err == nil {
				admitted = append(admitted, method)
			}
		}
		if got := strings.Join(admitted, " "); got != want {
			t.Errorf("ground %d admits %s, want %s", ground, got, want)
		}
	}
}

func TestPermitHoldsOnlyForItsMethodAndOrigin(t *testing.T) {
	for _, ground := range []Ground{ProvenRead, DeclaredReadOnly, DryRun} {
		for _, r := range []Request{request(t, "DELETE", "https://shop.test/"), request(t, "POST", "https://login.test/")} {
			_, err := newGuard().Admit(t.Context(), permitFor(ground, "POST"), r)
			wantRefusal(t, err, "neither dry_run nor read_only")
		}
	}
}

func TestEvenAReadStaysWithinTheOrigins(t *testing.T) {
	for _, address := range []string{
		"https://other.test/",
		"http://shop.test/",
		"https://shop.test:8443/",
		"https://shop.test@other.test/",
	} {
		_, err := newGuard().Admit(t.Context(), permitFor(SafeMethod, "GET"), request(t, "GET", address))
		wantRefusal(t, err, "not an origin of this journey")
	}
	if _, err := newGuard().Admit(t.Context(), permitFor(SafeMethod, "GET"), request(t, "GET", "https://SHOP.test:443/")); err != nil {
		t.Errorf("another spelling of the origin was refused: %v", err)
	}
	_, err := new(Guard).Admit(t.Context(), permitFor(SafeMethod, "GET"), request(t, "GET", "https://shop.test/"))
	wantRefusal(t, err, "not an origin of this journey")
}

func TestMethodOverrideIsRefusedWhereverItStands(t *testing.T) {
	for place, add := range map[string]func(*Request){
		"header": func(r *Request) { r.Header.Set("X-HTTP-Method-Override", "DELETE") },
		"query":  func(r *Request) { r.URL.RawQuery = "a=1&_method=DELETE" },
		"form":   func(r *Request) { r.Form = []Pair{{"_method", "DELETE"}} },
		"raw":    func(r *Request) { r.Raw = "_method=DELETE" },
		"json": func(r *Request) {
			r.JSON = &jsondoc.Value{Kind: jsondoc.Object, Members: []jsondoc.Member{{Key: "_method", Value: jsondoc.String("DELETE")}}}
		},
	} {
		t.Run(place, func(t *testing.T) {
			r := request(t, "POST", "https://shop.test/")
			add(&r)
			_, err := newGuard().Admit(t.Context(), permitFor(DeclaredReadOnly, "POST"), r)
			wantRefusal(t, err, "can change its method")
		})
	}
}

func TestOnlyAReadIsAdmittedOrTakenTwice(t *testing.T) {
	for _, c := range []struct {
		ground Ground
		method string
		isRead bool
	}{
		{SafeMethod, "GET", true},
		{ProvenRead, "POST", true},
		{DeclaredReadOnly, "POST", false},
		{DryRun, "POST", false},
		{DryRun, "GET", false},
	} {
		g := newGuard()
		permit := permitFor(c.ground, c.method)
		admitted, err := g.Admit(t.Context(), permit, request(t, c.method, "https://shop.test/"))
		if err != nil {
			t.Fatal(err)
		}
		if _, err := admitted.Take(); err != nil {
			t.Fatal(err)
		}
		_, takeErr := admitted.Take()
		_, admitErr := g.Admit(t.Context(), permit, request(t, c.method, "https://shop.test/"))
		if admitted.IsRead() != c.isRead || (takeErr == nil) != c.isRead || (admitErr == nil) != c.isRead {
			t.Errorf("%+v: IsRead is %v, a second Take gives %v, and a second Admit %v", c, admitted.IsRead(), takeErr, admitErr)
		}
	}
}

func TestRequestThatNeedsProofEachTime(t *testing.T) {
	permit := permitFor(ProvenEachTime, "POST")
	permit.IfUnproven = errors.New("it is not marked")
	r := request(t, "POST", "https://shop.test/")
	_, err := newGuard().Admit(t.Context(), permit, r)
	wantRefusal(t, err, "it is not marked")
	r.ProvenRead = true
	if _, err := newGuard().Admit(t.Context(), permit, r); err != nil {
		t.Error(err)
	}
	_, err = newGuard().Admit(t.Context(), permitFor(Refused, "POST"), r)
	wantRefusal(t, err, "neither dry_run nor read_only")
}

func TestDryRunLeavesWithItsMarkerOrNotAtAll(t *testing.T) {
	permit := permitFor(DryRun, "POST")
	permit.Marker.Query = []Pair{{"dry", "1"}}
	permit.Marker.Form = []Pair{{"test", "yes"}}
	r := request(t, "POST", "https://shop.test/?a=b")
	r.Form = []Pair{{"sku", "A1"}}
	admitted, err := newGuard().Admit(t.Context(), permit, r)
	if err != nil {
		t.Fatal(err)
	}
	sent, err := admitted.Take()
	if err != nil {
		t.Fatal(err)
	}
	body, _ := io.ReadAll(sent.Body)
	if sent.Header.Get("X-Dry-Run") != "true" || sent.URL.RawQuery != "a=b&dry=1" || string(body) != "sku=A1&test=yes" {
		t.Errorf("sent %v, %s and %s", sent.Header, sent.URL, body)
	}

	for _, address := range []string{"https://shop.test/?DRY=0", "https://shop.test/?a=b;test=no"} {
		_, err = newGuard().Admit(t.Context(), permit, request(t, "POST", address))
		wantRefusal(t, err, "collides with the dry-run marker")
	}
	permit.Marker = Marker{}
	_, err = newGuard().Admit(t.Context(), permit, request(t, "POST", "https://shop.test/"))
	wantRefusal(t, err, "no marker")
}

func TestQuarantineThatBeginsDuringARunStopsAllButReads(t *testing.T) {
	quarantine := &switchable{}
	g := New([]Origin{shop}, quarantine)
	quarantine.on = true
	for ground, want := range map[Ground]error{ProvenRead: nil, DeclaredReadOnly: ErrQuarantined, DryRun: ErrQuarantined} {
		if _, err := g.Admit(t.Context(), permitFor(ground, "POST"), request(t, "POST", "https://shop.test/")); !errors.Is(err, want) {
			t.Errorf("ground %d gave %v, want %v", ground, err, want)
		}
	}
	if _, err := g.AdmitMessages(permitFor(DeclaredReadOnly, ""), "PING"); !errors.Is(err, ErrQuarantined) {
		t.Errorf("a message gave %v", err)
	}
}

func TestMessagesNeedADeclarationAndGoOnceToTheirOrigin(t *testing.T) {
	g := newGuard()
	for _, ground := range []Ground{Refused, SafeMethod, ProvenRead, ProvenEachTime, DryRun} {
		_, err := g.AdmitMessages(permitFor(ground, ""), "PING")
		wantRefusal(t, err, "not declared read_only")
	}
	permit := permitFor(DeclaredReadOnly, "")
	messages, err := g.AdmitMessages(permit, "PING")
	if err != nil {
		t.Fatal(err)
	}
	_, err = messages[0].Take(Origin{Scheme: "https", Address: "login.test:443"})
	wantRefusal(t, err, "not admitted")
	if text, err := messages[0].Take(shop); text != "PING" || err != nil {
		t.Errorf("took %q, %v", text, err)
	}
	_, err = messages[0].Take(shop)
	wantRefusal(t, err, "once already")
	_, err = g.AdmitMessages(permit, "PING")
	wantRefusal(t, err, "once already")
}

func TestConnectionLeadsOnlyToThePermitsOrigin(t *testing.T) {
	if to, err := newGuard().AdmitConnection(permitFor(SafeMethod, "")).Origin(); to != shop || err != nil {
		t.Errorf("it leads to %v, %v", to, err)
	}
	_, err := newGuard().AdmitConnection(&Permit{Ground: SafeMethod}).Origin()
	wantRefusal(t, err, "not admitted")
}
