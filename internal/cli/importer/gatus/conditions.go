package gatus

import (
	"errors"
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

// isLowerBound reports whether a length that is counted too short can only fail the condition.
func (c condition) isLowerBound() bool {
	return c.operator == ">" || c.operator == ">=" || c.operator == "!=" && c.right == "0"
}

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

// conditionsIn splits text such as "[STATUS] >= 200 && [STATUS] < 300". Gatus has no &&, and judges such text by
// accident, so requiring each part is both what was meant and no laxer.
func conditionsIn(written string) []string {
	parts := strings.Split(written, " && ")
	for _, part := range parts {
		if left := parseCondition(part).left; !placeholder.MatchString(left) && !function.MatchString(left) {
			return []string{written}
		}
	}
	return parts
}

// judgement is what the conditions say beyond the step's expectations.
type judgement struct {
	readsBody, wantsNoRecord bool
	// statuses holds the conditions that compare the status with literals, and statusCode the CEL for each.
	statuses   []condition
	statusCode []string
	// statusVariable is a variable that the status must equal.
	statusVariable string
	rcodes         []condition
}

func (e *endpoint) readConditions() (judgement, error) {
	var j judgement
	for _, written := range e.section.Texts("conditions") {
		parts := conditionsIn(written)
		if len(parts) > 1 {
			e.step.Notef("Gatus has no &&, and may have passed what it should not; here each part must hold")
		}
		for _, part := range parts {
			if err := e.readCondition(&j, part); err != nil {
				return j, err
			}
		}
	}
	return j, nil
}

func (e *endpoint) readCondition(j *judgement, written string) error {
	const (
		longestStatus  = 1000
		shortestSecret = 7 // a shorter value is a state, as in [BODY].session == active
	)
	vault := e.draft.VaultFor(e.journey.Name)
	c := parseCondition(written)
	readsSecret := draft.IsSecretName(c.left) && placeholder.MatchString(c.left)
	if readsSecret && c.isEquality() && len(c.right) >= shortestSecret && !strings.ContainsAny(c.right, "([") {
		c.right = vault.Hide(c.left, "what "+c.left+" is compared with", c.right)
	}
	code, readsBody, ok := e.translate(c)
	withLiteral := !draft.HasReference(c.right) && !strings.Contains(c.right, "[")
	switch {
	case c.is("[CONNECTED]") && c.isEquality() && withLiteral:
		if !c.acceptsText("true") {
			return errors.New("it expects no connection, which a step cannot")
		}
	case e.kind == "grpc" && c == condition{"[BODY].status", "==", "SERVING"}: // a health check asks just that
	case ok && c.is("[STATUS]") && withLiteral && len(code) < longestStatus:
		j.statuses = append(j.statuses, c)
		j.statusCode = append(j.statusCode, code)
	case ok && c.is("[STATUS]") && c.operator == "==" && draft.IsVariable(c.right) && j.statusVariable == "":
		j.statusVariable = c.right
	case ok && c.is("[DNS_RCODE]") && c.isEquality() && withLiteral:
		j.rcodes = append(j.rcodes, c)
	case ok && e.step.Require(code):
		j.readsBody = j.readsBody || readsBody
		j.wantsNoRecord = j.wantsNoRecord || c.wantsNoRecord()
	default:
		e.step.Losef("this condition is not carried over: %s", vault.Screen(draft.InBody, "", written))
	}
	return nil
}

// translate reports false for a condition that it cannot write as CEL.
func (e *endpoint) translate(c condition) (code string, readsBody, ok bool) {
	left, leftOK := e.operand(c.left)
	right, rightOK := e.operand(c.right)
	if left.kind == literal && right.kind != literal { // a [CONTEXT] value that is known already
		left, right = right, left
		c.operator = mirrored[c.operator]
	}
	if !leftOK || !rightOK || left.kind == literal {
		return "", false, false
	}
	c.right = right.literal
	if left.exactLength != "" && !c.isLowerBound() {
		left.code = left.exactLength
	}
	if right.exactLength != "" {
		right.code = right.exactLength
	}
	if c.isEquality() {
		code, ok = equality(c, left, right)
	} else {
		a, aOK := left.asNumber(right.kind)
		b, bOK := right.asNumber(left.kind)
		code = a + " " + c.operator + " " + b
		ok = aOK && bOK
	}
	if left.exactLength != "" {
		e.step.Notef("Gatus's len() of an object counts bytes; the step counts keys for a least length, and otherwise fails on an object")
	}
	return code, left.readsBody || right.readsBody, ok
}
