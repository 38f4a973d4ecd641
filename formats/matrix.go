package formats

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/view"
)

// matrix streams the rows of a binary file of equally long rows.
type matrix struct {
	in *input
	element
	rows, width int
	read        int // rows so far

	// fill reads the next row into raw, in the file's byte order.
	fill func(raw []byte) error
	// stream is checked for its end after the last row. It is nil where rows are not read in order.
	stream *bufio.Reader
	raw    []byte
}

// Files with a count of rows and a dimension first, and files with the dimension before every row.
var (
	binElements  = map[string]element{".fbin": float32Element, ".ibin": int32Element, ".u8bin": uint8Element, ".i8bin": int8Element}
	vecsElements = map[string]element{".fvecs": float32Element, ".ivecs": int32Element, ".bvecs": uint8Element}
)

func isHeadlessMatrix(ext string) bool { return binElements[ext].size+vecsElements[ext].size > 0 }

// startsWithCount holds for the formats that have no magic number, and are known by extension alone.
func startsWithCount(ext string) bool {
	return isHeadlessMatrix(ext) || ext == ".csr" || ext == ".gt" || ext == ".bin"
}

func (in *input) isNPY() bool {
	return in.ext == ".npy" || !startsWithCount(in.ext) && in.startsWith(npyMagic)
}

func (in *input) isMatrix() bool { return isHeadlessMatrix(in.ext) || in.isNPY() }

// openMatrix reads the header of a file for which isMatrix holds. An array of one dimension is
// one row if flatIsRow, and otherwise one column.
func openMatrix(in *input, flatIsRow bool) (*matrix, error) {
	m := &matrix{in: in}
	var err error
	if m.stream, err = in.streamFrom(0); err != nil {
		return nil, err
	}
	m.fill = func(raw []byte) error { return readFull(m.stream, raw) }
	if e, ok := binElements[in.ext]; ok {
		err = m.readBinHeader(e)
	} else if e, ok := vecsElements[in.ext]; ok {
		err = m.readVecsHeader(e)
	} else {
		err = m.readNPYHeader(flatIsRow)
	}
	return m, err
}

// setShape checks a header's claim against the limits and the file's size, and only then allocates a row.
func (m *matrix) setShape(e element, rows, width uint64, headerBytes int64) error {
	claim := fmt.Sprintf("%d rows of %d values", rows, width)
	switch {
	case rows > MaxRows:
		return fmt.Errorf("the header says %s; the limit is %d rows", claim, MaxRows)
	case width > MaxRowValues || width*uint64(e.size) > MaxRecordBytes:
		return fmt.Errorf("the header says %s; the limit is %d values and %d MiB a row", claim, MaxRowValues, MaxRecordBytes>>20)
	case width == 0 && rows > 0:
		return fmt.Errorf("the header says %s", claim)
	}
	m.element, m.rows, m.width = e, int(rows), int(width)
	if err := m.in.checkSize(headerBytes+int64(rows*width)*int64(e.size), claim); err != nil {
		return err
	}
	m.raw = view.Aligned(m.width * e.size)
	return nil
}

func (m *matrix) readBinHeader(e element) error {
	var header [2]uint32
	if err := readFull(m.stream, view.Bytes(header[:])); err != nil {
		return err
	}
	return m.setShape(e, uint64(header[0]), uint64(header[1]), int64(binary.Size(header)))
}

func (m *matrix) readVecsHeader(e element) error {
	const prefixBytes = 4
	size := m.in.size
	if m.in.decompress != nil { // only the size tells the number of rows
		all, err := m.in.streamFrom(0)
		if err != nil {
			return err
		}
		if size, err = io.Copy(io.Discard, all); err != nil {
			return err
		}
	}
	if size == 0 {
		return m.setShape(e, 0, 0, 0)
	}
	first, err := m.stream.Peek(prefixBytes)
	if err != nil {
		return err
	}
	width := binary.LittleEndian.Uint32(first)
	rowBytes := prefixBytes + int64(width)*int64(e.size)
	if size%rowBytes != 0 {
		return fmt.Errorf("the first row has %d values, so a row takes %d bytes, but the file's %d bytes are not whole rows", width, rowBytes, size)
	}
	rows := size / rowBytes
	prefix := make([]byte, prefixBytes)
	m.fill = func(raw []byte) error {
		if err := readFull(m.stream, prefix); err != nil {
			return err
		}
		if got := binary.LittleEndian.Uint32(prefix); got != width {
			return fmt.Errorf("it has %d values, but the first row has %d", got, width)
		}
		return readFull(m.stream, raw)
	}
	return m.setShape(e, uint64(rows), uint64(width), rows*prefixBytes)
}

// next returns a row's little-endian bytes, which last until the next call.
func (m *matrix) next() ([]byte, error) {
	m.read++
	if err := m.fill(m.raw); err != nil {
		return nil, m.fault(err)
	}
	if m.read == m.rows && m.stream != nil {
		if err := checkEnd(m.stream); err != nil {
			return nil, m.in.fault(0, err)
		}
	}
	m.toLittleEndian(m.raw)
	return m.raw, nil
}

func (m *matrix) len() int { return m.rows }

func (m *matrix) where() string { return rowPlace(m.in, m.read-1) }

func (m *matrix) fault(err error) error { return rowFault(m.in, m.read-1, err) }

func rowPlace(in *input, row int) string { return fmt.Sprintf("%s: row %d", in.path, row) }

func rowFault(in *input, row int, err error) error {
	return in.fault(0, fmt.Errorf("row %d: %w", row, endedEarly(err)))
}

// denseRows gives each document a row of a matrix as its vector.
type denseRows struct {
	*matrix
	field  string
	buffer []float32
}

func openDenseRows(in *input, field string) (source, error) {
	m, err := openMatrix(in, true)
	if err != nil {
		return nil, err
	}
	if !m.isNumber() {
		return nil, errors.New("the array holds text or times, but vectors are numbers")
	}
	return &denseRows{matrix: m, field: field, buffer: make([]float32, m.width)}, nil
}

func (d *denseRows) readInto(doc *winnow.Document) error {
	raw, err := d.next()
	if err == nil {
		doc.Dense[d.field] = d.floats(raw, d.buffer)
	}
	return err
}

// attributeRows gives each document a row of a matrix as an attribute: a list, if it has several values.
type attributeRows struct {
	*matrix
	name   string
	values attribute
	cells  []cell
}

func openAttributeRows(in *input, name string, as attributeType) (source, error) {
	m, err := openMatrix(in, false)
	if err != nil {
		return nil, err
	}
	return &attributeRows{matrix: m, name: name, values: attribute{told: as}, cells: make([]cell, m.width)}, nil
}

func (a *attributeRows) readInto(doc *winnow.Document) error {
	raw, err := a.next()
	if err != nil {
		return err
	}
	for i := range a.cells {
		if a.cells[i], err = a.cell(raw[i*a.size:][:a.size]); err != nil {
			return a.fault(err)
		}
	}
	c := &cell{kind: listCell, items: a.cells}
	if a.width == 1 {
		c = &a.cells[0]
	}
	if err := a.values.set(doc, a.name, c); err != nil {
		return a.fault(err)
	}
	return nil
}
