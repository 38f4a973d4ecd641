package formats

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/view"
)

// csrRows gives each document a row of a big-ann .csr file as its sparse vector. The file's
// three arrays are read side by side, each as a stream.
type csrRows struct {
	in    *input
	field string

	starts, ids, weights *bufio.Reader
	rows, read           int
	entries              int64
	position             [1]int64 // in entries: where the next row starts
	vector               winnow.Sparse
}

func openCSR(in *input, field string) (source, error) {
	c := &csrRows{in: in, field: field}
	var err error
	if c.starts, err = in.streamFrom(0); err != nil {
		return nil, err
	}
	var header struct{ Rows, Columns, Entries, FirstStart int64 }
	if err := binary.Read(c.starts, binary.LittleEndian, &header); err != nil {
		return nil, err
	}
	claim := fmt.Sprintf("%d rows with %d entries", header.Rows, header.Entries)
	if header.Rows < 0 || header.Rows > MaxRows || header.Entries < 0 || header.Entries > header.Rows*MaxRowValues {
		return nil, fmt.Errorf("the header says %s; the limits are %d rows and %d entries a row", claim, MaxRows, MaxRowValues)
	}
	idsAt := int64(binary.Size(header)) + 8*header.Rows
	weightsAt := idsAt + 4*header.Entries
	if err := in.checkSize(weightsAt+4*header.Entries, claim); err != nil {
		return nil, err
	}
	if header.FirstStart != 0 {
		return nil, fmt.Errorf("the first row starts at entry %d, not 0", header.FirstStart)
	}
	c.rows, c.entries = int(header.Rows), header.Entries
	if c.ids, err = in.streamFrom(idsAt); err != nil {
		return nil, err
	}
	c.weights, err = in.streamFrom(weightsAt)
	return c, err
}

func (c *csrRows) len() int { return c.rows }

func (c *csrRows) where() string { return rowPlace(c.in, c.read-1) }

func (c *csrRows) readInto(doc *winnow.Document) error {
	c.read++
	if err := c.readRow(); err != nil {
		return rowFault(c.in, c.read-1, err)
	}
	doc.Sparse[c.field] = c.vector
	return nil
}

func (c *csrRows) readRow() error {
	start := c.position[0]
	if err := readFull(c.starts, view.Bytes(c.position[:])); err != nil {
		return err
	}
	end, last := c.position[0], c.read == c.rows
	if end < start || end > c.entries || last && end != c.entries {
		return fmt.Errorf("it runs from entry %d to entry %d, which does not fit the header's %d entries", start, end, c.entries)
	}
	if end-start > MaxRowValues {
		return fmt.Errorf("it has %d entries; the limit is %d", end-start, MaxRowValues)
	}
	n, v := int(end-start), &c.vector
	// Ids are taken as unsigned, so that hashed ones can use all 32 bits.
	v.IDs, v.Weights = slices.Grow(v.IDs[:0], n)[:n], slices.Grow(v.Weights[:0], n)[:n]
	if err := readFull(c.ids, view.Bytes(v.IDs)); err != nil {
		return err
	}
	if err := readFull(c.weights, view.Bytes(v.Weights)); err != nil || !last {
		return err
	}
	return checkEnd(c.weights)
}
