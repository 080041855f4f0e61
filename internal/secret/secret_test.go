package secret

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestSecretNamesAreKnownHoweverTheyAreSpelt(t *testing.T) {
	for name := range strings.FieldsSeq(`password PASSWORD user[pass] pAss passcode X-Api-Key apiKeys accessKeyId client_secret
		card_number cardNumber CARD-NO cardno cvv CVV2 cardCvc ssn iban pin PIN2 otp SAMLResponse client_assertion code_verifier
		JSESSIONID Set-Cookie Proxy-Authorization Authentication authenticity_token Ocp-Apim-Subscription-Key licensekey`) {
		if !Suggests(name) || !IsName(name) || !IsCertain(name) || !InVariable("SHOP_"+name, "123") {
			t.Errorf("%s is not taken for a secret's name", name)
		}
	}
	for name := range strings.FieldsSeq("key sortKey session X-Auth sig sid hmac nonce appid") {
		if !Suggests(name) || !IsName(name) || IsCertain(name) {
			t.Errorf("%s is not taken for a doubtful name", name)
		}
	}
	for name := range strings.FieldsSeq("token_type tokenUrl max_output_tokens") {
		if !Suggests(name) || IsName(name) {
			t.Errorf("%s is not taken to describe a secret", name)
		}
	}
}

func TestOrdinaryWordsAreNoSecrets(t *testing.T) {
	for name := range strings.FieldsSeq(`shipping SHIPPING_COST keyword keywords monkey author authority passenger bypass compass
		passed design signal inside pinned mapping announce card_note discard_now card_name lessness taliban code state
		authentic isAuthenticated unauthenticated WWW-Authenticate Proxy-Authenticate`) {
		if Suggests(name) || IsName(name) || InVariable(name, "12345") {
			t.Errorf("%s is taken for a secret's name", name)
		}
	}
}

func TestNamedValuesAreHidden(t *testing.T) {
	for text, want := range map[string]string{
		`/a?user=bo&token=abc&n=1`:             `/a?user=bo&token=[hidden]&n=1`,
		`next=/login?pin=12 ok`:                `next=/login?pin=[hidden] ok`,
		`{"url":"/a?sig=x\"y","cvv" : -12.5}`:  `{"url":"/a?sig=[hidden]"y","cvv" : [hidden]}`,
		`{"token": "a\"b", "author": "Bo"}`:    `{"token": "[hidden]", "author": "Bo"}`,
		`{"password":"cut in the midd`:         `{"password":"[hidden]`,
		`token=${A};pw=x json.token==1 token=`: `token=${A};pw=[hidden] json.token==1 token=`,
		`{"token":null,"key":""}`:              `{"token":null,"key":""}`,
	} {
		if got := HideNamed(text, "${"); got != want {
			t.Errorf("%s\n got %s\nwant %s", text, got, want)
		}
	}
}

// namedValue says plainly what HideNamed must find. Applied to its own values again and again, it takes quadratic time.
var namedValue = regexp.MustCompile(`([\w.-]+)(?:("\s*:\s*")((?:\\.|[^"\\])+)|("\s*:\s*)(-?\d[\d.]*)|(=)([^"&\s=][^"&\s]*))`)

func hideNamedSlowly(text string) string {
	return namedValue.ReplaceAllStringFunc(text, func(match string) string {
		m := namedValue.FindStringSubmatch(match)
		name := m[1] + m[2] + m[4] + m[6]
		value := m[3] + m[5] + m[7]
		if Suggests(m[1]) && !strings.HasPrefix(value, "${") {
			return name + Hidden
		}
		return name + hideNamedSlowly(value)
	})
}

func TestHideNamedHidesAllThatItsPatternDoes(t *testing.T) {
	dice := rand.New(rand.NewPCG(1, 2))
	pieces := []string{
		"token", "token=", "a=", `pin":`, `key":"`, `a":"`,
		"=", `"`, `\`, `\"`, ":", " ", "\n", "&", ";", "${", "-", "é",
	}
	for range 5000 {
		var text strings.Builder
		var values []string
		for range 14 {
			if dice.IntN(3) > 0 {
				text.WriteString(pieces[dice.IntN(len(pieces))])
				continue
			}
			values = append(values, fmt.Sprintf("9%c9", '0'+len(values)%9)+strings.Repeat("0", len(values)/9))
			text.WriteString(values[len(values)-1])
		}
		got := HideNamed(text.String(), "${")
		least := hideNamedSlowly(text.String())
		for _, value := range values {
			if strings.Contains(got, value) && !strings.Contains(least, value) {
				t.Fatalf("%s shows in %q, made of %q", value, got, text.String())
			}
		}
	}
}

// At this size, work that grows with the square of the text would not end.
func TestAwkwardTextsAreHiddenWhateverTheirSize(t *testing.T) {
	set := NewSet(asItIs)
	set.Add("123", "${CVV}")
	for length := Shortest; length < 100; length++ {
		set.Add(strings.Repeat("x", length)+"y", Hidden)
	}
	for _, piece := range []string{"a=b;", "token=", "token=${", `a":"`, `\"a=`, "x", `malformed MIME header line: `, `" "`} {
		text := strings.Repeat(piece, 1<<20/len(piece)) + ` pin=4711 `
		if got := HideNamed(Hide(HideQuotedHeaders(text), set), "${"); !strings.HasSuffix(got, " pin=[hidden] ") {
			t.Errorf("after %s comes %s", piece, got[max(0, len(got)-20):])
		}
	}
}

func asItIs(value string) []string { return []string{value} }

func TestNoPartOfAKnownSecretShows(t *testing.T) {
	dice := rand.New(rand.NewPCG(3, 4))
	letters := func(length int) string {
		text := make([]byte, length)
		for i := range text {
			text[i] = "abc"[dice.IntN(3)]
		}
		return string(text)
	}
	for range 500 {
		text := letters(200)
		want := []byte(text)
		sets := []*Set{NewSet(asItIs), NewSet(asItIs)}
		for range dice.IntN(4 * few) {
			value := letters(Shortest + dice.IntN(5))
			set := sets[dice.IntN(2)]
			set.Add(value, "#")
			for i := range len(text) {
				if strings.HasPrefix(text[i:], value) {
					copy(want[i:], strings.Repeat("#", len(value)))
				}
			}
			if dice.IntN(20) == 0 {
				Hide(text, set) // what is added later must count too
			}
		}
		isLabel := func(r rune) bool { return r == '#' }
		if got := Hide(text, sets...); !slices.Equal(strings.FieldsFunc(got, isLabel), strings.FieldsFunc(string(want), isLabel)) {
			t.Fatalf("%s\n got %s\nwant %s", text, got, want)
		}
	}
}

func TestTheLongestAndThenTheFirstSecretGivesTheLabel(t *testing.T) {
	journey, run := NewSet(asItIs), NewSet(asItIs)
	journey.Add("hunter2", "${SHORT}")
	journey.Add("hunter22", "${LONG}")
	run.Add("hunter22", Hidden)
	if got := Hide("hunter22hunter22 hunter2", journey, run); got != "${LONG}${LONG} ${SHORT}" {
		t.Error(got)
	}
}

func TestManySecretsAreEncodedOnceForManyTexts(t *testing.T) {
	const cookies = 5000
	encoded := 0
	set := NewSet(func(value string) []string {
		encoded++
		return []string{value}
	})
	for i := range 2 * cookies {
		set.Add(fmt.Sprintf("cookie-%d.", i%cookies), Hidden)
	}
	for i := range cookies {
		if got := Hide(fmt.Sprintf("got cookie-%d.", i), set); got != "got [hidden]" {
			t.Fatal(got)
		}
	}
	if encoded != cookies {
		t.Errorf("%d secrets were encoded %d times", cookies, encoded)
	}
}

func TestASecretLongerThanEarlierTextsIsHidden(t *testing.T) {
	set := NewSet(asItIs)
	for i := range 2 * few {
		set.Add(fmt.Sprint("secret", i), Hidden)
	}
	file := strings.Repeat("0123456789", 10_000)
	set.Add(file, "${file:body}")
	if got := Hide("secret1", set) + Hide(" "+file, set); got != "[hidden] ${file:body}" {
		t.Errorf("got %.40s", got)
	}
}

func TestAShortSecretIsHiddenOnlyAfterASecretName(t *testing.T) {
	set := NewSet(asItIs)
	set.Add("123", "${CVV}")
	for text, want := range map[string]string{
		"<cvv>123</cvv>":               "<cvv>${CVV}</cvv>",
		"name=\"cvv\"\r\n\r\n123\r\n":  "name=\"cvv\"\r\n\r\n${CVV}\r\n",
		`{"name":"cvv","value":"123"}`: `{"name":"cvv","value":"${CVV}"}`,
		"123 items, cvv 1234 or a123":  "123 items, cvv 1234 or a123",
	} {
		if got := Hide(text, set); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestQuotedHeadersKeepWhatHelps(t *testing.T) {
	for text, want := range map[string]string{
		`malformed MIME header line: "Set-Cookie: a=b\x01\"c" (x)`: `malformed MIME header line: "Set-Cookie: [hidden]" (x)`,
		`malformed MIME header line: "\"X-Frame\": deny"`:          `malformed MIME header line: "\"X-Frame\": [hidden]"`,
		`malformed MIME header line: "X-Id: cut sho`:               `malformed MIME header line: "X-Id: [hidden]`,
		`malformed HTTP response "SSH-2.0-OpenSSH_9.2"`:            `malformed HTTP response "SSH-2.0-OpenSSH_9.2"`,
		`too many transfer encodings: ["chunked" "x" "gzip"]`:      `too many transfer encodings: ["chunked" "[hidden]" "gzip"]`,
		`bad Content-Length "-1"`:                                  `bad Content-Length "-1"`,
		`invalid pseudo-header ":path"`:                            `invalid pseudo-header ":path"`,
	} {
		got := HideQuotedHeaders(text)
		if got != want || HideQuotedHeaders(got) != want {
			t.Errorf("%s\n got %s\nwant %s", text, got, want)
		}
	}
}
