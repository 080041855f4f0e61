package humanize

import (
	"testing"
	"time"
)

func TestDuration(t *testing.T) {
	for d, want := range map[time.Duration]string{
		430 * time.Microsecond: "0.4 ms", 80 * time.Millisecond: "80 ms", 999700 * time.Microsecond: "1.0 s",
		5004 * time.Millisecond: "5.0 s",
		12 * time.Second:        "12 s", 59800 * time.Millisecond: "1 min", 95 * time.Second: "1 min 35 s",
		23*time.Minute + 4*time.Second: "23 min",
		time.Hour - time.Second:        "1 h", 125 * time.Minute: "2 h 5 min", 720 * time.Hour: "30 d",
	} {
		if got := Duration(d); got != want {
			t.Errorf("%s is %q, want %q", d, got, want)
		}
	}
}

func TestLineIsValidShortAndWithoutControls(t *testing.T) {
	for text, want := range map[string]string{
		" a\r\n\tb ": "a b", "\x1b[2Ja": "[2Ja", "a\xff\xfeb": "a\uFFFDb", "東京都 港区": "東京都 …", "12345": "12345", "": "",
	} {
		if got := Line(text, 5); got != want {
			t.Errorf("%q is %q, want %q", text, got, want)
		}
	}
}

func TestOneFailureIsNeverAHundredPercent(t *testing.T) {
	for share, want := range map[float64]string{1: "100%", 1 - 1e-5: "99.999%", 1 - 1e-12: "99.999%", 0.999: "99.90%", 0.62: "62.00%",
		0.99999 - 0.0001: "99.98%", 0: "0.00%"} {
		if got := Uptime(share); got != want {
			t.Errorf("%v is %q, want %q", share, got, want)
		}
	}
}
