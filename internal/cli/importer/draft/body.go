package draft

import (
	"encoding/json"
	"errors"
	"io"
	"mime"
	"mime/multipart"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/lazyregexp"
)

const (
	jsonType = "application/json"
	formType = "application/x-www-form-urlencoded"
	// LargestBody is the most that a step gets written into it.
	LargestBody = 1 << 20
	mostFields  = 2000
)

var encodedPairs = lazyregexp.New(`^[^\s"<{&=]+=[^\s"]*$`)

// SetBody writes the body as json, form or multipart if that says the same, and as raw text if not. The headers come first.
func (s *Step) SetBody(body string) {
	contentType, _ := s.Header("Content-Type")
	mediaType, parameters, _ := mime.ParseMediaType(contentType)
	switch {
	case body == "":
	case len(body) > LargestBody:
		s.bodyFromFile("is larger than 1 MiB")
	case mediaType == "multipart/form-data" && s.setMultipart(body, parameters["boundary"]):
		s.RemoveHeader("Content-Type")
	case !utf8.ValidString(body):
		s.bodyFromFile("is not UTF-8 text")
	case strings.HasSuffix(mediaType, "json") && s.setJSON(body), mediaType == formType && s.setForm(body):
		s.given = body
		if contentType == jsonType || contentType == formType {
			s.RemoveHeader("Content-Type")
		}
	default:
		s.Raw = body
	}
}

func (s *Step) bodyFromFile(why string) {
	s.Raw = refer(variableKind, "file:body.bin")
	s.Notef("the body %s, and is left out; save it as body.bin beside the config", why)
}

func (s *Step) setJSON(body string) bool {
	const deepest = 40 // a config may nest 64 deep
	tree, err := ParseJSON(body, deepest)
	if err != nil || tree.Kind != config.TreeMapping && tree.Kind != config.TreeList || !fitsYAML(tree) {
		return false
	}
	s.JSON = tree
	return true
}

// fitsYAML reports whether the loader would turn the tree back into the same JSON.
func fitsYAML(t *config.Tree) bool {
	if t.Kind == config.TreeBare && isNumber(t.Value) {
		_, err := strconv.ParseFloat(t.Value, 64)
		return err == nil
	}
	seen := map[string]bool{}
	for _, child := range t.Children {
		if t.Kind == config.TreeMapping && (seen[child.Key] || len(seen) == mostFields || !isPlainKey(child.Key)) || !fitsYAML(child) {
			return false
		}
		seen[child.Key] = true
	}
	return true
}

// isPlainKey reports whether a name can be a key, where nothing is substituted.
func isPlainKey(name string) bool {
	return !HasReference(name) && !strings.Contains(name, "{{") && utf8.ValidString(name) && !hasToken(name)
}

// ParseJSON keeps the order of keys and the spelling of numbers.
func ParseJSON(text string, deepest int) (*config.Tree, error) {
	if !json.Valid([]byte(text)) {
		return nil, errors.New("it is not JSON")
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	return readJSON(decoder, deepest)
}

func readJSON(decoder *json.Decoder, levels int) (*config.Tree, error) {
	token, err := decoder.Token()
	if err != nil {
		return nil, err
	}
	switch token := token.(type) {
	case string:
		return Text("", token), nil
	case json.Number:
		return Bare("", string(token)), nil
	case bool:
		return Bare("", strconv.FormatBool(token)), nil
	case nil:
		return Bare("", "null"), nil
	}
	if levels == 0 {
		return nil, errors.New("it is nested too deeply")
	}
	t := &config.Tree{Kind: config.TreeList}
	if token == json.Delim('{') {
		t.Kind = config.TreeMapping
	}
	for decoder.More() {
		var key json.Token
		if t.Kind == config.TreeMapping {
			key, _ = decoder.Token() // the text is valid
		}
		child, err := readJSON(decoder, levels-1)
		if err != nil {
			return nil, err
		}
		child.Key, _ = key.(string)
		t.Children = append(t.Children, child)
	}
	_, err = decoder.Token()
	return t, err
}

func (s *Step) setForm(body string) bool {
	var form []Field
	for pair := range strings.SplitSeq(body, "&") {
		rawName, rawValue, found := strings.Cut(pair, "=")
		name, nameErr := url.QueryUnescape(rawName)
		value, valueErr := url.QueryUnescape(rawValue)
		if !found || nameErr != nil || valueErr != nil || name == "" || strings.ContainsAny(rawName, "{<\" \n") ||
			!isPlainKey(name) || !utf8.ValidString(value) || len(form) == mostFields {
			return false
		}
		// A mapping would gather a name's values in one place, and some servers read fields by their order.
		if slices.ContainsFunc(form, func(f Field) bool { return f.Name == name }) && form[len(form)-1].Name != name {
			return false
		}
		form = append(form, Field{name, AsVariables(value)})
	}
	s.Form = form
	return true
}

func (s *Step) setMultipart(body, boundary string) bool {
	var parts []Part
	hasOwnHeaders := false
	for reader := multipart.NewReader(strings.NewReader(body), boundary); ; {
		part, err := reader.NextRawPart()
		if err == io.EOF && len(parts) > 0 { //nolint:errorlint // a wrapped EOF is a body that was cut short
			return s.setRecordedParts(parts, hasOwnHeaders, utf8.ValidString(body))
		} else if err != nil || part.FormName() == "" {
			return false
		}
		content, err := io.ReadAll(part)
		if err != nil {
			return false
		}
		for name := range part.Header {
			hasOwnHeaders = hasOwnHeaders || name != "Content-Disposition" && name != "Content-Type"
		}
		parts = append(parts, Part{
			Name:        part.FormName(),
			Value:       string(content),
			Filename:    part.FileName(),
			ContentType: part.Header.Get("Content-Type"),
		})
	}
}

// setRecordedParts reports false if the parts would be sent otherwise than in the body, and the body can be sent as text.
func (s *Step) setRecordedParts(parts []Part, hasOwnHeaders, isText bool) bool {
	trial := &Step{}
	trial.SetParts(parts)
	if hasOwnHeaders {
		trial.Losef("of the headers of the multipart fields, only the name, filename and type are carried over")
	}
	lacksFile := slices.ContainsFunc(parts, func(p Part) bool { return p.Value == "" && p.Filename != "" })
	if trial.hasLost() && isText && !lacksFile {
		return false
	}
	s.Multipart = trial.Multipart
	s.Add(trial.Notes...)
	return true
}

// SetParts makes the body a multipart form.
func (s *Step) SetParts(parts []Part) {
	seen := map[string]bool{}
	for _, p := range parts {
		switch {
		case len(s.Multipart) == mostFields:
			s.Losef("multipart fields after the first %d are left out", mostFields)
			return
		case p.Name == "" || !isPlainKey(p.Name) || !IsName(p.Name) || !IsName(p.Filename) || !IsName(p.ContentType):
			s.Losef("a multipart field is left out: its name or type is not plain text")
			continue
		case p.Path != "":
			s.Notef("%s was not read; probe reads it with the config, from the config's folder", p.Path)
		case !utf8.ValidString(p.Value) || p.Value == "" && p.Filename != "":
			p.Value = ""
			s.Losef(`the content of the multipart field %s is missing or not text; name a file that has it, as file: PATH`, p.Name)
		}
		if seen[p.Name] && s.Multipart[len(s.Multipart)-1].Name != p.Name {
			s.Losef("the order of the multipart fields is not kept: those named %s are sent together", p.Name)
		}
		seen[p.Name] = true
		s.Multipart = append(s.Multipart, p)
	}
}
