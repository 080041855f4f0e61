package config

import (
	netmail "net/mail"
	"strings"

	"github.com/probe/probe/internal/formats/certpem"
	"github.com/probe/probe/internal/host/loopback"
	"github.com/probe/probe/internal/mail"
)

const (
	submissionPort  = 587
	implicitTLSPort = 465
)

// readMailServer reads the keys that the email notifier and the status page's subscriptions share.
func readMailServer(o *object) mail.Server {
	host := o.need("host", scalar, "The SMTP relay.", "smtp.example.com")
	user := o.get("user", scalar, "To sign in to the relay.")
	password := o.get("password", scalar, "With user.", "${SMTP_PASSWORD}")
	encryption := o.get("tls", scalar, "The default follows from host and port.", "starttls", "implicit", "off")
	ca := o.get("ca", scalar, "PEM certificates to trust instead of the system's.", "${file:ca.pem}")
	server := mail.Server{
		Host:     host.name(),
		Port:     o.get("port", scalar, "The relay's port.", "587").integer(submissionPort, 1, 65535),
		User:     user.name(),
		Password: password.secret(),
		From:     o.need("from", scalar, "The sender.", `"probe <probe@example.com>"`).mailAddress(),
		CA:       ca.text(),
	}
	server.Encryption = readEncryption(encryption, server)

	if strings.ContainsAny(server.Host, "/@ ") || strings.Count(server.Host, ":") == 1 {
		host.problemf("host is a name alone, such as smtp.example.com; the port goes in port")
	}
	if strings.Count(server.Host, ":") > 1 {
		host.problemf("host is a name or an IPv4 address; give the IPv6 address a name")
	}
	if user.present() {
		o.reportIfMissing(password, `"${SMTP_PASSWORD}"`)
	} else if password.present() {
		o.reportIfMissing(user, "probe")
	}
	if user.present() && server.Encryption == mail.NoTLS && !loopback.Is(server.Host) {
		encryption.problemf("with tls: off the password would be sent in the clear; remove tls, or remove user and password")
	}
	if ca.present() {
		if _, err := certpem.Pool(server.CA, "ca.pem"); err != nil {
			ca.problemf("%v", err)
		}
	}
	return server
}

func readEncryption(v value, server mail.Server) mail.Encryption {
	switch {
	case v.isOff():
		return mail.NoTLS
	case v.present() && !v.isOn():
		return choice(v, mail.StartTLS, mail.StartTLS, mail.ImplicitTLS, mail.NoTLS)
	case server.Port == implicitTLSPort:
		return mail.ImplicitTLS
	case !v.present() && server.CA == "" && loopback.Is(server.Host):
		return mail.NoTLS
	}
	return mail.StartTLS
}

// mailAddress reads one address, with or without a name.
func (v value) mailAddress() netmail.Address {
	text := v.name()
	if text == "" {
		return netmail.Address{}
	}
	address, err := netmail.ParseAddress(text)
	if err != nil {
		v.spoilf(`%s must be one address, such as probe@example.com or "probe <probe@example.com>", not %s`, v.key, v.typed())
		return netmail.Address{}
	}
	return *address
}
