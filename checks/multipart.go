package checks

import (
	"bytes"
	"cmp"
	"mime/multipart"
	"net/textproto"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// Part is one field of a multipart form. With a Filename it is an upload.
type Part struct {
	Name, Filename string
	// ContentType defaults to application/octet-stream for an upload, and to none otherwise.
	ContentType string
	Content     Text
}

func (c *compiler) compileMultipart(at path, s *httpStep, parts []Part) {
	if s.fixedHeader().Get("Content-Type") != "" {
		c.problemf(at, "probe sets the Content-Type of a multipart form itself, with its boundary; remove that header")
	}
	s.parts = []textproto.MIMEHeader{}
	for _, p := range parts {
		if !httpguts.ValidHeaderFieldValue(p.Name+p.Filename+p.ContentType) || Text(p.Name+p.Filename+p.ContentType).hasTemplate() {
			c.problemf(at.to(p.Name), "a part's name, filename and content_type are written out, each on one line")
		}
		c.compileFormField(at.to(p.Name), s, Field{p.Name, p.Content})
		s.parts = append(s.parts, p.header())
	}
}

func (p Part) header() textproto.MIMEHeader {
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

// encodeMultipart gives each field its header. Those beyond the headers are a dry run's markers.
func encodeMultipart(fields []pair, headers []textproto.MIMEHeader) (body []byte, contentType string) {
	var out bytes.Buffer
	w := multipart.NewWriter(&out)
	for i, f := range fields {
		header := Part{Name: f.name}.header()
		if i < len(headers) {
			header = headers[i]
		}
		part, _ := w.CreatePart(header) // a buffer takes whatever is written to it
		_, _ = part.Write([]byte(f.value))
	}
	_ = w.Close()
	return out.Bytes(), w.FormDataContentType()
}
