package chromium

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
)

// keeper is a shell that outlives probe, even after kill -9, to end a browser and remove its folder.
type keeper struct {
	folder  string
	command *exec.Cmd
	input   io.WriteCloser
}

// The second read returns when probe closes the pipe, or dies. A process may still write while it is being killed.
const keeperScript = `trap '' HUP INT TERM
read -r group; read -r _
[ -z "$group" ] || kill -s KILL -- "-$group"
rm -rf -- "$1" || { sleep 1; rm -rf -- "$1"; }`

func startKeeper() (*keeper, error) {
	folder, err := os.MkdirTemp("", "probe-browser-")
	if err != nil {
		return nil, err
	}
	k := &keeper{folder: folder}
	k.command = exec.Command("/bin/sh", "-c", keeperScript, "probe-browser-keeper", folder) //nolint:gosec,noctx // it must outlive probe
	k.command.Env = []string{"PATH=/usr/bin:/bin:" + os.Getenv("PATH")}
	k.command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	k.input, err = k.command.StdinPipe()
	if err == nil {
		err = k.command.Start()
	}
	if err != nil {
		return nil, errors.Join(err, os.Remove(folder))
	}
	return k, nil
}

func (k *keeper) watch(group int) { _, _ = fmt.Fprintln(k.input, group) }

func (k *keeper) clear() {
	_ = k.input.Close()
	if k.command.Wait() != nil {
		_ = os.RemoveAll(k.folder) // somebody has killed it
	}
}
