// Package smtptest is a stand-in for an SMTP relay, which can be told to refuse things.
package smtptest

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"encoding/pem"
	"net"
	"net/http/httptest"
	netmail "net/mail"
	"net/textproto"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/probe/probe/internal/mail"
)

// Options says how the relay behaves. The zero value takes all mail, in the clear.
type Options struct {
	Encryption mail.Encryption
	// User and Password, if set, must be given with AUTH PLAIN.
	User, Password string
	// Refuse, if set, may give a reply such as "550 5.1.1 no such user", or "" to accept. It is asked at MAIL with the
	// sender, and at RCPT and after DATA with the recipient. It may block, and is called from many goroutines.
	Refuse func(command, address string) string
}

// Relay is a running stand-in.
type Relay struct {
	// Server has all that a client needs to send to the relay.
	Server mail.Server

	options Options
	tls     *tls.Config

	mu    sync.Mutex
	mails []Mail
}

// Start listens on loopback until the test ends.
func Start(t testing.TB, options Options) *Relay {
	t.Helper()
	listener, err := (&net.ListenConfig{}).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	r := &Relay{options: options, Server: mail.Server{
		Host: "127.0.0.1", Port: listener.Addr().(*net.TCPAddr).Port, User: options.User, Password: options.Password,
		From: netmail.Address{Name: "probe", Address: "probe@example.com"}, Encryption: cmp.Or(options.Encryption, mail.NoTLS),
	}}
	if r.Server.Encryption != mail.NoTLS {
		lender := httptest.NewTLSServer(nil) // for its certificate
		lender.Close()
		r.tls = &tls.Config{Certificates: lender.TLS.Certificates, MinVersion: tls.VersionTLS12}
		r.Server.CA = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}))
	}

	var running sync.WaitGroup
	running.Go(func() {
		for {
			socket, err := listener.Accept()
			if err != nil {
				return
			}
			running.Go(func() { r.serve(t.Context(), socket) })
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		running.Wait()
	})
	return r
}

// InMemory returns a relay without TLS that is reached by [Relay.Dial], for a test in virtual time.
func InMemory(options Options) *Relay { return &Relay{options: options} }

// Dial returns a connection to the relay, which lasts until it is closed or ctx ends.
func (r *Relay) Dial(ctx context.Context) net.Conn {
	client, server := net.Pipe()
	go r.serve(ctx, server)
	return client
}

// Mails lists what the relay has accepted, oldest first.
func (r *Relay) Mails() []Mail {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.mails)
}

func (r *Relay) serve(ctx context.Context, socket net.Conn) {
	hangUp := func() { _ = socket.Close() }
	defer hangUp()
	defer context.AfterFunc(ctx, hangUp)()
	s := session{Relay: r, socket: socket, text: textproto.NewConn(socket)}
	if r.options.Encryption == mail.ImplicitTLS {
		s.encrypt()
	}
	s.say("220 stand-in ready")
	for {
		line, err := s.text.ReadLine()
		if err != nil {
			return
		}
		command, argument, _ := strings.Cut(line, " ")
		s.take(strings.ToUpper(command), argument)
	}
}

type session struct {
	*Relay
	socket              net.Conn
	text                *textproto.Conn
	encrypted, signedIn bool
	recipient           string
}

func (s *session) say(reply string) { _ = s.text.PrintfLine("%s", reply) } // the next read fails too

func (s *session) encrypt() {
	s.text = textproto.NewConn(tls.Server(s.socket, s.tls))
	s.encrypted = true
}

func (s *session) take(command, argument string) {
	_, address, _ := strings.Cut(argument, "<")
	address, _, _ = strings.Cut(address, ">")
	switch command {
	case "EHLO":
		s.say("250-stand-in")
		if s.options.Encryption == mail.StartTLS && !s.encrypted {
			s.say("250-STARTTLS")
		}
		s.say("250-AUTH PLAIN")
		s.say("250 ENHANCEDSTATUSCODES")
	case "STARTTLS":
		s.say("220 go ahead")
		s.encrypt()
	case "AUTH":
		s.signIn(argument)
	case "MAIL":
		if s.options.User != "" && !s.signedIn {
			s.say("530 5.7.0 sign in first")
			return
		}
		s.say(cmp.Or(s.refusal(command, address), "250 ok"))
	case "RCPT":
		s.recipient = address
		s.say(cmp.Or(s.refusal(command, address), "250 ok"))
	case "DATA":
		s.receive()
	case "QUIT":
		s.say("221 bye")
	default:
		s.say("250 ok")
	}
}

// signIn repeats wrong credentials, as some relays do.
func (s *session) signIn(argument string) {
	right := base64.StdEncoding.EncodeToString([]byte("\x00" + s.options.User + "\x00" + s.options.Password))
	s.signedIn = argument == "PLAIN "+right
	if s.signedIn {
		s.say("235 2.7.0 welcome")
		return
	}
	s.say("535 5.7.8 wrong credentials: " + argument)
}

func (s *session) receive() {
	s.say("354 go ahead")
	raw, err := s.text.ReadDotBytes()
	if err != nil {
		return
	}
	if refusal := s.refusal("DATA", s.recipient); refusal != "" {
		s.say(refusal)
		return
	}
	received, err := parse(s.recipient, raw)
	if err != nil {
		s.say("554 5.6.0 " + err.Error())
		return
	}
	s.mu.Lock()
	s.mails = append(s.mails, received)
	s.mu.Unlock()
	s.say("250 queued")
}

func (s *session) refusal(command, address string) string {
	if s.options.Refuse == nil {
		return ""
	}
	return s.options.Refuse(command, address)
}
