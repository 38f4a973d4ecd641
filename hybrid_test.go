package winnow_test

import (
	"slices"
	"testing"

	"github.com/winnow/winnow"
)

// Faint sparse legs leave the search to the graph, and strong ones rule rows out region by region.
func TestHybridRecallAtEveryWeight(t *testing.T) {
	if testing.Short() {
		t.Skip("builds two graphs")
	}
	t.Parallel()
	m := seeded(31)
	ix, o := build(t, unmerged, 2, m.documents(0, 12_000))
	const queries = 40
	for weight, wanted := range map[float64]string{0.003: "graph", 0.1: "", 0.5: "", 30: "regions"} {
		var recall float64
		for i := range queries {
			a := ask{sparse: m.sparse(4), dense: m.vector(dimension), weights: []float64{weight, 1}}
			if i%4 == 1 {
				a.filter, a.admit = winnow.Lt("bucket", 70), func(doc winnow.Document) bool { return bucket(doc) < 70 }
			}
			q := a.query()
			if i%4 == 2 {
				q.Plan = []string{"graph", "region-graph", "postfilter"}[i%3]
			}
			recall += o.recall(t, ix, a, q) / queries
			if plan := search(t, ix, q).Plan; i%4 == 0 && wanted != "" && plan != wanted {
				t.Errorf("weight %v: the plan is %s, want %s", weight, plan, wanted)
			}
		}
		if recall < 0.94 {
			t.Errorf("weight %v: recall %.3f", weight, recall)
		}
	}
}

// The planner would walk the large part, but the filter leaves only small ones, which have no graph.
func TestFaintHybridWithNoGraphLeft(t *testing.T) {
	if testing.Short() {
		t.Skip("builds a graph")
	}
	t.Parallel()
	m := seeded(32)
	large, small := m.documents(0, 6000), m.documents(6000, 14_000)
	for _, doc := range large {
		doc.Attrs["bucket"] = winnow.Int(-1)
	}
	ix, o := build(t, unmerged, 1, large)
	for docs := range slices.Chunk(small, 1000) {
		must(t, ix.Put(t.Context(), docs...))
	}
	o.put(small...)
	o.meets(t, ix, func() ask {
		return ask{
			sparse: m.sparse(4), dense: m.vector(dimension), weights: []float64{0.003, 1},
			filter: winnow.Ge("bucket", 0), admit: func(doc winnow.Document) bool { return bucket(doc) >= 0 },
		}
	})
}
