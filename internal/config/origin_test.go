package config

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestFingerprintOfARefusedLoadChangesWithWhateverCouldMendIt(t *testing.T) {
	const journey = "journeys:\n  name: a\n  steps: "
	for name, c := range map[string]struct {
		files map[string]string
		mends string
	}{
		"a secret":      {map[string]string{"a.yaml": journey + `{url: "http://shop.test/${file:keys/token}"}`}, "keys/token"},
		"a wrong CA":    {map[string]string{"a.yaml": oneJourney + `    tls: {ca: "${file:ca.pem}"}`, "ca.pem": "none"}, "ca.pem"},
		"a key":         {map[string]string{"a.yaml": oneJourney + `listen: {admin_tls: {cert: x, key: "${file:tls.key}"}}`}, "tls.key"},
		"descriptors":   {map[string]string{"a.yaml": journey + `{grpc: {address: "a:1", method: a.B/C, descriptors: a.pb}}`}, "a.pb"},
		"the logo":      {map[string]string{"a.yaml": oneJourney + "status_page: {logo: logo.svg}"}, "logo.svg"},
		"broken YAML":   {map[string]string{"a.yaml": "["}, "a.yaml"},
		"shared steps":  {map[string]string{"a.yaml": journey + "{use: login}"}, "team/login.yaml"},
		"no YAML file":  {map[string]string{"notes.txt": ""}, "a.yaml"},
		"a broken link": {map[string]string{"a.yaml": oneJourney, "b.yaml": "-> .data/b.yaml"}, ".data/b.yaml"},
	} {
		t.Run(name, func(t *testing.T) {
			folder := writeFiles(t, c.files)
			write := func(name string) {
				path := filepath.Join(folder, name)
				if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o750), os.WriteFile(path, []byte("mended"), 0o600)); err != nil {
					t.Fatal(err)
				}
			}
			_, origin, err := Origin{Path: folder}.Load()
			if err == nil {
				t.Fatal("the config is not refused")
			}

			write("probe.db")
			if origin.Fingerprint() != origin.Loaded {
				t.Errorf("the fingerprint changed, though nothing could have mended: %v", err)
			}
			write(c.mends)
			if origin.Fingerprint() == origin.Loaded {
				t.Errorf("the fingerprint misses %s, which could mend: %v", c.mends, err)
			}
		})
	}
}

func TestAValidConfigCarriesTheFingerprintOfItsLoad(t *testing.T) {
	folder := writeFiles(t, map[string]string{"a.yaml": oneJourney + "location: ${file:where}", "where": "eu"})
	c, err := Load(folder)
	if err != nil {
		t.Fatal(err)
	}
	if c.Origin.Fingerprint() != c.Origin.Loaded {
		t.Error("the fingerprint changed by itself")
	}
	if err := os.Remove(filepath.Join(folder, "where")); err != nil {
		t.Fatal(err)
	}
	if c.Origin.Fingerprint() == c.Origin.Loaded {
		t.Error("the fingerprint misses a secret that has gone")
	}
}
