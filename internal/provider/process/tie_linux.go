package process

import "syscall"

// hasDeathSignal says that the system itself ends a plugin together with Loam.
const hasDeathSignal = true

func dieWithParent(attr *syscall.SysProcAttr) { attr.Pdeathsig = syscall.SIGKILL }
