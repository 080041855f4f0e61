package slacktest

import (
	"encoding/json"
	"fmt"
	"net/http"
)

const mattermostHook = "mattermost-hook-secret"

// MattermostURL is a webhook_url that behaves as Mattermost's do: it shows the text, and ignores the blocks.
func (s *Server) MattermostURL() string { return s.server.URL + "/hooks/" + mattermostHook }

// SetHookDeleted deletes the Mattermost hook, or puts it back.
func (s *Server) SetHookDeleted(deleted bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hookDeleted = deleted
}

func (s *Server) mattermost(id string, body []byte) (int, string) {
	// Its errors quote the hook's id, which is the secret.
	refuse := func(code string) (int, string) {
		return http.StatusBadRequest, fmt.Sprintf(`{"id":"web.incoming_webhook.%s.app_error","message":"Failed to handle %s."}`, code, id)
	}
	var payload struct {
		Text string `json:"text"`
	}
	if json.Unmarshal(body, &payload) != nil {
		return refuse("decode")
	}
	if id != mattermostHook || s.hookDeleted || payload.Text == "" {
		return refuse("general")
	}
	pings, _ := inspect(payload.Text, "", true)
	s.add(Message{Text: payload.Text, Pings: pings})
	return http.StatusOK, "ok"
}
