package gatus

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/probe/probe/internal/cli/importer/draft"
	"github.com/probe/probe/internal/lazyregexp"
)

// operand is one side of a condition: a literal, or else CEL of some kind.
type operand struct {
	kind    operandKind
	literal string
	code    string
	// optional is the code for a JSON value that gives null where it is missing.
	optional string
	// parents has the same for each value on the way to it that is asked for a key.
	parents []string
	// exactLength is set for len() of a JSON value, whose plainer code can count less than Gatus does.
	exactLength string
	readsBody   bool
}

type operandKind int

const (
	literal operandKind = iota
	text
	integer
	boolean
	anyJSON
	milliseconds
	days
)

var (
	function    = lazyregexp.New(`(?s)^(len|has)\((.*)\)$`)
	placeholder = lazyregexp.New(`(?is)^\[(STATUS|IP|DNS_RCODE|RESPONSE_TIME|BODY|CONNECTED|` +
		`CERTIFICATE_EXPIRATION|DOMAIN_EXPIRATION|CONTEXT)\]([.\[].*)?$`)
	pathPart = lazyregexp.New(`^(?:\[(\d{1,9})\]|\.([^.\[\]]{1,200}))`)
)

// operand reports false for what probe cannot read of this kind of endpoint.
func (e *endpoint) operand(written string) (operand, bool) {
	written = strings.TrimSpace(written)
	var applied string
	if m := function.FindStringSubmatch(written); m != nil {
		applied = m[1]
		written = m[2]
	}
	m := placeholder.FindStringSubmatch(written)
	if m == nil {
		return operand{literal: written}, applied == ""
	}
	name := strings.ToUpper(m[1])
	path := m[2]
	switch {
	case name == "BODY" && e.kind != "dns" && e.kind != "grpc" && e.kind != "icmp":
		return bodyOperand(applied, path)
	case name == "BODY" && e.kind == "dns" && path == "":
		body := dnsBodies[strings.ToUpper(e.query.Text("query-type"))]
		return textOperand(applied, body), body != ""
	case name == "CONTEXT":
		value, known := e.context[strings.TrimPrefix(path, ".")]
		if capture, isCapture := draft.CaptureIn(value); isCapture {
			return applyTo(applied, operand{kind: anyJSON, code: capture, optional: capture}), true
		}
		return operand{literal: value}, known && applied == ""
	case applied != "" || path != "":
	case name == "STATUS" && e.kind == "http":
		return operand{kind: integer, code: "status"}, true
	case name == "RESPONSE_TIME":
		return operand{kind: milliseconds, code: "duration"}, true
	case name == "CERTIFICATE_EXPIRATION" && (e.secure || e.kind == "http"):
		return operand{kind: days, code: "tls.days_left"}, true
	case name == "IP" && e.kind == "icmp":
		return operand{kind: text, code: "json.address"}, true
	case name == "DNS_RCODE" && e.kind == "dns":
		return operand{kind: text, code: "json.rcode"}, true
	}
	return operand{}, false
}

// textOperand is a body that is plain text.
func textOperand(applied, code string) operand {
	switch applied {
	case "len":
		return operand{kind: integer, code: "size(bytes(" + code + "))", readsBody: true}
	case "has":
		return operand{kind: boolean, code: code + ` != ""`, readsBody: true}
	}
	return operand{kind: text, code: code, readsBody: true}
}

func bodyOperand(applied, path string) (operand, bool) {
	const mostParts = 20
	switch {
	case path == "" && applied == "len":
		const length = `(body.startsWith("[") && body.endsWith("]") ? size(json) : size(bytes(body)))`
		return operand{kind: integer, code: length, readsBody: true}, true
	case path == "":
		return textOperand(applied, "body.trim()"), true
	}
	o := operand{kind: anyJSON, code: "json", optional: "json", readsBody: true}
	path = strings.ReplaceAll(path, ".[", "[")
	for parts := 0; path != ""; parts++ {
		m := pathPart.FindStringSubmatch(path)
		if m == nil || parts == mostParts {
			return o, false
		}
		member := draft.Member(m[2])
		if index, err := strconv.Atoi(m[1]); err == nil {
			member = "[" + strconv.Itoa(index) + "]"
		}
		if parts > 0 && m[1] == "" {
			o.parents = append(o.parents, o.optional+".orValue(null)")
		}
		o.code += member
		o.optional += member[:1] + "?" + member[1:]
		path = path[len(m[0]):]
	}
	o.optional += ".orValue(null)"
	return applyTo(applied, o), true
}

func applyTo(applied string, o operand) operand {
	switch applied {
	case "len":
		exact := fmt.Sprintf("(type(%s) == list ? size(%[1]s) : size(bytes(%[1]s)))", o.code)
		return operand{kind: integer, code: "size(" + o.code + ")", exactLength: exact, readsBody: o.readsBody}
	case "has":
		return operand{kind: boolean, code: o.optional + " != null", parents: o.parents, readsBody: o.readsBody}
	}
	return o
}

// asText is the operand as Gatus compares it with == and !=.
func (o operand) asText() (string, bool) {
	switch o.kind {
	case literal:
		return draft.Quote(o.literal), true
	case text:
		return o.code, true
	case integer, boolean, anyJSON:
		return "string(" + o.code + ")", true
	default:
		return "", false
	}
}

// number reads a literal as Gatus does: a duration in milliseconds, and a decimal without its fraction.
func number(written string) (int64, bool) {
	const largest = 1e18
	if d, err := time.ParseDuration(written); err == nil {
		return d.Milliseconds(), true
	}
	if n, err := strconv.ParseInt(written, 0, 64); err == nil {
		return n, true
	}
	f, err := strconv.ParseFloat(written, 64)
	return int64(f), err == nil && f > -largest && f < largest
}

// asNumber is the operand as Gatus compares it with < and >, in the unit of the other side.
func (o operand) asNumber(other operandKind) (string, bool) {
	switch o.kind {
	case literal:
		return literalIn(other, o.literal)
	case integer:
		return o.code, other != milliseconds && other != days
	case text, anyJSON:
		return "int(double(" + o.code + "))", other != milliseconds && other != days
	case milliseconds, days:
		return o.code, other == literal
	default:
		return "", false
	}
}

// isDuration reports whether a variable's default has a unit.
func isDuration(variable string) bool {
	d, err := time.ParseDuration(draft.WithDefaults(variable))
	return err == nil && d != 0
}

func literalIn(unit operandKind, written string) (string, bool) {
	const (
		day     = 24 * time.Hour
		longest = 1e12
	)
	isVariable := draft.HasReference(written) && draft.WithoutReferences(written, "$") == "$"
	n, ok := number(written)
	switch {
	case isVariable && unit == milliseconds && isDuration(written):
		return `duration("` + written + `")`, true
	case isVariable && unit == milliseconds:
		return `duration("` + written + `ms")`, true
	case isVariable && unit == days:
		return `duration("` + written + `").getSeconds() / 86400`, isDuration(written)
	case isVariable:
		return "int(" + written + ")", true
	case unit == milliseconds:
		return "duration(" + draft.Quote((time.Duration(n) * time.Millisecond).String()) + ")", ok && n >= 0 && n < longest
	case unit == days:
		return strconv.FormatFloat(float64(n)/float64(day.Milliseconds()), 'f', -1, 64), ok
	default:
		return strconv.FormatInt(n, 10), ok
	}
}
