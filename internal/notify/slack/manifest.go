package slack

import (
	"encoding/json"
	"strings"

	api "github.com/slack-go/slack"
)

// scopes is all that the bot calls for.
var scopes = []string{
	"chat:write", // to post and to edit
	"commands",
	// The rest are for finding a post whose reply was lost.
	"channels:read", "channels:history", "groups:history",
}

// Manifest describes the Slack app that probe needs. With adminURL, Slack calls probe; without, probe uses Socket Mode.
func Manifest(adminURL string) []byte {
	requestURL := ""
	if adminURL != "" {
		requestURL = strings.TrimSuffix(adminURL, "/") + "/api/v1/slack/actions"
	}
	m := api.Manifest{
		Metadata: api.ManifestMetadata{MajorVersion: 1, MinorVersion: 1},
		Display:  api.Display{Name: "probe", Description: "Says when customers' journeys fail, and why."},
	}
	m.OAuthConfig.Scopes.Bot = scopes
	m.Features.BotUser = api.BotUser{DisplayName: "probe", AlwaysOnline: true}
	m.Features.SlashCommands = []api.ManifestSlashCommand{{
		Command:     "/probe",
		Description: "See what is failing, or silence a service",
		UsageHint:   "status | silence SERVICE 1h REASON",
		Url:         requestURL,
	}}
	m.Settings.Interactivity = &api.Interactivity{IsEnabled: true, RequestUrl: requestURL}
	m.Settings.SocketModeEnabled = requestURL == ""
	text, _ := json.MarshalIndent(m, "", "  ") // plain structs always encode
	return append(text, '\n')
}
