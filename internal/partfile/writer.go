package partfile

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"slices"
	"sync"

	"github.com/winnow/winnow/internal/section"
	"github.com/winnow/winnow/internal/vfs"
	"github.com/winnow/winnow/internal/view"
)

// syncEvery is how many bytes a writer leaves unsynced. More would be faster alone, but a commit
// that syncs meanwhile can wait behind them all.
const syncEvery = 256 << 20

// Parts of one size would have each section at one offset, and on huge pages in one cache set, so a
// search that reads the same entry of many would evict its own reads. Each large file therefore
// shifts its later sections by its own number of cache lines.
const (
	staggerAfter = vfs.HugePage
	staggerLines = 1024
)

var buffers = sync.Pool{New: func() any { return new([vfs.HugePage]byte) }}

// Writer writes one file. It is a section.Writer, and must end with Close or Abort.
type Writer struct {
	fs      vfs.FS
	name    string
	file    vfs.File
	buffer  []byte
	flushed int64
	sums    []uint32
	extents []Extent
	// stagger is the cache lines of padding that are yet to be written.
	stagger uint32
	err     error
}

// Create starts the named file. A failure is reported by Close.
func Create(fs vfs.FS, name string) *Writer {
	w := &Writer{fs: fs, name: name, buffer: buffers.Get().(*[vfs.HugePage]byte)[:0]}
	w.stagger = crc32.Checksum([]byte(name), castagnoli) % staggerLines
	if file, err := fs.Create(name); err != nil {
		w.err = err
	} else {
		w.file = file
	}
	var header [headerSize]byte
	copy(header[:], magic)
	binary.LittleEndian.PutUint32(header[len(magic):], Version)
	w.write(header[:])
	return w
}

// Begin implements section.Writer.
func (w *Writer) Begin(name string) {
	w.pad(int(-w.size() & (view.CacheLine - 1)))
	for ; w.size() >= staggerAfter && w.stagger > 0; w.stagger-- {
		w.pad(view.CacheLine)
	}
	w.extents = append(w.extents, Extent{name, w.size(), w.size()})
}

// Append implements section.Writer.
func (w *Writer) Append(b []byte) {
	w.write(b)
	w.extents[len(w.extents)-1].End = w.size()
}

// Under returns a writer that puts prefix before each section's name.
func (w *Writer) Under(prefix string) section.Writer { return prefixedWriter{w, prefix} }

type prefixedWriter struct {
	*Writer
	prefix string
}

func (w prefixedWriter) Begin(name string) { w.Writer.Begin(w.prefix + name) }

// Err returns the first failure so far.
func (w *Writer) Err() error { return w.err }

func (w *Writer) size() int64 { return w.flushed + int64(len(w.buffer)) }

func (w *Writer) pad(n int) {
	var zeros [max(section.Padding, view.CacheLine)]byte
	w.write(zeros[:n])
}

func (w *Writer) write(b []byte) {
	for len(b) > 0 && w.err == nil {
		n := min(len(b), cap(w.buffer)-len(w.buffer))
		w.buffer, b = append(w.buffer, b[:n]...), b[n:]
		if len(w.buffer) < cap(w.buffer) {
			return
		}
		w.sumBuffer()
		_, w.err = w.file.Write(w.buffer)
		w.flushed, w.buffer = w.size(), w.buffer[:0]
		if w.err == nil && w.flushed%syncEvery == 0 {
			w.err = w.file.Sync()
		}
	}
}

func (w *Writer) sumBuffer() {
	for block := range slices.Chunk(w.buffer, blockSize) {
		w.sums = append(w.sums, crc32.Checksum(block, castagnoli))
	}
}

// Close ends the file and makes its bytes durable, or removes it. It returns the checksum of the
// table of contents, which stands for the whole file.
func (w *Writer) Close() (sum uint32, err error) {
	defer w.Abort()
	w.pad(section.Padding)
	if w.err != nil {
		return 0, w.err
	}
	w.sumBuffer()
	tail := append(w.buffer, view.Bytes(w.sums)...)
	for _, e := range w.extents {
		tail = binary.LittleEndian.AppendUint64(tail, uint64(e.Start))
		tail = binary.LittleEndian.AppendUint64(tail, uint64(e.End))
		tail = binary.LittleEndian.AppendUint16(tail, uint16(len(e.Name)))
		tail = append(tail, e.Name...)
	}
	tail = binary.LittleEndian.AppendUint64(tail, uint64(w.size()))
	sum = crc32.Checksum(tail[len(w.buffer):], castagnoli)
	if _, err := w.file.Write(binary.LittleEndian.AppendUint32(tail, sum)); err != nil {
		return 0, err
	}
	if err := errors.Join(w.file.Sync(), w.file.Close()); err != nil {
		return 0, err
	}
	w.file = nil
	return sum, nil
}

// Abort removes the file, unless Close has completed it.
func (w *Writer) Abort() {
	if w.file != nil {
		// No manifest names the file, so if it stays, the next writer to open the index removes it.
		_, _ = w.file.Close(), w.fs.Remove(w.name)
	}
	if w.buffer != nil {
		buffers.Put((*[vfs.HugePage]byte)(w.buffer[:vfs.HugePage]))
	}
	w.file, w.buffer = nil, nil
}
