package winnow_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/winnow/winnow"
)

func withMetric(metric winnow.Metric) winnow.Options {
	return winnow.Options{Dense: map[string]winnow.DenseOptions{"": {Metric: metric}}, Merge: unmerged.Merge}
}

func (m maker) vectorDocs(n int, vector func(i int) []float32) (docs []winnow.Document) {
	for i := range n {
		docs = append(docs, vectorDoc(i, vector(i)))
	}
	return docs
}

func TestEveryK(t *testing.T) {
	t.Parallel()
	m := seeded(1)
	ix, o := build(t, unmerged, 3, m.documents(0, 1500))
	for _, k := range []int{1, 1000, 1501, math.MaxInt} {
		for _, a := range []ask{{dense: m.vector(dimension)}, {text: "w1 w2 w3"}, {text: "w1", dense: m.vector(dimension)}} {
			a.k = k
			o.agree(t, ix, a)
			o.recall(t, ix, a, a.query())
		}
	}
}

func TestFilterAdmitsOnlyAFarCluster(t *testing.T) {
	t.Parallel()
	m := seeded(2)
	var centres [20][]float32
	for i := range centres {
		centres[i] = m.vector(dimension)
	}
	docs := m.vectorDocs(scaled(10000), func(i int) []float32 { return m.around(centres[i%20], 0.1) })
	for i := range docs {
		docs[i].Attrs = map[string]winnow.Value{"bucket": winnow.Int(int64(i % 20))}
	}
	ix, o := build(t, withMetric(winnow.L2), 1, docs)
	o.meets(t, ix, func() ask {
		far := 1 + m.Int64N(19)
		return ask{
			dense: m.around(centres[0], 0.1), metric: winnow.L2,
			filter: winnow.Eq("bucket", far), admit: func(doc winnow.Document) bool { return bucket(doc) == far },
		}
	})
}

func TestNearestRowsDeleted(t *testing.T) {
	t.Parallel()
	m := seeded(3)
	docs, centre := m.vectorDocs(scaled(15000), func(int) []float32 { return m.vector(dimension) }), m.vector(dimension)
	for name, doomed := range map[string]func(oracle) []string{
		"nearest": func(o oracle) []string { return idsOf(o.rank(ask{dense: centre})[:len(o)/3]) },
		"random":  func(o oracle) []string { return idsOf(o.rank(ask{dense: centre, weights: []float64{0}})[:len(o)*9/10]) },
	} {
		t.Run(name, func(t *testing.T) {
			ix, o := build(t, unmerged, 1, docs)
			o.delete(t, ix, doomed(o)...)
			for range 2 {
				o.meets(t, ix, func() ask { return ask{dense: m.around(centre, 0.1)} })
				must(t, ix.Compact(t.Context()))
			}
		})
	}
}

func TestCopiesAndOutliers(t *testing.T) {
	t.Parallel()
	m := seeded(4)
	const copies, distinct = 2000, 400
	same := m.vector(dimension)
	docs := m.vectorDocs(copies+distinct+5, func(i int) []float32 {
		switch {
		case i < copies:
			return same
		case i < copies+distinct:
			return m.vector(dimension)
		}
		return m.around(same, 1e4)
	})
	ix, _ := build(t, withMetric(winnow.L2), 1, docs)
	for _, doc := range docs[copies:] {
		if hits := search(t, ix, ask{dense: doc.Dense["dense"], k: 1}.query()).Hits; hits[0].ID != doc.ID {
			t.Errorf("row %s found %v", doc.ID, hits)
		}
	}
}

func TestExtremeScales(t *testing.T) {
	t.Parallel()
	m := seeded(5)
	for _, n := range []int{1, dimension} {
		direction := m.vector(n)
		docs := m.vectorDocs(300, func(i int) []float32 {
			if i%2 == 0 {
				return m.vector(n)
			}
			return slices.Repeat([]float32{float32(i - 150)}, n)
		})
		for i, scale := range []float32{1, 1e25, 1e-25} {
			for j := range n {
				docs[i].Dense["dense"][j] = direction[j] * scale
			}
		}
		ix, o := build(t, unmerged, 2, docs)
		for _, doc := range docs[:4] {
			a := ask{dense: doc.Dense["dense"]}
			o.agree(t, ix, a)
			o.recall(t, ix, a, a.query())
		}
	}
}

func TestInnerProductOfUnequalNorms(t *testing.T) {
	t.Parallel()
	m := seeded(6)
	positive := slices.Repeat([]float32{4}, dimension)
	ix, o := build(t, withMetric(winnow.Dot), 1, m.vectorDocs(scaled(8000), func(int) []float32 {
		v, norm := m.around(positive, 1), float32(math.Pow(1000, m.Float64()))
		for i := range v {
			v[i] *= norm
		}
		return v
	}))
	for _, lean := range []float32{0, -3} {
		next := func() ask {
			return ask{dense: m.around(slices.Repeat([]float32{lean}, dimension), 1), metric: winnow.Dot}
		}
		o.meets(t, ix, next)
		o.agree(t, ix, next())
	}
}

func TestFloat16ScoresTheRoundedVector(t *testing.T) {
	t.Parallel()
	m := seeded(7)
	options := winnow.Options{Dense: map[string]winnow.DenseOptions{"dense": {Float16: true}}}
	ix, o := build(t, options, 2, m.vectorDocs(500, func(int) []float32 { return m.vector(dimension) }))
	for id, doc := range o {
		o[id] = got(ix.Get(t.Context(), id))(t)
		if v, rounded := doc.Dense["dense"], o[id].Dense["dense"]; slices.Equal(v, rounded) || denseScore(winnow.Cosine, v, rounded) < 0.99999 {
			t.Fatalf("%v came back as %v", v, rounded)
		}
	}
	must(t, ix.Compact(t.Context()))
	o.agree(t, ix, ask{dense: m.vector(dimension)})
}

func TestScoresIgnorePlanAndLayout(t *testing.T) {
	t.Parallel()
	m := seeded(8)
	docs := m.documents(0, 2000)
	slices.SortFunc(docs, func(a, b winnow.Document) int { return len(a.Text["text"]) - len(b.Text["text"]) })
	one, o := build(t, unmerged, 1, docs)
	many, twin := build(t, unmerged, 16, docs)
	for round := range 2 {
		for range 10 {
			a := m.ask()
			q := a.exactly()
			want := search(t, one, q).Hits
			sameHits(t, "16 parts", search(t, many, q).Hits, want)
			scores := map[string]float64{}
			for _, hit := range want {
				scores[hit.ID] = hit.Score
			}
			for _, plan := range winnow.Plans() {
				q, result := a.query(), winnow.Result{}
				q.Plan = plan
				if err := many.Search(t.Context(), &q, &result); !errors.Is(err, winnow.ErrInvalid) {
					must(t, err)
				}
				for _, hit := range result.Hits {
					if score, shared := scores[hit.ID]; shared && score != hit.Score {
						t.Fatalf("plan %s scores %s at %v, not %v", plan, hit.ID, hit.Score, score)
					}
				}
			}
		}
		if holders := idsOf(o.rank(ask{text: "w1"})); round == 0 {
			o.delete(t, one, holders[10:]...)
			twin.delete(t, many, holders[10:]...)
			must(t, one.Compact(t.Context()))
			o.agree(t, many, ask{text: "w1 w2"})
		}
	}
}

func TestShortAndLongTextInTwoParts(t *testing.T) {
	t.Parallel()
	m := seeded(9)
	var docs []winnow.Document
	for i := range 130 {
		docs = append(docs, textDoc(strconv.Itoa(i), m.text([]int{5, 5000}[i/65])))
	}
	ix, o := build(t, unmerged, 2, docs)
	for range 5 {
		o.agree(t, ix, ask{text: m.text(3), weights: []float64{0.1}})
	}
}

func TestAwkwardSparseVectors(t *testing.T) {
	t.Parallel()
	m := seeded(10)
	docs := m.documents(0, 400)
	for i, v := range []winnow.Sparse{
		{},
		{IDs: []uint32{math.MaxUint32, 0, 65536, 0}, Weights: []float32{1, 2, 3, 4}},
		{IDs: []uint32{1}, Weights: []float32{1e6}},
	} {
		docs[i].Sparse["sparse"] = v
	}
	ix, o := build(t, unmerged, 2, docs)
	long := &winnow.Sparse{}
	for i := range uint32(1000) {
		long.IDs, long.Weights = append(long.IDs, i), append(long.Weights, 1)
	}
	for _, v := range []*winnow.Sparse{{}, long, {IDs: []uint32{1, 65536, math.MaxUint32, 1}, Weights: []float32{1, 1, 1, 2}}} {
		o.agree(t, ix, ask{sparse: v, k: 50})
	}
}

func TestSumBeatsEitherLeg(t *testing.T) {
	t.Parallel()
	var docs []winnow.Document
	add := func(id string, sparse, dense float32) {
		docs = append(docs, winnow.Document{
			ID:     id,
			Sparse: map[string]winnow.Sparse{"sparse": {IDs: []uint32{1}, Weights: []float32{sparse}}},
			Dense:  map[string][]float32{"dense": {dense, 1}},
		})
	}
	for i := range 199 {
		add(fmt.Sprint("s", i), 1+float32(i)/1000, 0)
		add(fmt.Sprint("v", i), 0, 1+float32(i)/1000)
	}
	add("both", 0.9, 0.9)
	ix, o := build(t, withMetric(winnow.Dot), 3, docs)
	a := ask{sparse: &winnow.Sparse{IDs: []uint32{1}, Weights: []float32{1}}, dense: []float32{1, 0}, metric: winnow.Dot, k: 30}
	all := search(t, ix, a.exactly()).Hits
	if all[0].ID != "both" {
		t.Errorf("the first hit is %+v", all[0])
	}
	a.k = 3
	sameHits(t, "a smaller k", search(t, ix, a.exactly()).Hits, all[:3])
	for _, a.weights = range [][]float64{{1, 0}, {0, 1}, {5, 0.1}} {
		o.agree(t, ix, a)
	}
	a.sparse.IDs[0] = 2
	o.agree(t, ix, a)
}

func TestBadDocumentsChangeNothing(t *testing.T) {
	t.Parallel()
	m := seeded(11)
	ix, o := build(t, unmerged, 1, m.documents(0, 20))
	before := got(ix.Info())(t)
	poisoned := func(x float64) []float32 { return append(m.vector(dimension-1), float32(x)) }
	vectors := [][]float32{poisoned(math.NaN()), poisoned(math.Inf(-1)), m.vector(dimension + 1), make([]float32, dimension), {}}
	sparse := []winnow.Sparse{
		{IDs: []uint32{1}, Weights: []float32{-1}},
		{IDs: []uint32{1}, Weights: []float32{float32(math.NaN())}},
		{IDs: []uint32{1, 2}, Weights: []float32{1}},
		{Weights: []float32{1}},
		{Names: []string{"a"}, Weights: []float32{1}},
	}
	docs := []winnow.Document{
		{ID: strings.Repeat("x", 1<<20)},
		{Text: map[string]string{"dense": "w1"}},
		{Text: map[string]string{"": "w1"}},
		{Dense: map[string][]float32{"huge": make([]float32, 1<<20)}},
		{Attrs: map[string]winnow.Value{"bucket": winnow.String("a")}},
	}
	queries := []winnow.Query{{}, {Legs: []winnow.Leg{{}}}, {Legs: []winnow.Leg{winnow.TextLeg("txet", "w1")}}, {Legs: []winnow.Leg{winnow.TextLeg("dense", "w1")}}}
	for i := range vectors {
		docs = append(docs, vectorDoc(0, vectors[i]), winnow.Document{Sparse: map[string]winnow.Sparse{"sparse": sparse[i]}})
		queries = append(queries, ask{dense: vectors[i]}.query(), ask{sparse: &sparse[i]}.query())
	}
	for i, doc := range docs {
		err := ix.Put(t.Context(), m.document(100), doc)
		if refusal, ok := errors.AsType[*winnow.DocumentError](err); !ok || refusal.Row != 1 || !errors.Is(err, winnow.ErrInvalid) || len(err.Error()) > 300 {
			t.Errorf("document %d gave %.400v", i, err)
		}
	}
	for _, q := range []winnow.Query{
		{K: -1}, {Recall: 1.5}, {Recall: math.NaN()}, {Exact: true, Recall: 0.5}, {Slack: -1}, {Plan: "guess"}, {Plan: "graph"},
		{MaxBytes: -1}, {GroupBy: "absent"}, {Filter: winnow.Eq("absent", 1)}, {Filter: winnow.Eq("bucket", "a")},
	} {
		q.Legs = ask{text: "w1"}.query().Legs
		queries = append(queries, q)
	}
	for i, q := range append(queries, ask{text: "w1", weights: []float64{-1}}.query()) {
		if err := ix.Search(t.Context(), &q, new(winnow.Result)); !errors.Is(err, winnow.ErrInvalid) {
			t.Errorf("query %d gave %v", i, err)
		}
	}
	if _, err := ix.DeleteWhere(t.Context(), winnow.Filter{}); !errors.Is(err, winnow.ErrInvalid) {
		t.Errorf("deleting by no filter gave %v", err)
	}
	if after := got(ix.Info())(t); fmt.Sprint(after) != fmt.Sprint(before) || !o.holds(t, ix) {
		t.Errorf("the index went from %+v to %+v", before, after)
	}
}

// A search for one hit takes so few rows that their times say little of when to stop.
func TestOneAuthorizedHit(t *testing.T) {
	if testing.Short() {
		t.Skip("builds a graph")
	}
	t.Parallel()
	const queries, wide = 400, 40
	m := seeded(33)
	ix, _ := build(t, unmerged, 1, m.vectorDocs(30_000, func(int) []float32 { return m.vector(wide) }))
	found := 0
	for range queries {
		q := ask{dense: m.vector(wide), k: 1}.query()
		q.Authorize = func(id string) bool { return id[len(id)-1]%2 == 0 }
		hits := search(t, ix, q).Hits
		if q.Exact = true; hits[0].ID == search(t, ix, q).Hits[0].ID {
			found++
		}
	}
	if found < 0.95*queries {
		t.Errorf("%d of %d searches found the best hit", found, queries)
	}
}
