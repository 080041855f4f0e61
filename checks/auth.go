package checks

import (
	"context"
	"strings"
)

// Auth fills in the Authorization header. At most one of User, Bearer and OAuth2 may be set; with none, a step sends
// no credentials whatever its journey's Auth says.
type Auth struct {
	// User and Password are for basic authentication.
	User, Password Text
	Bearer         Text
	OAuth2         *OAuth2
}

// authorizer gives the value of the Authorization header.
type authorizer interface {
	authorization(ctx context.Context, r *run) (string, error)
}

// compileAuth returns nil for no credentials.
func (c *compiler) compileAuth(at path, spec *Auth) authorizer {
	var given []authorizer
	if spec.User != "" || spec.Password != "" {
		if strings.Contains(spec.User.plain(), ":") && !spec.User.hasTemplate() {
			c.problemf(at.to("basic", "user"), "basic authentication cannot carry a user with a colon in it")
		}
		given = append(given, basicAuth{c.template(at.to("basic", "user"), spec.User), c.template(at.to("basic", "password"), spec.Password)})
	}
	if spec.Bearer != "" {
		if strings.HasPrefix(strings.ToLower(spec.Bearer.plain()), "bearer ") {
			c.problemf(at.to("bearer"), `bearer takes the token alone; leave out the word "Bearer"`)
		}
		given = append(given, bearerAuth{c.template(at.to("bearer"), spec.Bearer)})
	}
	if spec.OAuth2 != nil {
		given = append(given, c.compileOAuth2(at.to("oauth2"), *spec.OAuth2))
	}
	if len(given) == 0 {
		return nil
	} else if len(given) > 1 {
		c.problemf(at, "auth has more than one of basic, bearer and oauth2; keep one")
	}
	return given[0]
}

type basicAuth struct{ user, password *template }

func (b basicAuth) authorization(_ context.Context, r *run) (string, error) {
	user, err := b.user.fill(&r.scope)
	if err != nil {
		return "", err
	}
	password, err := b.password.fill(&r.scope)
	r.scope.learnt.add(password, hidden)
	return "Basic " + basicCredential(user, password), err
}

type bearerAuth struct{ token *template }

func (b bearerAuth) authorization(_ context.Context, r *run) (string, error) {
	token, err := b.token.fill(&r.scope)
	return "Bearer " + strings.TrimSpace(token), err
}
