package slack

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/url"
	"slices"
	"time"

	api "github.com/slack-go/slack"
	"github.com/slack-go/slack/socketmode"

	"github.com/probe/probe/internal/goroutines/panics"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/notify"
	"github.com/probe/probe/internal/outbound"
)

// Actions is what the buttons do. A click can arrive twice, so each must be idempotent.
type Actions interface {
	Commands
	Acknowledge(incidentID, by string) error
	SilenceIncident(incidentID string, duration time.Duration, by string) error
	PublishIncident(incidentID, by, reason string) error
}

// inSlack is the name under which a person's action is recorded.
func inSlack(name, id string) string {
	return humanize.Line(cmp.Or(name, id, "someone"), 80) + " in Slack"
}

func act(click api.InteractionCallback, actions Actions, logger *slog.Logger) {
	by := inSlack(click.User.Name, click.User.ID)
	for _, button := range click.ActionCallback.BlockActions {
		var err error
		switch button.ActionID {
		case acknowledgeAction:
			err = actions.Acknowledge(button.Value, by)
		case silenceAction:
			err = actions.SilenceIncident(button.Value, time.Hour, by)
		case publishAction:
			err = actions.PublishIncident(button.Value, by, "")
		}
		if err != nil {
			logger.Info("a Slack button had no effect", "error", err)
		}
	}
}

// ActionHandler takes the clicks and commands that Slack posts, if they are signed with one of the secrets.
func ActionHandler(signingSecrets func() []string, actions Actions, logger *slog.Logger) http.Handler {
	const longestBody = 1 << 20
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, longestBody))
		signedWith := func(secret string) bool { return isSigned(r.Header, body, secret) }
		if err != nil || !slices.ContainsFunc(signingSecrets(), signedWith) {
			http.Error(w, "the request is not signed by Slack, or is too old", http.StatusUnauthorized)
			return
		}
		form, _ := url.ParseQuery(string(body))
		if form.Has("ssl_check") {
			return // Slack is checking the certificate
		}
		if form.Has("command") {
			r.PostForm = form
			command, _ := api.SlashCommandParse(r) // the form has been parsed
			w.Header().Set("Content-Type", "application/json")
			_, _ = w.Write(notify.Encode(answer(command, actions))) //nolint:gosec // it is JSON, and fails only if Slack has gone
			return
		}
		var click api.InteractionCallback
		if err := json.Unmarshal([]byte(form.Get("payload")), &click); err != nil {
			http.Error(w, "the payload is not an interaction", http.StatusBadRequest)
			return
		}
		act(click, actions, logger)
	})
}

func isSigned(header http.Header, body []byte, secret string) bool {
	verifier, err := api.NewSecretsVerifier(header, secret)
	if err != nil {
		return false
	}
	_, _ = verifier.Write(body) // a hash cannot fail
	return verifier.Ensure() == nil
}

// Listen takes clicks and commands over Socket Mode until ctx ends. It reconnects whenever it must.
func (o BotOptions) Listen(ctx context.Context, actions Actions, logger *slog.Logger) {
	o.listen(ctx, 10*time.Second, actions, logger)
}

// timedClient gives each call a deadline. Socket Mode asks for its address with a context that has none.
type timedClient struct{ limit time.Duration }

func (c timedClient) Do(req *http.Request) (*http.Response, error) {
	const longestAnswer = 1 << 20
	ctx, cancel := context.WithTimeout(req.Context(), c.limit)
	defer cancel()
	res, err := outbound.Client{}.Do(req.WithContext(ctx))
	if err != nil {
		return nil, err
	}
	answer, err := io.ReadAll(io.LimitReader(res.Body, longestAnswer))
	_ = res.Body.Close()
	if err != nil {
		return nil, err
	}
	res.Body = io.NopCloser(bytes.NewReader(answer))
	return res, nil
}

func (o BotOptions) listen(ctx context.Context, connectLimit time.Duration, actions Actions, logger *slog.Logger) {
	const pause = 30 * time.Second
	for ctx.Err() == nil {
		client := socketmode.New(o.client(timedClient{connectLimit}))
		connected, disconnect := context.WithCancel(ctx)
		reading := panics.Group{Cancel: disconnect}
		reading.Go(func() { takeClicks(connected, client, actions, logger) })
		err := client.RunContext(connected)
		disconnect()
		reading.Wait()
		if ctx.Err() != nil {
			return
		}
		logger.Error("Slack's buttons will not work: Socket Mode failed; check app_token", "error", outbound.WithoutURL(err))
		select {
		case <-time.After(pause + rand.N(pause)):
		case <-ctx.Done():
		}
	}
}

func takeClicks(ctx context.Context, client *socketmode.Client, actions Actions, logger *slog.Logger) {
	for {
		select {
		case <-ctx.Done():
			return
		case event := <-client.Events:
			if command, ok := event.Data.(api.SlashCommand); ok {
				_ = client.AckCtx(ctx, event.Request.EnvelopeID, answer(command, actions)) // Slack tells the sender if this is lost
			} else if event.Request != nil && event.Request.EnvelopeID != "" {
				_ = client.AckCtx(ctx, event.Request.EnvelopeID, nil) // Slack sends it again if this is lost
			}
			switch data := event.Data.(type) {
			case api.InteractionCallback:
				act(data, actions, logger)
			case *api.ConnectionErrorEvent:
				logger.Warn("cannot connect to Slack's Socket Mode; will retry", "error", outbound.WithoutURL(data.ErrorObj))
			}
		}
	}
}
