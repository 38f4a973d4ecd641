package study

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// evict drops the files in dir from the page cache. The kernel keeps a page that is mapped, so
// this process's read-only mappings of them are emptied first; they fill again when touched.
func evict(dir string) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	if dir, err = filepath.EvalSymlinks(dir); err != nil {
		return err
	}
	mappings, err := os.ReadFile("/proc/self/maps")
	if err != nil {
		return err
	}
	for line := range strings.Lines(string(mappings)) {
		if !strings.Contains(line, " "+dir+"/") {
			continue
		}
		var start, end uintptr
		if _, err := fmt.Sscanf(line, "%x-%x r--", &start, &end); err != nil {
			return fmt.Errorf("mapping %q: %w", line, err)
		}
		if _, _, errno := unix.Syscall(unix.SYS_MADVISE, start, end-start, unix.MADV_DONTNEED); errno != 0 {
			return fmt.Errorf("madvise: %w", errno)
		}
	}
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		file, opening := os.Open(filepath.Join(dir, entry.Name()))
		if opening != nil {
			return opening
		}
		err = errors.Join(err, unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED), file.Close())
	}
	return err
}

// deviceBytes is what this process has read from storage so far.
func deviceBytes() int64 {
	const blockBytes = 512
	var usage unix.Rusage
	_ = unix.Getrusage(unix.RUSAGE_SELF, &usage) // fails only for a bad argument
	return int64(usage.Inblock) * blockBytes     //nolint:unconvert // 32 bits wide on some targets
}
