// Package vfstest is a directory in memory that fails on request and forgets what was not synced.
package vfstest

import (
	"errors"
	"io/fs"
	"maps"
	"slices"
	"sync"

	"github.com/winnow/winnow/internal/vfs"
	"github.com/winnow/winnow/internal/view"
)

// ErrInjected is the failure that a Faulty directory makes up.
var ErrInjected = errors.New("injected failure")

// Faulty is a vfs.FS whose every operation can be made to fail.
type Faulty struct {
	mu      sync.Mutex
	files   map[string]*content
	durable map[string]*content // files as of the last Sync
	// countdown is the operations left until one fails; it is negative when none will.
	countdown int
	forGood   bool
	failed    bool
}

type content struct {
	data   []byte
	synced int
}

// New returns an empty directory that works.
func New() *Faulty {
	return &Faulty{files: map[string]*content{}, durable: map[string]*content{}, countdown: -1}
}

// FailAfter lets n more operations succeed and fails the next. With forGood, all after it fail
// too, as when the process has died or the disk has gone. A negative n ends the failures.
func (f *Faulty) FailAfter(n int, forGood bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.countdown, f.forGood, f.failed = n, forGood, false
}

// Failed reports whether an operation has failed since FailAfter.
func (f *Faulty) Failed() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.failed
}

// Crash returns what a power cut would leave. Unsynced bytes are lost. Each name created, renamed
// or removed since the last Sync keeps that change only if kept says so.
func (f *Faulty) Crash(kept func(name string) bool) *Faulty {
	f.mu.Lock()
	defer f.mu.Unlock()
	names := maps.Clone(f.durable)
	maps.Copy(names, f.files)
	after := New()
	for _, name := range slices.Sorted(maps.Keys(names)) {
		c := f.durable[name]
		if kept(name) {
			c = f.files[name]
		}
		if c != nil {
			after.files[name] = &content{slices.Clone(c.data[:c.synced]), c.synced}
		}
	}
	after.durable = maps.Clone(after.files)
	return after
}

// do runs one operation, unless it is its turn to fail.
func (f *Faulty) do(operation func() error) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.countdown--
	if f.countdown == -1 || f.failed && f.forGood {
		f.failed = true
		return ErrInjected
	}
	return operation()
}

// on runs one operation on a file that must exist.
func (f *Faulty) on(name string, operation func(*content)) error {
	return f.do(func() error {
		c := f.files[name]
		if c == nil {
			return fs.ErrNotExist
		}
		operation(c)
		return nil
	})
}

// Path implements vfs.FS.
func (f *Faulty) Path(name string) string { return name }

// List implements vfs.FS.
func (f *Faulty) List() (names []string, err error) {
	err = f.do(func() error {
		names = slices.Sorted(maps.Keys(f.files))
		return nil
	})
	return names, err
}

// Create implements vfs.FS.
func (f *Faulty) Create(name string) (vfs.File, error) {
	c := &content{}
	return file{f, c}, f.do(func() error {
		if f.files[name] != nil {
			return fs.ErrExist
		}
		f.files[name] = c
		return nil
	})
}

// ReadFile implements vfs.FS.
func (f *Faulty) ReadFile(name string) (data []byte, err error) {
	err = f.on(name, func(c *content) { data = append(view.Aligned(len(c.data))[:0], c.data...) })
	return data, err
}

// Map implements vfs.FS.
func (f *Faulty) Map(name string, _ vfs.Access) (vfs.Mapping, error) {
	data, err := f.ReadFile(name)
	return vfs.Heap(data), err
}

// Rename implements vfs.FS.
func (f *Faulty) Rename(from, to string) error {
	return f.on(from, func(c *content) {
		f.files[to] = c
		delete(f.files, from)
	})
}

// Remove implements vfs.FS.
func (f *Faulty) Remove(name string) error {
	return f.on(name, func(*content) { delete(f.files, name) })
}

// Sync implements vfs.FS.
func (f *Faulty) Sync() error {
	return f.do(func() error {
		f.durable = maps.Clone(f.files)
		return nil
	})
}

// Lock implements vfs.FS. It excludes no one.
func (f *Faulty) Lock() error { return f.do(func() error { return nil }) }

// Close implements vfs.FS.
func (f *Faulty) Close() error { return nil }

type file struct {
	dir *Faulty
	*content
}

// Write keeps half of b when it fails, as a disk that fills up does.
func (f file) Write(b []byte) (int, error) {
	n := len(b)
	err := f.dir.do(func() error { return nil })
	if err != nil {
		n /= 2
	}
	f.dir.mu.Lock()
	defer f.dir.mu.Unlock()
	f.data = append(f.data, b[:n]...)
	return n, err
}

func (f file) Sync() error {
	return f.dir.do(func() error {
		f.synced = len(f.data)
		return nil
	})
}

func (f file) Close() error { return f.dir.do(func() error { return nil }) }
