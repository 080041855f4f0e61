package config

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/probe/probe/checks"
)

// withBrowser is the protocols of a step. A verify lacks the browser, whose requests can have a verify in turn.
var withBrowser = append(slices.Clip(protocols),
	protocolKey{"browser", "A real page, which can write only what is declared.", "{url: /, do: [{see: Welcome}]}", readBrowser})

func (s *sections) readBrowserOptions(c *Config) {
	s.single("browser").object("browser", func(o *object) {
		path := o.get("path", scalar, "The default is a Chromium or Chrome on PATH.", "/usr/bin/chromium")
		c.Browser = checks.BrowserOptions{
			Path:          path.name(),
			MaxConcurrent: o.get("max_concurrent", scalar, "How many runs may have a browser at once.", "2").integer(0, 1, 64),
			NoSandbox:     !o.get("sandbox", scalar, "Turn it off only where it cannot work.", "off").boolean(true),
		}
		if strings.Contains(c.Browser.Path, "/") {
			c.Browser.Path = path.path()
		}
	})
}

func readBrowser(o *object) checks.Protocol {
	return checks.Browser{
		URL:      o.get("url", scalar, "The page to open. A later browser step may leave it out, to go on with the open page.").template(),
		Viewport: o.get("viewport", scalar, "The default is desktop.", "desktop", "phone", "1024x768").name(),
		Do:       each(o.get("do", mappings|reused, "What a person does, in order. Each item has one key."), readAction),
		Requests: each(o.get("requests", mappings|reused, "What the page may send beyond reads. All else is blocked."), readPageRequest),
	}
}

func readAction(v value) (action checks.Action) {
	if v.isText() {
		v.spoilf("an action is a mapping, such as click: {role: button, name: Pay}")
	}
	v.object("an action", func(o *object) {
		var verbs []value
		get := func(verb string, shape shape, description string, examples ...string) value {
			given := o.get(verb, shape, description, examples...)
			verbs = append(verbs, given)
			if given.present() {
				action.Verb = verb
			}
			return given
		}
		readTarget(get("click", scalar|mapping, "Clicks an element. A text is a CSS selector."), &action)
		readTarget(get("fill", mapping, "Puts a value in the place of a field's text."), &action)
		readTarget(get("select", mapping, "Chooses an option of a <select>."), &action)
		readTarget(get("check", scalar|mapping, "Checks a checkbox or a radio button."), &action)
		readTarget(get("hover", scalar|mapping, "Moves the mouse over an element."), &action)
		readTarget(get("see", scalar|mapping, "Waits for a text, or for an element."), &action)
		action.Value += get("press", scalar, "Presses a key.", "Enter", "Tab", "Escape").template()
		action.Value += get("goto", scalar, "Opens a full URL, or a path under base_url.").template()
		if reportEmptyAction(o) || o.hasUnknown() && action.Verb == "" || !o.oneOf(verbs...) {
			o.spoiled[o.node] = true // further errors would mislead
			action = checks.Action{}
		}
	})
	return action
}

// reportEmptyAction finds click: #pay, which YAML reads as a comment.
func reportEmptyAction(o *object) (found bool) {
	for _, e := range o.members {
		if e.isNull() {
			e.name.problemf(`%s is empty; a selector that starts with # needs quotes, as in click: "#pay"`, e.key)
			found = true
		}
	}
	return found
}

func readTarget(v value, action *checks.Action) {
	takesValue := v.key == "fill" || v.key == "select"
	switch {
	case v.isText() && takesValue:
		v.spoilf("%s needs an element and a value, such as %[1]s: {label: Country, value: France}", v.key)
	case v.isText() && v.key == "see":
		action.Target.Text = v.template()
	case v.isText():
		action.Target.CSS = v.template()
	default:
		v.object(v.key, func(o *object) {
			action.Target = readLocator(o)
			if takesValue {
				action.Value = o.need("value", scalar, "The text, or the option's text or value.", "France").template()
			}
		})
	}
}

func readLocator(o *object) checks.Locator {
	return checks.Locator{
		Role:   o.get("role", scalar, "Its ARIA role.", "button", "link", "textbox", "checkbox", "heading").template(),
		Name:   o.get("name", scalar, "With role: its accessible name.").template(),
		Label:  o.get("label", scalar, "The label or the placeholder of a field.").template(),
		Text:   o.get("text", scalar, "A text that it shows.").template(),
		TestID: o.get("test_id", scalar, "Its data-testid.").template(),
		CSS:    o.get("css", scalar, "A CSS selector.").template(),
	}
}

func readPageRequest(v value) (request checks.PageRequest) {
	if v.isText() {
		v.spoilf("a request is a mapping, such as {method: POST, url: /orders, stop: true}")
	}
	v.object("a request", func(o *object) {
		request = checks.PageRequest{
			Name:      o.get("name", scalar, "The default is made of the step's name, the method and the URL.").name(),
			Method:    o.get("method", scalar, "The default is POST.", "POST", "PUT", "PATCH", "DELETE", "WEBSOCKET").text(),
			URL:       o.get("url", scalar|required, "A full URL, or a path under base_url. * is for what varies.").template(),
			Operation: o.get("operation", scalar, "The name of a GraphQL operation, or of its mutation.").name(),
			Form:      o.get("form", dictionary, "Fields that tell it from other requests to its URL. * is for any value.").fields(),
			Stop:      o.get("stop", scalar, "Awaits the request and judges it, but never sends it.", "true").boolean(false),
			ReadOnly:  o.get("read_only", scalar, "Why this writes nothing, in words.").text(),
			UndoneBy:  o.get("undone_by", scalar, "The cleanup step that undoes this write. It needs safety.allow_undo.").name(),
			Status:    o.get("status", scalars, "The acceptable statuses.", "200", "302").statuses(),
			Expect:    each(o.get("expect", scalars, "CEL conditions on the answer, or with stop on the request."), value.template),
			Capture:   o.get("capture", dictionary, "Names and CEL expressions, for later steps to read from vars.").fields(),
		}
		dryRun := o.get("dry_run", mapping|reused, "A marker that tells the server not to write, and a proof that it did not.")
		if dryRun.present() {
			request.DryRun = readDryRun(dryRun)
		}
	})
	return request
}

// groupPageRequests names the groups of a browser step's dry runs, as is done for steps, and returns the names.
func (g dryRunGroups) groupPageRequests(step checks.Step, written placedStep) (groups []string) {
	browser, _ := step.Protocol.(checks.Browser)
	for i, request := range browser.Requests {
		if request.DryRun != nil {
			list := written.list
			list.name += ", " + cmp.Or(written.typedName(), fmt.Sprint("step ", written.index+1))
			request.DryRun.Group = g.of(placedStep{written.at("browser", "requests", strconv.Itoa(i)), list, i})
			groups = append(groups, request.DryRun.Group)
		}
	}
	return groups
}
