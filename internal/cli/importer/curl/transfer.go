package curl

import (
	"cmp"
	"encoding/base64"
	"errors"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/probe/probe/internal/cli/importer/draft"
	"github.com/probe/probe/internal/lazyregexp"
)

// transfer is what one set of options asks for.
type transfer struct {
	draft   *draft.Draft
	command *command
	draft.Notes

	urls, query, cookies []string
	cookieFiles          []string
	method               string
	headers, defaults    []draft.Field
	// removed holds the headers that -H 'Name:' keeps curl from adding.
	removed map[string]bool
	login   *draft.Login
	flags   map[string]bool

	data            strings.Builder
	hasData, isJSON bool
	parts           []draft.Part
	upload          string

	connection              draft.Connection
	proxy, proxyUser        string
	timeout, connectTimeout time.Duration
}

// newTransfer adds to jars the cookie files that curl has written, whose cookies a run collects by itself.
func newTransfer(d *draft.Draft, c *command, options []option, jars map[string]bool) *transfer {
	t := &transfer{draft: d, command: c, Notes: slices.Clone(c.notes), removed: map[string]bool{}, flags: map[string]bool{}}
	for _, o := range options {
		switch {
		case o.name == "cookie-jar":
			jars[o.value] = true
		case t.applyToRequest(o), t.applyToBody(o), t.applyToConnection(o), needless[o.name]:
		case harmless[o.name]:
			t.Notef("--%s is not carried over", o.name)
		default:
			t.Losef("--%s is not carried over", o.name)
		}
	}
	t.cookies = slices.DeleteFunc(t.cookies, func(given string) bool { return jars[given] }) // as in -c "$JAR" -b "$JAR"
	for _, file := range t.cookieFiles {
		if !jars[file] {
			t.Losef("the cookie file is not read; each run starts with no cookies, and keeps those that it is given")
		}
	}
	t.finishConnection()
	return t
}

func (t *transfer) applyToRequest(o option) bool {
	switch o.name {
	case "url":
		t.urls = append(t.urls, o.value)
	case "request":
		t.method = o.value
	case "header":
		t.addHeader(o.value)
	case "user-agent":
		t.setDefault("User-Agent", o.value)
	case "referer":
		t.setDefault("Referer", strings.TrimSuffix(o.value, ";auto"))
	case "range":
		if !strings.Contains(o.value, "-") && !draft.HasReference(o.value) {
			o.value += "-"
		}
		t.setDefault("Range", "bytes="+o.value)
	case "oauth2-bearer":
		t.setDefault("Authorization", "Bearer "+o.value)
	case "cookie":
		if strings.Contains(o.value, "=") || draft.HasReference(o.value) {
			t.cookies = append(t.cookies, o.value)
		} else if o.value != "" {
			t.cookieFiles = append(t.cookieFiles, o.value)
		}
	case "user":
		user, password, given := strings.Cut(o.value, ":")
		if !given && draft.HasReference(user) {
			t.Notef("--user is taken as the user alone; if its variable holds user:password, split it in two")
		}
		if !given {
			password = draft.Variable("CURL_PASSWORD") // curl would ask for it
		}
		t.login = &draft.Login{User: user, Password: password}
	case "url-query":
		if raw, verbatim := strings.CutPrefix(o.value, "+"); verbatim {
			t.query = append(t.query, raw)
		} else {
			t.query = append(t.query, t.urlEncoded(o.value))
		}
	case "ntlm", "negotiate", "aws-sigv4":
		t.flags["other-auth"] = true
		t.Losef("--%s is not carried over, nor is its user: probe has no such authentication", o.name)
	case "location-trusted":
		t.flags["location"] = true
		t.Notef("--location-trusted follows redirects, but credentials do not go to another origin")
	case "max-redirs":
		const followed = 10
		most, err := strconv.Atoi(o.value)
		return err == nil && (most < 0 || most >= followed)
	case "digest", "get", "head", "location", "globoff", "path-as-is", "tlsv1.3":
		t.flags[o.name] = true
	default:
		return false
	}
	return true
}

func (t *transfer) setDefault(name, value string) {
	t.defaults = slices.DeleteFunc(t.defaults, func(f draft.Field) bool { return f.Name == name })
	if value != "" {
		t.defaults = append(t.defaults, draft.Field{Name: name, Value: value})
	}
}

func (t *transfer) addHeader(line string) {
	name, value, found := strings.Cut(line, ":")
	switch {
	case strings.HasPrefix(line, "@"):
		t.Losef("the file of headers is not read; add them under headers")
	case !found && strings.HasSuffix(line, ";"):
		t.headers = append(t.headers, draft.Field{Name: strings.TrimSuffix(line, ";")})
	case !found:
		t.Add(draft.Note{Text: "a header without a colon is left out", Lost: draft.HasReference(line)}) // curl ignores it too
	case strings.TrimSpace(value) == "":
		if lower := strings.ToLower(name); lower == "accept" || lower == "user-agent" || lower == "host" {
			t.Losef("the header %s cannot be removed; probe sends its own", name)
		}
		t.removed[strings.ToLower(name)] = true
	default:
		t.headers = append(t.headers, draft.Field{Name: name, Value: value})
	}
}

var (
	// notAnAddress finds a bare word, which is more likely the rest of a value that has lost its quotes.
	notAnAddress = lazyregexp.New(`^[^./:]*$`)
	glob         = lazyregexp.New(`(?:^|[^\\])(?:\{[^{}]*,[^{}]*\}|\[\w+-\w+(?::\d+)?\])`)
	dotSegment   = lazyregexp.New(`/\.\.?(/|$)`)
	unglob       = strings.NewReplacer(`\[`, "[", `\]`, "]", `\{`, "{", `\}`, "}")
)

func (t *transfer) addSteps() error {
	if len(t.urls) == 0 {
		return errors.New("it has no URL")
	}
	if (t.data.Len()+len(strings.Join(t.query, "")))*len(t.urls) > Largest {
		return errors.New("its data, repeated for each URL, is too large; import it in parts")
	}
	hasFull := slices.ContainsFunc(t.urls, func(address string) bool { return draft.Scheme(address) != "" })
	for _, address := range t.urls {
		scheme := draft.Scheme(address)
		isInline := strings.HasPrefix(address, "data:") || strings.HasPrefix(address, "blob:")
		switch {
		case isInline, scheme != "" && scheme != "http" && scheme != "https":
			t.draft.Notef("line %d: a URL that is not http or https is left out", t.command.line)
			continue
		case scheme == "" && (hasFull || len(t.urls) > 1 && notAnAddress.MatchString(address) && !draft.HasReference(address)):
			return errors.New("it has a word that is neither an option nor a full URL; check the quotes")
		}
		if err := t.addURL(address); err != nil {
			return err
		}
	}
	return nil
}

func (t *transfer) addURL(address string) (err error) {
	step := &draft.Step{Notes: slices.Clone(t.Notes), NoRedirects: !t.flags["location"]}
	if !t.flags["globoff"] {
		if glob.MatchString(address) {
			step.Losef("the list or range in the URL is not expanded; write a step for each")
		}
		address = unglob.Replace(address)
	}
	step.URL, step.Login, err = draft.ParseHTTP(address)
	if err != nil {
		return errors.New("its URL is not usable: " + err.Error())
	}
	if !step.SetMethod(cmp.Or(t.method, t.impliedMethod())) {
		t.draft.Notef("line %d: the request is left out: probe sends only GET, HEAD, OPTIONS, POST, PUT, PATCH and DELETE", t.command.line)
		return nil
	}
	if login := cmp.Or(t.login, step.Login); login != nil {
		step.Login = &draft.Login{User: login.User, Password: login.Password}
		t.draft.VaultFor(step.URL.Host()).Hide("credentials", "the user and password, in base64",
			base64.StdEncoding.EncodeToString([]byte(login.User+":"+login.Password)))
	}
	if t.flags["other-auth"] {
		step.Login = nil
	}
	step.Digest = t.flags["digest"]
	if step.Digest && step.Login != nil && !step.IsSafe() {
		step.Notef("probe asks for the Digest challenge with a GET, so that the %s is sent only once", step.Method)
	}
	t.setHeaders(step)
	query := slices.Clip(t.query)
	if t.flags["get"] && t.hasData {
		query = []string{t.data.String()}
		if len(t.query) > 0 {
			step.Notef("--url-query is left out: curl ignores it beside --get with data")
		}
	} else {
		t.setBody(step)
	}
	if len(query) > 0 {
		if len(step.URL.Query) > 1 {
			query = append([]string{step.URL.Query[1:]}, query...)
		}
		step.URL.Query = "?" + draft.AsVariables(strings.Join(query, "&"))
	}
	if t.upload != "" && t.upload != "-" && (step.URL.Path == "" || strings.HasSuffix(step.URL.Path, "/")) {
		step.URL.Path = cmp.Or(step.URL.Path, "/") + url.PathEscape(path.Base(t.upload))
	}
	t.finishURL(step)
	t.addChecks(step)
	t.addStep(step)
	return nil
}

// finishURL removes . and .. from the path, as curl does.
func (t *transfer) finishURL(step *draft.Step) {
	if !t.flags["path-as-is"] && dotSegment.MatchString(step.URL.Path) {
		root := &url.URL{Path: "/"}
		step.URL.Path = root.ResolveReference(&url.URL{Path: step.URL.Path}).Path
	}
	if strings.ContainsAny(step.URL.Path+step.URL.Query, "\"<>\\^`{|}") {
		step.Notef("probe percent-encodes characters such as | and { in the URL, which curl sends as they are")
	}
}

// addChecks has the step fail where curl's options make curl fail.
func (t *transfer) addChecks(step *draft.Step) {
	if t.flags["tlsv1.3"] && strings.HasPrefix(step.URL.Origin, "https:") {
		step.Require(`tls.version == "1.3"`)
	}
	if t.timeout > 0 && step.Method != http.MethodHead {
		step.AwaitBody() // --max-time covers the body
	}
	if t.flags["location"] && t.method != "" && !step.IsSafe() {
		step.Notef("after a redirect, curl would send the %s again; probe follows with a GET", step.Method)
	}
}

func (t *transfer) impliedMethod() string {
	switch {
	case t.flags["head"]:
		return http.MethodHead
	case t.upload != "":
		return http.MethodPut
	case t.hasData && !t.flags["get"], len(t.parts) > 0:
		return http.MethodPost
	}
	return http.MethodGet
}

func (t *transfer) setHeaders(step *draft.Step) {
	for _, f := range t.headers {
		step.AddHeader(f.Name, f.Value)
	}
	defaults := slices.Clone(t.defaults)
	if len(t.cookies) > 0 {
		defaults = append(defaults, draft.Field{Name: "Cookie", Value: strings.Join(t.cookies, ";")})
	}
	if t.isJSON {
		defaults = append(defaults, draft.Field{Name: "Content-Type", Value: "application/json"})
		defaults = append(defaults, draft.Field{Name: "Accept", Value: "application/json"})
	} else if t.hasData && !t.flags["get"] {
		defaults = append(defaults, draft.Field{Name: "Content-Type", Value: "application/x-www-form-urlencoded"})
	}
	for _, f := range defaults {
		if !t.removed[strings.ToLower(f.Name)] {
			step.DefaultHeader(f.Name, f.Value)
		}
	}
	if step.RemoveConditions() {
		step.Notef("If-None-Match and If-Modified-Since are left out: they ask for a 304 in place of the answer")
	}
}
