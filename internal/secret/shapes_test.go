package secret

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestNearlyEveryTokenIsTakenForRandom(t *testing.T) {
	const tries = 5000
	source := rand.NewChaCha8([32]byte{1})
	for name, encode := range map[string]func([]byte) string{
		"hex":    hex.EncodeToString,
		"base64": base64.RawURLEncoding.EncodeToString,
		"UUID":   func(b []byte) string { return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:]) },
	} {
		missed := 0
		for range tries {
			token := make([]byte, 16)
			_, _ = source.Read(token)
			if HideRandom(encode(token)) != Hidden {
				missed++
			}
		}
		if missed > tries/500 {
			t.Errorf("%d of %d tokens in %s are shown", missed, tries, name)
		}
	}
}

func TestWordsAndFiguresAreNotTakenForRandom(t *testing.T) {
	const text = "CannotGetJdbcConnectionException org.postgresql.util.PSQLException ECONNREFUSED 10.0.0.5:5432 " +
		"ip-10-0-12-34.ec2.internal 2027-01-31T03:00:00.123Z INVALID_CREDENTIALS_ERROR totalQuantityWithTax /api/v1/users/search"
	if got := HideRandom(text); got != text {
		t.Errorf("it is shown as %s", got)
	}
}

// BenchmarkHideByShape has texts that would take quadratic time if each value were measured.
func BenchmarkHideByShape(b *testing.B) {
	for _, unit := range []string{`{"a":`, "a=", "<a><![CDATA[", "://a:", `a:"`, "plain words "} {
		text := strings.Repeat(unit, 250_000/len(unit))
		b.Run(unit, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				HideByShape(text)
			}
		})
	}
}

func TestWhatOnlyResemblesAKeyOrASettingStays(t *testing.T) {
	for _, text := range []string{
		"sk-learn-model-server-2 is down in ASIA_PACIFIC_SOUTHEAST_2",
		"the token is expired_or_not_yet_valid",
		`<tr><th>Password</th><th>Changed</th></tr><tr><td>DB_HOST</td><td>db</td></tr>`,
		`<tr><td>Password:</td><td> <input type="password"> </td><td>Forgotten?</td></tr>`,
	} {
		if got := HideByShape(HideInTables(text)); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}
