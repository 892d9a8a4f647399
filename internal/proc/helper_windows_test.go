package proc

import (
	"syscall"

	"golang.org/x/sys/windows"
)

func commandLine() string { return windows.UTF16PtrToString(windows.GetCommandLine()) }

func leaving(how string) *syscall.SysProcAttr {
	if how == "child" {
		return nil
	}
	return &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

// Windows has no keeper, and no moment between starting a child and guarding it.
func startUnreported(*Keeper)   {}
func replaceKeeper(*Keeper) int { return 0 }
