package secret

import (
	"encoding/base64"
	"strings"
	"testing"
)

const awkwardKey = `s3cr3t/Key+va lue"9(`

func setWithAwkwardKey() *Set {
	s := NewSet(asItIs)
	s.Add(awkwardKey, Hidden)
	return s
}

func TestSecretIsHiddenAsEachCommonURLEncoderWritesIt(t *testing.T) {
	for _, echoed := range []string{
		"s3cr3t%2FKey%2Bva%20lue%229%28",
		"s3cr3t%2fKey%2bva%20lue%229%28",
		"s3cr3t/Key%2Bva%20lue%229%28",
		"s3cr3t%2FKey%2Bva%20lue%229(",
		"s3cr3t/Key+va%20lue%229(",
	} {
		if got := Hide("k="+echoed+"&n=1", setWithAwkwardKey()); got != "k="+Hidden+"&n=1" {
			t.Errorf("%s is shown as %s", echoed, got)
		}
	}
}

func TestSecretIsHiddenAtAnyOffsetWithinBase64(t *testing.T) {
	for _, alphabet := range []*base64.Encoding{base64.StdEncoding, base64.RawURLEncoding} {
		for _, prefix := range []string{"", "x", "xy", "user:"} {
			for _, suffix := range []string{"", "z", `"}`} {
				encoded := alphabet.EncodeToString([]byte(prefix + awkwardKey + suffix))
				before, after, found := strings.Cut(Hide(encoded, setWithAwkwardKey()), Hidden)
				if hiddenBits := 6 * (len(encoded) - len(before) - len(after)); !found || hiddenBits < 8*(len(awkwardKey)-1) {
					t.Errorf("between %q and %q, it is shown as %s[…]%s", prefix, suffix, before, after)
				}
			}
		}
	}
}
