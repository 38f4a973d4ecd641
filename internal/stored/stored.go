// Package stored keeps each row's stored fields as one record, which a merge copies unread.
package stored

import (
	"encoding/binary"
	"maps"
	"slices"

	"github.com/winnow/winnow/internal/section"
	"github.com/winnow/winnow/internal/view"
)

// Encode appends the record of fields to b: each name and value, after its length, in order of name.
func Encode(b []byte, fields map[string]string) []byte {
	var room [8]string
	names := slices.AppendSeq(room[:0], maps.Keys(fields))
	slices.Sort(names)
	for _, name := range names {
		b = append(binary.AppendUvarint(b, uint64(len(name))), name...)
		b = append(binary.AppendUvarint(b, uint64(len(fields[name]))), fields[name]...)
	}
	return b
}

// Decode copies a record's fields to the heap.
func Decode(record []byte) (map[string]string, error) {
	if len(record) == 0 {
		return nil, nil
	}
	fields, text := map[string]string{}, string(record)
	for at := 0; at < len(record); {
		var pair [2]string
		for i := range pair {
			length, n := binary.Uvarint(record[at:])
			if at += n; n <= 0 || length > uint64(len(record)-at) {
				return nil, section.Damaged("a stored field overruns its record")
			}
			pair[i] = text[at : at+int(length)]
			at += int(length)
		}
		fields[pair[0]] = pair[1]
	}
	return fields, nil
}

// Records is records laid end to end. Rows past the last start have none.
type Records struct {
	Starts []uint64
	Data   []byte
}

// Open returns a part's records, which point into r.
func Open(r section.Reader) Records {
	return Records{Starts: section.Get[uint64](r, "starts"), Data: r.Section("data")}
}

// At returns a row's record.
func (r Records) At(row uint32) []byte {
	if int(row)+1 >= len(r.Starts) {
		return nil
	}
	return r.Data[r.Starts[row]:r.Starts[row+1]]
}

// Place returns the bytes from which At learns where a row's record lies.
func (r Records) Place(row uint32) []byte {
	if int(row)+1 >= len(r.Starts) {
		return nil
	}
	return view.Bytes(r.Starts[row : row+2])
}

// Write stores the records of n rows.
func Write(w section.Writer, n int, record func(row int) []byte) {
	starts := make([]uint64, n+1)
	w.Begin("data")
	for row := range n {
		b := record(row)
		w.Append(b)
		starts[row+1] = starts[row] + uint64(len(b))
	}
	section.Put(w, "starts", starts)
}
