package httpstep

import (
	"bytes"
	"cmp"
	"mime/multipart"
	"net/textproto"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/probe/probe/checks/internal/expr"
	"github.com/probe/probe/checks/internal/guard"
	"github.com/probe/probe/checks/internal/step"
)

func (t *Template) compileMultipart(c *step.Compiler, at step.Path, parts []step.Part) {
	if t.FixedHeader().Get("Content-Type") != "" {
		c.Problemf(at, "probe sets the Content-Type of a multipart form itself, with its boundary; remove that header")
	}
	t.parts = []textproto.MIMEHeader{}
	for _, p := range parts {
		labels := p.Name + p.Filename + p.ContentType
		if !httpguts.ValidHeaderFieldValue(labels) || expr.Text(labels).HasTemplate() {
			c.Problemf(at.To(p.Name), "a part's name, filename and content_type are written out, each on one line")
		}
		t.addFormField(c, at.To(p.Name), step.Field{Name: p.Name, Value: p.Content})
		t.parts = append(t.parts, headerOf(p))
	}
}

func headerOf(p step.Part) textproto.MIMEHeader {
	header := textproto.MIMEHeader{}
	header.Set("Content-Disposition", `form-data; name="`+strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(p.Name)+`"`)
	if p.Filename != "" {
		header.Set("Content-Disposition", multipart.FileContentDisposition(p.Name, p.Filename))
		p.ContentType = cmp.Or(p.ContentType, "application/octet-stream")
	}
	if p.ContentType != "" {
		header.Set("Content-Type", p.ContentType)
	}
	return header
}

// encodeMultipart gives each field its header. The fields after the step's own are a dry run's markers.
func (t *Template) encodeMultipart(fields []guard.Pair) (body []byte, contentType string) {
	var out bytes.Buffer
	w := multipart.NewWriter(&out)
	for i, f := range fields {
		header := headerOf(step.Part{Name: f.Name})
		if i < len(t.parts) {
			header = t.parts[i]
		}
		part, _ := w.CreatePart(header) // a buffer takes whatever is written to it
		_, _ = part.Write([]byte(f.Value))
	}
	_ = w.Close()
	return out.Bytes(), w.FormDataContentType()
}
