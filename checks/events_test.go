package checks

import (
	"compress/gzip"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"
)

// streaming sends each piece at once. Unless it ends, it then keeps the stream open.
func streaming(t *testing.T, ends bool, pieces ...string) Text {
	return serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream; charset=utf-8")
		for _, piece := range pieces {
			_, _ = io.WriteString(w, piece)
			_ = http.NewResponseController(w).Flush()
		}
		if !ends {
			<-r.Context().Done()
		}
	}).url("/")
}

func TestStreamIsJudgedByTheFirstEventThatMeetsExpect(t *testing.T) {
	for name, pieces := range map[string][]string{
		"first":             {"data: {\"price\": 12}\n\n"},
		"after others":      {": ping\n\n", "data: hello\n\ndata: {\"price\": 0}\n\nevent: price\ndata: {\"price\": 12}\n\ndata: later\n\n"},
		"in pieces":         {"data: {\"price\":\r", "\ndata: 1", "2}\r\n", "\r\n"},
		"with a mark":       {"\uFEFFdata:{\"price\": 12}\r\r"},
		"after a large one": {"data: " + strings.Repeat("a", 300<<10) + "\n\n", "data: {\"price\": 12}\n\n"},
		"after very many":   {strings.Repeat("data: 1\n\n", 40_000), "data: {\"price\": 12}\n\n"},
	} {
		t.Run(name, func(t *testing.T) {
			url := streaming(t, false, pieces...)
			wantPass(t, runSteps(t,
				Step{URL: url, Expect: []Text{`json.price > 0`, `body.contains("price") && !body.contains("later")`, `status == 200`}},
				Step{URL: url, Capture: []Field{{"price", `body.find("(12)")`}}}))
		})
	}
}

func TestCompressedStreamIsReadAsItComes(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		w.Header().Set("Content-Encoding", "gzip")
		flushed, _ := squeeze(gzip.NewWriter, "data: ready\n\n")
		_, _ = io.WriteString(w, flushed)
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	})
	wantPass(t, runSteps(t, Step{URL: s.url("/"), Expect: []Text{`body.contains("ready")`}}))
}

func TestStreamThatEndsIsJudgedWhole(t *testing.T) {
	url := streaming(t, true, "data: {\"state\": \"begun\"}\n\n", "data: {\"state\": \"error\"}\n\n")
	expecting := func(expect ...Text) Result { return runSteps(t, Step{URL: url, Expect: expect}) }
	wantPass(t, expecting(`body.contains("begun")`, `body.contains("error")`))
	wantFailure(t, expecting(`body.contains("begun")`, `!body.contains("error")`), ClassExpect, `!body.contains("error") failed`)
	wantFailure(t, expecting(`json.state == "done"`), ClassExpect, `json.state is "error"`)
}

func TestStreamThatEndsInTextIsNotCalledABodyWithoutJSON(t *testing.T) {
	url := streaming(t, true, "data: {\"state\": \"error\"}\n\n", "data: [DONE]\n\n")
	result := runSteps(t, Step{URL: url, Expect: []Text{`json.state == "done"`}})
	wantFailure(t, result, ClassBody, "the last event that was read is not JSON")
}

func TestStreamWithoutTheEventTimesOutAndShowsWhatCame(t *testing.T) {
	url := streaming(t, false, "data: starting\n\ndata: ready") // an event counts only once it is whole
	j := compile(t, Spec{Timeout: 500 * time.Millisecond, Steps: []Step{{URL: url, Expect: []Text{`body.contains("ready")`}}}})
	wantFailure(t, mustRun(t, j, RunOptions{}), ClassTimeout, "timeout of 500ms: data: starting")
}

func TestNoEarlyEventProvesADryRun(t *testing.T) {
	step := checkout(streaming(t, true, "data: accepted\n\n", "data: written\n\n"))
	step.DryRun.Proof = `body.contains("accepted") && !body.contains("written")`
	step.Expect = []Text{`body.contains("accepted")`}
	wantFailure(t, runSteps(t, step), ClassProof, "may have been a real write")
}

func TestNoEarlyEventPassesWhatTheWholeStreamFails(t *testing.T) {
	url := streaming(t, true, "data: begun id=1\n\n", "data: error id=2\n\n")
	for _, condition := range []Text{
		`body.contains("begun") && !body.contains("error")`,
		`body.find("id=(.)") == "2"`,
		`body.startsWith("data: error")`,
		`body.matches("^data: error")`,
		`html.text("body").endsWith("id=1")`,
	} {
		t.Run(string(condition), func(t *testing.T) {
			wantFailure(t, runSteps(t, Step{URL: url, Expect: []Text{condition}}), ClassExpect, "failed")
		})
	}
}

func TestCapturesAndTemplatesReadTheWholeStream(t *testing.T) {
	url := streaming(t, true, "data: begun id=1\n\n", "data: done id=2 token=t\n\n")
	next := serve(t, reply(200, ""))
	wantPass(t, runSteps(t,
		Step{URL: url, Expect: []Text{`body.contains("done")`}, Capture: []Field{{"id", `body.find("id=(.)")`}}},
		Step{URL: next.url("/{{ vars.id }}")},
		Step{URL: url, Expect: []Text{`body.contains("begun")`}},
		Step{URL: next.url(`/{{ body.find("token=(.)") }}`)}))
	wantRequests(t, next, "GET /1", "GET /t")
}
