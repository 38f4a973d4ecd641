// Package route groups rows into regions, summarises them, and plans and runs every search.
//
// A Model is a table-wide tree of centres: the root, its branches, and their regions. Each part
// sorts its rows by region under a model and stores them as a Field, so one ranking of regions
// serves all the parts. A Searcher takes regions best first under the query's one threshold.
package route

import (
	"slices"

	"github.com/winnow/winnow/dense"
	"github.com/winnow/winnow/internal/section"
)

const (
	// growthLimit is how many times its trained size a table may reach before its regions are too coarse.
	growthLimit = 2
	// driftLimit is how many times its trained distortion a table may reach before its centres no longer fit.
	driftLimit = 1.5
	// driftFloor is distortion too small to count: points have about unit length, so it is 1% of the table's variance.
	driftFloor = 0.01
	// fewRows is the size below which a table is one region, since a scan beats any routing.
	fewRows = 512
)

// Model is the centres that all parts of one vector field share. It is immutable.
type Model struct {
	space *dense.Space // its anchors are the branches' centres
	modelHeader
	branches       dense.Points
	firsts         []uint32 // branch b holds regions firsts[b] to firsts[b+1]
	centres        dense.Points
	signs, nibbles []byte    // the centres' records
	hopes          []float32 // what each region's priority adds to its centre's key: see measureHopes
	// spreads and branchSpreads are the root mean square distances of rows from their centres.
	spreads, branchSpreads []float32
	shapes                 []branchShape
	branchOf               []uint16 // by region
}

// branchShape is what a search needs to know of a branch's spreads before it reads them.
type branchShape struct {
	narrowest float32
	// scattered is set where a one-bit code, which errs by a share of a centre's distance from its
	// branch, would scramble the order of regions that are small beside that distance.
	scattered bool
}

func (m *Model) describeBranches() {
	m.shapes, m.branchOf = make([]branchShape, m.branches.Len()), make([]uint16, m.Regions())
	for b := range m.shapes {
		for region := m.firsts[b]; region < m.firsts[b+1]; region++ {
			m.branchOf[region] = uint16(b)
		}
		if spreads := m.spreads[m.firsts[b]:m.firsts[b+1]]; len(spreads) > 0 {
			m.shapes[b] = branchShape{narrowest(spreads), m.branchSpreads[b] > siftSpread*slices.Max(spreads)}
		}
	}
}

// narrowest passes over regions of one point, which gain nothing from their spread.
func narrowest(spreads []float32) float32 {
	least := slices.Max(spreads)
	for _, spread := range spreads {
		if spread > 0 {
			least = min(least, spread)
		}
	}
	return least
}

type modelHeader struct {
	TrainedRows uint64
	// Distortion is the mean squared distance from a row to its region's centre.
	Distortion float64
	// reading is how a search that reads regions misses.
	reading calibration
}

// Spec describes the vectors that the model was trained on.
func (m *Model) Spec() dense.Spec { return m.space.Spec }

// Regions is the number of regions.
func (m *Model) Regions() int { return int(m.firsts[len(m.firsts)-1]) }

// regionRows is the mean size of a region when the model was trained.
func (m *Model) regionRows() float64 { return max(float64(m.TrainedRows)/float64(m.Regions()), 1) }

// Outgrown reports whether a table of this many vectors needs a new model.
func (m *Model) Outgrown(vectors int) bool {
	return vectors >= fewRows && (uint64(vectors) > growthLimit*m.TrainedRows || m.TrainedRows < fewRows)
}

// Drifted reports whether the fields written under this model fit it so badly that it needs retraining.
func (m *Model) Drifted(fields []*Field) bool {
	var sum, vectors float64
	for _, f := range fields {
		if f != nil && f.model == m {
			sum, vectors = sum+f.Distortion*float64(f.Len()), vectors+float64(f.Len())
		}
	}
	return vectors >= fewRows && sum/vectors > driftLimit*m.Distortion+driftFloor
}

// Write stores the model.
func (m *Model) Write(w section.Writer) {
	m.space.Write(w)
	section.Put(w, "model", []modelHeader{m.modelHeader})
	section.Put(w, "firsts", m.firsts)
	section.Put(w, "centres", m.centres.Halves)
	section.Put(w, dense.SignsSection, m.signs)
	section.Put(w, dense.NibblesSection, m.nibbles)
	section.Put(w, "hopes", m.hopes)
	section.Put(w, "spreads", m.spreads)
	section.Put(w, "branch-spreads", m.branchSpreads)
}

// OpenModel reads a stored model, and keeps pointing into r.
func OpenModel(r section.Reader) (*Model, error) {
	space, err := dense.OpenSpace(r)
	if err != nil {
		return nil, err
	}
	m := &Model{
		space:         space,
		branches:      space.Anchors(),
		firsts:        section.Get[uint32](r, "firsts"),
		centres:       dense.Points{Width: space.Width(), Halves: section.Get[uint16](r, "centres")},
		signs:         r.Section(dense.SignsSection),
		nibbles:       r.Section(dense.NibblesSection),
		hopes:         section.Get[float32](r, "hopes"),
		spreads:       section.Get[float32](r, "spreads"),
		branchSpreads: section.Get[float32](r, "branch-spreads"),
	}
	headers, n := section.Get[modelHeader](r, "model"), len(m.hopes)
	if len(headers) != 1 || len(m.firsts) != m.branches.Len()+1 || !cuts(m.firsts, n) || n == 0 ||
		len(m.spreads) != n || len(m.branchSpreads) != m.branches.Len() ||
		m.centres.Len() != n || uint64(len(m.signs)) != uint64(n)*uint64(space.SignBytes()) || len(m.nibbles)/space.NibbleBytes() != n {
		return nil, section.Damaged("region model")
	}
	m.modelHeader = headers[0]
	m.describeBranches()
	return m, nil
}

// cuts reports whether starts divides n items into runs.
func cuts(starts []uint32, n int) bool {
	return starts[0] == 0 && int(starts[len(starts)-1]) == n && slices.IsSorted(starts)
}

// runOf returns the run of starts that holds item.
func runOf(starts []uint32, item uint32) int {
	next, _ := slices.BinarySearch(starts, item+1)
	return next - 1
}

// locator finds points' nearest regions for one goroutine.
type locator struct {
	branches, regions dense.Finder
	probes            []uint32
}

// locate finds the keep nearest regions of each point among its width nearest branches.
func (l *locator) locate(m *Model, points dense.Points, width, keep int) {
	nearestOf(&l.branches, points, m.branches, width)
	l.regions.Find(points, dense.Cells{Targets: m.centres, Starts: m.firsts, Origins: m.branches}, keep, func(i int) []uint32 {
		l.probes = l.probes[:0]
		for _, near := range l.branches.Found(i) {
			l.probes = append(l.probes, near.Tag())
		}
		return l.probes
	})
}

// nearestOf finds each point's keep nearest among all of targets, measuring from the table's mean.
func nearestOf(f *dense.Finder, points, targets dense.Points, keep int) {
	all := dense.Cells{Targets: targets, Starts: []uint32{0, uint32(targets.Len())}, Origins: dense.NewPoints(1, targets.Width)}
	only := []uint32{0}
	f.Find(points, all, keep, func(int) []uint32 { return only })
}
