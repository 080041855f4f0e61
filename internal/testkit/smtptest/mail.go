package smtptest

import (
	"bytes"
	"errors"
	"io"
	"mime"
	"mime/multipart"
	"mime/quotedprintable"
	netmail "net/mail"
	"strings"
)

// Mail is a message as a reader's program decodes it.
type Mail struct {
	// To is the recipient on the envelope.
	To                  string
	Header              netmail.Header
	Subject, Text, HTML string
	Raw                 []byte
}

func parse(recipient string, raw []byte) (Mail, error) {
	message, err := netmail.ReadMessage(bytes.NewReader(raw))
	if err != nil {
		return Mail{}, err
	}
	m := Mail{To: recipient, Header: message.Header, Raw: raw}
	m.Subject, err = new(mime.WordDecoder).DecodeHeader(message.Header.Get("Subject"))
	if err != nil {
		return m, err
	}
	_, parameters, err := mime.ParseMediaType(message.Header.Get("Content-Type"))
	if err != nil {
		return m, err
	}
	if parameters["boundary"] == "" {
		text, err := io.ReadAll(quotedprintable.NewReader(message.Body))
		m.Text = string(text)
		return m, err
	}
	err = m.readParts(multipart.NewReader(message.Body, parameters["boundary"]))
	return m, err
}

func (m *Mail) readParts(parts *multipart.Reader) error {
	for {
		part, err := parts.NextPart()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		body, err := io.ReadAll(part)
		if err != nil {
			return err
		}
		if strings.HasPrefix(part.Header.Get("Content-Type"), "text/html") {
			m.HTML = string(body)
		} else {
			m.Text = string(body)
		}
	}
}
