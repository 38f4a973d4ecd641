package vfs

import "golang.org/x/sys/unix"

// Advice is only a hint: a kernel that refuses it serves the same bytes by page faults.

func advise(b []byte, access Access) {
	if access == Scattered {
		_ = unix.Madvise(b, unix.MADV_RANDOM)
	} else if len(b) >= HugePage {
		_ = unix.Madvise(b, unix.MADV_HUGEPAGE)
	}
}

func populate(b []byte, access Access) {
	if access == Scattered { // or each page would be a read of its own
		_ = unix.Madvise(b, unix.MADV_WILLNEED)
	}
	_ = unix.Madvise(b, unix.MADV_POPULATE_READ)
}
