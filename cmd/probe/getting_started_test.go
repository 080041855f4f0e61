package main

import (
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/probe/probe/internal/testkit/probetest"
)

func guideBlock(t *testing.T, heading, language string) string {
	t.Helper()
	return probetest.CodeBlock(t, "../../docs/getting-started.md", heading, language)
}

// guideArguments returns what follows the program's name in a section's command.
func guideArguments(t *testing.T, heading, program string) []string {
	t.Helper()
	arguments, found := strings.CutPrefix(guideBlock(t, heading, "sh"), program+" ")
	if !found {
		t.Fatalf("the command under %q does not run %s", heading, program)
	}
	return strings.Fields(arguments)
}

// varyingParts match what differs each time that the guide is followed.
var varyingParts = []struct {
	pattern     *regexp.Regexp
	placeholder string
}{
	{regexp.MustCompile(`127\.0\.0\.1:\d+`), "ADDRESS"},
	{regexp.MustCompile(`\d{4}-\d\d-\d\d`), "DATE"},
	{regexp.MustCompile(`\d\d:\d\d:\d\d(\.\d+(Z|[+-]\d\d:\d\d))?`), "TIME"},
	{regexp.MustCompile(`\b(\d+ min )?[\d.]+ (ms|s|min)\b`), "DURATION"},
	{regexp.MustCompile(`\d+ of \d+ runs`), "SOME runs"},
	{regexp.MustCompile(`\w{3}, \d\d \w{3} \d{4}`), "DATE"},
	{regexp.MustCompile(`\(run \d+`), "(run NUMBER"},
	{regexp.MustCompile(`Incident \w+`), "Incident ID"},
	{regexp.MustCompile(`version=\S+`), "version=VERSION"},
}

func withoutVaryingParts(text string) string {
	for _, part := range varyingParts {
		text = part.pattern.ReplaceAllString(text, part.placeholder)
	}
	return text
}

// awaitShown waits until printed returns what the guide shows under a heading, and returns that text.
func awaitShown(t *testing.T, heading string, printed func() string) string {
	t.Helper()
	shown := guideBlock(t, heading, "text")
	deadline := time.Now().Add(probetest.Patience)
	for {
		text := printed()
		if withoutVaryingParts(text) == withoutVaryingParts(shown) {
			return text
		}
		if time.Now().After(deadline) {
			t.Fatalf("under %q, the guide shows:\n%s\nbut the output is:\n%s", heading, shown, text)
		}
		time.Sleep(250 * time.Millisecond)
	}
}

// awaitCommand repeats a section's probe command until it succeeds and prints what the guide shows.
func awaitCommand(t *testing.T, p *probetest.Probe, heading string) {
	t.Helper()
	awaitShown(t, heading, func() string {
		output, code := p.Command(guideArguments(t, heading, "probe")...)
		if code != 0 {
			t.Fatalf("the command under %q exited with %d:\n%s", heading, code, output)
		}
		return output
	})
}

// practiceShop is the guide's first terminal.
type practiceShop struct {
	address  string
	keyboard io.Writer
	screen   probetest.Output
}

func startPracticeShop(t *testing.T, heading string) *practiceShop {
	t.Helper()
	shop := &practiceShop{}
	arguments := append(guideArguments(t, heading, "go"), "-listen", "127.0.0.1:0")
	command := exec.CommandContext(t.Context(), "go", arguments...)
	command.Dir = "../.."
	command.Env = append(os.Environ(), "GOTMPDIR="+t.TempDir())
	command.Stdout = &shop.screen
	command.Stderr = &shop.screen
	// The shop is a child of go run, so the two are stopped as a group.
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }

	var err error
	shop.keyboard, err = command.StdinPipe()
	probetest.Must(t, err)
	probetest.Must(t, command.Start())
	t.Cleanup(func() { _ = command.Wait() })

	greeting := awaitShown(t, heading, shop.screen.String)
	shop.address = regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(greeting)
	return shop
}

// pressEnter waits until all that the shop prints after the key is what the guide shows.
func (s *practiceShop) pressEnter(t *testing.T, heading string) {
	t.Helper()
	before := len(s.screen.String())
	_, err := io.WriteString(s.keyboard, "\n")
	probetest.Must(t, err)
	awaitShown(t, heading, func() string { return s.screen.String()[before:] })
}

// The test binary stands in for the probe that step 1 installs.
func TestGettingStartedGuide(t *testing.T) {
	t.Parallel()
	shop := startPracticeShop(t, "2. Start the practice shop")

	config := guideBlock(t, "3. Write a config", "yaml")
	p := probetest.New(t, strings.ReplaceAll(config, "127.0.0.1:8080", shop.address))
	awaitCommand(t, p, "4. Try the journey once")

	const monitoring = "5. Start monitoring"
	arguments := guideArguments(t, monitoring, "probe")
	if arguments[0] != "run" {
		t.Fatalf("the command under %q is not probe run", monitoring)
	}
	p.Start(arguments[1:]...)
	awaitShown(t, monitoring, p.Log.String)
	p.Env = []string{"PROBE_ADDR=" + p.Admin} // the config names port 0, not the port that probe was given

	awaitCommand(t, p, "6. See that all is well")
	shop.pressEnter(t, "7. Break the shop")
	awaitCommand(t, p, "8. Ask why")
	shop.pressEnter(t, "9. Mend the shop")

	p.Signal(os.Interrupt)
	p.Wait()
	wantNone(t, shop.screen.String(), "real order")
}
