package httpstep

import (
	"context"
	"strings"

	"github.com/probe/probe/checks/internal/expr"
	"github.com/probe/probe/checks/internal/redact"
	"github.com/probe/probe/checks/internal/step"
	"github.com/probe/probe/checks/internal/transport"
)

// authorizer gives the value of the Authorization header.
type authorizer interface {
	authorization(ctx context.Context, r *step.Run) (string, error)
}

// compileAuth returns nil for no credentials.
func compileAuth(c *step.Compiler, at step.Path, spec *step.Auth) authorizer {
	var given []authorizer
	if spec.User != "" || spec.Password != "" {
		if strings.Contains(spec.User.Plain(), ":") && !spec.User.HasTemplate() {
			c.Problemf(at.To("basic", "user"), "basic authentication cannot carry a user with a colon in it")
		}
		given = append(given, basicAuth{
			user:     c.Template(at.To("basic", "user"), spec.User),
			password: c.Template(at.To("basic", "password"), spec.Password),
		})
	}
	if spec.Bearer != "" {
		if strings.HasPrefix(strings.ToLower(spec.Bearer.Plain()), "bearer ") {
			c.Problemf(at.To("bearer"), `bearer takes the token alone; leave out the word "Bearer"`)
		}
		given = append(given, bearerAuth{c.Template(at.To("bearer"), spec.Bearer)})
	}
	if spec.OAuth2 != nil {
		given = append(given, compileOAuth2(c, at.To("oauth2"), *spec.OAuth2))
	}
	if spec.Digest != nil {
		given = append(given, digestAuth{
			user:     c.Template(at.To("digest", "user"), spec.Digest.User),
			password: c.Template(at.To("digest", "password"), spec.Digest.Password),
		})
	}
	if len(given) == 0 {
		return nil
	}
	if len(given) > 1 {
		c.Problemf(at, "auth has more than one of basic, bearer, oauth2 and digest; keep one")
	}
	return given[0]
}

type basicAuth struct{ user, password *expr.Template }

func (b basicAuth) authorization(_ context.Context, r *step.Run) (string, error) {
	user, err := b.user.Fill(&r.Scope)
	if err != nil {
		return "", err
	}
	password, err := b.password.Fill(&r.Scope)
	r.Scope.Secrets.Add(password, redact.Hidden)
	return "Basic " + transport.BasicCredential(user, password), err
}

type bearerAuth struct{ token *expr.Template }

func (b bearerAuth) authorization(_ context.Context, r *step.Run) (string, error) {
	token, err := b.token.Fill(&r.Scope)
	return "Bearer " + strings.TrimSpace(token), err
}
