package dnsstep

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/miekg/dns"

	"github.com/probe/probe/internal/lazyregexp"
)

// summary is the json of a DNS step.
type summary struct {
	Rcode         string `json:"rcode"`
	Authoritative bool   `json:"authoritative"`
	// Records has the values of the type asked for, sorted. Answers has the whole section, aliases included.
	Records []string       `json:"records"`
	Answers []answerRecord `json:"answers"`
}

type answerRecord struct {
	Name string `json:"name"`
	Type string `json:"type"`
	TTL  uint32 `json:"ttl"`
	Data string `json:"data"`
}

// zoneEscape is how the library writes a quote, a backslash or a byte beyond ASCII in a text.
var zoneEscape = lazyregexp.New(`\\(\d{3}|.)`)

func unescapeZone(sequence string) string {
	if code, err := strconv.ParseUint(sequence[1:], 10, 8); err == nil {
		return string([]byte{byte(code)})
	}
	return sequence[1:]
}

func summarize(reply *dns.Msg, recordType uint16) summary {
	found := summary{
		Rcode:         cmp.Or(dns.RcodeToString[reply.Rcode], strconv.Itoa(reply.Rcode)),
		Authoritative: reply.Authoritative,
		Records:       []string{},
		Answers:       []answerRecord{},
	}
	for _, record := range reply.Answer {
		head := record.Header()
		value := strings.TrimPrefix(record.String(), head.String())
		found.Answers = append(found.Answers, answerRecord{head.Name, dns.Type(head.Rrtype).String(), head.Ttl, value})
		switch record := record.(type) {
		case *dns.MX:
			value = record.Mx
		case *dns.SRV:
			value = fmt.Sprintf("%s:%d", record.Target, record.Port)
		case *dns.TXT:
			value = zoneEscape.ReplaceAllStringFunc(strings.Join(record.Txt, ""), unescapeZone)
		}
		if head.Rrtype == recordType {
			found.Records = append(found.Records, value)
		}
	}
	slices.Sort(found.Records)
	return found
}
