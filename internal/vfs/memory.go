package vfs

import (
	"bytes"
	"io/fs"
	"maps"
	"slices"
	"sync"

	"github.com/winnow/winnow/internal/view"
)

// Heap is a Mapping of bytes that are already in memory.
type Heap []byte

// Bytes implements Mapping.
func (h Heap) Bytes() []byte { return h }

// Populate implements Mapping.
func (Heap) Populate(int, int) {}

// Lock implements Mapping.
func (Heap) Lock() error { return nil }

// Close implements Mapping.
func (Heap) Close() error { return nil }

type memory struct {
	mu    sync.Mutex
	files map[string][]byte
}

// NewMemory returns an empty directory on the heap.
func NewMemory() FS { return &memory{files: map[string][]byte{}} }

func (m *memory) Path(name string) string { return name }

func (m *memory) List() ([]string, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Collect(maps.Keys(m.files)), nil
}

func (m *memory) Create(name string) (File, error) { return &memoryFile{dir: m, name: name}, nil }

func (m *memory) ReadFile(name string) ([]byte, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	data, ok := m.files[name]
	if !ok {
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
	}
	return data, nil
}

func (m *memory) Map(name string, _ Access) (Mapping, error) {
	data, err := m.ReadFile(name)
	return Heap(data), err
}

func (m *memory) Rename(from, to string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.files[to] = m.files[from]
	delete(m.files, from)
	return nil
}

func (m *memory) Remove(name string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.files, name)
	return nil
}

func (m *memory) Sync() error { return nil }

func (m *memory) Lock() error { return nil }

func (m *memory) Close() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	clear(m.files)
	return nil
}

// memoryFile keeps its writes apart until Close, when their total size is known.
type memoryFile struct {
	dir    *memory
	name   string
	writes [][]byte
	size   int
}

func (f *memoryFile) Write(b []byte) (int, error) {
	f.writes = append(f.writes, bytes.Clone(b))
	f.size += len(b)
	return len(b), nil
}

func (f *memoryFile) Sync() error { return nil }

func (f *memoryFile) Close() error {
	data := allocate(f.size)[:0]
	for _, b := range f.writes {
		data = append(data, b...)
	}
	f.writes = nil
	f.dir.mu.Lock()
	defer f.dir.mu.Unlock()
	f.dir.files[f.name] = data
	return nil
}

// allocate returns n bytes, on huge pages if they would fill several.
func allocate(n int) []byte {
	if n < 2*HugePage {
		return view.Aligned(n)
	}
	b := make([]byte, n+HugePage)
	b = b[-view.Address(b)%HugePage:][:n:n]
	advise(b, Whole)
	return b
}
