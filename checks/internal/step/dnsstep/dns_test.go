package dnsstep

import (
	"testing"

	"github.com/miekg/dns"
)

func TestDNSNamesAndTextsAreAsPeopleWriteThem(t *testing.T) {
	s := &sender{recordType: dns.TypeTXT}
	if question, err := s.question("Über.Test"); err != nil || question.Name != "xn--ber-goa.test." {
		t.Errorf("the question is %v, %v", question, err)
	}
	record, err := dns.NewRR(`a.test. TXT "{\"city\": \"K\195\182ln\"}" " \\065"`)
	if err != nil {
		t.Fatal(err)
	}
	if got := summarize(&dns.Msg{Answer: []dns.RR{record}}, dns.TypeTXT).Records[0]; got != `{"city": "Köln"} \065` {
		t.Errorf("the text is %s", got)
	}
}
