//go:build unix

package kernels

import (
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

// protectedPages returns at least size bytes between two pages that fault when touched.
func protectedPages(tb testing.TB, size int) (memory []byte, free func()) {
	page := os.Getpagesize()
	size = (size/page + 1) * page
	all, err := unix.Mmap(-1, 0, size+2*page, unix.PROT_NONE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil {
		tb.Fatal(err)
	}
	memory = all[page : page+size]
	if err := unix.Mprotect(memory, unix.PROT_READ|unix.PROT_WRITE); err != nil {
		tb.Fatal(err)
	}
	return memory, func() {
		if err := unix.Munmap(all); err != nil {
			tb.Error(err)
		}
	}
}
