package blackbox

import (
	"cmp"
	"errors"
	"net/netip"
	"strings"

	"github.com/probe/probe/internal/cli/importer/draft"
)

// readDialogue keeps as much of query_response as one step can do: send first, then read. It returns what to send.
// test writes the CEL for an expected pattern.
func (p *prober) readDialogue(s *draft.Section, test func(pattern string) (string, bool)) (send []string, reads bool) {
	turns := s.Items("query_response")
	for i, item := range turns {
		turn := draft.NewSection(item, s.Notes)
		pattern := turn.Text("expect")
		prefix := turn.Text("expect_bytes")
		text := turn.Text("send")
		if pattern != "" {
			code, ok := test(pattern)
			p.require("query_response", code, ok)
		}
		if prefix != "" {
			p.require("query_response", "body.startsWith("+draft.Quote(prefix)+")", !reads && pattern == "")
		}
		if (pattern != "" || prefix != "") && reads {
			s.Losef("the order of query_response's expected lines is not checked")
		}
		reads = reads || pattern != "" || prefix != ""
		startsTLS := turn.Bool("starttls", false)
		if text != "" && reads && !startsTLS && i == len(turns)-1 { // as in the exporter's own ssh_banner
			s.Notef("the last send of query_response is left out; nothing checks an answer to it")
			break
		}
		if turn.Has("send") && (reads || text == "") || startsTLS {
			s.Losef("query_response ends at the send or starttls of its item %d of %d: "+
				"a step sends only text, and only before it reads", i+1, len(turns))
			break
		}
		turn.NoteRest()
		if text != "" {
			send = append(send, text)
		}
	}
	return send, reads
}

func (p *prober) readTCP(s *draft.Section) error {
	secure := s.Bool("tls", false)
	if secure {
		p.readTLS(s.Section("tls_config"))
		p.setServerName(p.Hostname)
	} else {
		s.Skip("tls_config")
	}
	lines, reads := p.readDialogue(s, func(pattern string) (string, bool) {
		code, ok := matches("line", pattern)
		return `body.replace("\r\n", "\n").split("\n").exists(line, ` + code + ")", ok
	})
	var send string
	if len(lines) > 0 {
		send = strings.Join(lines, "\n") + "\n"
	}
	return p.step.SetTCP(p.Address, send, secure, reads)
}

func (p *prober) readWebSocket(s *draft.Section) error {
	patterns := 0
	send, _ := p.readDialogue(s, func(pattern string) (string, bool) {
		code, ok := matches("body", pattern)
		patterns++
		return code, ok && patterns == 1 // a step judges one message
	})
	if patterns > 0 {
		s.Notef("the exporter waits for a message that matches; this step judges the first, unless you add until")
	}
	err := p.step.SetWebSocket(p.Address, send)
	p.readClient(s.Section("http_config"))
	p.readHeaders(s.Section("headers"))
	return err
}

func (p *prober) readGRPC(s *draft.Section) error {
	secure := s.Bool("tls", false)
	if secure {
		p.readTLS(s.Section("tls_config"))
	} else {
		s.Skip("tls_config")
	}
	p.readHeaders(s.Section("metadata"))
	service := s.Text("service")
	if !draft.IsName(service) {
		return errors.New("its service is not a name")
	}
	return p.step.SetGRPCHealth(strings.TrimPrefix(strings.TrimPrefix(p.Address, "http://"), "https://"), service, secure)
}

// readICMP leaves the size of the packet, its time to live and its source to be lost, since each can be what fails.
func (p *prober) readICMP(s *draft.Section) error {
	version := 6 // what the exporter prefers unless it is told
	if s.Text("preferred_ip_protocol") == "ip4" {
		version = 4
	}
	if !s.Bool("ip_protocol_fallback", true) {
		return p.step.SetPing(p.Address, version)
	}
	if _, notAddress := netip.ParseAddr(p.Address); notAddress != nil && version == 6 {
		p.journey.EachAddress = true
		p.step.Notef("the exporter prefers IPv6, and a step IPv4; with addresses: each, every address that probe has a route to must reply")
	}
	return p.step.SetPing(p.Address, 0)
}

// asLine is an answer as the exporter matches it.
const asLine = `[a.name, string(a.ttl), "IN", a.type, a.data].join("\t")`

func (p *prober) readDNS(s *draft.Section) error {
	if s.Bool("dns_over_tls", false) || !strings.EqualFold(cmp.Or(s.Text("query_class"), "IN"), "IN") {
		return errors.New("probe asks only for class IN, and not over TLS")
	}
	if !s.Bool("recursion_desired", true) {
		s.Losef("recursion_desired: false is not carried over")
	}
	lookup := draft.Lookup{
		Name:   s.Text("query_name"),
		Type:   s.Text("query_type"),
		Server: p.Address,
		TCP:    s.Text("transport_protocol") == "tcp",
	}
	if lookup.Type == "" || strings.EqualFold(lookup.Type, "ANY") {
		lookup.Type = "A"
		s.Notef("the query's type is A in place of ANY, which probe does not ask for")
	}
	codes := s.Texts("valid_rcodes")
	lookup.Rcode = cmp.Or(append(codes, "NOERROR")...)
	if len(codes) > 1 {
		s.Notef("of valid_rcodes, only the first passes")
	}
	answers := s.Section("validate_answer_rrs")
	for _, check := range []struct{ key, opening, joint string }{
		{"fail_if_matches_regexp", "!json.answers.exists", " || "},
		{"fail_if_not_matches_regexp", "size(json.answers) > 0 && json.answers.all", " && "},
		{"fail_if_none_matches_regexp", "json.answers.exists", " || "},
		// The exporter's code does the opposite of this key's name, and a monitor's verdicts should not change in the move.
		{"fail_if_all_match_regexp", "json.answers.all", " && "},
	} {
		p.checkAnswers(check.key, check.opening, check.joint, answers.Texts(check.key))
	}
	if len(answers.Items("fail_if_all_match_regexp")) > 0 {
		s.Notef("fail_if_all_match_regexp is carried over as the exporter applies it: it fails unless all records match")
	}
	s.Loses("validate_authority_rrs", "a step reads only the answer section")
	s.Loses("validate_additional_rrs", "a step reads only the answer section")
	return p.step.SetDNS(lookup)
}

func (p *prober) checkAnswers(key, opening, joint string, patterns []string) {
	if len(patterns) == 0 {
		return
	}
	tests := make([]string, len(patterns))
	usable := true
	for i, pattern := range patterns {
		code, ok := matches(asLine, pattern)
		tests[i] = code
		usable = usable && ok
	}
	p.require(key, opening+"(a, "+strings.Join(tests, joint)+")", usable)
}
