package methodoverride

import "testing"

func TestOverridesAreFoundInEverySpellingThatServersRead(t *testing.T) {
	for body, want := range map[string]string{
		"a=1&_method=PUT":        "_method",
		"a=1;%5FMETHOD=PUT":      "_METHOD",
		"_%6dethod=PUT":          "_method",
		"x_http_method=PUT":      "x_http_method",
		`{"_method" : "DELETE"}`: "_method",
		"Content-Disposition: form-data; name=\"_method\"\r\n\r\nPUT": "_method",

		"payment_method=card":        "",
		`{"payment_method": "card"}`: "",
		"note=_method":               "",
	} {
		if got := InBody(body); got != want {
			t.Errorf("%q has %q, want %q", body, got, want)
		}
	}
	if !IsHeader("X_HTTP_Method-Override") || IsHeader("Access-Control-Request-Method") {
		t.Error("headers are told apart wrongly")
	}
}
