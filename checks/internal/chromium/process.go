package chromium

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/cdp"

	"github.com/probe/probe/internal/humanize"
)

const startPatience = 30 * time.Second

var programNames = []string{
	"chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome",
	"/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
}

// Find returns the program that a path, or the lack of one, stands for.
func Find(path string) (string, error) {
	if path != "" {
		found, err := exec.LookPath(path)
		if err != nil {
			return "", troublef("browser.path cannot be run: %v", err)
		}
		return found, nil
	}
	for _, name := range programNames {
		if found, err := exec.LookPath(name); err == nil {
			return found, nil
		}
	}
	return "", troublef("there is no Chromium or Chrome on PATH; install one, as with apt-get install chromium, or set browser.path")
}

// process is one running browser. It serves one run at a time.
type process struct {
	*connection
	command   *exec.Cmd
	keeper    *keeper
	output    lastOutput
	userAgent string
	startedAt time.Time
	runs      int
	idleTimer *time.Timer
}

func start(ctx context.Context, options Options) (*process, error) {
	program, err := Find(options.Path)
	if err != nil {
		return nil, err
	}
	p := &process{startedAt: time.Now()}
	if err := p.launch(program, options); err != nil {
		return nil, troublef("%s cannot be started: %w", program, err)
	}
	limited, cancel := context.WithTimeout(ctx, startPatience)
	defer cancel()
	version, err := call(limited, p.root(), browser.GetVersion, cdp.Empty{})
	if err == nil {
		p.userAgent = version.UserAgent
		return p, nil
	}
	p.stop()
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return nil, troublef("%s did not start: %s", program, whyNotStarted(p.output.String(), err))
}

func whyNotStarted(output string, err error) string {
	switch {
	case strings.Contains(strings.ToLower(output), "sandbox"):
		return "its sandbox does not work here; allow user namespaces (in a container, by its seccomp profile), or set browser.sandbox: off"
	case strings.Contains(output, "$DISPLAY"):
		return "there is no display to show it on"
	case errors.Is(err, context.DeadlineExceeded):
		return "it did not answer within " + startPatience.String()
	}
	lines := strings.Split(strings.TrimSpace(output), "\n")
	return cmp.Or(humanize.Line(lines[len(lines)-1], 200), "it ended without a word")
}

// launch speaks to the browser through pipes. A port would let any program of the machine steer it.
func (p *process) launch(program string, options Options) (err error) {
	commands, toBrowser, err := os.Pipe()
	if err != nil {
		return err
	}
	defer func() { _ = commands.Close() }()
	fromBrowser, replies, err := os.Pipe()
	if err != nil {
		return errors.Join(err, toBrowser.Close())
	}
	defer func() { _ = replies.Close() }()
	p.keeper, err = startKeeper()
	if err != nil {
		return errors.Join(err, toBrowser.Close(), fromBrowser.Close())
	}
	folder := p.keeper.folder
	p.command = exec.Command(program, flagsFor(options, filepath.Join(folder, "profile"))...) //nolint:gosec,noctx // it outlives the run
	p.command.Env = environmentIn(folder)
	p.command.ExtraFiles = []*os.File{commands, replies}
	p.command.Stderr = &p.output
	p.command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	p.command.WaitDelay = time.Second
	if err := p.command.Start(); err != nil {
		p.keeper.clear()
		return errors.Join(err, toBrowser.Close(), fromBrowser.Close())
	}
	p.keeper.watch(p.command.Process.Pid)
	p.connection = connect(fromBrowser, toBrowser)
	return nil
}

// environmentIn keeps all that the browser writes in one folder, and probe's own variables, which hold secrets, from it.
func environmentIn(folder string) []string {
	environment := []string{"HOME=" + folder, "TMPDIR=" + folder}
	for _, name := range []string{"PATH", "LANG", "TZ", "FONTCONFIG_PATH", "DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "XDG_RUNTIME_DIR"} {
		if value, isSet := os.LookupEnv(name); isSet {
			environment = append(environment, name+"="+value)
		}
	}
	if _, isSet := os.LookupEnv("XAUTHORITY"); !isSet { // for a browser that is shown
		environment = append(environment, "XAUTHORITY="+filepath.Join(os.Getenv("HOME"), ".Xauthority"))
	}
	return environment
}

// stop returns when the browser and its folder are gone. It has nothing to save, so it is killed.
func (p *process) stop() {
	_ = syscall.Kill(-p.command.Process.Pid, syscall.SIGKILL) // it may have crashed
	p.keeper.clear()                                          // before the wait, which frees the id for another process
	_ = p.command.Wait()
	p.close()
}

// lastOutput keeps the end of what the browser has printed.
type lastOutput struct {
	mu   sync.Mutex
	text []byte
}

func (o *lastOutput) Write(p []byte) (int, error) {
	const kept = 8 << 10
	o.mu.Lock()
	defer o.mu.Unlock()
	o.text = append(o.text, p...)
	o.text = o.text[max(0, len(o.text)-kept):]
	return len(p), nil
}

func (o *lastOutput) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return string(o.text)
}
