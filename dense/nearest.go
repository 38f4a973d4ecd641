package dense

import (
	"math"
	"slices"

	"github.com/winnow/winnow/internal/keyed"
	"github.com/winnow/winnow/internal/view"
	"github.com/winnow/winnow/kernels"
)

// Cells is targets cut into runs, each with a point near its members.
type Cells struct {
	Targets Points
	Starts  []uint32 // cell c holds targets Starts[c] to Starts[c+1]
	Origins Points
	// Origin, if set, gives each cell's place in Origins; otherwise they line up.
	Origin []uint32
	// Lifts, if set, are added to the targets' keys.
	Lifts []float32
}

// listRoom is how many times the targets kept a point's list may grow to before it is cut back.
const listRoom = 2

// Finder finds points' nearest targets among the cells that each point names. It takes a cell at
// a time, so that one pass of byte products serves every point that named it.
// It serves one goroutine; the zero value is ready.
type Finder struct {
	matcher Matcher
	keep    int
	// Each point has a list in found, of the targets that reached its floor.
	found, overflow []keyed.Entry
	counts          []int32
	floors          []float32
	visits          [][]uint32 // the points that named each cell, as a first choice and then otherwise
	passed          []uint32
}

// Find looks for the keep nearest targets of each point. Point i searches the cells in probes(i),
// of which the first should be the likeliest.
func (f *Finder) Find(points Points, cells Cells, keep int, probes func(i int) []uint32) {
	n, count := points.Len(), len(cells.Starts)-1
	f.keep, f.found, f.counts = keep, resize(f.found, n*listRoom*keep), resize(f.counts, n)
	f.floors = resize(f.floors, n)
	for i := range n {
		f.counts[i], f.floors[i] = 0, float32(math.Inf(-1))
	}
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
	for i := range n {
		best := keyed.Top(f.Found(i), keep)
		keyed.Sort(best)
		f.counts[i] = int32(len(best))
	}
}

func (f *Finder) search(points Points, cells Cells, cell int, visitors []uint32) {
	const queue = 96 // points gathered at a time
	first, origin := cells.Starts[cell], cell
	if cells.Origin != nil {
		origin = int(cells.Origin[cell])
	}
	lifts := cells.Lifts
	if lifts != nil {
		lifts = lifts[first:]
	}
	f.matcher.Target(cells.Origins, origin, cells.Targets.Slice(int(first), int(cells.Starts[cell+1])), lifts)
	for some := range slices.Chunk(visitors, queue) {
		for j, i := range some {
			kernels.Prefetch(view.Bytes(points.Halves), 2*points.Width, some[min(j+2, len(some)):min(j+3, len(some))])
			f.matcher.Add(points, int(i))
		}
		f.matcher.Match(func(j int, nearness []float32, shift float32) { f.offer(int(some[j]), first, nearness, shift) })
	}
}

// offer adds the targets from first on that beat point i's floor to its list.
func (f *Finder) offer(i int, first uint32, nearness []float32, shift float32) {
	list, floor := f.Found(i), &f.floors[i]
	if f.keep == 1 {
		j := kernels.ArgMax(nearness)
		if key := nearness[j] - shift; len(list) == 0 || key > *floor {
			list[:1][0], *floor, f.counts[i] = keyed.Pack(key, first+uint32(j)), key, 1
		}
		return
	}
	f.passed = resize(f.passed, len(nearness))
	passed := f.passed[:kernels.Select(nearness, *floor+shift, f.passed)]
	if len(list)+len(passed) > cap(list) {
		list = append(f.overflow[:0], list...)
	}
	for _, j := range passed {
		list = append(list, keyed.Pack(nearness[j]-shift, first+j))
	}
	if len(list) > listRoom*f.keep {
		f.overflow, list = list, keyed.Top(list, f.keep)
		*floor = slices.Min(list).Key()
		copy(f.Found(i)[:f.keep], list)
	}
	f.counts[i] = int32(len(list))
}

// Found returns point i's nearest targets from the last Find, best first. A tag is a target, and a
// key its negated squared distance, halved.
func (f *Finder) Found(i int) []keyed.Entry {
	return f.found[i*listRoom*f.keep:][: f.counts[i] : listRoom*f.keep]
}
