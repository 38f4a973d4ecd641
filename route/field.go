package route

import (
	"math"

	"github.com/winnow/winnow/dense"
	"github.com/winnow/winnow/hnsw"
	"github.com/winnow/winnow/internal/section"
)

// noSlot marks a row that has no vector.
const noSlot = math.MaxUint32

const walkingSection = "walking"

// Field is one vector field of one part. Its vectors lie in slots, sorted by region. In the
// field that leads the part's row order, a slot is its row, and rows without a vector come last.
type Field struct {
	model *Model
	fieldHeader
	vectors dense.Vectors
	graph   hnsw.Graph
	// Region r holds slots starts[r] to starts[r+1]. A loose part, too small to be worth a table
	// as long as the model's, has none and is read whole.
	starts []uint32
	// No vector is farther than these from its region's centre, or from its branch's.
	radii, branchRadii []float32
	// walking is how a walk of the graph misses.
	walking *calibration
	// cover is the share of the table's branches that the vectors are spread over: one for a random sample.
	cover float64
	// standsFor is, in a rehearsal, the rows of the table for each vector: over one in a training sample.
	standsFor float64
	// Both are nil in a leading field.
	rowOf, slotOf []uint32
}

type fieldHeader struct {
	Slots uint64
	// Distortion is the mean squared distance from a vector to its region's centre.
	Distortion float64
}

// OpenField reads a field of a part of n rows that was written under model.
func OpenField(r section.Reader, model *Model, n int) (*Field, error) {
	return openField(r, model, n, true)
}

func openField(r section.Reader, model *Model, n int, originals bool) (*Field, error) {
	headers := section.Get[fieldHeader](r, "field")
	if len(headers) != 1 || headers[0].Slots > uint64(n) {
		return nil, section.Damaged("vector field header")
	}
	f := &Field{
		model: model, fieldHeader: headers[0],
		starts: section.Get[uint32](r, "starts"),
		radii:  section.Get[float32](r, "radii"), branchRadii: section.Get[float32](r, "branch-radii"),
		rowOf: section.Get[uint32](r, "rows"), slotOf: section.Get[uint32](r, "slots"),
	}
	if !f.loose() && (len(f.starts) != model.Regions()+1 || !cuts(f.starts, f.Len()) ||
		len(f.radii) != model.Regions() || len(f.branchRadii) != model.branches.Len()) {
		return nil, section.Damaged("region summaries do not fit their model")
	}
	if !f.leads() && (len(f.slotOf) != n || len(f.rowOf) != f.Len()) {
		return nil, section.Damaged("vector slots do not fit %d rows", n)
	}
	f.measureCover()
	var err error
	if f.vectors, err = dense.OpenVectors(r, model.Spec(), f.Len(), originals); err != nil {
		return nil, err
	}
	if f.graph, err = hnsw.Open(r, f.Len()); err != nil {
		return nil, err
	}
	if f.graph.Exists() {
		walking := section.Get[calibration](r, walkingSection)
		if len(walking) != 1 || f.loose() {
			return nil, section.Damaged("graph has no calibration")
		}
		f.walking = &walking[0]
	}
	return f, nil
}

// codesOnly returns a field that can be rehearsed on: it has no originals and no bounds.
func (m *Model) codesOnly(signs, nibbles []byte, starts []uint32) *Field {
	f := &Field{model: m, starts: starts, standsFor: 1, vectors: dense.Vectors{Spec: m.Spec(), Signs: signs, Nibbles: nibbles}}
	f.Slots = uint64(starts[len(starts)-1])
	f.measureCover()
	return f
}

// measureCover weighs each branch by its regions, of which training gave it one for so many rows.
func (f *Field) measureCover() {
	m, crowding := f.model, 0.0
	for b := 0; b < m.branches.Len() && !f.loose(); b++ {
		share := float64(f.starts[m.firsts[b+1]]-f.starts[m.firsts[b]]) / float64(max(f.Slots, 1))
		crowding += share * share * float64(m.Regions()) / float64(max(m.firsts[b+1]-m.firsts[b], 1))
	}
	f.cover = 1 / max(crowding, 1)
}

// presence is how many vectors the field would hold were it everywhere as dense as it is around its own.
func (f *Field) presence() float64 { return float64(f.Slots) / f.cover }

// walkHardness sets the graph's calibrated effort against that usual for its presence, which is what a walk there meets.
func (f *Field) walkHardness() float64 { return f.walking.Hardness * math.Sqrt(f.cover) }

// Len is the number of vectors.
func (f *Field) Len() int { return int(f.Slots) }

// Model returns the model that the field was written under.
func (f *Field) Model() *Model { return f.model }

// Has implements Source.
func (f *Field) Has(row uint32) bool { return f.slot(row) != noSlot }

// Vector implements Source.
func (f *Field) Vector(row uint32, buf []float32) []float32 { return f.vectors.Read(f.slot(row), buf) }

func (f *Field) loose() bool { return f.starts == nil }

// stray reports whether a small part's rows lie so far from their centres that regions say little
// about them. A large one makes the model drift, and is rewritten under a new one.
func (f *Field) stray() bool {
	const rows, distortion = 20_000, 2
	return f.Slots <= rows && f.Distortion > distortion*f.model.Distortion+driftFloor
}

func (f *Field) leads() bool { return f.slotOf == nil }

func (f *Field) slot(row uint32) uint32 {
	switch {
	case !f.leads():
		return f.slotOf[row]
	case uint64(row) < f.Slots:
		return row
	}
	return noSlot
}

func (f *Field) row(slot uint32) uint32 {
	if f.leads() {
		return slot
	}
	return f.rowOf[slot]
}
