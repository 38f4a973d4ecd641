// Package vfs is the one door to an index's files, so that an index can live on disk, in memory,
// or on a test double that fails.
package vfs

import (
	"errors"
	"io"
)

// HugePage is the size of a huge page. Files written in aligned pieces of this size can be mapped
// with them, which spares a search most of its TLB misses.
const HugePage = 2 << 20

// ErrLocked is returned by Lock when another writer holds the directory.
var ErrLocked = errors.New("the index is locked by another writer")

// Access is how a mapping will be read.
type Access int

const (
	// Whole reads in huge pages, for a file that stays in memory.
	Whole Access = iota
	// Scattered reads only the pages touched, for a file that does not fit.
	Scattered
)

// FS is one flat directory.
type FS interface {
	// Path returns what to call the named file in a message.
	Path(name string) string
	// List returns the names of the files.
	List() ([]string, error)
	// Create makes a file, which must not exist.
	Create(name string) (File, error)
	// ReadFile returns a file's bytes, aligned to a cache line.
	ReadFile(name string) ([]byte, error)
	// Map maps a closed file for reading. The mapping outlives the file's removal.
	Map(name string, access Access) (Mapping, error)
	// Rename replaces to with from, atomically.
	Rename(from, to string) error
	Remove(name string) error
	// Sync makes creations, renames and removals durable.
	Sync() error
	// Lock claims the directory until Close, or fails at once with ErrLocked.
	Lock() error
	Close() error
}

// File is a file being written.
type File interface {
	io.WriteCloser
	// Sync makes what was written durable.
	Sync() error
}

// Mapping is a file's bytes in memory.
type Mapping interface {
	// Bytes is aligned to a cache line, and valid until Close.
	Bytes() []byte
	// Populate reads in a range that starts on a page. It waits in a system call, which frees the
	// scheduler's thread, where a page fault would hold it.
	Populate(lo, hi int)
	// Lock keeps every page in memory.
	Lock() error
	Close() error
}
