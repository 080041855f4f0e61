package kept

import (
	"testing"
	"time"

	"github.com/probe/probe/checks/internal/report"
)

func TestNoiseOutlastsABuildAndWhatComesLateIsNotNew(t *testing.T) {
	threw := func(text string, at time.Duration) report.PageEvent {
		return report.PageEvent{Kind: report.Threw, Text: text, At: at}
	}
	failed := func(path string, status int) report.PageEvent {
		return report.PageEvent{Kind: report.Failed, Method: "GET", URL: "https://shop.test" + path, Status: status}
	}
	var l LastPass
	old := threw("app.1a2b.js:3 threw TypeError: e.open is not a function", 0)
	l.NoteNoise([]report.PageEvent{old, failed("/carts/17", 404)}, time.Second)
	l.NoteNoise(nil, time.Second)

	for event, want := range map[report.PageEvent]string{
		threw("app.9f8e.js:7 threw TypeError: t.open is not a function", 0): "usual",
		threw("app.1a2b.js:3 threw TypeError: e.pay is not a function", 0):  "new",
		threw("chat.js:1 threw Error: idle", 8*time.Second):                 "",
		failed("/carts/18", 404): "usual",
		failed("/carts/18", 502): "new",
	} {
		events := []report.PageEvent{event}
		if !l.CompareWithNoise(events, time.Second) || events[0].Compared != want {
			t.Errorf("got %+v, want %q", events[0], want)
		}
	}
	l.NoteNoise([]report.PageEvent{threw("chat.js:1 threw SyntaxError", 0), threw("DkLmNoPq.js:1 threw RangeError", 0)}, time.Second)
	for text, want := range map[string]bool{
		"chat-BxKqLmNo.js:9 threw SyntaxError": true,
		"app.js:1 threw SyntaxError":           false,
		"cartWqRs.js:1 threw RangeError":       true,
	} {
		if l.IsNoise(threw(text, 0)) != want {
			t.Errorf("%s: want noise: %t", text, want)
		}
	}
	for range 30 {
		l.NoteNoise(nil, time.Second)
	}
	if l.IsNoise(failed("/carts/17", 404)) {
		t.Error("what was mended long ago is still noise")
	}
}
