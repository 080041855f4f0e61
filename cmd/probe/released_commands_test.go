package main

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/probe/probe/internal/testkit/probetest"
)

func TestReleasedCommandsAndFlagsAreStillAccepted(t *testing.T) {
	t.Parallel()
	list := readReleasedList(t, "commands")
	p := probetest.New(t, "")
	offered := commandLinesInHelp(p, "probe")
	// A deprecated name leaves the help and goes on working.
	for _, line := range list.missingFrom(offered) {
		if acceptsCommandLine(p, line) {
			offered = append(offered, line)
		}
	}
	list.check(t, offered)
}

var (
	commandsInHelp = regexp.MustCompile(`(?m)^(?:\w+ )?Commands:\n((?:  .*\n)+)`)
	flagInHelp     = regexp.MustCompile(`(?m)^  (?:(-\w), |    )(--[\w-]+)(?: (\S+))?  `)
)

func helpOf(p *probetest.Probe, command string) string {
	return p.Expect(strings.TrimPrefix(command, "probe")+" --help", 0, "Usage:")
}

// commandLinesInHelp lists a command, each way to give it a flag, and the same for the commands below it.
func commandLinesInHelp(p *probetest.Probe, command string) []string {
	help := helpOf(p, command)
	lines := []string{command}
	for _, match := range flagInHelp.FindAllStringSubmatch(help, -1) {
		short, long, argument := match[1], match[2], match[3]
		if long == "--help" {
			continue
		}
		values := strings.Split(argument, "|")
		if len(values) == 1 && argument != "" {
			values = []string{"VALUE"}
		}
		for _, value := range values {
			lines = append(lines, strings.TrimSpace(command+" "+long+" "+value))
			if short != "" {
				lines = append(lines, strings.TrimSpace(command+" "+short+" "+value))
			}
		}
	}
	for _, section := range commandsInHelp.FindAllStringSubmatch(help, -1) {
		for line := range strings.Lines(section[1]) {
			lines = append(lines, commandLinesInHelp(p, command+" "+strings.Fields(line)[0])...)
		}
	}
	return lines
}

// acceptsCommandLine has probe parse a line. With --help, probe does not act on it.
func acceptsCommandLine(p *probetest.Probe, line string) bool {
	words := strings.Fields(strings.ReplaceAll(line, " VALUE", "=1"))[1:]
	firstFlag := slices.IndexFunc(words, func(word string) bool { return strings.HasPrefix(word, "-") })
	if firstFlag < 0 {
		firstFlag = len(words)
	}
	command, flags := words[:firstFlag], words[firstFlag:]
	if len(flags) > 0 {
		flags = []string{strings.Join(flags, "=")}
	}
	help, code := p.Command(slices.Concat(command, []string{"--help"}, flags)...)
	if code != 0 || len(command) == 0 {
		return code == 0
	}
	// An unknown word is taken for an argument of the command before it, whose help is then shown.
	parentHelp, _ := p.Command(slices.Concat(command[:len(command)-1], []string{"--help"})...)
	return !strings.HasSuffix(help, parentHelp)
}
