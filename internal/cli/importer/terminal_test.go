package importer

import (
	"fmt"
	"strings"
	"testing"
)

func TestACommandIsFoundAfterAnyUsualPrompt(t *testing.T) {
	const command = `curl https://shop.test/ -H "A: b"`
	want := string(imported(t, command, Options{}).YAML)
	for _, prompt := range []string{
		"$ ", "% ", "> ", "❯ ", "me@box:~$ ", "[me@box x]$ ", "[root@box ~]# ", "root@box:/# ", "me@mac ~ % ", "me@box ~/x> ",
		"Mac:x me$ ", "(venv) $ ", "(base) me@box:~/a b$ ", "bash-5.1$ ", "sh-4.4# ", "/ # ", "➜  x ", "➜  x git:(main) ✗ ",
		`C:\>`, `C:\Users\A B>`, `PS C:\Users\me> `, "PS /home/me> ",
	} {
		if got := string(imported(t, prompt+command, Options{}).YAML); got != want {
			t.Errorf("after %q:\n%s\nwant:\n%s", prompt, got, want)
		}
	}
}

func TestACopyOfATerminalMeansWhatWasTyped(t *testing.T) {
	const curl = "curl https://shop.test/"
	for name, c := range map[string]struct{ copied, typed string }{
		"further lines":       {"$ " + curl + " \\\n> -L \\\n> -H 'A: b'", curl + " -L -H 'A: b'"},
		"a body over lines":   {"$ " + curl + " -d '{\n>   \"a\": 1\n>\n> }'", curl + " -d '{\n  \"a\": 1\n\n}'"},
		"a here-document":     {"$ cat <<EOF | " + curl + " -d @-\n> a=1\n> EOF\nok\n$ " + curl, curl + " -d a=1\n" + curl},
		"output with quotes":  {"$ " + curl + "a\nit's up\n$ " + curl + "b\nit's up\n$ ", curl + "a\n" + curl + "b"},
		"output of -v":        {"$ " + curl + " -v\n* Trying\n> GET / HTTP/1.1\n>\n< HTTP/1.1 200 OK\ntest passed", curl},
		"output without \\n":  {"me@box:~$ " + curl + "a\n{\"a\":1}me@box:~$ " + curl + "b", curl + "a\n" + curl + "b"},
		"a variable":          {"me@box:~$ export A=a\nme@box:~$ " + curl + "$A", curl + "a"},
		"one prompt of two":   {"$ " + curl + "a\n" + curl + "b", curl + "a\n" + curl + "b"},
		"a prompt in a body":  {"$ " + curl + " -d 'a\n$ b'", curl + ` -d $'a\n$ b'`},
		"a comment in script": {"# " + curl + "old\n" + curl, curl},
		"an address in -u":    {curl + " -u me@shop.test # curl -v", curl + " -u me@shop.test"},
		"cmd":                 {`C:\me>` + curl + " ^\nMore? -H \"A: b\"\nok", curl + " -H 'A: b'"},
		"PowerShell":          {`PS C:\me> ` + curl + " `\n>> -L", curl + " -L"},
	} {
		t.Run(name, func(t *testing.T) {
			got := withoutComments(t, c.copied)
			want := withoutComments(t, c.typed)
			if got != want {
				t.Errorf("got:\n%s\nwant:\n%s", got, want)
			}
		})
	}
}

func TestWhatAScriptChecksAroundCurlIsNeverDroppedSilently(t *testing.T) {
	const curl = "curl https://shop.test/"
	wantExamples(t, Options{}, []example{
		makes(`[ "$(`+curl+` -w '%{http_code}')" = 204 ]`, "false // LOST: what [ checks"),
		makes("[[ $("+curl+") == ok ]]", "false // LOST: what [[ checks"),
		makes(curl+" | jq -er .ok", "false // LOST: what jq checks"),
		makes("! "+curl+" -f", "false // LOST: the ! is not carried over"),
		makes("https_proxy=http://me:hunter22@proxy.test "+curl, "false // LOST: a proxy that is set in a variable", "!hunter22"),
		makes(curl+"\nkubectl exec shop -- "+curl+"b", "line 2: a curl command is left out"),
	})
}

func TestACommandThatCannotBeImportedAsPastedIsRefused(t *testing.T) {
	for input, want := range map[string]string{
		"$ ls\na\n$ curl https://shop.test/users/<id>/cart": "line 3 has a placeholder",
		"$ curl https://shop.test/\n  -H 'A: b'":            "line 2 starts with an option",
		"$ curl https://shop.test/ -d 'a\nb":                "never closed",
		"docker exec shop curl https://shop.test/":          "remove whatever stands before curl",
	} {
		if _, err := Import(Input{"input", []byte(input)}, Options{}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q gives %v, want %q", input, err, want)
		}
	}
}
