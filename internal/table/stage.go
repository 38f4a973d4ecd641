package table

import (
	"errors"

	"github.com/winnow/winnow/impact"
	"github.com/winnow/winnow/internal/filter"
	"github.com/winnow/winnow/internal/ids"
	"github.com/winnow/winnow/internal/stored"
	"github.com/winnow/winnow/internal/vfs"
	"github.com/winnow/winnow/internal/view"
)

// stage is a part's worth of rows, in the order put.
type stage struct {
	// first is the place in its batch of the stage's first row.
	first int
	// ids holds an empty id for each of the unnamed rows, until they are given theirs.
	ids     ids.List
	unnamed int

	sparse       map[string]*impact.Builder
	text         map[string]*impact.Builder // only the analyser touches these builders
	dense        map[string]*stagedVectors
	attributes   map[string]*filter.Builder
	stored       spill
	storedStarts []uint64
}

func newStage(first int) *stage {
	return &stage{
		first:      first,
		sparse:     map[string]*impact.Builder{},
		text:       map[string]*impact.Builder{},
		dense:      map[string]*stagedVectors{},
		attributes: map[string]*filter.Builder{},
	}
}

// heap estimates the bytes that the stage holds by the time it is written. The analyser must be idle.
func (s *stage) heap() int64 {
	n := int64(s.ids.Bytes() + cap(s.stored.buffer) + 8*len(s.storedStarts))
	for _, builders := range []map[string]*impact.Builder{s.sparse, s.text} {
		for _, b := range builders {
			n += int64(b.Bytes()) * 3 / 2 // writing holds half as much again
		}
	}
	for _, v := range s.dense {
		n += int64(cap(v.values.buffer) + 4*len(v.places))
	}
	for _, b := range s.attributes {
		n += int64(b.Size())
	}
	return n
}

// source ends the staging, and returns the rows in the form that a part is written from.
func (s *stage) source() (source, error) {
	src := newSource(&s.ids)
	data, err := s.stored.finish()
	src.stored = stored.Records{Starts: s.storedStarts, Data: data}
	for _, builders := range []map[string]*impact.Builder{s.sparse, s.text} {
		for name, b := range builders {
			src.sparse[name], src.sparseBytes[name] = b, int64(b.Bytes())
		}
	}
	for name, v := range s.dense {
		data, failed := v.values.finish()
		v.mapped, err = view.As[float32](data), errors.Join(err, failed)
		src.dense[name] = v
	}
	for name, b := range s.attributes {
		src.attributes[name] = b
	}
	return src, err
}

func (s *stage) discard() {
	s.stored.discard()
	for _, v := range s.dense {
		v.values.discard()
	}
}

// stagedVectors is a route.Source.
type stagedVectors struct {
	dimension, count int
	// places gives each row's place among the vectors, plus one; zero marks a row that has none.
	places []uint32
	values spill
	mapped []float32
}

func (v *stagedVectors) add(t *Table, row int, vector []float32) error {
	v.count++
	v.places = append(append(v.places, make([]uint32, row-len(v.places))...), uint32(v.count))
	return v.values.append(t, view.Bytes(vector))
}

func (v *stagedVectors) Has(row uint32) bool { return int(row) < len(v.places) && v.places[row] != 0 }

func (v *stagedVectors) Vector(row uint32, _ []float32) []float32 {
	end := int(v.places[row]) * v.dimension
	return v.mapped[end-v.dimension : end : end]
}

// spillAbove is the size at which staged bytes move from the heap to a file. Below it, a commit
// is spared the file; above it, the collector is spared the bytes.
const spillAbove = 8 * vfs.HugePage

// spill is bytes that are appended and then read. The zero value is empty.
type spill struct {
	buffer  []byte
	size    uint64
	table   *Table
	name    string
	file    vfs.File
	mapping vfs.Mapping
}

func (s *spill) append(t *Table, b []byte) error {
	s.buffer, s.size = append(s.buffer, b...), s.size+uint64(len(b))
	if s.file == nil {
		if len(s.buffer) < spillAbove {
			return nil
		}
		name := t.newName(spillSuffix)
		file, err := t.dir.Create(name)
		if err != nil {
			return err
		}
		s.table, s.name, s.file = t, name, file
	}
	whole := len(s.buffer) / vfs.HugePage * vfs.HugePage
	if whole == 0 {
		return nil
	}
	_, err := s.file.Write(s.buffer[:whole])
	rest := s.buffer[whole:]
	if cap(s.buffer) >= spillAbove {
		s.buffer = make([]byte, 0, 2*vfs.HugePage)
	}
	s.buffer = append(s.buffer[:0], rest...)
	return err
}

// finish returns all the bytes, which are valid until discard.
func (s *spill) finish() ([]byte, error) {
	if s.file == nil {
		return s.buffer, nil
	}
	_, err := s.file.Write(s.buffer)
	err = errors.Join(err, s.file.Close())
	if s.file, s.buffer = nil, nil; err != nil {
		return nil, err
	}
	mapping, err := s.table.dir.Map(s.name, vfs.Whole)
	if err != nil {
		return nil, err
	}
	s.mapping = mapping
	return mapping.Bytes(), nil
}

func (s *spill) discard() {
	// The bytes are no longer wanted, so no failure here loses anything.
	if s.file != nil {
		_ = s.file.Close()
	}
	if s.mapping != nil {
		_ = s.mapping.Close()
	}
	if s.name != "" {
		s.table.janitor.discard(s.name)
	}
	*s = spill{}
}
