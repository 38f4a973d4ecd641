package route

import (
	"context"
	"math"

	"github.com/winnow/winnow/dense"
	"github.com/winnow/winnow/hnsw"
	"github.com/winnow/winnow/internal/work"
)

const (
	// A part gets a graph if it has graphRows vectors, and graphRowsPerRegion for each region of
	// the table. A smaller part holds too few of any row's neighbours to be worth a walk.
	graphRows, graphRowsPerRegion = 2048, 8
	// Each node's candidates are drawn from linkPerRoot times the root of the part's rows, within
	// these limits. A walk matters most for the far neighbours that only a wide search finds.
	linkPerRoot, minLinkRows, maxLinkRows = 5, 1000, 5000
	// Those rows lie in at most linkRegions regions of linkWidth branches.
	linkRegions, linkWidth = 44, 10
	// cellRows cuts a large region, such as many copies of one vector, so that linking stays linear.
	cellRows = 384
	// linkChunk is how many nodes a worker links at once; more share more of their cells.
	linkChunk = 32768
)

func (m *Model) wantsGraph(vectors int) bool {
	return vectors >= graphRows && vectors >= graphRowsPerRegion*m.Regions()
}

// link joins each point to the nearest of the points in its own nearest regions, or under an inner
// product to those of the greatest product with it.
func (m *Model) link(ctx context.Context, crew work.Crew, points dense.Points, starts []uint32) (hnsw.Graph, error) {
	cells := dense.Cells{Targets: points, Origins: m.centres, Lifts: m.space.Lifts(points)}
	firstCell := make([]uint32, 0, len(starts))
	for r := range m.Regions() {
		firstCell = append(firstCell, uint32(len(cells.Starts)))
		size := int64(starts[r+1] - starts[r])
		for piece, pieces := int64(0), (size+cellRows-1)/cellRows; piece < pieces; piece++ {
			cells.Starts = append(cells.Starts, starts[r]+uint32(size*piece/pieces))
			cells.Origin = append(cells.Origin, uint32(r))
		}
	}
	firstCell = append(firstCell, uint32(len(cells.Starts)))
	cells.Starts = append(cells.Starts, uint32(points.Len()))

	builder := hnsw.NewBuilder(points.Len())
	linkRows := uint32(min(max(linkPerRoot*math.Sqrt(float64(points.Len())), minLinkRows), maxLinkRows))
	locators, finders := make([]locator, crew.Size()), make([]dense.Finder, crew.Size())
	step := min(linkChunk, max(points.Len()/(4*crew.Size()), graphRows))
	err := crew.Split(ctx, "linking graph", points.Len(), step, func(worker, lo, hi int) {
		l, finder, nodes := &locators[worker], &finders[worker], points.Slice(lo, hi)
		l.locate(m, nodes, linkWidth, linkRegions)
		var probes []uint32
		finder.Find(nodes, cells, hnsw.Candidates+1, func(i int) []uint32 {
			own := uint32(runOf(cells.Starts, uint32(lo+i)))
			probes = append(probes[:0], own)
			covered := cells.Starts[own+1] - cells.Starts[own]
			for _, near := range l.regions.Found(i) {
				for cell := firstCell[near.Tag()]; cell < firstCell[near.Tag()+1] && covered < linkRows; cell++ {
					if cell != own {
						probes, covered = append(probes, cell), covered+cells.Starts[cell+1]-cells.Starts[cell]
					}
				}
			}
			return probes
		})
		for i := lo; i < hi; i++ {
			builder.Propose(i, finder.Found(i-lo))
		}
	})
	if err != nil {
		return hnsw.Graph{}, err
	}
	return builder.Finish(ctx, crew)
}
