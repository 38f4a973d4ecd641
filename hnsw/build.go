package hnsw

import (
	"context"
	"math"
	"slices"

	"github.com/winnow/winnow/internal/keyed"
	"github.com/winnow/winnow/internal/view"
	"github.com/winnow/winnow/internal/work"
	"github.com/winnow/winnow/kernels"
)

const (
	// Candidates is how many near nodes each node chooses its edges from. More find longer
	// edges, at a cost that grows with the square.
	Candidates = 48
	// NodeBytes is the heap that a Builder takes for each node.
	NodeBytes = 4*Candidates + 5*Degree + 6
	// Only the nearest witnesses of a node's candidates are asked for detours. The rest give few.
	witnesses = 28
	// detourRanks is how many places a candidate falls for each detour to it.
	detourRanks = 12
	// A node that is listed as often as most gets backPace edges back for each of its own. That grows
	// as the root of its listings, to which leastListed are added.
	backPace, leastListed = 1.3, 4
	// placeBits sizes the table that finds a slot among one node's candidates. A collision adds a false detour.
	placeBits = 14
	// slotBits leaves room above a slot for a rank below Degree.
	slotBits = 27
)

// Builder makes a graph from each node's nearest nodes, however the caller finds them.
type Builder struct {
	candidates [][Candidates]uint32
	choices    [][Degree]uint8 // each node's candidates by place, the most useful first
}

// NewBuilder starts a graph of n nodes, fewer than 2^27.
func NewBuilder(n int) *Builder { return &Builder{candidates: make([][Candidates]uint32, n)} }

// Propose gives a node its candidates: the tags of near, nearest first. Workers may share the nodes.
func (b *Builder) Propose(node int, near []keyed.Entry) {
	list := b.candidates[node][:0]
	for _, e := range near {
		if int(e.Tag()) != node && len(list) < Candidates {
			list = append(list, e.Tag())
		}
	}
	for len(list) < Candidates {
		list = append(list, uint32(node)) // an edge to itself is never followed
	}
}

// Finish chooses every node's edges, and returns the graph.
func (b *Builder) Finish(ctx context.Context, crew work.Crew) (Graph, error) {
	const step = 4096
	n := len(b.candidates)
	b.choices = make([][Degree]uint8, n)
	err := crew.Split(ctx, "choosing edges", n, step, func(_, lo, hi int) {
		var places [1 << placeBits]uint8
		for node := lo; node < hi; node++ {
			b.choose(node, &places)
		}
	})
	if err != nil {
		return Graph{}, err
	}
	g := Graph{make([]uint32, n*Degree)}
	counts := b.linkBack(ctx, g)
	return g, crew.Split(ctx, "", n, step, func(_, lo, hi int) {
		for node := lo; node < hi; node++ {
			b.settle(node, g.Neighbours(uint32(node)), int(counts[node]))
		}
	})
}

// linkBack gives each node edges back to the nodes that chose it, best first with their ranks, and counts them.
// A node is found by way of those that it chose. One that many others list is far more often a hit
// than one that few do, so it gets more such edges.
func (b *Builder) linkBack(ctx context.Context, g Graph) (counts []uint8) {
	n := len(b.candidates)
	paces := make([]float32, n)
	for node := range n {
		for _, slot := range &b.candidates[node] {
			paces[slot]++
		}
	}
	for node, listed := range paces {
		paces[node] = backPace * float32(math.Sqrt(float64(listed+leastListed)/(Candidates+leastListed)))
	}
	counts, given := make([]uint8, n), make([]uint8, n)
	// Each pass reads every node's list, so the later ranks go several to a pass.
	for first, last := 0, 0; last < Degree && ctx.Err() == nil; first, last = last+1, last+1+last/3 {
		rank := (first + last) / 2
		for node := range n {
			due := int(min(paces[node]*float32(last+2)-1, Degree))
			for ; int(given[node]) < max(due, 1); given[node]++ {
				if chosen := b.choice(node, int(given[node])); counts[chosen] < Degree {
					g.Neighbours(chosen)[counts[chosen]] = uint32(rank<<slotBits | node)
					counts[chosen]++
				}
			}
		}
	}
	return counts
}

func (b *Builder) choice(node, rank int) uint32 { return b.candidates[node][b.choices[node][rank]] }

// choose ranks a node's candidates. HNSW skips one that is nearer to a closer candidate than to
// the node, since the walk reaches it that way. Counting such detours in the closer candidates' own
// lists gives edges as good, and reads no vector. places is all zero between calls.
func (b *Builder) choose(node int, places *[1 << placeBits]uint8) {
	hash := func(slot uint32) uint32 { return slot * 0x9e3779b1 >> (32 - placeBits) }
	list := &b.candidates[node]
	kernels.Prefetch(view.Bytes(b.candidates), 4*Candidates, list[:witnesses])
	for place, slot := range list {
		places[hash(slot)] = uint8(place)
	}
	// By the place of the candidate reached; four tables, so that neighbouring counts do not wait on each other.
	var detours [4][256]uint8
	for _, witness := range list[:witnesses] {
		places[hash(witness)] = 0 // only farther candidates are left
		for rank, slot := range &b.candidates[witness] {
			reached := places[hash(slot)]
			// Twice if the witness also ranks it above where the node does.
			detours[rank%4][reached] += 1 + (uint8(rank)-reached)>>7
		}
	}
	var order [Candidates]uint32
	for place, slot := range list {
		places[hash(slot)] = 0
		count := 0
		if place > 0 {
			count = int(detours[0][place]) + int(detours[1][place]) + int(detours[2][place]) + int(detours[3][place])
		}
		order[place] = uint32(place+detourRanks*count)<<8 | uint32(place)
	}
	slices.Sort(order[:])
	for rank := range b.choices[node] {
		b.choices[node][rank] = uint8(order[rank])
	}
}

// settle merges a node's own choices, rank by rank, with the first count of its edges, which lead
// back to the nodes that chose it.
func (b *Builder) settle(node int, edges *[Degree]uint32, count int) {
	choosers := *edges
	back, kept := choosers[:count], edges[:0]
	keep := func(slot uint32) {
		if len(kept) < Degree-1 && !slices.Contains(kept, slot) {
			kept = append(kept, slot)
		}
	}
	for rank := 0; rank < Degree && len(kept) < Degree-1; rank++ {
		for ; len(back) > 0 && int(back[0]>>slotBits) == rank; back = back[1:] {
			keep(back[0] & (1<<slotBits - 1))
		}
		keep(b.choice(node, rank))
	}
	// A ring through all the slots makes every node reachable from every other.
	for len(kept) < Degree {
		kept = append(kept, uint32((node+1)%len(b.candidates)))
	}
}
