package dashboard

import (
	"bytes"
	"encoding/json"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/evidence/difference"
)

// answerSide is one of the two answers that the run page sets side by side.
type answerSide struct {
	*checks.Answer
	// Changed has the names of the headers that are among the differences.
	Changed map[string]bool
}

func newAnswerSide(a *checks.Answer, changes []apijson.Change) answerSide {
	side := answerSide{Answer: a, Changed: map[string]bool{}}
	for _, c := range changes {
		switch c.Kind {
		case difference.Header:
			side.Changed[c.Name] = true
		case difference.ContentType:
			side.Changed["content-type"] = true
		}
	}
	return side
}

// LaidOut is the body, indented if it is whole JSON. Deep nesting would make that many times as long, and is left alone.
func (s answerSide) LaidOut() string {
	var indented bytes.Buffer
	if json.Indent(&indented, []byte(s.Body), "", "  ") != nil || indented.Len() > 8*len(s.Body) {
		return s.Body
	}
	return indented.String()
}

// IsEmpty reports that nothing came back.
func (s answerSide) IsEmpty() bool { return apijson.IsEmpty(s.Answer) }

// firstChanges are as many as the incident's page has room for.
func firstChanges(changes []apijson.Change) []apijson.Change {
	shown, _ := firstOf(changes, 3)
	return shown
}
