package diagnosis

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/evidence/difference"
	"github.com/probe/probe/internal/formats/outline"
	"github.com/probe/probe/internal/lazyregexp"
)

// answerChanged sets the failing answers against the last passing one. What follows from the failure is no cause of it:
// an error has other fields, another title and another size.
func answerChanged(f Facts) []statement {
	return f.commonest(func(r checks.Result) []statement {
		if r.Failure == nil || passOf(r) == nil {
			return nil
		}
		if said := f.redirected(r); said != nil {
			return said
		}
		if madeByProxy(r) || failedOnContent(r) && wordsOfServer(r) != "" {
			return nil
		}
		switch {
		case failedOnDuration(r): // no content explains that
			return nil
		case !failedOnContent(r):
			return otherServer(r)
		}
		changes := difference.Between(&passOf(r).Answer, answerOf(r))
		if answerOf(r).Fields != nil && passOf(r).Fields != nil && classOf(r) != checks.ClassBody {
			return fieldsChanged(r, changes)
		}
		return contentChanged(r, changes)
	})
}

func changeOf(changes []difference.Change, kind string) (difference.Change, bool) {
	if at := slices.IndexFunc(changes, func(c difference.Change) bool { return c.Kind == kind }); at >= 0 {
		return changes[at], true
	}
	return difference.Change{}, false
}

func hostOf(address string) string {
	if parsed, err := url.Parse(address); err == nil {
		return parsed.Host
	}
	return ""
}

// redirected finds a redirect that the last pass did not take. A URL can also differ because the journey's vars do.
func (f Facts) redirected(r checks.Result) []statement {
	step := culprit(r)
	a := answerOf(r)
	pass := passOf(r)
	target := a.URL
	if location := a.Headers["location"]; a.Status/100 == 3 && location != "" {
		if pass.Status/100 == 3 && difference.SameURL(bareURL(pass.Headers["location"]), bareURL(location)) {
			return nil
		}
		if strings.HasPrefix(r.Failure.Message, "still redirected") {
			return found("redirected", fmt.Sprintf("requests now go round in a loop of redirects: %s leads to %s",
				bareURL(a.URL), bareURL(location)))
		}
		target = location
	} else {
		usual, known := f.usualStep(step.Name)
		isNewHop := !known || step.Redirects > usual.Redirects
		firstPart := func(address string) string {
			part, _, _ := strings.Cut(pathOf(bareURL(address)), "/")
			return hostOf(address) + "/" + difference.WithoutFigures(part)
		}
		isElsewhere := firstPart(a.URL) != firstPart(pass.URL)
		if step.Redirects == 0 || bareURL(a.URL) == bareURL(pass.URL) || !isNewHop && !isElsewhere {
			return nil
		}
	}
	text := fmt.Sprintf("requests are now redirected to %s (the last pass ended at %s)", bareURL(target), bareURL(pass.URL))
	if errorPath.MatchString(bareURL(target)) {
		return described("redirected", text)
	}
	return found("redirected", text)
}

var (
	errorPath   = lazyregexp.New(`(?i)/(\w*errors?|oops|sorry|[45]\d[\dx])(\.\w+|/\d*)?$`)
	failureFlag = lazyregexp.New(`(?i)"(ok|success)": ?false|"(status|result)": ?"(error|fail)|` +
		`"error": ?true|"__typename": ?"\w*Error"`)
	identifier = lazyregexp.New(`[\w-]+`)
)

// fieldsChanged is a cause only for a field that the failed expectation reads.
func fieldsChanged(r checks.Result, changes []difference.Change) []statement {
	const mostTold = 3
	if difference.HasNewErrorField(answerOf(r), passOf(r)) ||
		failureFlag.MatchString(answerOf(r).Body) && !failureFlag.MatchString(passOf(r).Body) {
		return nil
	}
	read, _, _ := strings.Cut(r.Failure.Message, " is {") // what follows is a value, with names that the step does not read
	read, _, _ = strings.Cut(read, " is [")
	names := identifier.FindAllString(read, -1)
	isUnread := func(name string) bool { return !slices.Contains(names, name) }
	var bearing, others, added []string
	for _, c := range changes {
		isRead := !slices.ContainsFunc(identifier.FindAllString(c.Name, -1), isUnread)
		switch c.Kind {
		case difference.FieldNew:
			added = append(added, c.String())
		case difference.FieldRenamed, difference.FieldGone, difference.FieldType, difference.ListEmpty:
			if isRead {
				bearing = append(bearing, c.String())
			} else {
				others = append(others, c.String())
			}
		}
	}
	all := slices.Concat(bearing, others, added)
	if len(all) == 0 {
		return nil
	}
	text := brief(strings.Join(all[:min(len(all), mostTold)], "; "), 240)
	if more := len(all) - mostTold; more > 0 {
		text += fmt.Sprintf("; and %d more", more)
	}
	if len(bearing) == 0 {
		return described("fields_changed", "fields that the step does not read have changed: "+text)
	}
	return found("fields_changed", "the answer has changed since the last pass: "+text)
}

// contentChanged finds another kind of body, or another page, where the usual one should be.
func contentChanged(r checks.Result, changes []difference.Change) []statement {
	a := answerOf(r)
	pass := passOf(r)
	kind, hasOtherKind := changeOf(changes, difference.ContentType)
	size, hasOtherSize := changeOf(changes, difference.Size)
	_, hasOtherTitle := changeOf(changes, difference.Title)
	var text string
	switch {
	case !culprit(r).IsHTTP():
		return nil
	case a.Size == 0 && pass.Size > 0 && classOf(r) != checks.ClassBody, a.Size == 0 && a.Headers["content-length"] == "0" && pass.Size > 0:
		return found("content_changed", fmt.Sprintf("the body is now empty (was %s)", difference.Bytes(pass.Size)))
	case hasOtherKind:
		text = "another kind of answer is served: " + brief(kind.String(), 160)
		if a.Title != "" {
			text += ", with the title " + quoted(a.Title)
		}
	case hasOtherTitle:
		text = fmt.Sprintf("another page is served: its title is “%s” (was “%s”)", brief(a.Title, 80), brief(pass.Title, 80))
	case hasOtherSize && a.Size > pass.Size && classOf(r) == checks.ClassBody:
		return found("content_changed", "the answer has grown: "+size.String())
	case hasOtherSize:
		return described("content_changed", size.String())
	default:
		return nil
	}
	// A title can change by the day or with the journey's vars. The page then keeps about its size.
	sharesWord := slices.ContainsFunc(wordsOf(a.Title), func(word string) bool { return slices.Contains(wordsOf(pass.Title), word) })
	isSameSite := !hasOtherKind && (sharesWord || a.URL != pass.URL) && max(a.Size, pass.Size) < 2*min(a.Size, pass.Size)
	if isSameSite || errorTitle.MatchString(cmp.Or(a.Title, a.Text, a.Body)) {
		return described("content_changed", text)
	}
	return found("content_changed", text+serverChange(a, pass))
}

var errorTitle = lazyregexp.New(`(?i)\A.{0,80}(error|went wrong|oops|sorry|unavailable|\b5\d\d\b)`)

// serverChange is a clause about another program in the Server header, or is empty. A new version is no other program.
func serverChange(a *checks.Answer, pass *checks.PassingAnswer) string {
	now, before := a.Headers["server"], pass.Headers["server"]
	program := func(header string) string {
		name, _, _ := strings.Cut(strings.ToLower(header), "/")
		return name
	}
	if now == "" || before == "" || program(now) == program(before) {
		return ""
	}
	return fmt.Sprintf("; the server header is now %s (was %s)", brief(now, 60), brief(before, 60))
}

// otherServer finds a 404 from another program than the one that had the page. Any other error may be a proxy's answer to a
// fault behind it.
func otherServer(r checks.Result) []statement {
	change := serverChange(answerOf(r), passOf(r))
	switch {
	case change == "" || !hasErrorStatus(r):
		return nil
	case answerOf(r).Status == http.StatusNotFound:
		return found("content_changed", "requests end at another server, which does not have this path"+change)
	}
	return described("content_changed", "the error is not from the server that usually answers"+change)
}

// cutShort finds bodies that all break off at the same size. A crash or a lost connection would not be so exact.
func cutShort(f Facts) []statement {
	runs := f.mostly(func(r checks.Result) bool {
		a := answerOf(r)
		endsEarly := classOf(r) == checks.ClassConnection || classOf(r) == checks.ClassBody && a.Fields[outline.Root] == outline.PartlyRead
		sameSize := a.Size == answerOf(f.Bad[len(f.Bad)-1]).Size
		return endsEarly && sameSize && a.Size > 0 && passOf(r) != nil && a.Size < passOf(r).Size
	})
	if len(runs) < 2 {
		return nil
	}
	last := runs[len(runs)-1]
	return found("cut_short", fmt.Sprintf("the body always breaks off after %d of its usual %d bytes, as at a limit or a full buffer%s",
		answerOf(last).Size, passOf(last).Size, f.howMany(runs)))
}
