package impact

import (
	"math"
	"slices"

	"github.com/winnow/winnow/internal/view"
)

// Source is rows that Write can read: a *Builder or a *Part. Rows past its end are empty.
type Source interface {
	// Kind returns the kind of the basis type.
	Kind() Kind
	// Rows returns the number of rows.
	Rows() int
	// elements returns how many codes the source has; key returns the element behind one.
	elements() int
	key(code uint32) []byte
	// entries returns a row's elements, each once. It may use scratch for the result.
	entries(row uint32, scratch *[]entry) []entry
}

// entry is an element of a row: its code in the source, and its weight or term frequency.
type entry struct {
	code  uint32
	value float32
}

const (
	// chunkEntries is the size at which staging starts a new chunk instead of copying a longer one.
	chunkEntries = 1 << 18
	// elementBytes is about what staging spends on a distinct element, beside its name.
	elementBytes = 56
	// tableSpread is the most cells of the direct table of ids for each element present.
	tableSpread = 16
)

// Builder stages the rows of one basis type, in eight bytes a posting. It is not safe for concurrent use.
type Builder struct {
	kind  Kind
	codes map[string]uint32
	byID  []uint32 // one more than the code of each small id, or zero: several times faster than codes
	keys  []string
	place []uint32 // where each element last stood in an open row, valid if that entry agrees
	open  []entry  // the row being added
	rows  [][]entry
	chunk []entry
	bytes int
}

// NewBuilder returns an empty Builder.
func NewBuilder(kind Kind) *Builder { return &Builder{kind: kind, codes: map[string]uint32{}} }

// Kind returns the kind of the basis type.
func (b *Builder) Kind() Kind { return b.kind }

// Rows returns the number of rows staged.
func (b *Builder) Rows() int { return len(b.rows) }

// Bytes returns about how much memory the builder holds.
func (b *Builder) Bytes() int { return b.bytes + 24*len(b.rows) }

// Add stages v as the next row, or stages nothing and says why. It is not for Text.
func (b *Builder) Add(v Vector) error {
	if b.kind == Text {
		return Invalid("weights were given, but this basis type holds text")
	}
	if err := v.Check(b.kind); err != nil {
		return err
	}
	for i := range v.Len() {
		weight := v.Weight(i)
		if weight == 0 {
			continue
		}
		var code uint32
		if b.kind == ByID && v.IDs[i] < uint32(len(b.byID)) && b.byID[v.IDs[i]] != 0 {
			code = b.byID[v.IDs[i]] - 1
		} else {
			code = b.code(v.Key(i))
		}
		if b.put(code, weight) > math.MaxFloat32 {
			b.open = b.open[:0]
			return Invalid("the weights of element %s add up to more than a float32 holds", v.describe(i))
		}
	}
	b.EndRow()
	return nil
}

// AddTerm adds one occurrence of a term to the open row of a Text builder, unless it is longer than MaxName.
func (b *Builder) AddTerm(term []byte) {
	if len(term) <= MaxName && len(b.open) < maxRowElements {
		b.put(b.code(term), 1)
	}
}

// EndRow stages the terms added since the last row as the next row.
func (b *Builder) EndRow() {
	if len(b.open) > cap(b.chunk)-len(b.chunk) {
		b.chunk = make([]entry, 0, max(len(b.open), min(2*cap(b.chunk), chunkEntries)))
		b.bytes += 8 * cap(b.chunk)
	}
	start := len(b.chunk)
	b.chunk = append(b.chunk, b.open...)
	b.rows, b.open = append(b.rows, b.chunk[start:]), b.open[:0]
}

// Pad stages empty rows until there are at least n.
func (b *Builder) Pad(n int) {
	for len(b.rows) < n {
		b.rows = append(b.rows, nil)
	}
}

// Truncate forgets the open row and all rows but the first n.
func (b *Builder) Truncate(n int) { b.rows, b.open = b.rows[:min(n, len(b.rows))], b.open[:0] }

// code returns an element's code, giving it one if it is new.
func (b *Builder) code(key []byte) uint32 {
	code, known := b.codes[string(key)]
	if !known {
		name := string(key)
		code = uint32(len(b.keys))
		b.codes[name] = code
		b.keys, b.place = append(b.keys, name), append(b.place, 0)
		b.bytes += elementBytes + len(key)
	}
	if b.kind == ByID {
		if id := le.Uint32(key); uint64(id) < tableSpread*uint64(len(b.keys)) {
			b.byID = slices.Grow(b.byID, max(int(id)+1-len(b.byID), 0))[:max(int(id)+1, len(b.byID))]
			b.byID[id] = code + 1
		}
	}
	return code
}

// put adds value to an element of the open row, and returns the sum.
func (b *Builder) put(code uint32, value float32) float32 {
	if at := b.place[code]; at < uint32(len(b.open)) && b.open[at].code == code {
		b.open[at].value += value
		return b.open[at].value
	}
	b.place[code] = uint32(len(b.open))
	b.open = append(b.open, entry{code, value})
	return value
}

func (b *Builder) elements() int                          { return len(b.keys) }
func (b *Builder) key(code uint32) []byte                 { return view.StringBytes(b.keys[code]) }
func (b *Builder) entries(row uint32, _ *[]entry) []entry { return b.rows[row] }
