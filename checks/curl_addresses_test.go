package checks

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"testing"
)

func portOf(s *server) string { return s.URL[strings.LastIndex(s.URL, ":")+1:] }

func TestAddressesAreSpeltAsCurlSpellsThem(t *testing.T) {
	shop := serve(t, reply(200, "ok"))
	for address, want := range map[string]verdict{
		"HTTP://LOCALHOST:PORT":            both,
		"http://localhost.:PORT/":          both,
		"http://shop.localhost:PORT/":      both,
		"http://127.0.0.1:0PORT/":          both,
		"http://127.0.0.1:PORT?a=b":        both,
		"http://127.0.0.1:PORT#top":        both,
		"http://ann:p%40ss@127.0.0.1:PORT": both,
		"http://[::ffff:127.0.0.1]:PORT/":  lenient,
		"http://１２７。０。０。１:PORT/":           lenient,
		"http://127.1:PORT/":               differs("127.1"),
		"http://0x7f.0.0.1:PORT/":          differs("127.1"),
		"http://127.000.000.001:PORT/":     differs("127.1"),
		"http://2130706433:PORT/":          differs("127.1"),
	} {
		t.Run(address, func(t *testing.T) {
			port := portOf(shop)
			// Whatever curl makes of the spelling, it looks nothing up.
			result := compareWithCurl(t, want, strings.Replace(address, "PORT", port, 1), Spec{}, "--connect-to", "::127.0.0.1:"+port)
			if !want.probe {
				wantFailure(t, result, ClassDNS, "four numbers without leading zeros")
			}
		})
	}
}

func TestInternationalNamesAreSpeltAsCurlSpellsThem(t *testing.T) {
	for written, sent := range map[string]string{
		"bu\u0308cher.test":   "xn--bcher-kva.test",
		"BÜCHER.test":         "xn--bcher-kva.test",
		"例え。test":             "xn--r8jz45g.test",
		"faß.test":            "xn--fa-hia.test",
		"ｓｈｏｐ.test":           "shop.test",
		"sh\u00adop.test":     "shop.test",
		"my_shop.bücher.test": "my_shop.xn--bcher-kva.test",
	} {
		t.Run(written, func(t *testing.T) {
			shop := serve(t, func(w http.ResponseWriter, r *http.Request) {
				if r.URL.Path == "/" {
					w.Header().Set("Set-Cookie", "s=a")
					w.Header().Set("Location", "http://"+written+"/end")
					w.WriteHeader(http.StatusFound)
				} else if r.Host == sent && r.Header.Get("Cookie") == "s=a" {
					_, _ = io.WriteString(w, "ok")
				}
			})
			address := "127.0.0.1:" + portOf(shop)
			compareWithCurl(t, both, "http://"+written+"/", Spec{Resolve: map[string]string{written: address}}, "--connect-to", "::"+address)
		})
	}
}

func TestNoSpellingLeadsPastTheGuard(t *testing.T) {
	wantProblem(t, Spec{Steps: []Step{{URL: "http://shop.test／other.test/"}}}, "steps.0.url", "host is not valid")
	other := serve(t, reply(200, "ok"))
	shop := redirectingTo(t, func(*http.Request) string { return "http://１２７。０。０。１:" + portOf(other) })
	wantFailure(t, runSteps(t, Step{URL: shop.url("/start")}), ClassRedirect, other.URL+" is not an origin of this journey")
	if len(other.requests()) > 0 {
		t.Error("the other origin was asked")
	}
}

func TestRedirectsLeadWhereCurlGoes(t *testing.T) {
	for _, c := range []struct {
		location, path string
		status         int
		want           verdict
	}{
		{"/a b", "/a b", 302, both},
		{"/größe", "/größe", 302, both},
		{"/a|b[1]", "/a|b[1]", 302, both},
		{"end", "/end", 301, both},
		{"../../end", "/end", 303, both},
		{"/a/../end#top", "/end", 307, both},
		{"//HOST/end", "/end", 308, both},
		{"HTTP://HOST/end", "/end", 302, both},
		{"/end?a=100%", "/end", 302, both},
		{"/end#100%", "/end", 302, both},
		{"/100%", "/100%", 302, lenient},
		{"/end", "/end", 300, differs("300")},
	} {
		t.Run(fmt.Sprint(c.status, c.location), func(t *testing.T) {
			shop := serve(t, func(w http.ResponseWriter, r *http.Request) {
				switch r.URL.Path {
				case "/start":
					w.Header().Set("Location", strings.Replace(c.location, "HOST", r.Host, 1))
					w.WriteHeader(c.status)
				case c.path:
					_, _ = io.WriteString(w, "ok")
				}
			})
			compareWithCurl(t, c.want, shop.URL+"/start", Spec{})
		})
	}
}

func TestCredentialsInALocationDifferFromCurl(t *testing.T) {
	shop := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/" {
			http.Redirect(w, r, "http://ann:sesame@"+r.Host+"/end", http.StatusFound)
		} else if _, _, given := r.BasicAuth(); given {
			_, _ = io.WriteString(w, "ok")
		}
	})
	compareWithCurl(t, differs("password in a `Location`"), shop.URL, Spec{})
}

func TestLongChainsAndDotsInPathsDifferFromCurl(t *testing.T) {
	shop := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if left, _ := strconv.Atoi(r.URL.Query().Get("left")); left > 0 {
			http.Redirect(w, r, "/?"+url.Values{"left": {strconv.Itoa(left - 1)}}.Encode(), http.StatusFound)
		} else if r.URL.Path == "/" {
			_, _ = io.WriteString(w, "ok")
		}
	})
	compareWithCurl(t, both, shop.URL+"/?left=10", Spec{})
	compareWithCurl(t, differs("10 redirects"), shop.URL+"/?left=11", Spec{})
	compareWithCurl(t, differs("/../"), shop.URL+"/a/../", Spec{})
}
