package blockmax_test

import (
	"context"
	"fmt"
	"log"
	"math"

	"github.com/winnow/winnow/blockmax"
	"github.com/winnow/winnow/impact"
	"github.com/winnow/winnow/internal/rows"
	"github.com/winnow/winnow/internal/section"
	"github.com/winnow/winnow/internal/topk"
	"github.com/winnow/winnow/internal/work"
)

func Example() {
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	builder := impact.NewBuilder(impact.ByName)
	check(builder.Add(impact.Vector{Names: []string{"rye", "flour"}, Weights: []float32{2, 1}}))
	check(builder.Add(impact.Vector{Names: []string{"wheat", "flour"}, Weights: []float32{3, 0.5}}))

	var sections section.Memory
	ctx, order := context.Background(), []rows.Ref{{Row: 0}, {Row: 1}}
	check(impact.Write(ctx, work.Crew{}, &sections, impact.Basis{Kind: impact.ByName}, []impact.Source{builder}, order))
	part, err := impact.Open(&sections)
	check(err)

	var (
		searcher blockmax.Searcher
		meter    work.Meter
		top      topk.Collector
	)
	meter.Reset(ctx, 0)
	top.Reset(nameless{}, topk.Options{K: 10, Floor: math.Inf(-1)})
	leg := blockmax.Leg{Weight: 1, Vector: impact.Vector{Names: []string{"wheat", "flour"}}, Parts: []*impact.Live{part.Live()}}
	check(searcher.Prepare([]blockmax.Leg{leg}, &meter))
	searcher.Search(nil, &top, blockmax.Options{})
	for _, hit := range top.Sorted() {
		fmt.Println(hit.Ref.Row, hit.Score)
	}
	// Output:
	// 1 3.5
	// 0 1
}
