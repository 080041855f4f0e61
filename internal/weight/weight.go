// Package weight estimates the bytes that the parts of a run take in memory, for those who must bound how many they hold.
package weight

import "github.com/probe/probe/checks"

// OfAnswers weighs a step's answer and its last pass. Either may be nil.
func OfAnswers(answer *checks.Answer, lastPass *checks.PassingAnswer) int {
	if lastPass == nil {
		return ofAnswer(answer)
	}
	return ofAnswer(answer) + ofAnswer(&lastPass.Answer)
}

func ofAnswer(a *checks.Answer) int {
	if a == nil {
		return 0
	}
	const ownSize = 200
	return ownSize + len(a.URL) + len(a.Body) + len(a.Title) + len(a.Text) + len(a.Error) + OfMap(a.Headers) + OfMap(a.Fields)
}

// OfMap weighs headers, fields or vars.
func OfMap(m map[string]string) (bytes int) {
	const perEntry = 64
	for key, value := range m {
		bytes += perEntry + len(key) + len(value)
	}
	return bytes
}

// OfBrowser weighs a browser's log, which may be nil.
func OfBrowser(log *checks.BrowserLog) int {
	if log == nil {
		return 0
	}
	const perEvent = 160
	bytes := len(log.Screenshot)
	for _, e := range log.Events {
		bytes += perEvent + len(e.URL) + len(e.Text) + len(e.Allow)
	}
	return bytes
}
