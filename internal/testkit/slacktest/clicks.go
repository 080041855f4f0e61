package slacktest

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/gorilla/websocket"
)

// Click returns the interaction that Slack sends when sam presses the button with this label, or "" if there is none.
func (m Message) Click(label string) string {
	var blocks []block
	_ = json.Unmarshal([]byte(m.Blocks), &blocks) // it was checked when posted
	for _, b := range blocks {
		for _, raw := range b.Elements {
			var e button
			if json.Unmarshal(raw, &e) == nil && e.Text.Text == label {
				return fmt.Sprintf(`{"type":"block_actions","user":{"id":"U1","username":"sam","name":"sam"},
					"actions":[{"type":"button","block_id":%q,"action_id":%q,"value":%q}]}`, b.ID, e.ActionID, e.Value)
			}
		}
	}
	return ""
}

// SignedRequest is how Slack posts an interaction to an app's request URL.
func SignedRequest(address, interaction, secret string, at time.Time) (*http.Request, error) {
	return SignedForm(address, url.Values{"payload": {interaction}}, secret, at)
}

// Command is what Slack sends when sam types /probe and some text in a channel, such as [Channel].
func Command(channel, text string) url.Values {
	id := "C0ELSEWHERE"
	if channel == Channel {
		id = ChannelID
	}
	text = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(text)
	return url.Values{
		"command": {"/probe"}, "text": {text}, "user_id": {"U1"}, "user_name": {"sam"}, "channel_id": {id}, "channel_name": {channel[1:]},
	}
}

// SignedForm is how Slack posts a [Command] to an app's request URL.
func SignedForm(address string, form url.Values, secret string, at time.Time) (*http.Request, error) {
	body := form.Encode()
	timestamp := strconv.FormatInt(at.Unix(), 10)
	req, err := http.NewRequest(http.MethodPost, address, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte("v0:" + timestamp + ":" + body))
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	req.Header.Set("X-Slack-Request-Timestamp", timestamp)
	req.Header.Set("X-Slack-Signature", fmt.Sprintf("v0=%x", mac.Sum(nil)))
	return req, nil
}

type acknowledgement struct {
	EnvelopeID string          `json:"envelope_id"`
	Payload    json.RawMessage `json:"payload"`
}

func (s *Server) serveSocket(w http.ResponseWriter, r *http.Request) {
	socket, err := (&websocket.Upgrader{CheckOrigin: func(*http.Request) bool { return true }}).Upgrade(w, r, nil)
	if err != nil {
		return
	}
	defer func() { _ = socket.Close() }()
	s.mu.Lock()
	s.socket = socket
	_ = socket.WriteMessage(websocket.TextMessage, []byte(`{"type":"hello","num_connections":1}`))
	s.mu.Unlock()
	for {
		var ack acknowledgement
		if socket.ReadJSON(&ack) != nil {
			return
		}
		select {
		case s.acks <- ack:
		default:
		}
	}
}

// Connected reports whether an app is on Socket Mode.
func (s *Server) Connected() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.socket != nil
}

// Disconnect drops the Socket Mode connection, as Slack does every few hours.
func (s *Server) Disconnect() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.socket != nil {
		_ = s.socket.Close()
		s.socket = nil
	}
}

// SendOverSocket delivers an interaction, and waits the 3 s that Slack allows for its acknowledgement.
func (s *Server) SendOverSocket(interaction string) error {
	_, err := s.sendEnvelope("interactive", []byte(interaction))
	return err
}

// CommandOverSocket delivers a [Command], and returns the JSON of the app's reply.
func (s *Server) CommandOverSocket(command url.Values) (string, error) {
	fields := map[string]string{}
	for name := range command {
		fields[name] = command.Get(name)
	}
	payload, _ := json.Marshal(fields) // strings always encode
	return s.sendEnvelope("slash_commands", payload)
}

func (s *Server) sendEnvelope(kind string, payload []byte) (string, error) {
	envelope := strconv.FormatInt(time.Now().UnixNano(), 36)
	err := errors.New("no app is connected")
	s.mu.Lock()
	if s.socket != nil {
		frame := fmt.Appendf(nil, `{"type":%q,"envelope_id":%q,"payload":%s}`, kind, envelope, payload)
		err = s.socket.WriteMessage(websocket.TextMessage, frame)
	}
	s.mu.Unlock()
	for deadline := time.After(3 * time.Second); err == nil; {
		select {
		case acked := <-s.acks:
			if acked.EnvelopeID == envelope {
				return string(acked.Payload), nil
			}
		case <-deadline:
			err = errors.New("the app did not acknowledge in time")
		}
	}
	return "", err
}
