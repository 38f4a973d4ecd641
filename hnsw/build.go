package hnsw

import (
	"context"
	"slices"

	"github.com/winnow/winnow/dense"
	"github.com/winnow/winnow/internal/view"
	"github.com/winnow/winnow/internal/work"
	"github.com/winnow/winnow/kernels"
)

const (
	// Candidates is how many near nodes each node chooses its edges from. More find longer
	// edges, at a cost that grows with the square.
	Candidates = 48
	// chosenEdges is how many of a node's edges it chooses itself; the rest answer others' choices.
	chosenEdges = 20
)

// Builder makes a graph from each node's nearest nodes, however the caller finds them.
type Builder struct {
	points  dense.Points
	edges   []uint32
	counts  []uint8 // of the diverse edges, which come first
	workers []linker
}

// linker is one worker's memory.
type linker struct {
	matcher dense.Matcher
	slots   []uint32
}

// NewBuilder starts a graph over more than Degree points.
func NewBuilder(crew work.Crew, points dense.Points) *Builder {
	n := points.Len()
	return &Builder{points, make([]uint32, n*Degree), make([]uint8, n), make([]linker, crew.Size())}
}

// Link chooses a node's edges from its candidates, nearest first, by HNSW's rule: skip a
// candidate that is nearer to a chosen one than to the node, since the walk reaches it that way.
// Skipped candidates fill the places left.
func (b *Builder) Link(worker, node int, candidates []dense.Near) {
	l := &b.workers[worker]
	l.slots = l.slots[:0]
	for _, c := range candidates {
		if int(c.Target) != node {
			l.slots = append(l.slots, c.Target)
		}
	}
	l.matcher.Reset(b.points, node)
	for i, slot := range l.slots {
		kernels.Prefetch(view.Bytes(b.points.Halves), 2*b.points.Width, l.slots[min(i+2, len(l.slots)):min(i+3, len(l.slots))])
		l.matcher.Add(b.points, int(slot))
	}
	l.matcher.Aim(true)
	var chosen, skipped [Candidates]uint32
	nChosen, nSkipped := 0, 0
	l.matcher.Match(func(i int, nearness []float32, _ float32) {
		// The node is the origin, so its own nearness is zero.
		if nChosen < chosenEdges && !slices.ContainsFunc(chosen[:nChosen], func(j uint32) bool { return nearness[j] > 0 }) {
			chosen[nChosen] = uint32(i)
			nChosen++
		} else {
			skipped[nSkipped] = uint32(i)
			nSkipped++
		}
	})
	edges := b.edges[node*Degree:][:Degree]
	order := append(chosen[:nChosen], skipped[:nSkipped]...)
	for i := range edges {
		edges[i] = uint32(node) // an edge to itself is never followed
		if i < len(order) {
			edges[i] = l.slots[order[i]]
		}
	}
	b.counts[node] = uint8(nChosen)
}

// Finish answers the chosen edges with edges back, and returns the graph.
func (b *Builder) Finish(ctx context.Context) (Graph, error) {
	n := len(b.counts)
	used := slices.Clone(b.counts)
	// Nearer choices are answered first, while there is room.
	for rank := range uint8(chosenEdges) {
		if err := ctx.Err(); err != nil {
			return Graph{}, err
		}
		for node, count := range b.counts {
			if rank < count {
				b.answer(b.edges[node*Degree+int(rank)], uint32(node), used)
			}
		}
	}
	// A ring through all the slots makes every node reachable from every other.
	for node := range n {
		b.edges[node*Degree+Degree-1] = uint32((node + 1) % n)
	}
	return Graph{b.edges}, nil
}

// answer gives from an edge to node, ahead of the edges that only fill its list.
func (b *Builder) answer(from, node uint32, used []uint8) {
	at := int(used[from])
	edges := b.edges[int(from)*Degree:][:Degree-1]
	found := slices.Index(edges, node)
	if at == len(edges) || found >= 0 && found < at {
		return
	}
	if found < 0 {
		found = len(edges) - 1
	}
	copy(edges[at+1:found+1], edges[at:found])
	edges[at] = node
	used[from]++
}
