package dense

import (
	"math"
	"slices"

	"github.com/winnow/winnow/internal/view"
	"github.com/winnow/winnow/kernels"
)

// Near is a target and its negated squared distance, halved.
type Near struct {
	Nearness float32
	Target   uint32
}

// Cells is targets cut into runs, each with a point near its members.
type Cells struct {
	Targets Points
	Starts  []uint32 // cell c holds targets Starts[c] to Starts[c+1]
	Origins Points
	// Origin, if set, gives each cell's place in Origins; otherwise they line up.
	Origin []uint32
}

// Finder finds points' nearest targets among the cells that each point names. It takes a cell at
// a time, so that one pass of byte products serves every point that named it.
// It serves one goroutine; the zero value is ready.
type Finder struct {
	matcher Matcher
	keep    int
	found   []Near // keep places for each point, best first
	counts  []int
	visits  [][]uint32 // the points that named each cell, as a first choice and then otherwise
	passed  []uint32
}

// Find looks for the keep nearest targets of each point. Point i searches the cells in probes(i),
// of which the first should be the likeliest.
func (f *Finder) Find(points Points, cells Cells, keep int, probes func(i int) []uint32) {
	n, count := points.Len(), len(cells.Starts)-1
	f.keep, f.found, f.counts = keep, resize(f.found, n*keep), resize(f.counts, n)
	clear(f.counts)
	f.visits = resize(f.visits, 2*count)
	for c := range f.visits {
		f.visits[c] = f.visits[c][:0]
	}
	for i := range n {
		for rank, cell := range probes(i) {
			at := min(rank, 1)*count + int(cell)
			f.visits[at] = append(f.visits[at], uint32(i))
		}
	}
	// First choices go first: they fill each list with targets that few later ones beat.
	for at, visitors := range f.visits {
		if len(visitors) > 0 {
			f.search(points, cells, at%count, visitors)
		}
	}
}

func (f *Finder) search(points Points, cells Cells, cell int, visitors []uint32) {
	const queue = 96 // points gathered at a time
	first, origin := cells.Starts[cell], cell
	if cells.Origin != nil {
		origin = int(cells.Origin[cell])
	}
	f.matcher.Target(cells.Origins, origin, cells.Targets.Slice(int(first), int(cells.Starts[cell+1])))
	for some := range slices.Chunk(visitors, queue) {
		for j, i := range some {
			kernels.Prefetch(view.Bytes(points.Halves), 2*points.Width, some[min(j+2, len(some)):min(j+3, len(some))])
			f.matcher.Add(points, int(i))
		}
		f.matcher.Match(func(j int, nearness []float32, shift float32) { f.offer(int(some[j]), first, nearness, shift) })
	}
}

func (f *Finder) offer(i int, first uint32, nearness []float32, shift float32) {
	list := f.Found(i)
	if len(list) == 0 { // taking the best in order beats inserting nearly all of them
		for range min(f.keep, len(nearness)) {
			j := kernels.ArgMax(nearness)
			list = append(list, Near{nearness[j] - shift, first + uint32(j)})
			nearness[j] = float32(math.Inf(-1))
		}
		f.counts[i] = len(list)
		return
	}
	floor := float32(math.Inf(-1))
	if len(list) == f.keep {
		floor = list[f.keep-1].Nearness + shift
	}
	f.passed = resize(f.passed, len(nearness))
	for _, j := range f.passed[:kernels.Select(nearness, floor, f.passed)] {
		near := Near{nearness[j] - shift, first + j}
		if len(list) < f.keep {
			list = list[:len(list)+1]
		} else if near.Nearness <= list[f.keep-1].Nearness {
			continue
		}
		at := len(list) - 1
		for ; at > 0 && list[at-1].Nearness < near.Nearness; at-- {
			list[at] = list[at-1]
		}
		list[at] = near
	}
	f.counts[i] = len(list)
}

// Found returns point i's nearest targets from the last Find, best first.
func (f *Finder) Found(i int) []Near { return f.found[i*f.keep:][:f.counts[i]:f.keep] }
