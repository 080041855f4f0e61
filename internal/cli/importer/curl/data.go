package curl

import (
	"cmp"
	"path"
	"strings"

	"github.com/probe/probe/internal/cli/importer/draft"
	"github.com/probe/probe/internal/lazyregexp"
)

func (t *transfer) applyToBody(o option) bool {
	file, isFile := strings.CutPrefix(o.value, "@")
	switch o.name {
	case "data", "data-ascii":
		if isFile {
			o.value = strings.NewReplacer("\r", "", "\n", "").Replace(t.content(file))
			if file != "-" {
				t.Notef("curl would remove the line breaks inside that file; probe sends them")
			}
		}
		t.addData(o.value, "&")
	case "data-binary", "json":
		if isFile {
			o.value = t.content(file)
		}
		if o.name == "json" {
			t.isJSON = true
			t.addData(o.value, "")
		} else {
			t.addData(o.value, "&")
		}
	case "data-raw":
		t.addData(o.value, "&")
	case "data-urlencode":
		t.addData(t.urlEncoded(o.value), "&")
	case "form":
		t.addPart(o.value)
	case "form-string":
		name, value, _ := strings.Cut(o.value, "=")
		t.parts = append(t.parts, draft.Part{Name: name, Value: value})
	case "upload-file":
		t.upload = o.value
	default:
		return false
	}
	return true
}

func (t *transfer) addData(text, separator string) {
	if t.data.Len() > 0 {
		t.data.WriteString(separator)
	}
	t.data.WriteString(text)
	t.hasData = true
}

// content stands for a file, which is not read, or for the standard input, which can be read once.
func (t *transfer) content(file string) string {
	switch c := t.command; {
	case file != "-":
		return draft.File(file, &t.Notes)
	case c.inputFile != "":
		return draft.File(c.inputFile, &t.Notes)
	case c.hasInput:
		input := c.input
		c.input = ""
		return input
	}
	t.Notef("curl would read its standard input; put that text in CURL_INPUT")
	return draft.Variable("CURL_INPUT")
}

// urlEncoded reads content, =content, name=content, @file or name@file.
func (t *transfer) urlEncoded(argument string) string {
	name, value, found := strings.Cut(argument, "=")
	if !found {
		name, value, found = strings.Cut(argument, "@")
		if found {
			value = t.content(value)
		} else {
			name = ""
			value = argument
		}
	}
	if name == "" {
		return draft.QueryEscape(value)
	}
	return name + "=" + draft.QueryEscape(value)
}

var (
	partValue     = lazyregexp.New(`(?s)^([@<]?)(?:"((?:\\.|[^"\\])*)"|([^;]*))`)
	partAttribute = lazyregexp.New(`;\s*(\w+)=(?:"((?:\\.|[^"\\])*)"|([^;]*))`)
	unquotePart   = strings.NewReplacer(`\"`, `"`, `\\`, `\`).Replace
	// typesByExtension are those that curl guesses.
	typesByExtension = map[string]string{
		".gif": "image/gif", ".jpg": "image/jpeg", ".jpeg": "image/jpeg", ".png": "image/png", ".svg": "image/svg+xml",
		".txt": "text/plain", ".htm": "text/html", ".html": "text/html", ".pdf": "application/pdf", ".xml": "application/xml",
	}
)

// addPart reads name=text, name=@file or name=<file, each with attributes such as ;type=text/plain.
func (t *transfer) addPart(argument string) {
	name, rest, _ := strings.Cut(argument, "=")
	m := partValue.FindStringSubmatch(rest)
	part := draft.Part{Name: name, Value: unquotePart(m[2]) + strings.TrimSpace(m[3])}
	if m[1] == "@" {
		part.Filename = path.Base(part.Value)
	}
	if m[1] == "@" && part.Value != "-" {
		part.Path = part.Value
		part.Value = ""
	} else if m[1] != "" {
		part.Value = t.content(part.Value)
	}
	attributes := rest[len(m[0]):]
	for _, attribute := range partAttribute.FindAllStringSubmatch(attributes, -1) {
		value := unquotePart(attribute[2]) + attribute[3]
		switch attribute[1] {
		case "type":
			part.ContentType = value
		case "filename":
			part.Filename = value
		default:
			continue
		}
		attributes = strings.Replace(attributes, attribute[0], "", 1)
	}
	if attributes != "" {
		t.Losef("of the multipart field %s, what follows a ; is left out, but for its type and filename", name)
	}
	if m[1] == "@" {
		part.ContentType = cmp.Or(part.ContentType, typesByExtension[strings.ToLower(path.Ext(part.Filename))], "application/octet-stream")
	}
	t.parts = append(t.parts, part)
}

func (t *transfer) setBody(step *draft.Step) {
	if t.hasData && len(t.parts) > 0 || t.upload != "" && (t.hasData || len(t.parts) > 0) {
		step.Losef("the command has more than one kind of body, which curl refuses; only one is kept")
	}
	switch {
	case len(t.parts) > 0:
		step.RemoveHeader("Content-Type")
		step.SetParts(t.parts)
	case t.hasData:
		step.SetBody(t.data.String())
	case t.upload != "":
		step.SetBody(t.content(t.upload))
		step.Add(t.Notes...)
	}
}
