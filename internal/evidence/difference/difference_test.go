package difference

import (
	"fmt"
	"strings"
	"testing"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/formats/outline"
)

func sentences(passing, failing *checks.Answer) string {
	var all []string
	for _, c := range Between(passing, failing) {
		all = append(all, c.String())
	}
	return strings.Join(all, "; ")
}

func TestChangesOfFields(t *testing.T) {
	answer := func(body string) *checks.Answer {
		o := outline.Of("application/json", []byte(body), func(text string) string { return text })
		return &checks.Answer{Status: 200, Fields: o.Fields}
	}
	var wide strings.Builder
	for i := range 400 {
		fmt.Fprintf(&wide, `"f%d":1,`, i)
	}
	for _, c := range []struct{ before, after, want string }{
		{`{"id":1,"total":5}`, `{"id":2,"total":6}`, ""},
		{`{"total_price":5,"a":1}`, `{"totalPrice":"5"}`, "field total_price is gone, and totalPrice is new; field a is gone"},
		{`{"id":1,"total":5}`, `{"id":1,"amount":5}`, "field total is gone, and amount is new"},
		{`{"total":5}`, `{"data":{"total":5}}`, "field total is gone, and data.total is new; field data is new"},
		{`{"name":"hat"}`, `{"error":"no"}`, "field name is gone; field error is new"},
		{`{"items":[{"price":5}]}`, `{"items":[{"price":"5"}]}`, "field items[].price is now a string (was a number)"},
		{`{"items":[{"price":5}]}`, `{"items":[]}`, "field items is now an empty list"},
		{`{"order":{"id":1,"lines":[1]}}`, `{"order":null}`, "field order is now null (was an object)"},
		{`[{"id":1}]`, `[]`, "the body is now an empty list"},
		{`[{"id":1}]`, `{"items":[{"id":1}]}`, "the body is now an object (was a list)"},
		{`{"by":{"1041":1}}`, `{"by":{"1042":1}}`, ""},
		{`{"z":1,` + wide.String() + `"y":1}`, `{"y":1,` + wide.String() + `"z":1}`, ""},
	} {
		if got := sentences(answer(c.before), answer(c.after)); got != c.want {
			t.Errorf("%.60s: got %q, want %q", c.after, got, c.want)
		}
	}
}

func TestIdsAndDatesAreNoChange(t *testing.T) {
	answer := func(n int) *checks.Answer {
		return &checks.Answer{
			Status: 200, URL: fmt.Sprintf("https://shop.test/orders/104%d?t=%d", n, n), Title: fmt.Sprint("Order 104", n), Size: 900 + n,
			Headers: map[string]string{
				"date": fmt.Sprint("Fri, 01 Jan 2027 12:00:0", n), "x-request-id": fmt.Sprint("r", n), "x-runtime": fmt.Sprint("0.0", n),
				"x-ticket": fmt.Sprint("4bf92f3577b34da6a3ce929d0e0e473", n), "content-type": fmt.Sprint("text/html; v=", n),
			},
		}
	}
	if got := sentences(answer(1), answer(2)); got != "" {
		t.Error(got)
	}
}

func TestChangesOfTheWayAndThePage(t *testing.T) {
	passing := &checks.Answer{
		Status: 200, URL: "https://shop.test/v1/cart", Address: "192.0.2.1:443", Certificate: "shop.test", Title: "Cart", Size: 50_000,
		Headers: map[string]string{"content-type": "text/html", "x-version": "2.4.0", "x-powered-by": "Express"},
	}
	failing := &checks.Answer{
		Status: 404, URL: "https://shop.test/v2/cart", Address: "192.0.2.1:443", Title: "Lost", Size: 90,
		Headers: map[string]string{"content-type": "text/plain", "x-version": "2.4.1"},
	}
	want := "the status is now 404 (was 200); the final URL is now https://shop.test/v2/cart (was https://shop.test/v1/cart); " +
		"the content type is now text/plain (was text/html); the title is now “Lost” (was “Cart”); " +
		"the body's size is now 90 B (was 50 kB); " +
		"header x-version is now 2.4.1 (was 2.4.0); header x-powered-by is gone (was Express)"
	if got := sentences(passing, failing); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	silent := &checks.Answer{Address: "192.0.2.9:443", Certificate: "other.test"}
	want = "the certificate is now other.test (was shop.test); the address is now 192.0.2.9:443 (was 192.0.2.1:443)"
	if got := sentences(passing, silent); got != want {
		t.Errorf("with no answer, got %q, want %q", got, want)
	}
	if Between(nil, failing) != nil {
		t.Error("there are changes from nothing")
	}
}
