package config

import (
	"cmp"
	"path/filepath"
	"strings"
	"time"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/lazyregexp"
)

// steps declares the steps of a journey or of a list of shared steps.
func (o *object) steps(example string) value {
	return o.need("steps", mappings|reused, "In order. Each is an HTTP step, a step with one protocol's key, or use.", example)
}

func readStep(v value) checks.Step {
	var step checks.Step
	if v.isText() {
		v.spoilf("a step is a mapping; write - url: followed by the URL")
	}
	v.object("a step", func(o *object) {
		step = readRequest(o, withBrowser)
		readDeclaration(o, &step)
		// A step with use has been replaced by now. Its keys belong in the schema, and use among those that an error lists.
		o.describeAlso(func(o *object) { readUse(o) })
		o.known = append(o.known, "use")
		if verify := o.member("verify"); verify.present() {
			o.known = append(o.known, "verify")
			verify.problemf("verify goes under dry_run, beside its proof; indent it")
		}
		spoilIfMisspelt(o, step)
	})
	return step
}

// readVerify is nil if the key is absent.
func readVerify(v value) *checks.Step {
	if !v.present() {
		return nil
	}
	if !v.isMapping() {
		v.spoilf(`verify is one step, such as verify: {url: "/orders?customer=probe", expect: size(json.orders) == 0}`)
	}
	if use := v.member("use"); use.present() {
		use.problemf("verify cannot use shared steps; write its one step here, or share it with a YAML anchor")
		v.spoiled[v.node] = true
	}
	if v.spoiled[v.node] {
		return nil
	}
	var step checks.Step
	v.object("verify", func(o *object) {
		step = readRequest(o, protocols)
		// The compiler says why these are refused. They are not offered among the keys.
		if o.member("read_only").present() || o.member("dry_run").present() || o.member("undone_by").present() {
			readDeclaration(o, &step)
		}
		spoilIfMisspelt(o, step)
	})
	return &step
}

// readRequest reads all of a step but its declaration.
func readRequest(o *object, protocols []protocolKey) checks.Step {
	method := o.get("method", scalar, "All but GET, HEAD and OPTIONS need dry_run, read_only or undone_by.",
		"GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS")
	step := checks.Step{
		Name:        o.get("name", scalar, "The default is step N.").name(),
		Protocol:    readProtocol(o, protocols),
		Method:      method.text(),
		URL:         o.get("url", scalar, "A full URL, or a path under base_url.").template(),
		Query:       o.get("query", dictionary, "Query parameters.").parameters(),
		Headers:     o.get("headers", dictionary, "Headers, or gRPC metadata.").parameters(),
		Auth:        readAuth(o),
		NoRedirects: !o.get("follow_redirects", scalar, "The default is true.", "false").boolean(true),
	}
	if url := o.lookUp("url"); url.isText() && strings.HasPrefix(strings.ToLower(url.node.Value), "icmp://") {
		url.spoilf("a ping is a step of its own; in place of url, write ping: {host: gateway.example.com}")
	}
	readBody(o, &step)
	readExpectations(o, &step)
	return step
}

func readBody(o *object, step *checks.Step) {
	step.JSON = o.get("json", anything, "A body, sent as JSON.").jsonDocument()
	step.Form = o.get("form", dictionary, "A body, sent as a form.").parameters()
	step.Body = o.get("body", scalar, "A body, sent as it is.").template()
	step.Multipart = o.get("multipart", dictionary,
		"A multipart form. An upload is {file} or {filename, content}, with an optional content_type.").parts()
}

func readExpectations(o *object, step *checks.Step) {
	step.Status = o.get("status", scalars, "The acceptable statuses. The default is 2xx.", "200", "3xx", "any").statuses()
	step.JSONSchema = o.get("json_schema", anything, "A JSON Schema that the body must meet, in place or from ${file:…}.").jsonSchema()
	step.Expect = each(o.get("expect", scalars, "CEL conditions that must all be true.", "json.price > 0"), value.template)
	step.Capture = o.get("capture", dictionary, "Names and CEL expressions, for later steps to read from vars.").fields()
	o.get("poll", mapping, "Repeats a step that cannot write.").object("poll", func(o *object) {
		step.Poll = &checks.Poll{
			Until: o.get("until", scalar|required, "A CEL condition.").template(),
			Every: o.get("every", scalar, "The pause between tries.", "1s").duration(0, time.Millisecond),
		}
	})
}

// readDeclaration reads a step's claim to write nothing, or to leave nothing behind.
func readDeclaration(o *object, step *checks.Step) {
	step.ReadOnly = o.get("read_only", scalar, "Why this writes nothing, in words.").text()
	dryRun := o.get("dry_run", mapping, "A marker that tells the server not to write, and a proof that it did not.")
	if dryRun.present() {
		step.DryRun = readDryRun(dryRun)
	}
	step.UndoneBy = o.get("undone_by", scalar, "The cleanup step that undoes this write. It needs safety.allow_undo.").name()
	step.Proof = o.get("proof", scalar, "On a cleanup step: true only if nothing is left.", "json.items == 0").template()
}

// spoilIfMisspelt holds back the error that a step has no url, if an unknown key may be a misspelt url or protocol.
func spoilIfMisspelt(o *object, step checks.Step) {
	if step.URL == "" && step.Protocol == nil && o.hasUnknown() {
		o.spoiled[o.node] = true
	}
}

var statusClass = lazyregexp.New(`^[2-5]xx$`)

// statuses expands a class, such as 3xx, and any. It is nil for the default.
func (v value) statuses() []int {
	var all []int
	items := v.list()
	for _, item := range items {
		if len(items) == 1 && item.word() == "2xx" {
			return nil
		}
		first, last := item.statusRange()
		for status := first; status <= last; status++ {
			all = append(all, status)
		}
	}
	return all
}

func (v value) statusRange() (first, last int) {
	word := v.word()
	if word == "any" {
		return 200, 599
	}
	if statusClass.MatchString(word) {
		first = 100 * int(word[0]-'0')
		return first, first + 99
	}
	status := v.integer(200, 200, 599)
	return status, status
}

// jsonSchema takes a schema written in place, or JSON text such as ${file:…} gives.
func (v value) jsonSchema() checks.Text {
	if !v.present() || v.isText() {
		return checks.Text(v.text())
	}
	return v.jsonValue()
}

var curlUpload = lazyregexp.New(`^@[\w./-]+\.\w+$`)

func (v value) parts() []checks.Part {
	var parts []checks.Part
	for _, e := range v.entries() {
		for _, item := range e.list() {
			part := checks.Part{Name: e.key}
			if item.isText() {
				if curlUpload.MatchString(item.node.Value) {
					item.problemf("an upload is written {file: %s}; to send this text, write {content: %s}",
						item.node.Value[1:], item.typed())
				}
				part.Content = item.template()
			} else {
				item.object("a part", func(o *object) { readPart(o, &part) })
			}
			parts = append(parts, part)
		}
	}
	return parts
}

func readPart(o *object, part *checks.Part) {
	content := o.get("content", scalar, "The text to send.")
	file := o.get("file", scalar, "Instead of content: the path of a file.")
	o.oneOf(content, file)
	part.Content = content.template()
	part.Filename = o.get("filename", scalar, "The default is the name of file.").name()
	part.ContentType = o.get("content_type", scalar, "Its media type.").name()
	if file.present() {
		part.Content = checks.Insert("", string(file.fileContent()))
		part.Filename = cmp.Or(part.Filename, filepath.Base(file.text()))
	}
}

// fileContent reads the file at a path byte for byte, which ${file:…} does not.
func (v value) fileContent() []byte {
	if !v.present() {
		return nil
	}
	if strings.HasPrefix(v.node.Value, "${file:") {
		v.spoilf("%s is the path of a file; leave out the ${file:…}", v.key)
		return nil
	}
	content, err := v.include(v.text())
	if err != nil {
		v.spoilf("cannot read %s: %v", v.key, err)
	}
	return content
}

func readDryRun(v value) *checks.DryRun {
	dryRun := &checks.DryRun{}
	if v.isText() {
		v.spoilf(`dry_run needs a marker and a proof, such as dry_run: {header: {X-Dry-Run: "true"}, proof: json.dry_run == true}`)
	}
	v.object("dry_run", func(o *object) {
		dryRun.Header = o.get("header", dictionary, "A marker.").fields()
		dryRun.Query = o.get("query", dictionary, "A marker.").fields()
		dryRun.Form = o.get("form", dictionary, "A marker.").fields()
		dryRun.JSON = o.get("json", dictionary, "A marker, merged into the body.").jsonDocument()
		dryRun.Proof = o.get("proof", scalar|required, "True only if the server wrote nothing.", "json.dry_run == true").template()
		dryRun.Verify = readVerify(o.get("verify", mapping, "Runs before each dry run. A false expect means that something was written."))
	})
	return dryRun
}
