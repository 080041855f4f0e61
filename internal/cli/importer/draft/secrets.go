package draft

import (
	"cmp"
	"encoding/base64"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/probe/probe/internal/lazyregexp"
	"github.com/probe/probe/internal/secret"
)

// hiddenValue is a secret that the config gets from the environment instead. Its variable is named when it is first written.
type hiddenValue struct {
	value, name, what string
	// everywhere says that the value is hidden wherever it stands, not only under the name by which it was found.
	everywhere bool
}

var (
	// namedValues find name=value, "name": "value", <name>value< and multipart fields in text of no known form.
	namedValues = []*lazyregexp.Regexp{
		lazyregexp.New(`([\w.-]+)\\?["']?\s*[:=]\s*"((?:\\.|[^"\\])+)"`),
		lazyregexp.New(`([\w.-]+)\\"\s*:\s*\\"([^"\\]+)\\"`),
		lazyregexp.New(`([\w.-]+)["']?\s*[:=]\s*'([^']+)'`),
		lazyregexp.New(`([\w.-]+)"\s*:\s*(\d+)`),
		lazyregexp.New(`([\w.-]+)=([^\s"'&;?<>]+)`),
		lazyregexp.New(`(?m)^[ \t]*([\w.-]+):[ \t]+([^\s"'][^\r\n]*)`),
		lazyregexp.New(`<(?:\w+:)?([\w.-]+)(?:\s[^<>]*)?>([^<>]*[^<>\s])<`),
		lazyregexp.New(`; name="([^"\r\n]+)"[^\r\n]*\r\n(?:[^\r\n]+\r\n)*\r\n([^\r\n]+)`),
	}
	inlinePassword = lazyregexp.New(`(://[^\s/:@]*:|(?im:^AUTH (?:\S+ )?|^PASS )|\bBearer )([^\s/@"']+)(@|\r?\n|$|["'])`)
	authScheme     = lazyregexp.New(`^(?i:basic|bearer|token|apikey|api-key|jwt|bot|ssws|oauth|digest|negotiate|ntlm|splunk) +`)
	webhookHost    = lazyregexp.New(`^hooks\.|(^|\.)(discord(app)?\.com|webhook\.office\.com|hc-ping\.com)$`)
	wordBreak      = lazyregexp.New(`([a-z0-9])([A-Z])`)
	notWord        = lazyregexp.New(`[^a-z0-9]+`)
)

// SnakeCase turns X-Api-Key or csrfToken into a name for a variable or a capture.
func SnakeCase(name string) string {
	const longest = 60
	name = strings.ToLower(wordBreak.ReplaceAllString(WithoutReferences(name, "_"), "${1}_$2"))
	name = strings.TrimPrefix(strings.Trim(notWord.ReplaceAllString(name, "_"), "_"), "x_")
	return name[max(0, len(name)-longest):]
}

// IsSecretName reports whether a header, parameter or field of this name is taken to hold a secret.
func IsSecretName(name string) bool {
	return secret.IsName(SnakeCase(name))
}

// LooksRandom tells a token or an id from a word.
func LooksRandom(value string) bool {
	const (
		shortest          = 8
		shortestOfLetters = 20
	)
	return len(value) >= shortest && !strings.ContainsAny(value, " \n") &&
		(strings.ContainsAny(value, "0123456789") || len(value) >= shortestOfLetters && value != strings.ToLower(value))
}

// Vault hides the secrets of one host. Their variables start with its name, so that a field called pwd does not pick
// up $PWD, nor one server get another's $TOKEN.
type Vault struct {
	draft  *Draft
	prefix string
}

// VaultFor returns the vault for a host, or for any other name.
func (d *Draft) VaultFor(host string) Vault {
	label, _, _ := strings.Cut(strings.TrimPrefix(WithoutReferences(host, ""), "www."), ".")
	prefix := SnakeCase(label)
	if _, err := netip.ParseAddr(host); err == nil || !identifier.MatchString(prefix) {
		prefix = "site"
	}
	return Vault{d, prefix}
}

// Hide returns a reference to stand for a secret. Text with a variable in it is left alone, unless the rest looks random.
func (v Vault) Hide(name, what, value string) string {
	value = withoutDefaults(value) // a default would be the secret itself
	if value == "" || HasReference(value) && !LooksRandom(WithoutReferences(value, "")) {
		return value
	}
	return MapLiterals(value, func(literal string) string {
		if HasReference(value) && !LooksRandom(literal) {
			return literal
		}
		name = SnakeCase(name)
		everywhere := secret.IsCertain(name) || LooksRandom(literal)
		return v.draft.add(hiddenValue{literal, v.prefix + "_" + cmp.Or(name, "secret"), what, everywhere})
	})
}

func (d *Draft) add(s hiddenValue) string {
	index, known := d.secretIndex[s.value]
	if !known {
		if d.secretIndex == nil {
			d.secretIndex = map[string]int{}
		}
		index = len(d.secrets)
		d.secretIndex[s.value] = index
		d.secrets = append(d.secrets, s)
	}
	d.secrets[index].everywhere = d.secrets[index].everywhere || s.everywhere
	return refer(secretKind, strconv.Itoa(index))
}

// Screen hides a value whose name suggests a secret. In any other value, it hides the parts that look like secrets.
func (v Vault) Screen(place Place, name, value string) string {
	const shortestOneTime = 16
	what := "the " + string(place) + " " + name
	switch snake := SnakeCase(name); {
	case value == "" || value == "true" || value == "false":
		return value
	case place == InPath || place == InBody:
	case place == InHeader && snake == "cookie":
		return v.hideCookies(value)
	case place == InHeader && strings.HasSuffix(snake, "authorization"):
		return v.hideAuthorization(name, value)
	case place == InNumber && IsSecretName(name) && secret.IsCertain(snake):
		return Template(v.Hide(name, what, value))
	case place == InNumber:
		return value
	case IsSecretName(name), secret.IsOneTime(snake) && len(value) >= shortestOneTime && LooksRandom(value):
		return v.Hide(name, what, value)
	}
	return v.screenText(value)
}

func (v Vault) hideAuthorization(header, value string) string {
	scheme := authScheme.FindString(value)
	name := "token"
	credential := value[len(scheme):]
	if strings.EqualFold(strings.TrimSpace(scheme), "basic") {
		name = "credentials"
		if decoded, err := base64.StdEncoding.DecodeString(credential); err == nil {
			_, password, _ := strings.Cut(string(decoded), ":")
			v.Hide("password", "the password in the header "+header, password)
		}
	}
	what := "the header " + header
	if scheme != "" {
		what += ", after " + strings.TrimSpace(scheme)
	}
	return scheme + v.Hide(name, what, credential)
}

func (v Vault) hideCookies(header string) string {
	cookies := strings.Split(header, ";")
	for i, cookie := range cookies {
		if name, value, _ := strings.Cut(cookie, "="); LooksRandom(value) || IsSecretName(name) {
			cookies[i] = cookie[:len(cookie)-len(value)] + v.Hide(name, "the cookie "+strings.TrimSpace(name), value)
		}
	}
	if HasReference(header) {
		return strings.Join(cookies, ";")
	}
	return v.draft.add(hiddenValue{header, v.prefix + "_cookie", "the whole Cookie header", LooksRandom(header)})
}

func (v Vault) screenText(text string) string {
	const shortest = 5 // pw=ab
	if len(text) < shortest {
		return text
	}
	for _, pattern := range namedValues {
		text = replaceGroup(pattern, text, func(name, value string) string {
			if !IsSecretName(name) || value == "true" || value == "false" {
				return value
			}
			return v.Hide(name, "the value of "+name+", as it was written", value)
		})
	}
	return v.hideTokens(v.hideInlinePasswords(text))
}

func (v Vault) hideTokens(text string) string {
	return replaceTokens(text, func(token string) string { return v.Hide("token", "a value that looks like a credential", token) })
}

func (v Vault) hideInlinePasswords(text string) string {
	beforeAt := map[string]bool{}
	for _, m := range inlinePassword.FindAllStringSubmatch(text, -1) {
		if m[3] == "@" {
			beforeAt[m[2]] = true
		}
	}
	return replaceGroup(inlinePassword, text, func(before, value string) string {
		if strings.HasPrefix(before, "://") && !beforeAt[value] {
			return value // a port
		}
		return v.Hide("password", "a credential inside a value", value)
	})
}

// variableName makes sure that a run hides the variable too, even if its value is a number or a URL.
func (h hiddenValue) variableName() string {
	name := strings.ToUpper(h.name)
	if secret.InVariable(name, h.value) {
		return name
	}
	return name + "_SECRET"
}

// replaceGroup changes the second group of each match, given the first.
func replaceGroup(pattern *lazyregexp.Regexp, text string, change func(first, second string) string) string {
	var b strings.Builder
	start := 0
	for _, at := range pattern.FindAllStringSubmatchIndex(text, -1) {
		b.WriteString(text[start:at[4]] + change(text[at[2]:at[3]], text[at[4]:at[5]]))
		start = at[5]
	}
	return b.String() + text[start:]
}

func (v Vault) screenLogin(login *Login) {
	if login == nil {
		return
	}
	// A server cuts at the first colon, wherever the input did.
	if user, rest, found := strings.Cut(login.User, ":"); found {
		login.User = user
		login.Password = rest + ":" + login.Password
	}
	// Some APIs take their key as the user, with no password or with a dummy such as X.
	const shortestKey = 16
	isKey := len(login.User) >= shortestKey && LooksRandom(login.User) && !strings.Contains(login.User, "@")
	if login.Password == "" || isKey || hasToken(login.User) {
		login.User = v.Hide("api_key", "the user to sign in as", login.User)
	}
	login.Password = v.Hide("password", "the password to sign in with", login.Password)
}

// screen hides the secrets that can be found in a journey by their names and shapes.
func (d *Draft) screen(j *Journey) {
	for _, s := range j.Steps {
		v := d.VaultFor(cmp.Or(s.URL.Host(), j.Name))
		isWebhook := webhookHost.MatchString(s.URL.Host())
		v.screenLogin(s.Login)
		s.Visit(func(place Place, name, value string) string {
			const shortestInPath = 16
			isRandomSegment := place == InPath && len(value) >= shortestInPath && LooksRandom(value)
			if isRandomSegment && (isWebhook || IsSecretName(name) || strings.Contains(name, "hook")) {
				return v.Hide("token", "a part of the path", value)
			}
			return v.Screen(place, name, value)
		})
		eachText(Child(s.Protocol, "send"), v.screenText)
		s.Page.screen(v)
		for i, expression := range s.Expect {
			s.Expect[i] = v.hideTokens(expression)
		}
	}
	if o := j.OAuth2; o != nil {
		v := d.VaultFor(o.TokenURL.Host())
		o.ClientSecret = v.Hide("client_secret", "the OAuth2 client secret", o.ClientSecret)
		o.TokenURL.visit(v.Screen)
		for i, f := range o.Params {
			o.Params[i].Value = v.Screen(InField, f.Name, f.Value)
		}
	}
}

// sweeper returns a function that hides every known secret, also where nothing names it and where it is encoded.
func (d *Draft) sweeper() func(string) string {
	// A shorter secret is part of too many ordinary words.
	const shortest = 6
	var forms []hiddenValue
	for _, s := range slices.Clone(d.secrets) {
		if !s.everywhere || len(s.value) < shortest {
			continue
		}
		forms = append(forms, s)
		quoted := strconv.Quote(s.value)
		for _, form := range []Field{
			{"URL-encoded", url.QueryEscape(s.value)}, {"URL-encoded", strings.ReplaceAll(url.QueryEscape(s.value), "+", "%20")},
			{"URL-decoded", unescape(s.value, url.PathUnescape)}, {"JSON-escaped", quoted[1 : len(quoted)-1]},
			{"base64-encoded", base64.StdEncoding.EncodeToString([]byte(s.value))},
		} {
			if form.Value != s.value && len(form.Value) >= shortest {
				name := s.name + "_" + SnakeCase(form.Name)
				forms = append(forms, hiddenValue{form.Value, name, s.what + ", " + form.Name, true})
			}
		}
	}
	// Longest first, so that a secret inside another does not leave the rest of that one showing.
	slices.SortStableFunc(forms, func(a, b hiddenValue) int { return cmp.Compare(len(b.value), len(a.value)) })
	pairs := make([]string, 0, 2*len(forms))
	for _, form := range forms {
		pairs = append(pairs, form.value, d.add(form))
	}
	replace := strings.NewReplacer(pairs...).Replace
	return func(text string) string { return MapLiterals(text, replace) }
}
