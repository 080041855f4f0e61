package wire

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/fleet/bus"
)

var noon = time.Date(2026, 8, 1, 12, 0, 0, 0, time.UTC)

// notSent has the fields that stay with the agent.
var notSent = map[string]bool{
	"Run.ID": true, "Run.StandsFor": true, "Result.Location": true, "Result.AtPod": true, "StepResult.Transcript": true,
	"Page.URL": true, "Page.Title": true, "Page.Errors": true, "Page.Failed": true, "Page.Blocked": true, "Condition.Except": true,
}

// fill gives every field a value that follows from its name, so a new field must be sent or be listed in notSent.
func fill(v reflect.Value, name string) {
	switch v.Kind() {
	case reflect.Struct:
		if v.Type() == reflect.TypeFor[time.Time]() {
			v.Set(reflect.ValueOf(noon.Add(time.Duration(len(name)) * time.Second)))
			return
		}
		for field, value := range v.Fields() {
			if !notSent[v.Type().Name()+"."+field.Name] {
				fill(value, field.Name)
			}
		}
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), name)
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0), name)
	case reflect.Array:
		fill(v.Index(0), name)
	case reflect.Map:
		value := reflect.New(v.Type().Elem()).Elem()
		fill(value, name)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(reflect.ValueOf("key"), value)
	case reflect.String:
		v.SetString("<" + name + ">")
	case reflect.Bool:
		v.SetBool(true)
	default:
		v.Set(reflect.ValueOf(int(name[0])*len(name) + 1).Convert(v.Type()))
	}
}

func fullReport() (r Report) {
	fill(reflect.ValueOf(&r).Elem(), "")
	r.Runs[0].Run.Outcome = checks.Fail
	r.Runs[0].Run.Steps[0].LastPass.OneOfSeveral = false // a pass had a connection
	r.Runs[0].Run.Cleanup[0].LastPass = nil
	r.Gone[0].Last, r.Beat.Sent[0].Last = 500, 600
	r.Outline.Part, r.Outline.Parts = 0, 1
	return r
}

func fullOrder() (o Order) {
	fill(reflect.ValueOf(&o).Elem(), "")
	o.Resend[0].Last = 500
	return o
}

func sendAndRead(t *testing.T, r Report) (parts []Report) {
	t.Helper()
	messages, err := EncodeReport(r)
	if err != nil {
		t.Fatal(err)
	}
	for _, data := range messages {
		part, err := DecodeReport(data)
		if err != nil || len(data) > bus.LargestMessage {
			t.Fatalf("%d bytes: %v", len(data), err)
		}
		parts = append(parts, part)
	}
	return parts
}

func TestEveryFieldArrives(t *testing.T) {
	parts := sendAndRead(t, fullReport())
	parts[1].Outline = parts[0].Outline
	if !reflect.DeepEqual(parts[1], fullReport()) {
		t.Errorf("got  %+v\nwant %+v", parts[1], fullReport())
	}
	if order, err := DecodeOrder(EncodeOrder(fullOrder())[0]); err != nil || !reflect.DeepEqual(order, fullOrder()) {
		t.Errorf("got %+v, %v", order, err)
	}
}

// The file has an outline, a report and an order. Fields may be added to it, but none may change.
func TestVersionOneKeepsItsForm(t *testing.T) {
	messages, _ := EncodeReport(fullReport())
	got := bytes.Join(append(messages, EncodeOrder(fullOrder())...), nil)
	want, err := os.ReadFile("testdata/version1.jsonl")
	if err != nil || !bytes.Equal(got, want) {
		t.Errorf("%v; the messages are now:\n%s", err, got)
	}
}

func TestNewerVersionIsNamedAndUnknownFieldsAreIgnored(t *testing.T) {
	newer := []byte(`{"runs": 7, "heard": 7, "version": 2}`)
	_, ofReport := DecodeReport(newer)
	_, ofOrder := DecodeOrder(newer)
	for _, err := range []error{ofReport, ofOrder} {
		if e, is := errors.AsType[*VersionError](err); !is || *e != (VersionError{Got: 2, Known: 1}) {
			t.Errorf("got %v", err)
		}
	}
	if r, err := DecodeReport([]byte(`{"version": 1, "boot": "b", "later": [{}]}`)); err != nil || r.Boot != "b" {
		t.Errorf("got %+v, %v", r, err)
	}
}

var impossible = []string{
	``, `null`, `[]`, `{}`, `{"version": 1`, `{"version": 1, "runs": [null]}`,
	`{"version": 1, "runs": [{"journey": "a", "outcome": "fail"}]}`,
	`{"version": 1, "runs": [{"journey": "a", "outcome": "maybe"}]}`,
	`{"version": 1, "outline": {"part": 2, "parts": 2}}`,
	`{"version": 1, "gone": [{"first": 2, "last": 1}]}`,
}

func TestImpossibleReportsAreRefused(t *testing.T) {
	for _, text := range impossible {
		if _, err := DecodeReport([]byte(text)); err == nil {
			t.Errorf("%s was accepted", text)
		}
	}
}

func FuzzDecode(f *testing.F) {
	messages, _ := EncodeReport(fullReport())
	for _, data := range append(messages, EncodeOrder(fullOrder())...) {
		f.Add(data)
	}
	for _, text := range impossible {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		_, _ = DecodeOrder(data)
		r, _ := DecodeReport(data)
		for _, run := range r.Runs {
			if (run.Run.Outcome == checks.Fail) != (run.Run.Failure != nil) {
				t.Errorf("accepted %+v", run)
			}
		}
	})
}

func TestLargeReportIsSplitAndNoRunIsLost(t *testing.T) {
	huge := strings.Repeat("x", bus.LargestMessage)
	r := Report{Boot: "b", Beat: &Beat{}, Outline: &Outline{Digest: "d"}}
	for i, enlarge := range []func(*alerting.Run){
		func(*alerting.Run) {},
		func(r *alerting.Run) { r.Browser.Screenshot = []byte(huge) },
		func(r *alerting.Run) { r.Steps[0].Answer.Body = huge },
		func(r *alerting.Run) { r.Steps[0].Curl = huge },
		func(r *alerting.Run) { r.Failure.Message = huge },
	} {
		run := fullReport().Runs[0]
		run.Number = int64(i)
		enlarge(&run.Run)
		r.Runs = append(r.Runs, run)
		r.Outline.Journeys = append(r.Outline.Journeys, Journey{Name: huge[:300<<10]})
	}

	var got []string
	for _, part := range sendAndRead(t, r) {
		if o := part.Outline; o != nil {
			got = append(got, fmt.Sprintf("outline %d/%d: %d", o.Part, o.Parts, len(o.Journeys)))
		}
		for _, run := range part.Runs {
			hasPicture := run.Run.Browser != nil && run.Run.Browser.Screenshot != nil
			hasAnswer := len(run.Run.Steps) > 0 && run.Run.Steps[0].Answer != nil
			got = append(got, fmt.Sprint(run.Number, hasPicture, hasAnswer, len(run.Run.Steps)))
		}
		if part.Beat != nil {
			got = append(got, "beat")
		}
	}
	want := []string{
		"outline 0/2: 2", "outline 1/2: 3",
		"0 true true 1", "1 false true 1", "2 false true 1", "3 false false 1", "4 false false 0", "beat",
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %q", got)
	}
	if r.Runs[1].Run.Browser.Screenshot == nil || r.Runs[2].Run.Steps[0].Answer.Body != huge || r.Runs[4].Run.Failure.Message != huge {
		t.Error("the agent's own runs were changed")
	}
}

func TestLargeOrderIsSplit(t *testing.T) {
	name := strings.Repeat("x", 400<<10)
	looks := 0
	for _, data := range EncodeOrder(Order{Heard: []string{"b"}, Look: []string{name, name, name}}) {
		order, err := DecodeOrder(data)
		if err != nil || len(data) > bus.LargestMessage {
			t.Fatalf("%d bytes: %v", len(data), err)
		}
		looks += len(order.Look)
	}
	if looks != 3 {
		t.Errorf("%d of 3 journeys arrived", looks)
	}
}

// BenchmarkPlainRuns gives the cost of one passing run with one step, in a report of a hundred.
func BenchmarkPlainRuns(b *testing.B) {
	const batch = 100
	r := Report{Boot: "0123456789abcdef", SentAt: noon}
	for i := range batch {
		r.Runs = append(r.Runs, Run{Journal: "0123456789abcdef", Number: int64(1e6 + i), Run: alerting.Run{
			Service: "shop", Readiness: alerting.Readiness{State: alerting.Ready, Ready: 3, Total: 3},
			Result: checks.Result{
				Journey: "shop/home", StartedAt: time.Now(), Duration: 12345678, Outcome: checks.Pass, Trigger: checks.Scheduled,
				TraceID: checks.TraceID{1}, Steps: []checks.StepResult{{
					Name: "home", Method: "GET", URL: "https://shop.example.com/", Status: 200, Duration: 12345678,
					Timings: checks.Timings{DNS: 123456, Connect: 1234567, FirstByte: 9876543},
				}},
			},
		}})
	}
	messages, _ := EncodeReport(r)
	for name, work := range map[string]func(){
		"encode": func() { _, _ = EncodeReport(r) },
		"decode": func() { _, _ = DecodeReport(messages[0]) },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				work()
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/batch, "ns/run")
			b.ReportMetric(float64(len(messages[0]))/batch, "bytes/run")
		})
	}
}
