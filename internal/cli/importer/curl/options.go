package curl

import (
	"errors"
	"fmt"
	"strings"

	"github.com/probe/probe/internal/cli/importer/draft"
	"github.com/probe/probe/internal/lazyregexp"
)

// option is one of curl's, by its long name. A URL is the option url.
type option struct{ name, value string }

var shortNames = map[byte]string{
	'0': "http1.0", '1': "tlsv1", '2': "sslv2", '3': "sslv3", '4': "ipv4", '6': "ipv6", '#': "progress-bar", ':': "next",
	'a': "append", 'A': "user-agent", 'b': "cookie", 'B': "use-ascii", 'c': "cookie-jar", 'C': "continue-at", 'd': "data",
	'D': "dump-header", 'e': "referer", 'E': "cert", 'f': "fail", 'F': "form", 'g': "globoff", 'G': "get", 'H': "header",
	'i': "include", 'I': "head", 'j': "junk-session-cookies", 'J': "remote-header-name", 'k': "insecure", 'K': "config",
	'l': "list-only", 'L': "location", 'm': "max-time", 'n': "netrc", 'N': "no-buffer", 'o': "output", 'O': "remote-name",
	'p': "proxytunnel", 'P': "ftp-port", 'q': "disable", 'Q': "quote", 'r': "range", 'R': "remote-time", 's': "silent",
	'S': "show-error", 't': "telnet-option", 'T': "upload-file", 'u': "user", 'U': "proxy-user", 'v': "verbose",
	'w': "write-out", 'x': "proxy", 'X': "request", 'y': "speed-time", 'Y': "speed-limit", 'z': "time-cond", 'Z': "parallel",
}

var (
	// takesValue has every such option, carried over or not: the value of a missing one would be taken for a URL.
	takesValue = draft.Set(`abstract-unix-socket alt-svc aws-sigv4 cacert capath cert cert-type ciphers config connect-timeout
		connect-to continue-at cookie cookie-jar create-file-mode crlfile curves data data-ascii data-binary data-raw
		data-urlencode delegation dns-interface dns-ipv4-addr dns-ipv6-addr dns-servers doh-url dump-header ech egd-file engine
		etag-compare etag-save expect100-timeout form form-string ftp-account ftp-alternative-to-user ftp-method ftp-port
		ftp-ssl-ccc-mode happy-eyeballs-timeout-ms haproxy-clientip header hostpubmd5 hostpubsha256 hsts interface ip-tos
		ipfs-gateway json keepalive-cnt keepalive-time key key-type knownhosts krb libcurl limit-rate local-port login-options
		mail-auth mail-from mail-rcpt max-filesize max-redirs max-time netrc-file noproxy oauth2-bearer output output-dir
		parallel-max parallel-max-host pass pinnedpubkey preproxy proto proto-default proto-redir proxy proxy-cacert
		proxy-capath proxy-cert proxy-cert-type proxy-ciphers proxy-crlfile proxy-header proxy-key proxy-key-type proxy-pass
		proxy-pinnedpubkey proxy-service-name proxy-tls13-ciphers proxy-tlsauthtype proxy-tlspassword proxy-tlsuser proxy-user
		proxy1.0 pubkey quote random-file range rate referer request request-target resolve retry retry-delay retry-max-time
		sasl-authzid service-name sigalgs socks4 socks4a socks5 socks5-gssapi-service socks5-hostname speed-limit speed-time
		ssl-sessions stderr telnet-option tftp-blksize time-cond tls-max tls13-ciphers tlsauthtype tlspassword tlsuser trace
		trace-ascii trace-config unix-socket upload-file upload-flags url url-query user user-agent variable vlan-priority write-out`)

	// needless options shape curl's own output, or ask for what probe does anyway.
	needless = draft.Set(`silent show-error verbose include show-headers output output-dir remote-name remote-name-all
		remote-header-name remote-time create-dirs dump-header write-out progress-bar no-progress-meter no-buffer stderr trace
		trace-ascii trace-time styled-output no-styled-output fail fail-with-body fail-early compressed disable
		basic http2 tcp-nodelay no-keepalive ssl-no-revoke tlsv1 tlsv1.0 tlsv1.1 tlsv1.2 no-progress-bar no-clobber remove-on-error
		trace-ids trace-config xattr libcurl keepalive-time ssl-revoke-best-effort`)

	// harmless options are not carried over, but hide no failure: without them a step fails as often, or more often.
	// Any other option that is not carried over is a loss.
	harmless = draft.Set(`retry retry-delay retry-max-time retry-all-errors retry-connrefused parallel parallel-max
		parallel-immediate limit-rate rate expect100-timeout happy-eyeballs-timeout-ms tcp-fastopen no-sessionid proxy-insecure
		ignore-content-length http0.9 etag-save`)

	optionName = lazyregexp.New(`^[a-z][a-z0-9.-]{0,30}$`)
)

// parseOptions returns the options of each transfer. Its errors repeat no value.
func parseOptions(words []string) ([][]option, error) {
	transfers := [][]option{nil}
	add := func(name, attached string, hasAttached bool) error {
		if takesValue[strings.TrimPrefix(name, "expand-")] && !hasAttached {
			if len(words) == 0 {
				return fmt.Errorf("--%s has no value; copy the whole command", name)
			}
			attached = words[0]
			words = words[1:]
		}
		if name == "next" {
			transfers = append(transfers, nil)
		} else {
			transfers[len(transfers)-1] = append(transfers[len(transfers)-1], option{name, attached})
		}
		return nil
	}
	for onlyURLs := false; len(words) > 0; {
		word := words[0]
		words = words[1:]
		var err error
		switch {
		case onlyURLs || !strings.HasPrefix(word, "-"):
			err = add("url", word, true)
		case word == "--":
			onlyURLs = true
		case strings.HasPrefix(word, "--"):
			name, value, attached := strings.Cut(word[2:], "=")
			if !optionName.MatchString(name) {
				return nil, errors.New("a word that starts with -- is not an option; check the quotes")
			}
			err = add(name, value, attached)
		default:
			for i := 1; i < len(word); i++ {
				name := shortNames[word[i]]
				if name == "" {
					return nil, errors.New("a word that starts with - is not an option for a request; check the quotes")
				} else if takesValue[name] {
					err = add(name, word[i+1:], i+1 < len(word))
					break
				}
				_ = add(name, "", false) // it takes no value, so it lacks none
			}
		}
		if err != nil {
			return nil, err
		}
	}
	return transfers, nil
}
