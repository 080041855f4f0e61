package recorder

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
)

const mostEvents = 2000

// event is what the Recorder calls a step. Its fields are those of @puppeteer/replay's schema that matter here.
type event struct {
	Type      string
	Target    string
	Frame     []int
	Selectors []chain
	Timeout   float64

	URL, Value, Key, Button string
	Width, Height           float64
	IsMobile                bool
	AssertedEvents          []struct{ Type, URL string }

	Operator               string
	Count                  *float64
	Visible                *bool
	Properties, Attributes map[string]json.RawMessage

	// number counts from 1, as the events are listed in the Recorder.
	number  int
	element element
	// isChord says that a key or a button was pressed together with a modifier that changes its meaning.
	isChord bool
}

// chain is one way to find an element. Each selector but the last finds something around it, such as a shadow root's host.
type chain []string

// UnmarshalJSON takes a lone selector too.
func (c *chain) UnmarshalJSON(data []byte) error {
	if bytes.HasPrefix(data, []byte(`"`)) {
		*c = chain{""}
		return json.Unmarshal(data, &(*c)[0])
	}
	return json.Unmarshal(data, (*[]string)(c))
}

type recording struct {
	title   string
	timeout float64
	events  []*event
}

// read quotes nothing of the input in its errors, since any of it may be a password.
func read(data []byte) (recording, error) {
	var file struct {
		Title   string
		Timeout float64
		Steps   []json.RawMessage
	}
	err := json.Unmarshal(data, &file)
	if syntax, isSyntax := errors.AsType[*json.SyntaxError](err); isSyntax {
		line := 1 + bytes.Count(data[:syntax.Offset], []byte("\n"))
		return recording{}, fmt.Errorf("this is not valid JSON, or is cut short, at line %d; in the Recorder, export as JSON", line)
	}
	switch {
	case err != nil || file.Steps == nil:
		return recording{}, errors.New("this is not a Recorder export, which has a title and a list of steps")
	case len(file.Steps) > mostEvents:
		return recording{}, fmt.Errorf("the recording has more than %d steps; record only the journey itself", mostEvents)
	}
	r := recording{title: file.Title, timeout: file.Timeout}
	for i, raw := range file.Steps {
		e := &event{number: i + 1}
		if err := json.Unmarshal(raw, e); err != nil || e.Type == "" {
			return recording{}, fmt.Errorf("step %d has no type, or a value of the wrong kind; mend it, or export the recording again", i+1)
		}
		e.element = describe(e.Selectors)
		e.element.frame = e.Frame
		r.events = append(r.events, e)
	}
	return r, nil
}

func (e *event) isInMainTarget() bool { return e.Target == "" || e.Target == "main" }

// navigation returns the address at which the event was seen to arrive. That can be empty, though it has navigated.
func (e *event) navigation() (address string, navigates bool) {
	for _, asserted := range e.AssertedEvents {
		if asserted.Type == "navigation" {
			address, navigates = asserted.URL, true
		}
	}
	return address, navigates
}

func (e *event) navigates() bool {
	_, navigates := e.navigation()
	return navigates
}

func (e *event) isPlainClick() bool {
	return (e.Type == "click" || e.Type == "doubleClick") && (e.Button == "" || e.Button == "primary")
}
