package proc

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf16"
	"unsafe"

	"golang.org/x/sys/windows"
)

const (
	inputGrace = 500 * time.Millisecond
	killWait   = 2 * time.Second

	attributeJobList     = 0x0002000D // PROC_THREAD_ATTRIBUTE_JOB_LIST
	messageJobIsEmpty    = 4          // JOB_OBJECT_MSG_ACTIVE_PROCESS_ZERO
	exitCodeOfTerminated = 1
)

// guard has nothing to do: the system ends a job when its last handle closes, as it does when we die.
type guard struct{}

func (*guard) close() {}

// system is the part of a Process that depends on the operating system.
type system struct {
	mu        sync.Mutex // guards the handles against use after watch has closed them
	job, port windows.Handle
}

// program returns path with the first extension of PATHEXT that exists. Without one it is no program: npm, for one,
// puts a Unix script beside each of its .cmd shims.
func program(path string, env []string) (string, error) {
	list, _ := Getenv(env, "PATHEXT")
	extensions := strings.Split(strings.ToLower(list), ";")
	extensions = slices.DeleteFunc(append(extensions, ".com", ".exe", ".bat", ".cmd"), func(ext string) bool {
		return ext != ".com" && ext != ".exe" && !isBatch(ext)
	})
	if slices.Contains(extensions, strings.ToLower(filepath.Ext(path))) {
		extensions = []string{""}
	}
	for _, ext := range extensions {
		if info, err := os.Stat(path + ext); err == nil && !info.IsDir() {
			return path + ext, nil
		}
	}
	return "", fs.ErrNotExist
}

func (p *Process) start(path string, spec Spec, s streams) error {
	line := windows.ComposeCommandLine(append([]string{path}, spec.Command[1:]...))
	if isBatch(path) {
		system, err := windows.GetSystemDirectory()
		if err != nil {
			return err
		}
		line, err = batchLine(path, spec.Command[1:])
		if err != nil {
			return err
		}
		path = filepath.Join(system, "cmd.exe")
		if name := spec.Command[0]; filepath.Base(name) == name {
			// cmd.exe looks in the working folder before PATH, so npx.cmd would run a repository's own "node".
			spec.Env = lastWins(append(spec.Env, "NoDefaultCurrentDirectoryInExePath=1"))
		}
	}
	var process windows.Handle
	err := p.makeJob()
	if err == nil {
		process, err = p.create(path, line, spec, s)
	}
	if err != nil {
		p.closeJob()
		return err
	}
	go p.watch(process)
	return nil
}

func (p *Process) makeJob() (err error) {
	p.job, err = windows.CreateJobObject(nil, nil)
	if err != nil {
		return err
	}
	p.port, err = windows.CreateIoCompletionPort(windows.InvalidHandle, 0, 0, 1)
	if err != nil {
		return err
	}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	association := struct {
		key  uintptr
		port windows.Handle
	}{port: p.port}
	return errors.Join(
		setJob(p.job, windows.JobObjectExtendedLimitInformation, &limits),
		setJob(p.job, windows.JobObjectAssociateCompletionPortInformation, &association),
	)
}

func setJob[T any](job windows.Handle, class uint32, info *T) error {
	var pin runtime.Pinner // the address travels as an integer, so what it points at must not move
	pin.Pin(info)
	defer pin.Unpin()
	_, err := windows.SetInformationJobObject(job, class, uintptr(unsafe.Pointer(info)), uint32(unsafe.Sizeof(*info)))
	return err
}

func (p *Process) closeJob() {
	p.mu.Lock()
	defer p.mu.Unlock()
	_ = windows.CloseHandle(p.job)
	_ = windows.CloseHandle(p.port)
	p.job, p.port = 0, 0
}

// create starts the process inside the job, which os.StartProcess cannot do: assigning it afterwards would leave a
// moment in which it, or its first child, could escape.
func (p *Process) create(path, line string, spec Spec, s streams) (windows.Handle, error) {
	handles := make([]windows.Handle, len(s.theirs))
	self := windows.CurrentProcess()
	for i, f := range s.theirs {
		err := windows.DuplicateHandle(self, windows.Handle(f.Fd()), self, &handles[i], 0, true, windows.DUPLICATE_SAME_ACCESS)
		if err != nil {
			return 0, err
		}
		defer windows.CloseHandle(handles[i]) //nolint:errcheck // nothing to do about it
	}
	attributes, err := windows.NewProcThreadAttributeList(2)
	if err != nil {
		return 0, err
	}
	defer attributes.Delete()
	size := unsafe.Sizeof(p.job)
	if err := errors.Join(
		attributes.Update(windows.PROC_THREAD_ATTRIBUTE_HANDLE_LIST, unsafe.Pointer(&handles[0]), uintptr(len(handles))*size),
		attributes.Update(attributeJobList, unsafe.Pointer(&p.job), size),
	); err != nil {
		return 0, err
	}
	startup := &windows.StartupInfoEx{ProcThreadAttributeList: attributes.List()}
	startup.Cb, startup.Flags = uint32(unsafe.Sizeof(*startup)), windows.STARTF_USESTDHANDLES
	startup.StdInput, startup.StdOutput, startup.StdErr = handles[0], handles[1], handles[2]

	var dir *uint16
	if spec.Dir != "" {
		dir = wide(spec.Dir)
	}
	const flags = windows.CREATE_UNICODE_ENVIRONMENT | windows.EXTENDED_STARTUPINFO_PRESENT |
		windows.CREATE_NEW_PROCESS_GROUP | windows.CREATE_NO_WINDOW
	var info windows.ProcessInformation
	err = windows.CreateProcess(wide(path), wide(line), nil, nil, true, flags, environment(spec.Env), dir, &startup.StartupInfo, &info)
	if err != nil {
		return 0, err
	}
	_ = windows.CloseHandle(info.Thread)
	p.pid = int(info.ProcessId)
	return info.Process, nil
}

func wide(s string) *uint16 { return &utf16.Encode([]rune(s + "\x00"))[0] }

// environment returns env as the sorted block that Windows wants, with the one variable that no program runs without.
func environment(env []string) *uint16 {
	if _, ok := Getenv(env, "SYSTEMROOT"); !ok {
		env = append(env, "SYSTEMROOT="+os.Getenv("SYSTEMROOT"))
	}
	slices.SortFunc(env, func(a, b string) int { return strings.Compare(envKey(a), envKey(b)) })
	return wide(strings.Join(env, "\x00") + "\x00")
}

func (p *Process) watch(process windows.Handle) {
	defer close(p.gone)
	defer p.closeJob()
	var code uint32
	_, _ = windows.WaitForSingleObject(process, windows.INFINITE)
	_ = windows.GetExitCodeProcess(process, &code)
	_ = windows.CloseHandle(process)
	p.code, p.status = int(code), fmt.Sprintf("exit status %d", code)
	close(p.done)
	for {
		var message uint32
		var key uintptr
		var detail uintptr // holds a process id, so it must not be typed as a pointer
		err := windows.GetQueuedCompletionStatus(p.port, &message, &key, (**windows.Overlapped)(unsafe.Pointer(&detail)), windows.INFINITE)
		if err != nil || message == messageJobIsEmpty {
			return
		}
	}
}

// Survey has nothing to do: no descendant can leave the job.
func (*Process) Survey() {}

func (p *Process) closeInput(in *os.File) error { return in.Close() }

func (p *Process) terminate(patient bool) {
	if p.Stdin != nil {
		_ = p.Stdin.Close()
	}
	if patient {
		within(inputGrace, p.done)
	}
	// Windows has no signal that asks a process without a window to exit.
	p.withJob(func() { _ = windows.TerminateJobObject(p.job, exitCodeOfTerminated) })
	within(killWait, p.gone)
	// The system does not promise to deliver a job's messages.
	p.withJob(func() { _ = windows.PostQueuedCompletionStatus(p.port, messageJobIsEmpty, 0, nil) })
}

func (p *Process) withJob(f func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.job != 0 {
		f()
	}
}
