package partfile

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"runtime/debug"
	"strings"
	"sync/atomic"
	"time"

	"github.com/winnow/winnow/internal/section"
	"github.com/winnow/winnow/internal/vfs"
	"github.com/winnow/winnow/internal/view"
)

// File is an open file whose table of contents is known to be sound. Its sections are not,
// until Load or Check has read them.
type File struct {
	vfs.Mapping
	// Path names the file in messages.
	Path string
	// Sum is the checksum of the table of contents.
	Sum     uint32
	Extents []Extent

	body    []byte
	byName  map[string]int
	sums    []uint32
	checked []atomic.Bool
}

// Open maps the named file.
func Open(dir vfs.FS, name string, access vfs.Access) (*File, error) {
	m, err := dir.Map(name, access)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, damaged(dir.Path(name), "the file is missing")
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", dir.Path(name), err)
	}
	f, err := Parse(dir.Path(name), m)
	if err != nil {
		_ = m.Close() // the first error says more
	}
	return f, err
}

// Parse reads a file's table of contents.
func Parse(path string, m vfs.Mapping) (_ *File, err error) {
	f := &File{Mapping: m, Path: path, byName: map[string]int{}}
	defer f.Recover(debug.SetPanicOnFault(true), &err)
	data := m.Bytes()
	if len(data) < headerSize+footerSize || !bytes.HasPrefix(data, []byte(magic)) {
		return nil, damaged(path, "the file is cut short, or is not an index file")
	}
	if v := binary.LittleEndian.Uint32(data[len(magic):]); v != Version {
		return nil, fmt.Errorf("%s: %w %d; this build reads version %d", path, ErrVersion, v, Version)
	}
	end := len(data) - footerSize
	size := binary.LittleEndian.Uint64(data[end:])
	f.Sum = binary.LittleEndian.Uint32(data[end+8:])
	if size > uint64(end) || checksum(data[size:end+8]) != f.Sum {
		return nil, damaged(path, "the file is cut short, or its table of contents has changed")
	}
	f.body = data[:size]
	if !f.parseContents(data[size:end]) {
		return nil, damaged(path, "the table of contents does not fit the file")
	}
	return f, nil
}

// checksum works a block at a time, so that the collector never waits long for it.
func checksum(b []byte) (sum uint32) {
	for ; len(b) > blockSize; b = b[blockSize:] {
		sum = crc32.Update(sum, castagnoli, b[:blockSize])
	}
	return crc32.Update(sum, castagnoli, b)
}

func (f *File) parseContents(b []byte) bool {
	n := int(blocks(int64(len(f.body))))
	if len(b) < 4*n {
		return false
	}
	f.sums, f.checked = make([]uint32, n), make([]atomic.Bool, n)
	b = b[copy(view.Bytes(f.sums), b):]
	const fixed = 8 + 8 + 2
	for previous := int64(headerSize); len(b) >= fixed; {
		e := Extent{Start: int64(binary.LittleEndian.Uint64(b)), End: int64(binary.LittleEndian.Uint64(b[8:]))}
		length := fixed + int(binary.LittleEndian.Uint16(b[16:]))
		if length > len(b) || e.Start < previous || e.Start%view.CacheLine != 0 ||
			e.End < e.Start || e.End > int64(len(f.body)-section.Padding) {
			return false
		}
		e.Name, b, previous = string(b[fixed:length]), b[length:], e.End
		f.byName[e.Name] = len(f.Extents)
		f.Extents = append(f.Extents, e)
	}
	return len(b) == 0
}

// Section implements section.Reader.
func (f *File) Section(name string) []byte {
	i, ok := f.byName[name]
	if !ok {
		return nil
	}
	e := f.Extents[i]
	return f.body[e.Start : e.End : e.End+section.Padding]
}

// Under returns a reader that puts prefix before each section's name.
func (f *File) Under(prefix string) section.Reader { return prefixedReader{f, prefix} }

type prefixedReader struct {
	file   *File
	prefix string
}

func (r prefixedReader) Section(name string) []byte { return r.file.Section(r.prefix + name) }

// Trust spares a file that this process has just written from being checked.
func (f *File) Trust() {
	for i := range f.checked {
		f.checked[i].Store(true)
	}
}

// Trusted reports whether every block has been checked or trusted.
func (f *File) Trusted() bool {
	for i := range f.checked {
		if !f.checked[i].Load() {
			return false
		}
	}
	return true
}

// Load reads in and checks the sections whose names start with prefix. If ctx ends first, it
// returns ctx's error and the next call carries on from there.
func (f *File) Load(ctx context.Context, prefix string) error {
	for _, e := range f.Extents {
		if strings.HasPrefix(e.Name, prefix) {
			if err := f.load(ctx, int(e.Start), int(e.End)); err != nil {
				return err
			}
		}
	}
	return nil
}

// LoadAll is Load for every byte of the file.
func (f *File) LoadAll(ctx context.Context) error { return f.load(ctx, 0, len(f.body)) }

// Check is Load for b, which is a piece of one of the file's sections.
func (f *File) Check(b []byte) error {
	if len(b) == 0 {
		return nil
	}
	lo := int(view.Address(b) - view.Address(f.body))
	return f.load(context.Background(), lo, lo+len(b))
}

func (f *File) load(ctx context.Context, lo, hi int) (err error) {
	defer f.Recover(debug.SetPanicOnFault(true), &err)
	for block := lo / blockSize; block*blockSize < hi; block++ {
		if f.checked[block].Load() {
			continue
		}
		if err := f.checkBlock(block); err != nil {
			return err
		}
		// Looking after the block, not before, lets even calls that are out of time make headway.
		if (block+1)*blockSize >= hi {
			break
		}
		if deadline, ok := ctx.Deadline(); ok && time.Until(deadline) <= 0 {
			return context.DeadlineExceeded
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return nil
}

func (f *File) checkBlock(block int) error {
	start, end := block*blockSize, min((block+1)*blockSize, len(f.body))
	f.Populate(start, end)
	if checksum(f.body[start:end]) != f.sums[block] {
		return damaged(f.Path, "bytes %d to %d do not match their checksum", start, end)
	}
	f.checked[block].Store(true)
	return nil
}

// Verify checks every byte of the body afresh, and tells progress of each block's size.
func (f *File) Verify(ctx context.Context, progress func(bytes int)) (err error) {
	defer f.Recover(debug.SetPanicOnFault(true), &err)
	for block := range f.sums {
		if err := cmp.Or(ctx.Err(), f.checkBlock(block)); err != nil {
			return err
		}
		progress(min(blockSize, len(f.body)-block*blockSize))
	}
	return nil
}

// Holds reports whether a recovered panic is a fault inside the file, as when it has been cut short.
func (f *File) Holds(panicked any) bool {
	fault, ok := panicked.(interface{ Addr() uintptr })
	return ok && fault.Addr()-view.Address(f.Bytes()) < uintptr(len(f.Bytes()))
}

// Recover turns a panic from reading the file into an error that names it. Use it as
//
//	defer f.Recover(debug.SetPanicOnFault(true), &err)
func (f *File) Recover(panicOnFault bool, err *error) {
	debug.SetPanicOnFault(panicOnFault)
	if p := recover(); p != nil {
		*err = f.Blame(p)
	}
}

// Blame returns the error for a panic that reading the file caused.
func (f *File) Blame(panicked any) error {
	if f.Holds(panicked) {
		return damaged(f.Path, "the file was cut short or became unreadable while in use")
	}
	return damaged(f.Path, "its sections contradict each other: %v", panicked)
}
