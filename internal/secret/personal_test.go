package secret

import (
	"cmp"
	"testing"
)

func TestPersonalDataIsMaskedAndFiguresAreNot(t *testing.T) {
	for text, want := range map[string]string{
		"Key (email)=(zoë+shop@mail.example.com) exists":        "Key (email)=([e-mail]) exists",
		"/login?user=ann%40example.com":                         "/login?user=[e-mail]",
		"4242424242424242, 4242 4242 4242 4242":                 "[number], [number]",
		"card_4000000000000002 and 3782-822463-10005":           "card_[number] and [number]",
		"postgres://shop:p@ss@db.internal:5432/shop":            "postgres://shop:[hidden]@db.internal:5432/shop",
		"call +44 7700 900123 or +14155550123":                  "call [number] or [number]",
		"saw 0.30000000000000004 at 1798674302000, 12:00 +1000": "",
		"ECONNREFUSED 10.0.0.7:5432 at 2027-01-01 12:00:00":     "",
		"lodash@4.17.21 wants 134217728 bytes, 'app'@'10.0.0'":  "",
	} {
		if got := HidePersonal(text); got != cmp.Or(want, text) {
			t.Errorf("%q became %q", text, got)
		}
	}
}
