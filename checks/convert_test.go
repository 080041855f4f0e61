package checks

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/checks/internal/ledger"
	"github.com/probe/probe/checks/internal/report"
	"github.com/probe/probe/checks/internal/transport"
)

// fill gives every exported field below v a value that no other field has.
func fill(v reflect.Value, count *int) {
	*count++
	switch v.Kind() {
	case reflect.String:
		v.SetString(strconv.Itoa(*count))
	case reflect.Bool:
		v.SetBool(true)
	case reflect.Int, reflect.Int64:
		v.SetInt(int64(*count))
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0), count)
	case reflect.Pointer:
		if v.Type() != reflect.TypeFor[*Step]() { // a verify is a step of its own
			v.Set(reflect.New(v.Type().Elem()))
			fill(v.Elem(), count)
		}
	case reflect.Struct:
		if v.Type() == reflect.TypeFor[time.Time]() {
			v.Set(reflect.ValueOf(time.Unix(int64(*count), 0).UTC()))
			return
		}
		for i := range v.NumField() {
			fill(v.Field(i), count)
		}
	default: // a step's protocol is converted apart from it
	}
}

func filled[T any]() (value T) {
	fill(reflect.ValueOf(&value).Elem(), new(0))
	return value
}

// wantSameFields compares two values by the names and values of their fields.
func wantSameFields[Public, Internal any](t *testing.T, convert func(Public) Internal) {
	t.Helper()
	public := filled[Public]()
	want, _ := json.Marshal(public)
	got, _ := json.Marshal(convert(public))
	apart := strings.NewReplacer(`"Protocol":null,`, "", `"Verify":null,`, "")
	if string(got) != apart.Replace(string(want)) {
		t.Errorf("%T\n%s became\n%s", public, want, got)
	}
}

func TestConversionsLoseNoField(t *testing.T) {
	wantSameFields(t, Step.internal)
	wantSameFields(t, GraphQL.kind)
	wantSameFields(t, GRPC.kind)
	wantSameFields(t, WebSocket.kind)
	wantSameFields(t, TCP.kind)
	wantSameFields(t, TLS.kind)
	wantSameFields(t, DNS.kind)
	wantSameFields(t, Ping.kind)
	wantSameFields(t, func(r DryRunRecord) DryRunRecord { return publicRecord(r.internal()) })
	wantSameFields(t, func(d Debt) Debt { return publicDebt(d.internal()) })
}

func TestPublicNamesMatchTheInternalOnes(t *testing.T) {
	public := fmt.Sprintln(NoProxy, Scheduled, Confirm, Manual,
		ClassDNS, ClassConnect, ClassTLS, ClassTimeout, ClassConnection, ClassRedirect, ClassStatus,
		ClassBody, ClassExpect, ClassCapture, ClassTemplate, ClassAuth, ClassGuard, ClassProof)
	internal := fmt.Sprintln(transport.NoProxy, ledger.Scheduled, ledger.Confirm, ledger.Manual,
		report.DNS, report.Connect, report.TLS, report.Timeout, report.Connection, report.Redirect, report.Status,
		report.Body, report.Expect, report.Capture, report.Template, report.Auth, report.Guard, report.Proof)
	if public != internal {
		t.Errorf("the public names are\n%sand the internal ones\n%s", public, internal)
	}
}

// A quarantine is stored with these digests. If they changed, an upgrade would lift it for all but the journey it names.
func TestStoredDigestsOfADryRunNeverChange(t *testing.T) {
	dryRun := headerDryRun()
	dryRun.Query = []Field{{"dry", "1"}}
	dryRun.JSON = `{"dry":true}`
	dryRun.Group = "buy"
	j := compile(t, Spec{Steps: []Step{{Method: "POST", URL: "https://shop.test/orders/?a=1", DryRun: dryRun}}})
	d := j.tracked.DryRuns[0]
	got := []string{j.tracked.DryRunDigest, d.Digest, d.Endpoint, d.Group}
	want := []string{"878b714cd1b3006192c374eb", "bdc370994565705a24ff0183", "a7f2a191ff1b0cb9cdcd6ec3", "a3a7f8a264ff0f74a7d6bc8f"}
	if !slices.Equal(got, want) {
		t.Errorf("the digests are %q, want %q", got, want)
	}
}
