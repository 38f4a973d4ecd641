package route

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/winnow/winnow/blockmax"
	"github.com/winnow/winnow/dense"
	"github.com/winnow/winnow/internal/rows"
	"github.com/winnow/winnow/internal/section"
	"github.com/winnow/winnow/internal/topk"
	"github.com/winnow/winnow/internal/work"
)

// vectors is a Source in which nil is a row without a vector.
type vectors [][]float32

func (v vectors) Has(row uint32) bool                      { return v[row] != nil }
func (v vectors) Vector(row uint32, _ []float32) []float32 { return v[row] }

// cloud draws vectors whose spread falls with the coordinate, off the origin, as embeddings do.
func cloud(seed uint64, n, dimension int) vectors {
	r, v := rand.New(rand.NewPCG(seed, 1)), make(vectors, n)
	for i := range v {
		for d := range dimension {
			v[i] = append(v[i], float32(r.NormFloat64()/math.Sqrt(float64(d+1))+0.1))
		}
	}
	return v
}

func refsOf(lo, hi int) (refs []rows.Ref) {
	for i := lo; i < hi; i++ {
		refs = append(refs, rows.Ref{Row: uint32(i)})
	}
	return refs
}

// table is parts of one vector field. A document's id is its place in docs.
type table struct {
	t      *testing.T
	spec   dense.Spec
	docs   vectors
	orders [][]rows.Ref // for each part, its rows' documents
	fields []*Field
	joints []Joined

	searcher Searcher
	top      topk.Collector
	meter    work.Meter
}

var crew = work.Crew{Workers: 2}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// newTable cuts docs into parts that end at the given places, under one model.
func newTable(t *testing.T, metric dense.Metric, docs vectors, ends ...int) *table {
	tb := &table{t: t, spec: dense.Spec{Dimension: len(docs[0]), Metric: metric}, docs: docs}
	model, start := tb.train(len(docs)), 0
	for _, end := range append(ends, len(docs)) {
		tb.add(model, start, end, true)
		start = end
	}
	return tb
}

func (tb *table) train(n int) *Model {
	var memory section.Memory
	must(Train(tb.t.Context(), crew, tb.spec, []Source{tb.docs}, refsOf(0, n))).Write(&memory)
	return must(OpenModel(&memory))
}

func (tb *table) add(model *Model, lo, hi int, leads bool) {
	order := refsOf(lo, hi)
	a := must(model.Arrange(tb.t.Context(), crew, []Source{tb.docs}, order))
	if leads {
		order = a.Lead()
	}
	tb.orders, tb.fields = append(tb.orders, order), append(tb.fields, tb.write(a, len(order)))
}

func (tb *table) write(a *Arrangement, n int) *Field {
	var memory section.Memory
	if err := a.Write(tb.t.Context(), crew, &memory); err != nil {
		tb.t.Fatal(err)
	}
	return must(OpenField(&memory, a.model, n))
}

func (tb *table) doc(ref rows.Ref) int         { return int(tb.orders[ref.Part][ref.Row].Row) }
func (tb *table) ID(ref rows.Ref) []byte       { return fmt.Appendf(nil, "%09d", tb.doc(ref)) }
func (tb *table) Admit(rows.Ref, float64) bool { return true }
func (tb *table) Group(rows.Ref) uint64        { return 0 }

// ask is one search. A nil keep admits every document.
type ask struct {
	blockmax.Options
	k        int
	keep     func(doc int) bool
	lazy     bool // the filter claims to be dear to evaluate whole
	maxBytes int64
}

// lazyMask is a filter that knows little until it is evaluated.
type lazyMask struct {
	rows.Mask
	known bool
}

func (m *lazyMask) AtMost() int { return len(m.Words) * rows.Granule }

func (m *lazyMask) All() ([]uint64, int) {
	m.known = true
	return m.Mask.All()
}

func (m *lazyMask) AllCost() int {
	if m.known {
		return 0
	}
	return 1e6
}

func (tb *table) eligible(a ask, order []rows.Ref) rows.Eligible {
	if a.keep == nil {
		return nil
	}
	m := &lazyMask{Mask: rows.Mask{Words: make([]uint64, rows.Granules(len(order)))}}
	for row, ref := range order {
		if a.keep(int(ref.Row)) {
			m.Words[row/rows.Granule] |= 1 << (row % rows.Granule)
			m.Count++
		}
	}
	if a.lazy {
		return m
	}
	return &m.Mask
}

func (tb *table) search(v []float32, a ask) (docs []int, report Report) {
	tb.t.Helper()
	q := Query{Dense: []DenseLeg{{Vector: v, Weight: 1, Fields: tb.fields, Joints: tb.joints}}, Options: a.Options}
	for _, order := range tb.orders {
		q.Rows, q.Eligible = append(q.Rows, len(order)), append(q.Eligible, tb.eligible(a, order))
	}
	tb.top.Reset(tb, topk.Options{K: a.k, Floor: math.Inf(-1)})
	tb.meter.Reset(context.Background(), a.maxBytes)
	report = must(tb.searcher.Search(&q, &tb.top, &tb.meter))
	for _, hit := range tb.top.Sorted() {
		if docs = append(docs, tb.doc(hit.Ref)); a.keep != nil && !a.keep(tb.doc(hit.Ref)) {
			tb.t.Fatalf("%s returned the ineligible document %d", report.Plan, tb.doc(hit.Ref))
		}
	}
	return docs, report
}

func (tb *table) score(v []float32, doc int) float64 {
	var product, distance, square float64
	for d, x := range tb.docs[doc] {
		a, b := float64(v[d]), float64(x)
		product, distance, square = product+a*b, distance+(a-b)*(a-b), square+b*b
	}
	return [...]float64{dense.Cosine: product / math.Sqrt(square), dense.Dot: product, dense.L2: -distance}[tb.spec.Metric]
}

// oracle ranks every eligible document in plain float64.
func (tb *table) oracle(v []float32, a ask) (docs []int) {
	scores := make([]float64, len(tb.docs))
	for doc, x := range tb.docs {
		if x != nil && (a.keep == nil || a.keep(doc)) {
			docs, scores[doc] = append(docs, doc), tb.score(v, doc)
		}
	}
	slices.SortFunc(docs, func(a, b int) int { return cmp.Or(cmp.Compare(scores[b], scores[a]), a-b) })
	return docs[:min(a.k, len(docs))]
}

// recall is the share of the oracle's answers that searches find. It fails the test on a short answer.
func (tb *table) recall(queries vectors, truths [][]int, a ask) float64 {
	tb.t.Helper()
	var found, wanted float64
	for i, v := range queries {
		truth := truths[i][:min(a.k, len(truths[i]))]
		docs, report := tb.search(v, a)
		if len(docs) != len(truth) {
			tb.t.Fatalf("%s gave %d hits of %d", report.Plan, len(docs), len(truth))
		}
		wanted += float64(len(truth))
		found += float64(len(slices.DeleteFunc(docs, func(doc int) bool { return !slices.Contains(truth, doc) })))
	}
	return found / wanted
}

func (tb *table) truths(queries vectors, a ask) (truths [][]int) {
	for _, v := range queries {
		truths = append(truths, tb.oracle(v, a))
	}
	return truths
}

func using(plan string, recall float64) blockmax.Options {
	return blockmax.Options{Plan: blockmax.Plan(plan), Recall: recall}
}
