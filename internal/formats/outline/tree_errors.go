package outline

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/probe/probe/internal/secret"
)

// These names of fields are in lower case, without - and _.
var (
	// errorNames hold an error, wherever they stand. So does any name that ends in error, errors, exception or fault.
	errorNames = set(`err errs failure failures errormessage errormessages errormsg errmsg errordescription errordetail errordetails
		errortext errorreason errorsummary errorinfo failuremessage failurereason exceptionmessage faultstring stacktrace traceback`)
	// wordNames hold the words of an error, or more about it, if they stand in one.
	wordNames = set(`message messages msg detail details description reason reasons title text summary output hint info explanation
		statusmessage developermessage debugmessage internalmessage longmessage usermessage localizedmessage sqlmessage issue issues
		extensions context meta metadata debug violations fieldviolations invalidparams problems diagnostics warning warnings notice`)
	// causeNames hold what lies behind an error.
	causeNames = set(`cause causes causedby rootcause inner innererror innerexception previous original originalerror underlying
		stack stacktrace trace traceback backtrace`)
	codeNames   = set(`code errorcode type errortype name errno faultcode`)
	statusNames = set(`status state result outcome health statuscode httpstatus code level severity type`)
	badStates   = set(`error err fail failed failure failing down unhealthy unavailable degraded critical fatal outofservice notserving
		unreachable disconnected timeout offline red ko maintenance readonly`)
)

var separators = strings.NewReplacer("_", "", "-", "", " ", "")

func plainName(name string) string {
	return separators.Replace(strings.ToLower(name[:min(len(name), longestName)]))
}

func isErrorName(name string) bool {
	isAboutThePast := strings.HasPrefix(name, "last") || strings.HasPrefix(name, "on") || strings.HasSuffix(name, "default")
	endsAsError := slices.ContainsFunc([]string{"error", "errors", "exception", "fault"}, func(end string) bool {
		return strings.HasSuffix(name, end)
	})
	return errorNames[name] || endsAsError && !isAboutThePast
}

// declaresFailure reports whether an object says of itself that it is an error, as with "ok": false or "status": "DOWN".
func declaresFailure(n *node) bool {
	return slices.ContainsFunc(n.children, func(c *node) bool {
		name := plainName(c.name)
		status, _ := strconv.Atoi(c.text)
		switch name {
		case "ok", "success", "successful", "succeeded", "healthy":
			return c.text == "false"
		case "error", "errors", "failed", "iserror", "haserror", "haserrors":
			return c.text == "true" || c.kind == text && c.text != "" && !saysAllIsWell(c.text)
		case "errorcode", "errcode", "errno":
			return c.text != "" && !saysAllIsWell(c.text)
		case "typename":
			return strings.HasSuffix(c.text, "Error")
		}
		return statusNames[name] && (badStates[plainName(c.text)] || status >= 400 && status < 600)
	})
}

// saying is one text that an error holds.
type saying struct {
	text   string
	weight Weight
	// isCause marks what lies behind the error. isCode marks a name for it, and isStray a text in a field of an unknown name.
	isCause, isCode, isStray bool
}

// setting is what the way to a node says about it.
type setting struct {
	// inError says that the node is an error or a part of one. nearError says that it lies somewhere below such a node.
	inError, nearError, isCause bool
	// part names the component whose health the node gives.
	part string
}

const mostSayings = 40

type search struct {
	reader
	sayings []saying
	weighed int
}

func (r reader) errorInTree(root *node) string {
	s := search{reader: r}
	s.visit(root, setting{inError: r.failed, nearError: r.failed}, 0)
	return s.best()
}

func (s *search) visit(n *node, at setting, depth int) {
	if n.kind == List {
		// The errors of the items in an ordinary list are data, as in a list of last night's jobs.
		if at.nearError || depth == 0 && len(n.children) == 1 {
			for _, item := range n.children {
				s.visit(item, at, depth+1)
			}
		}
		return
	}
	if n.kind == text || n.kind == Object && n.text != "" {
		if at.inError {
			s.add(at, n.text, saying{})
		}
	}
	if declaresFailure(n) {
		if at.nearError && !at.inError {
			at.part = cmp.Or(childText(n, "name"), n.name)
			s.noteState(n, at)
		}
		at.inError = true
		at.nearError = true
	}
	for _, child := range n.children {
		s.visitField(n, child, at, depth)
	}
}

func (s *search) visitField(parent, n *node, at setting, depth int) {
	name := plainName(n.name)
	switch {
	case at.inError && causeNames[name]:
		at.isCause = true
		s.visitTrace(n, at, depth)
	case isErrorName(name):
		at.inError = true
		at.nearError = true
		s.visit(n, at, depth+1)
	case at.inError && wordNames[name], name == "data" && isErrorName(plainName(parent.name)): // the last as in JSON-RPC
		s.visit(n, at, depth+1)
	case at.inError && codeNames[name] && n.kind == text:
		if !strings.Contains(n.text, "/") && n.text != at.part {
			s.add(at, n.text, saying{isCode: true})
		}
	case at.inError && isErrorName(plainName(parent.name)) && isListOfTexts(n) && name != "path":
		s.add(at, n.name+": "+n.children[0].text, saying{}) // as in "errors": {"email": ["is taken"]}
	case n.kind == text:
		if at.nearError && !statusNames[name] {
			s.addStray(n, at)
		}
	default:
		at.inError = false
		s.visit(n, at, depth+1)
	}
}

// visitTrace reads a list of texts as the lines of one stack trace.
func (s *search) visitTrace(n *node, at setting, depth int) {
	if !isListOfTexts(n) {
		s.visit(n, at, depth+1)
		return
	}
	lines := make([]string, len(n.children))
	for i, line := range n.children {
		lines[i] = line.text
	}
	s.add(at, strings.Join(lines, "\n"), saying{})
}

func isListOfTexts(n *node) bool {
	return n.kind == List && len(n.children) > 0 && n.children[0].kind == text
}

func childText(n *node, name string) string {
	if i := slices.IndexFunc(n.children, func(c *node) bool { return c.name == name }); i >= 0 {
		return n.children[i].text
	}
	return ""
}

// noteState notes a component that a health report gives as down.
func (s *search) noteState(n *node, at setting) {
	for _, c := range n.children {
		if at.part != "" && statusNames[plainName(c.name)] && badStates[plainName(c.text)] {
			s.add(setting{}, at.part+" is "+c.text, saying{isStray: true, weight: Telling})
			return
		}
	}
}

// addStray takes a text in a field of an unknown name only if it is plainly about a fault.
func (s *search) addStray(n *node, at setting) {
	switch {
	case badStates[plainName(n.text)] && n.text != "red":
		s.add(setting{}, n.name+" is "+n.text, saying{isStray: true, weight: Telling})
	case strings.Contains(n.text, " ") && !secret.IsName(n.name) && soundsLikeMachine(n.text):
		s.add(at, n.name+": "+n.text, saying{isStray: true})
	}
}

func (s *search) add(at setting, words string, said saying) {
	s.weighed++
	if s.weighed > 10*mostSayings || len(s.sayings) == mostSayings || saysAllIsWell(words) {
		return
	}
	said.text = gist(s.hide(words))
	said.weight = max(said.weight, Weigh(said.text))
	said.isCause = at.isCause
	if said.weight == Vague {
		return
	}
	if at.part != "" {
		said.text = s.hide(at.part) + ": " + said.text
	}
	s.sayings = append(s.sayings, said)
}

// best is the first of the weightiest sayings, followed by the last cause behind it if that adds something.
func (s *search) best() string {
	if len(s.sayings) == 0 {
		return ""
	}
	worth := func(said saying) int {
		switch {
		case said.isCause:
			return 0
		case said.isCode, said.isStray:
			return 2*int(said.weight) - 3
		}
		return 2 * int(said.weight)
	}
	main := slices.MaxFunc(s.sayings, func(a, b saying) int {
		return cmp.Or(cmp.Compare(worth(a), worth(b)), cmp.Compare(sentenceLength(a.text), sentenceLength(b.text)))
	})
	for _, said := range slices.Backward(s.sayings) {
		if said.isCause && !said.isCode && said.weight >= Specific {
			return withCause(main.text, said.text)
		}
	}
	for _, said := range s.sayings {
		if said.weight == Telling && main.weight < Telling {
			return withCause(main.text, said.text)
		}
	}
	return main.text
}

// sentenceLength prefers a sentence to a label, such as the title of problem details, but no sentence to another.
func sentenceLength(text string) int { return min(strings.Count(text, " "), 4) }
