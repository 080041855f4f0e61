package checks

import (
	"strings"
	"testing"
	"time"
)

const stockReport = `<?xml version="1.1" encoding="ISO-8859-1"?>
<!DOCTYPE report [<!ENTITY big "never expanded">]>
<s:Envelope xmlns:s="urn:soap"><s:Body><Result xmlns="urn:shop" xml:lang="de">
  <Warning/><State> OK </State><!-- a comment -->
  <Note>a &amp; <![CDATA[<b>]]><i>c</i></Note><Entity>&big;</Entity>
  <Item id="A1" stock="0"><Price>1.5</Price></Item><Item id="B2" stock="3"><Price>2</Price></Item>
  <City>K` + "\xf6" + `ln</City>
</Result></s:Body></s:Envelope>`

func TestXMLIsReadWithXPath(t *testing.T) {
	s := serve(t, reply(200, stockReport))
	for _, condition := range []Text{
		`xml.text("//Warning") == "" && xml.text("//State") == "OK"`,
		`xml.text("//Note") == "a & <b>c" && xml.text("//Note/text()") == "a & <b>"`,
		`xml.text("//City") == "Köln" && xml.text("//Entity") == "&big;"`,
		`xml.text("/s:Envelope/s:Body/Result/Item[2]/@id") == "B2"`,
		`xml.attr("//Item[@stock > 0]", "id") == "B2" && xml.attr("//Result", "xml:lang") == "de"`,
		`xml.count("//Item") == 2 && xml.count("//item") == 0 && xml.count("//Result/@*") == 1`,
		`xml.count("//Item | //Price/..") == 2 && xml.attr("//Item[last()]/preceding-sibling::Item", "id") == "A1"`,
		`xml.count("//*[local-name() = 'Body']") == 1 && xml.text("namespace-uri(//Item)") == "urn:shop"`,
		`xml.text("sum(//Price)") == "3.5" && xml.text("count(//Item) > 1") == "true"`,
	} {
		wantPass(t, runSteps(t, Step{URL: s.url("/"), Expect: []Text{condition}}))
	}
	wantPass(t, runSteps(t, Step{URL: s.url("/")}, Step{URL: s.url(`/{{ xml.attr("//Item", "id") }}`)}))
	if got := s.requests(); got[len(got)-1].uri != "/A1" {
		t.Errorf("the template gave %s", got[len(got)-1].uri)
	}
}

func TestXMLFailuresSayWhy(t *testing.T) {
	run := func(body string, condition Text) Result {
		return runSteps(t, Step{URL: serve(t, reply(200, body)).url("/"), Expect: []Text{condition}})
	}
	wantFailure(t, run(stockReport, `xml.text("//State") == "DOWN"`), ClassExpect, `xml.text("//State") is "OK"`)
	wantFailure(t, run(stockReport, `xml.text("//Gone") == ""`), ClassExpect, "nothing matches")
	wantFailure(t, run(stockReport, `xml.attr("//Item", "gone") == ""`), ClassExpect, "no such attribute")
	wantFailure(t, run(stockReport, `xml.count("count(//Item)") == 0`), ClassExpect, "gives a value")
	wantFailure(t, run("<a><token>hunter22</token></a>", `xml.text("//token") == ""`), ClassExpect, "is [hidden]")
	for body, why := range map[string]string{
		`{"errors": []}`: "no element", "": "no element", "<a><b></a>": "</a> does not close b", "<a><b/>": "<a> is never closed",
		"<b>Fatal error</b>: out of memory": "text outside", "<a/><b>Fatal error</b>": "second root",
		"<a b c d/>": "attribute name without =", // these would take memory that was not set aside
	} {
		wantFailure(t, run(body, `xml.count("//Error") == 0`), ClassBody, why)
	}
	wantProblem(t, Spec{Steps: []Step{{URL: "http://shop.test/", Expect: []Text{`xml.count("//a[") == 0`}}}}, "steps.0", "not an XPath")
}

func TestWorkOnXMLIsInProportionToIt(t *testing.T) {
	// The limit under test counts work. On a busy machine, the usual timeout would end the run first.
	run := func(step Step) Result {
		return mustRun(t, compile(t, Spec{Timeout: time.Minute, Steps: []Step{step}}), RunOptions{})
	}
	wide := serve(t, reply(200, "<r>"+strings.Repeat("<a>1</a>", 20_000)+"</r>")).url("/")
	deep := serve(t, reply(200, strings.Repeat("<a>", 20_000)+"1"+strings.Repeat("</a>", 20_000))).url("/")
	wantPass(t, run(Step{URL: wide, Expect: []Text{`xml.count("//a[. = 1]") == 20000`}}))
	long := serve(t, reply(200, "<r>"+strings.Repeat("<a>1</a>", 3000)+"</r>")).url("/")
	wantPass(t, run(Step{URL: long, Expect: []Text{`xml.count("//a[contains(., 1)] | //r | //a[last()]") == 3001`}}))
	wantPass(t, run(Step{URL: deep, Expect: []Text{`xml.count("//a") == 20000 && xml.text("/a") == "1"`}}))
	wantFailure(t, run(Step{URL: wide, Expect: []Text{`xml.count("//a[count(//a) = 0]") == 0`}}), ClassExpect, "takes too long")
	wantFailure(t, run(Step{URL: deep, Expect: []Text{`xml.count("//a[. = 2]") == 0`}}), ClassExpect, "takes too long")
}

func TestDurationsInExpressionsHaveDays(t *testing.T) {
	s := serveTLS(t, reply(200, ""))
	wantPass(t, mustRun(t, compile(t, Spec{RootCAs: s.ca(), Steps: []Step{{URL: s.url("/"), Expect: []Text{
		`duration("1d12h") == duration("36h") && duration("-1h") < duration("0s")`, `tls.expires_at - now() > duration("90d")`,
	}}}}), RunOptions{}))
	wantProblem(t, Spec{Steps: []Step{{URL: s.url("/"), Expect: []Text{`duration < duration("soon")`}}}}, "steps.0", "duration")
}
