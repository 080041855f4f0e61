package secret

import (
	"encoding/base64"
	"fmt"
	"strings"
)

// unescapedMarks has the punctuation that each of the common URL encoders leaves as it is.
var unescapedMarks = []string{
	"-_.~",                 // RFC 3986, and PHP's rawurlencode
	"-_.~/",                // Python's quote
	"-_.~!*'()",            // JavaScript's encodeURIComponent
	"-_.~!*'();/?:@&=+$,#", // JavaScript's encodeURI
}

// percentEncodings lists a value as each of those encoders writes it, with digits in upper and in lower case.
func percentEncodings(value string) []string {
	strictest := percentEncode(value, unescapedMarks[0], "%%%02X")
	if strictest == value {
		return nil
	}
	var forms []string
	for _, marks := range unescapedMarks {
		forms = append(forms, percentEncode(value, marks, "%%%02X"), percentEncode(value, marks, "%%%02x"))
	}
	return forms
}

func percentEncode(value, marks, format string) string {
	var b strings.Builder
	for _, c := range []byte(value) {
		if isInWord(c) || strings.IndexByte(marks, c) >= 0 {
			b.WriteByte(c)
		} else {
			fmt.Fprintf(&b, format, c)
		}
	}
	return b.String()
}

// base64Parts lists what a value becomes within the base64 of a longer text, such as user:value. That depends on its
// offset modulo 3. Each part leaves out the characters at its ends that the value shares with its neighbours.
func base64Parts(value string) []string {
	const shortest = 8 // the parts of a shorter value could be met by chance
	if len(value) < shortest {
		return nil
	}
	var parts []string
	for offset := range 3 {
		shifted := append(make([]byte, offset), value...)
		// A byte has 8 bits, and a character of base64 has 6.
		first := (8*offset + 5) / 6
		end := 8 * len(shifted) / 6
		for _, alphabet := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
			parts = append(parts, alphabet.EncodeToString(shifted)[first:end])
		}
	}
	return parts
}
