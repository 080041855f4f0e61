package kept

import "unique"

// lastingText is a text that is often the same from run to run, such as a security policy. Once it has come twice, all
// journeys hold one copy of it. To share a text that keeps changing would cost more than the rest of a run's bookkeeping.
type lastingText struct {
	text   string
	shared unique.Handle[string]
}

// note reports whether the text is the same as before.
func (l *lastingText) note(text string) (isSame bool) {
	if text != l.text {
		*l = lastingText{text: text}
		return false
	}
	if text != "" && l.shared == (unique.Handle[string]{}) {
		l.shared = unique.Make(text)
		l.text = l.shared.Value()
	}
	return true
}

// noteBytes copies only a text that is new.
func (l *lastingText) noteBytes(text []byte) {
	if string(text) == l.text {
		l.note(l.text)
	} else {
		l.note(string(text))
	}
}
