package recorder

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/probe/probe/internal/cli/importer/draft"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/lazyregexp"
)

// element is all that a recording's selectors say of one element.
type element struct {
	// name and role are its own, and together tell it from every other element. The Recorder gives a role only if it must.
	name, role string
	// nearNames are the names in a longer chain of aria selectors.
	nearNames []string
	// text is the start of what it shows. For a field, that is its value, which may be a password.
	text string
	// css is empty if no selector can be written as CSS. inShadow says that it is unique only within its shadow root.
	css      string
	inShadow bool
	// hosts are the selectors of the shadow roots around it, and frame is the way to its frame.
	hosts chain
	frame []int
	// tag is empty if no selector shows it.
	tag string
}

var (
	ariaParts = lazyregexp.New(`(?s)^(.*?)(?:\[role=["']([^"']*)["']\])?$`)
	xpathRoot = lazyregexp.New(`^//\*\[@([\w-]+)="([^"\\]*)"\]`)
	xpathStep = lazyregexp.New(`^([a-zA-Z][\w-]*)(?:\[(\d+)\])?$`)
	// lastCompound is the part of a CSS selector that is about the element itself.
	lastCompound = lazyregexp.New(`(?:\\[0-9a-f]{1,6} |\\.|\[[^\]]*\]|\([^)]*\)|[^\s>+~])+$`)
	leadingTag   = lazyregexp.New(`^[a-z][a-z0-9-]*`)
)

func describe(chains []chain) (e element) {
	var whole, shadowed, fromXPath string
	for _, c := range chains {
		if len(c) == 0 {
			continue
		}
		last := strings.TrimSpace(c[len(c)-1])
		switch kind, rest, _ := strings.Cut(last, "/"); {
		case kind == "aria":
			e.readARIA(c)
		case kind == "text" && len(c) == 1:
			e.text = tidy(rest)
		case kind == "text":
		case kind == "xpath":
			fromXPath = cmp.Or(fromXPath, cssOfXPath(rest))
		case len(c) == 1:
			whole = cmp.Or(whole, strings.TrimPrefix(last, "pierce/"))
		case shadowed == "":
			shadowed, e.hosts = strings.TrimPrefix(last, "pierce/"), c[:len(c)-1]
		}
	}
	e.css = cmp.Or(whole, shadowed, fromXPath)
	e.inShadow = whole == "" && shadowed != ""
	e.tag = cmp.Or(leadingTag.FindString(e.ownCSS()), leadingTag.FindString(lastCompound.FindString(fromXPath)))
	return e
}

func (e *element) readARIA(c chain) {
	for _, selector := range c {
		m := ariaParts.FindStringSubmatch(strings.TrimPrefix(selector, "aria/"))
		if len(c) == 1 {
			e.name, e.role = tidy(m[1]), m[2]
		} else if strings.HasPrefix(selector, "aria/") {
			e.nearNames = append(e.nearNames, tidy(m[1]))
		}
	}
}

// tidy drops the glyphs of icon fonts too. They come from a style sheet, which Chrome reads into a name and probe does not.
func tidy(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Co, r) }), " ")
}

// cssOfXPath converts the paths that the Recorder writes, such as //*[@id="cart"]/div[2]/a. For any other it is empty.
func cssOfXPath(path string) string {
	var parts []string
	if root := xpathRoot.FindStringSubmatch(path); root != nil {
		parts = append(parts, "["+root[1]+`="`+root[2]+`"]`)
		path = path[len(root[0]):]
	}
	steps := strings.Split(path, "/")
	if steps[0] != "" {
		return ""
	}
	for _, step := range steps[1:] {
		m := xpathStep.FindStringSubmatch(step)
		if m == nil {
			return ""
		}
		part := m[1]
		if m[2] != "" {
			part += ":nth-of-type(" + m[2] + ")"
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, " > ")
}

func (e element) ownCSS() string { return lastCompound.FindString(e.css) }

// is compares by CSS where it can, since a name or a text may change while a person types.
func (e element) is(other element) bool {
	if !slices.Equal(e.frame, other.frame) {
		return false
	}
	if e.css != "" && other.css != "" {
		return e.css == other.css && (!e.inShadow || slices.Equal(e.hosts, other.hosts))
	}
	return e.name != "" && e.name == other.name
}

var (
	testID        = lazyregexp.New(`^\[data-testid=(?:'([\w-]+)'|"([^"\\]+)")\]$`)
	testAttribute = lazyregexp.New(`^\[data-[\w-]+=[^\]]+\]$`)
	loneID        = lazyregexp.New(`^(?:#[\w-]+|\[id="[\w-]+"\])$`)
	// generated finds ids and classes that a framework makes anew for each build or each page, and places in a list.
	generated  = lazyregexp.New(`\d{3}|[-_]\d+\b|\\3?[:\d]|\b(?:css|sc|jss)-|:nth-`)
	buttonType = lazyregexp.New(`\[type=['"]?(?:submit|button|reset)\b`)
	tickType   = lazyregexp.New(`\[type=['"]?(?:checkbox|radio)\b`)

	// sharedRoles are those that Chrome and probe give to the same elements.
	sharedRoles = draft.Set(`alert button checkbox combobox dialog heading link listbox menuitem menuitemcheckbox menuitemradio
		option radio searchbox slider spinbutton switch tab textbox treeitem`)
	rolesOfTags = map[string]string{"a": "link", "button": "button"}
)

func (e element) isTickable() bool {
	return e.role == "checkbox" || e.role == "radio" || tickType.MatchString(e.ownCSS())
}

// locator is the keys that name an element in an action. doubt says why they may not do for long.
type locator struct {
	keys  []*config.Tree
	doubt string
}

func by(key, value string) locator { return locator{keys: []*config.Tree{draft.Text(key, value)}} }

func byRole(role, name string) locator {
	return locator{keys: []*config.Tree{draft.Text("role", role), draft.Optional("name", name)}}
}

// locate prefers what the site has made for tests, then what a person sees, and takes the page's structure last.
// It has no keys if no selector can be carried over.
func (e element) locate(isField bool) locator {
	isField = isField || slices.Contains([]string{"select", "textarea"}, e.tag)
	// A text that the name starts with is no field's value, and shows that the name can be seen.
	showsName := e.text != "" && strings.HasPrefix(strings.ToLower(e.name), strings.ToLower(e.text))
	showsText := e.text != "" && !isField && e.tag != "input" && (e.tag != "" || e.css == "")
	id := testID.FindStringSubmatch(e.css)
	switch {
	case id != nil && !e.inShadow:
		return by("test_id", id[1]+id[2])
	case testAttribute.MatchString(e.css) && !e.inShadow:
		return by("css", e.css)
	case e.name != "" && sharedRoles[e.role]:
		return byRole(e.role, e.name)
	case e.name != "" && (isField || e.isTickable()):
		return by("label", e.name)
	case showsName:
		return by("text", e.name)
	case e.name != "" && rolesOfTags[e.tag] != "":
		return byRole(rolesOfTags[e.tag], e.name)
	case e.name != "" && buttonType.MatchString(e.ownCSS()):
		return byRole("button", e.name)
	case loneID.MatchString(e.css) && !generated.MatchString(e.css) && !e.inShadow:
		return by("css", e.css)
	case showsText:
		return by("text", e.text)
	case e.css != "":
		return e.byStructure()
	case e.name != "":
		return locator{by("text", e.name).keys, "its name is taken for a text that it shows"}
	case sharedRoles[e.role]:
		return byRole(e.role, "")
	}
	return locator{}
}

func (e element) byStructure() locator {
	l := by("css", e.css)
	if e.inShadow {
		l.doubt = "its selector is now sought in every shadow root, and may match more than one element"
	} else if generated.MatchString(e.css) {
		l.doubt = "it is found by its place or by a generated name, which a release can change"
	}
	return l
}
