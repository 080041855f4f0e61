// Package mail hands messages to an SMTP relay, for the email notifier and for the status page's subscribers.
package mail

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"net"
	netmail "net/mail"
	"strings"
	"time"

	gomail "github.com/wneessen/go-mail"
	"github.com/wneessen/go-mail/smtp"

	"github.com/probe/probe/internal/host"
)

// Encryption says how a connection to the relay is protected.
type Encryption string

// The kinds of encryption. None of them falls back on another.
const (
	StartTLS    Encryption = "starttls"
	ImplicitTLS Encryption = "implicit"
	NoTLS       Encryption = "off"
)

// Server is a relay, and the address that probe sends from. Values can be compared with ==.
type Server struct {
	Host           string
	Port           int
	User, Password string
	From           netmail.Address
	Encryption     Encryption
	// CA is PEM certificates to trust instead of the system's.
	CA string
}

const (
	dialTimeout = 5 * time.Second
	// stepTimeout bounds the greeting and sign-in, and then each message, if the context allows longer.
	stepTimeout = time.Minute
	quitTimeout = time.Second
)

// Domain is the part of the From address after the @.
func (s Server) Domain() string { return s.From.Address[strings.LastIndex(s.From.Address, "@")+1:] }

// Connection is an open session with the relay, for one goroutine.
type Connection struct {
	server  Server
	client  *gomail.Client
	session *smtp.Client
	// socket is held here because go-mail neither watches a context after dialling, nor closes it if the sign-in fails.
	socket net.Conn
}

// Send delivers one message on a connection of its own. Its error is an [*Error].
func (s Server) Send(ctx context.Context, message *gomail.Msg) error {
	connection, err := s.Connect(ctx)
	if err != nil {
		return err
	}
	defer connection.Close()
	return connection.Send(ctx, message)
}

// Connect opens a session and signs in. Its error is an [*Error]. Close the session when done.
func (s Server) Connect(ctx context.Context) (*Connection, error) {
	c := &Connection{server: s}
	stopWatching := func() bool { return false }
	dial := func(dialing context.Context, network, address string) (net.Conn, error) {
		socket, err := host.Dial(dialing, &net.Dialer{Timeout: dialTimeout}, network, address)
		if err != nil {
			return nil, err
		}
		c.socket = socket
		stopWatching = context.AfterFunc(ctx, c.hangUp)
		if s.Encryption == ImplicitTLS {
			return tls.Client(socket, s.tlsConfig()), nil
		}
		return socket, nil
	}

	var err error
	c.client, err = gomail.NewClient(s.Host, append(s.options(), gomail.WithDialContextFunc(dial))...)
	if err == nil {
		c.session, err = c.client.DialToSMTPClientWithContext(ctx)
	}
	stopWatching()
	if err != nil {
		c.hangUp()
		return nil, s.connectError(ctx, err)
	}
	return c, nil
}

func (s Server) options() []gomail.Option {
	policy := gomail.NoTLS
	if s.Encryption == StartTLS {
		policy = gomail.TLSMandatory
	}
	options := []gomail.Option{
		gomail.WithPort(s.Port),
		gomail.WithTimeout(stepTimeout),
		gomail.WithTLSPolicy(policy),
		gomail.WithTLSConfig(s.tlsConfig()),
		// Relays refuse a bare name, which is all that a container has.
		gomail.WithHELO(s.Domain()),
		// Each would cost a round trip for every message.
		gomail.WithoutNoop(),
		gomail.WithoutRset(),
	}
	if s.User != "" {
		// Relays offer stronger mechanisms that then fail for most accounts, so the plain ones go first, inside TLS.
		signIn := gomail.WithOpportunisticSMTPAuth(gomail.SMTPAuthPlain, gomail.SMTPAuthLogin)
		options = append(options, signIn, gomail.WithUsername(s.User), gomail.WithPassword(s.Password))
	}
	return options
}

func (s Server) tlsConfig() *tls.Config {
	config := &tls.Config{ServerName: s.Host, MinVersion: tls.VersionTLS12}
	if s.CA != "" {
		config.RootCAs = x509.NewCertPool()
		config.RootCAs.AppendCertsFromPEM([]byte(s.CA)) // the config's reader has checked it
	}
	return config
}

// Send delivers a message, which should have one recipient, since one that is refused stops it for all.
// Its error is an [*Error]. After one that is the [Relay]'s fault, close the connection.
func (c *Connection) Send(ctx context.Context, message *gomail.Msg) error {
	stopWatching := context.AfterFunc(ctx, c.hangUp)
	defer stopWatching()
	if err := c.client.SendWithSMTPClient(c.session, message); err != nil {
		return c.server.sendError(ctx, err)
	}
	return nil
}

// Close ends the session.
func (c *Connection) Close() {
	impatience := time.AfterFunc(quitTimeout, c.hangUp)
	defer impatience.Stop()
	_ = c.client.CloseWithSMTPClient(c.session) // what the relay has accepted is its to deliver, whatever it says now
	c.hangUp()
}

func (c *Connection) hangUp() {
	if c.socket != nil {
		_ = c.socket.Close() // it may be closed already
	}
}
