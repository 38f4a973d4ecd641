package route

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/winnow/winnow/dense"
	"github.com/viterin/vek/vek32"
)

// Three equal clusters lie on a line, with the query in the first. Each filter below keeps a third
// of the rows or less, and only where they lie differs.
func TestFiltersOfEqualShareInDifferentPlaces(t *testing.T) {
	const size = 900
	docs, queries := cloud(1, 3*size, 16), cloud(2, 12, 16)
	for i, v := range docs {
		v[0] += float32(i/size) * 12
	}
	tb := newTable(t, dense.L2, docs)
	near, far := func(doc int) bool { return doc < size }, func(doc int) bool { return doc >= 2*size }
	incident := func(doc int) bool { return doc == 5 || doc/size == 1 }
	for name, keep := range map[string]func(int) bool{
		"near":                       near,
		"far":                        far,
		"scattered":                  func(doc int) bool { return doc%3 == 0 },
		"conjunction with one match": func(doc int) bool { return near(doc) && incident(doc) },
	} {
		truths := tb.truths(queries, ask{k: 10, keep: keep})
		for _, plan := range append([]string{""}, Plans...) {
			for _, lazy := range []bool{false, true} {
				if got := tb.recall(queries, truths, ask{Options: using(plan, 0.95), k: 10, keep: keep, lazy: lazy}); got < 0.9 {
					t.Errorf("%s, plan %q, lazy %v: recall %.2f", name, plan, lazy, got)
				}
			}
		}
	}

	t.Run("empty conjunction", func(t *testing.T) {
		for _, plan := range append([]string{""}, Plans...) {
			a := ask{Options: using(plan, 0.95), k: 3, keep: func(doc int) bool { return far(doc) && incident(doc) }, lazy: true}
			if got, _ := tb.search(queries[0], a); len(got) != 0 || tb.meter.Cut {
				t.Errorf("plan %q: hits %v, and cut is %v", plan, got, tb.meter.Cut)
			}
		}
	})

	t.Run("routing reads no ineligible row", func(t *testing.T) {
		tb.search(queries[0], ask{Options: using(Regions, 0.95), k: 10, keep: far})
		routed := tb.meter.Distances
		tb.search(queries[0], ask{Options: using(Postfilter, 0.95), k: 10, keep: far})
		if routed > 2*size || tb.meter.Distances < 2*size {
			t.Errorf("routing priced %d rows and post-filtering %d", routed, tb.meter.Distances)
		}
	})

	t.Run("a walk that meets no eligible row gives way", func(t *testing.T) {
		a := ask{Options: using("", 0.95), k: 10, keep: far, lazy: true}
		got, report := tb.search(queries[0], a)
		if !slices.Equal(got[:3], tb.oracle(queries[0], a)[:3]) || report.Reason == "lowest estimate" || tb.meter.Adjacency > 0 {
			t.Errorf("plan %s (%s) found %v", report.Plan, report.Reason, got)
		}
	})

	t.Run("one cap covers a path and its fallback", func(t *testing.T) {
		a := ask{Options: using(Graph, 0.95), k: 10, keep: far, lazy: true}
		tb.search(queries[0], a)
		needed := tb.meter.Bytes
		a.maxBytes = needed / 8
		if _, report := tb.search(queries[0], a); !tb.meter.Cut || report.Exact || tb.meter.Bytes >= needed {
			t.Errorf("touched %d bytes under a cap of %d; cut is %v", tb.meter.Bytes, a.maxBytes, tb.meter.Cut)
		}
	})
}

// Rows are sums of a few words, and each query excludes the topics nearest to it. The few rows of other
// topics that share their regions come first, and ever more slowly.
func TestFilterThatShunsTheQuery(t *testing.T) {
	if testing.Short() {
		t.Skip("builds a graph")
	}
	r, words := rand.New(rand.NewPCG(3, 3)), cloud(3, 2000, 64)
	draw := func(n int) (texts vectors) {
		for range n {
			v := make([]float32, len(words[0]))
			for i := range 6 {
				word := words[int(math.Pow(float64(len(words)), r.Float64()))-1]
				vek32.Add_Inplace(v, vek32.DivNumber(word, float32(i+1)))
			}
			texts = append(texts, vek32.DivNumber(v, vek32.Norm(v)))
		}
		return texts
	}
	docs, queries, topics := draw(30000), draw(100), draw(60)
	topicOf := make([]int, len(docs))
	for doc, v := range docs {
		topicOf[doc] = byDistance(topics, v)[0]
	}
	tb := newTable(t, dense.L2, docs)
	for _, shunned := range []int{10, 30} {
		for _, asked := range []float64{0.8, 0.95} {
			var recall float64
			for _, v := range queries {
				near := byDistance(topics, v)[:shunned]
				a := ask{Options: using("", asked), k: 10, keep: func(doc int) bool { return !slices.Contains(near, topicOf[doc]) }}
				recall += tb.recall(vectors{v}, tb.truths(vectors{v}, a), a) / float64(len(queries))
			}
			if recall < asked-0.01 {
				t.Errorf("without the %d nearest topics: recall %.3f, asked for %v", shunned, recall, asked)
			}
		}
	}
}

func byDistance(centres vectors, v []float32) (order []int) {
	distances := make([]float32, len(centres))
	for i, centre := range centres {
		order, distances[i] = append(order, i), vek32.Distance(centre, v)
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(distances[a], distances[b]) })
	return order
}

// Each document is a few like chunks, and nothing else has any structure.
func TestRecallBeyondTheOwnDocument(t *testing.T) {
	if testing.Short() {
		t.Skip("builds a graph")
	}
	const documents, chunks, dimension, asked = 1600, 10, 64, 0.95
	r := rand.New(rand.NewPCG(15, 15))
	around := func(centre []float32, spread float64) []float32 {
		v := slices.Clone(centre)
		for d := range v {
			v[d] += float32(spread * r.NormFloat64())
		}
		return v
	}
	var docs vectors
	for range documents {
		centre := around(make([]float32, dimension), 1)
		for range chunks {
			docs = append(docs, around(centre, 0.3))
		}
	}
	tb, queries := newTable(t, dense.Cosine, docs), 150
	var recall float64
	for own := range queries {
		v, a := vectors{around(docs[own*chunks], 0.1)}, ask{Options: using("", asked), k: 10, keep: func(doc int) bool { return doc/chunks != own }}
		recall += tb.recall(v, tb.truths(v, a), a) / float64(queries)
	}
	if recall < asked-0.02 {
		t.Errorf("recall %.3f", recall)
	}
}
