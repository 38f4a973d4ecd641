package route

import (
	"context"

	"github.com/winnow/winnow/dense"
	"github.com/winnow/winnow/internal/rows"
	"github.com/winnow/winnow/internal/work"
)

// Deal cuts rows that are too many for one part into n even hands, and returns the hand of each.
// A hand has a run of neighbouring branches, so that a query's hits lie mostly in one part, under one graph.
func (m *Model) Deal(ctx context.Context, crew work.Crew, sources []Source, refs []rows.Ref, n int) ([]uint32, error) {
	places := present(sources, refs)
	branches := make([]uint32, len(places))
	readers, finders, chunks := newReaders(crew, m.space, sources), make([]dense.Finder, crew.Size()), make([]dense.Points, crew.Size())
	err := crew.Split(ctx, "sharing out rows", len(places), chunkRows, func(worker, lo, hi int) {
		if chunks[worker].Halves == nil {
			chunks[worker] = dense.NewPoints(hi-lo, m.space.Width())
		}
		points := chunks[worker].Slice(0, hi-lo)
		for i, place := range places[lo:hi] {
			readers[worker].readInto(points, i, refs[place])
		}
		nearestOf(&finders[worker], points, m.branches, 1)
		for i := range hi - lo {
			branches[lo+i] = finders[worker].Found(i)[0].Tag()
		}
	})
	if err != nil {
		return nil, err
	}
	hands := make([]uint32, len(refs))
	for i := range hands { // for the rows that have no vector
		hands[i] = uint32(i % n)
	}
	_, byBranch := bucket(branches, m.branches.Len())
	for rank, i := range byBranch {
		hands[places[i]] = uint32(int64(rank) * int64(n) / int64(len(places)))
	}
	return hands, nil
}
