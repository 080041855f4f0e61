package checks

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/probe/probe/checks/internal/expr"
	"github.com/probe/probe/checks/internal/ledger"
	"github.com/probe/probe/checks/internal/step"
	"github.com/probe/probe/internal/secret"
)

// These digests tell which journeys write to the same thing. Those of a fingerprint and an account are stored with each
// debt, so what goes into them must never change.

// fingerprintOf is the same for journeys that can pay each other's debts: they ask the same server, as the same account,
// for the same cleanup.
func fingerprintOf(spec Spec, firstWrite int) string {
	var d description
	d.add(json.Marshal(spec.Vars))
	d.addWayToCleanup(spec, spec.Steps[:firstWrite])
	return d.digest()
}

// scratchOf is the same for journeys that sign in alike and clean up alike, whatever they look up on the way.
func scratchOf(spec Spec, firstWrite int) string {
	var d description
	d.addWayToCleanup(spec, loginsOf(spec, firstWrite))
	return d.digest()
}

// accountOf sums up all that could say whom a journey signs in as. It stays the same when the cleanup is mended.
func accountOf(c *step.Compiler, spec Spec, firstWrite int) string {
	var d description
	if c.Base != nil {
		d.add(json.Marshal(strings.Trim(c.Base.FixedRest(), "/"))) // some shops have a path for each tenant
	}
	d.addCredentials(spec.Headers, spec.Auth)
	d.addCredentials(nil, spec.Steps[firstWrite].Auth)
	for _, login := range loginsOf(spec, firstWrite) {
		d.addRequest(login)
	}
	d.addTyped(spec.Steps[:firstWrite])
	for _, v := range spec.Vars {
		if strings.Contains(string(d), "vars."+v.Name) {
			d.add(json.Marshal(v))
		}
	}
	return d.digest()
}

// namesAccount reports whether two probes with the same fingerprint are sure to use the same account. The digest leaves
// out the values of secrets. A password does not choose the account, but a token, a key or a certificate does.
func namesAccount(spec Spec, firstWrite int) bool {
	var d description
	d.add(json.Marshal(spec.Vars))
	d.addWayToCleanup(spec, spec.Steps[:firstWrite+1])
	choosesAccount := false
	for _, f := range expr.Text(d).Fragments() {
		isPassword := strings.Contains(strings.ToLower(f.Name), "password")
		choosesAccount = choosesAccount || secret.Suggests(f.Name) && !isPassword
	}
	return !choosesAccount && spec.ClientCert == ""
}

func loginsOf(spec Spec, firstWrite int) []Step {
	return slices.DeleteFunc(slices.Clone(spec.Steps[:firstWrite]), func(s Step) bool { return s.ReadOnly == "" })
}

// description is parts of a Spec, written out as JSON.
type description []byte

// add takes no error, since a Spec is all text, numbers and lists.
func (d *description) add(encoded []byte, _ error) { *d = append(*d, encoded...) }

func (d *description) addCredentials(headers []Field, auth *Auth) {
	d.add(json.Marshal(headers))
	d.add(json.Marshal(auth)) //nolint:gosec // only a digest is kept
}

// addRequest leaves out what is expected of the answer.
func (d *description) addRequest(s Step) {
	d.addCredentials(s.Headers, s.Auth)
	d.add(json.Marshal([]Text{Text(s.Method), s.URL, s.JSON, s.Body}))
	d.add(json.Marshal([][]Field{s.Query, s.Form}))
	d.add(json.Marshal(s.Multipart))
	d.add(json.Marshal(s.Protocol))
}

func (d *description) addWayToCleanup(spec Spec, before []Step) {
	d.add(json.Marshal(spec.BaseURL))
	d.add(json.Marshal(spec.Resolve))
	d.add(json.Marshal(spec.ClientCert))
	d.addCredentials(spec.Headers, spec.Auth)
	for _, s := range slices.Concat(before, spec.Cleanup) {
		d.addRequest(s)
	}
}

// digest takes a password or a token by the name of its variable. So a new one changes nothing, and none can be guessed
// from the digest.
func (d *description) digest() string {
	var parts []string
	for _, f := range expr.Text(*d).Fragments() {
		if secret.Suggests(f.Name) {
			parts = append(parts, f.Name)
		} else {
			parts = append(parts, f.Text)
		}
	}
	return ledger.Digest(strings.Join(parts, ""))
}
