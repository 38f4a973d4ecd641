// Package hnsw is a part's navigable graph: the base layer of HNSW, built in bulk. The region
// tree finds the entry points, which is the job of HNSW's upper layers.
package hnsw

import (
	"math/bits"
	"slices"

	"github.com/winnow/winnow/internal/rows"
	"github.com/winnow/winnow/internal/section"
	"github.com/winnow/winnow/internal/view"
	"github.com/winnow/winnow/kernels"
)

// Degree is the number of edges from every node: two cache lines.
const Degree = 32

const edgesSection = "edges"

// Graph holds Degree neighbours for each slot. The zero value is no graph.
type Graph struct{ edges []uint32 }

// Open reads the graph of n slots, which a small part does not have.
func Open(r section.Reader, n int) (Graph, error) {
	edges := section.Get[uint32](r, edgesSection)
	if len(edges) != 0 && (len(edges)%Degree != 0 || len(edges)/Degree != n) {
		return Graph{}, section.Damaged("graph does not hold %d nodes", n)
	}
	return Graph{edges}, nil
}

// Write stores the graph.
func (g Graph) Write(w section.Writer) { section.Put(w, edgesSection, g.edges) }

// Exists reports whether there is a graph.
func (g Graph) Exists() bool { return len(g.edges) > 0 }

// Neighbours returns a node's edges.
func (g Graph) Neighbours(slot uint32) *[Degree]uint32 {
	return (*[Degree]uint32)(g.edges[int(slot)*Degree:])
}

// Prefetch starts loading the edges of nodes.
func (g Graph) Prefetch(nodes []uint32) { kernels.Prefetch(view.Bytes(g.edges), 4*Degree, nodes) }

// Walk is one query's progress through one graph. Its caller chooses the nodes to expand.
type Walk struct {
	Graph
	// Seen has a bit for each slot that the query has priced.
	Seen []uint64
	// Inside, if set, has a bit for each slot that the walk may enter.
	Inside []uint64
	// Eligible, if set, tells which slots are worth pricing; the rest serve only as bridges.
	Eligible interface{ Has(slot uint32) bool }

	// Reads counts the neighbour lists read.
	Reads int

	bridges []uint32
	outside []uint32 // neighbours that were not Inside when they were met
}

// Reset starts a free, unfiltered walk. seen must be all zero.
func (w *Walk) Reset(g Graph, seen []uint64) {
	*w = Walk{Graph: g, Seen: seen, bridges: w.bridges, outside: w.outside[:0]}
}

// Expand appends the unseen neighbours of nodes to found, and marks them seen.
func (w *Walk) Expand(nodes, found []uint32) []uint32 {
	start := len(found)
	found = w.unseen(nodes, found)
	if w.Eligible == nil {
		return found
	}
	// ACORN-1: an ineligible neighbour stands in for its own eligible neighbours. Crossing stops
	// once the step has about as many nodes as it would have had with no filter.
	w.bridges = w.bridges[:0]
	wanted := len(found)
	found = w.keepEligible(found, start, true)
	const crossings = 4 // bridges taken between checks
	for bridges := w.bridges; len(bridges) > 0 && 2*(len(found)-start) < wanted-start; {
		n, from := min(crossings, len(bridges)), len(found)
		w.Prefetch(bridges[:n])
		found = w.keepEligible(w.unseen(bridges[:n], found), from, false)
		bridges = bridges[n:]
	}
	return found
}

// unseen marks first and lists afterwards. In one loop, where a slot is listed would wait on the marks
// before it, and the processor would hold the next mark back for that.
func (w *Walk) unseen(nodes, found []uint32) []uint32 {
	w.Reads += len(nodes)
	start, n := len(found), len(found)
	found = slices.Grow(found, len(nodes)*Degree)[:n+len(nodes)*Degree]
	for _, node := range nodes {
		edges := w.Neighbours(node)
		n += int(list((*[Degree]uint32)(found[n:]), edges, mark(w.Seen, edges)))
	}
	if found = found[:n]; w.Inside != nil {
		return w.keepInside(found, start)
	}
	return found
}

// mark sets the slots' bits, and returns a bit for each that was clear.
//
//go:noinline
func mark(seen []uint64, slots *[Degree]uint32) uint32 {
	var fresh uint64
	one := func(slot uint32) {
		before := seen[slot/rows.Granule]
		after := before | 1<<(slot%rows.Granule)
		seen[slot/rows.Granule] = after
		_, borrow := bits.Sub64(before, after, 0)
		fresh, _ = bits.Add64(fresh, fresh, borrow)
	}
	for i := Degree - 4; i >= 0; i -= 4 {
		one(slots[i+3])
		one(slots[i+2])
		one(slots[i+1])
		one(slots[i])
	}
	return uint32(fresh)
}

// list copies the slots whose bits are set in fresh, with no branch: no predictor could guess them.
//
//go:noinline
func list(to, slots *[Degree]uint32, fresh uint32) (n uint32) {
	for i := 0; i < Degree; i += 4 {
		to[n%Degree], n = slots[i], n+fresh&1
		to[n%Degree], n = slots[i+1], n+fresh>>1&1
		to[n%Degree], n = slots[i+2], n+fresh>>2&1
		to[n%Degree], n = slots[i+3], n+fresh>>3&1
		fresh >>= 4
	}
	return n
}

// keepInside sets aside the slots of found[from:] that are not Inside, and leaves them unseen.
func (w *Walk) keepInside(found []uint32, from int) []uint32 {
	kept := found[:from]
	for _, slot := range found[from:] {
		if has(w.Inside, slot) {
			kept = append(kept, slot)
		} else {
			w.forget(slot)
			w.outside = append(w.outside, slot)
		}
	}
	return kept
}

// Resume appends the neighbours set aside that Inside has since grown to hold.
func (w *Walk) Resume(found []uint32) []uint32 {
	waiting := w.outside[:0]
	for _, slot := range w.outside {
		if !has(w.Inside, slot) {
			waiting = append(waiting, slot)
		} else if !has(w.Seen, slot) && (w.Eligible == nil || w.Eligible.Has(slot)) {
			w.Seen[slot/rows.Granule] |= 1 << (slot % rows.Granule)
			found = append(found, slot)
		}
	}
	w.outside = waiting
	return found
}

func has(mask []uint64, slot uint32) bool { return mask[slot/rows.Granule]>>(slot%rows.Granule)&1 != 0 }

func (w *Walk) forget(slot uint32) { w.Seen[slot/rows.Granule] &^= 1 << (slot % rows.Granule) }

// keepEligible drops the ineligible slots of found[from:], which stay unseen so that a later step may cross them.
func (w *Walk) keepEligible(found []uint32, from int, bridge bool) []uint32 {
	kept := found[:from]
	for _, slot := range found[from:] {
		if w.Eligible.Has(slot) {
			kept = append(kept, slot)
			continue
		}
		w.forget(slot)
		if bridge {
			w.bridges = append(w.bridges, slot)
		}
	}
	return kept
}
