package gatus

import (
	"errors"
	"regexp"
	"strings"

	"github.com/probe/probe/internal/cli/importer/draft"
)

// condition is two values and how to compare them.
type condition struct{ left, operator, right string }

// Gatus looks for its operators in this order.
var operators = []string{"==", "!=", "<=", ">=", ">", "<"}

var mirrored = map[string]string{"==": "==", "!=": "!=", "<=": ">=", ">=": "<=", "<": ">", ">": "<"}

// parseCondition puts a placeholder on the left, if there is one. It returns an empty condition for text without an operator.
func parseCondition(written string) condition {
	for _, operator := range operators {
		if sides := strings.Split(written, " "+operator+" "); len(sides) > 1 {
			c := condition{strings.TrimSpace(sides[0]), operator, strings.TrimSpace(sides[1])}
			if !placeholder.MatchString(c.left) && !function.MatchString(c.left) {
				c = condition{c.right, mirrored[operator], c.left}
			}
			return c
		}
	}
	return condition{}
}

func (c condition) isEquality() bool { return c.operator == "==" || c.operator == "!=" }

func (c condition) is(name string) bool { return strings.EqualFold(c.left, name) }

// options lists what the right side is equal to, unless it is a pattern.
func (c condition) options() []string {
	inner, isAny := argument("any", c.right)
	if !isAny {
		return []string{c.right}
	}
	options := strings.Split(inner, ",")
	for i := range options {
		options[i] = strings.TrimSpace(options[i])
	}
	return options
}

func argument(function, written string) (string, bool) {
	inner, opens := strings.CutPrefix(written, function+"(")
	inner, closes := strings.CutSuffix(inner, ")")
	return inner, opens && closes
}

// judgement is what the conditions say beyond the step's expectations.
type judgement struct {
	readsBody bool
	// statuses holds the conditions that compare the status with literals, and statusCode the CEL for each.
	statuses   []condition
	statusCode []string
	rcode      string
}

var codeName = regexp.MustCompile(`^[A-Z]+$`)

func (e *endpoint) readConditions() (judgement, error) {
	const (
		longestStatus  = 1000
		shortestSecret = 7 // a shorter value is a state, as in [BODY].session == active
	)
	var j judgement
	vault := e.draft.VaultFor(e.journey.Name)
	for _, written := range e.section.Texts("conditions") {
		c := parseCondition(written)
		readsSecret := draft.IsSecretName(c.left) && placeholder.MatchString(c.left)
		if readsSecret && c.isEquality() && len(c.right) >= shortestSecret && !strings.ContainsAny(c.right, "([") {
			c.right = vault.Hide(c.left, "what "+c.left+" is compared with", c.right)
		}
		code, readsBody, ok := e.translate(c)
		switch {
		case c.is("[CONNECTED]") && c.isEquality() && (c.right == "true" || c.right == "false"):
			if (c.right == "true") != (c.operator == "==") {
				return j, errors.New("it expects no connection, which a step cannot")
			}
		case e.kind == "grpc" && c == condition{"[BODY].status", "==", "SERVING"}: // a health check asks just that
		case ok && c.is("[STATUS]") && !draft.HasReference(c.right) && !strings.Contains(c.right, "[") && len(code) < longestStatus:
			j.statuses = append(j.statuses, c)
			j.statusCode = append(j.statusCode, code)
		case ok && c.is("[DNS_RCODE]") && c.operator == "==" && j.rcode == "" && codeName.MatchString(c.right):
			j.rcode = c.right
		case ok && e.step.Require(code):
			j.readsBody = j.readsBody || readsBody
		default:
			e.step.Notef("this condition is not carried over, so the step checks less: %s", vault.Screen(draft.InBody, "", written))
		}
	}
	return j, nil
}

// rcodeToExpect is empty where NOERROR with a record is what the conditions need anyway.
func (j judgement) rcodeToExpect(s *draft.Step) string {
	switch {
	case j.rcode == "" && !j.readsBody:
		s.Notef("no condition names one [DNS_RCODE]; the step expects NOERROR")
		return "NOERROR"
	case j.rcode == "NOERROR" && j.readsBody:
		return ""
	}
	return j.rcode
}

// translate reports false for a condition that it cannot write as CEL.
func (e *endpoint) translate(c condition) (code string, readsBody, ok bool) {
	left, leftOK := e.operand(c.left)
	right, rightOK := e.operand(c.right)
	if left.kind == literal && right.kind != literal { // a [CONTEXT] value that is known already
		left, right = right, left
		c.operator = mirrored[c.operator]
	}
	if !leftOK || !rightOK || left.kind == literal || right.code == record {
		return "", false, false
	}
	c.right = right.literal
	if c.isEquality() {
		code, ok = equality(c, left, right)
	} else {
		a, aOK := left.asNumber(right.kind)
		b, bOK := right.asNumber(left.kind)
		code = a + " " + c.operator + " " + b
		ok = aOK && bOK
	}
	switch {
	case left.code == record && c.operator == "==":
		code = "json.records.exists(" + record + ", " + code + ")"
		e.step.Notef("Gatus compares [BODY] with the last record, or all TXT records together; here any one record may match")
	case left.code == record:
		code = "json.records.all(" + record + ", " + code + ")"
	case strings.HasPrefix(left.code, "size("):
		e.draft.Notef("len() of an object is its number of keys, and of text its number of characters; Gatus counts the bytes of both")
	}
	return code, left.readsBody || right.readsBody, ok
}
