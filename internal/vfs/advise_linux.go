package vfs

import "golang.org/x/sys/unix"

// Advice is only a hint: a kernel that refuses it serves the same bytes by page faults.

func adviseHuge(b []byte) {
	if len(b) >= HugePage {
		_ = unix.Madvise(b, unix.MADV_HUGEPAGE)
	}
}

func populate(b []byte) { _ = unix.Madvise(b, unix.MADV_POPULATE_READ) }
