package vfs

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"

	"github.com/winnow/winnow/internal/view"
)

// LockName is the file on which a writer holds its lock.
const LockName = "lock"

type disk struct {
	root *os.Root
	lock *os.File
}

// OpenDir returns an existing directory.
func OpenDir(dir string) (FS, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	return &disk{root: root}, nil
}

// MakeDir creates a directory and its parents, durably, unless it exists.
func MakeDir(dir string) error {
	dir = filepath.Clean(dir)
	parent := filepath.Dir(dir)
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) || parent == dir {
		return err
	}
	if err := MakeDir(parent); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	return syncDir(os.Open, parent)
}

func (d *disk) Path(name string) string { return filepath.Join(d.root.Name(), name) }

func (d *disk) List() ([]string, error) {
	dir, err := d.root.Open(".")
	if err != nil {
		return nil, err
	}
	names, err := dir.Readdirnames(0)
	return names, errors.Join(err, dir.Close())
}

func (d *disk) Create(name string) (File, error) {
	return d.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
}

// withFile calls use with the named file and its size.
func (d *disk) withFile(name string, use func(f *os.File, size int) error) error {
	f, err := d.root.Open(name)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }() // only read
	info, err := f.Stat()
	if err != nil {
		return err
	}
	if info.Size() > math.MaxInt {
		return fmt.Errorf("%s is too large for a 32-bit process", d.Path(name))
	}
	return use(f, int(info.Size()))
}

func (d *disk) ReadFile(name string) (data []byte, err error) {
	err = d.withFile(name, func(f *os.File, size int) error {
		data = view.Aligned(size)
		_, err := io.ReadFull(f, data)
		return err
	})
	return data, err
}

func (d *disk) Map(name string, access Access) (m Mapping, err error) {
	err = d.withFile(name, func(f *os.File, size int) error {
		if size == 0 {
			m = Heap(nil)
			return nil
		}
		data, err := mapFile(f, size)
		m = mapped{data, access}
		advise(data, access)
		return os.NewSyscallError("mmap", err)
	})
	return m, err
}

func (d *disk) Rename(from, to string) error { return d.root.Rename(from, to) }

func (d *disk) Remove(name string) error { return d.root.Remove(name) }

func (d *disk) Sync() error { return syncDir(d.root.Open, ".") }

func (d *disk) Lock() error {
	f, err := d.root.OpenFile(LockName, os.O_RDWR|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	if err := lockFile(f); err != nil {
		_ = f.Close() // nothing was written
		return fmt.Errorf("%s: %w", d.root.Name(), err)
	}
	d.lock = f
	return nil
}

func (d *disk) Close() error {
	var err error
	if d.lock != nil {
		err = errors.Join(unlockFile(d.lock), d.lock.Close())
	}
	return errors.Join(err, d.root.Close())
}

// mapped is a file mapped by the operating system.
type mapped struct {
	data   []byte
	access Access
}

func (m mapped) Bytes() []byte { return m.data }

func (m mapped) Populate(lo, hi int) { populate(m.data[lo:hi], m.access) }
