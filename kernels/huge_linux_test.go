package kernels

import (
	"os"

	"golang.org/x/sys/unix"

	"github.com/winnow/winnow/internal/view"
)

// adviseHugePages keeps page walks out of the benchmarks where the system allows it.
func adviseHugePages(memory []byte) {
	_ = unix.Madvise(memory[-view.Address(memory)%uintptr(os.Getpagesize()):], unix.MADV_HUGEPAGE)
}
