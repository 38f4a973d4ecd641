package winnow_test

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/winnow/winnow"
)

// oracle is the live documents by id. It scores them with plain float64 loops, and shares no
// code with the engine. Its text is words that analysis leaves alone.
type oracle map[string]winnow.Document

// ask is a query over the fields "text", "sparse" and "dense", in a form that the oracle can read.
type ask struct {
	text    string
	sparse  *winnow.Sparse
	dense   []float32
	metric  winnow.Metric
	weights []float64 // in the order of the legs present; nil means all ones
	k       int
	filter  winnow.Filter
	admit   func(winnow.Document) bool
}

func (a ask) weight(leg int) float64 {
	if a.weights == nil {
		return 1
	}
	return a.weights[leg]
}

func (a ask) query() winnow.Query {
	q := winnow.Query{K: a.k, Filter: a.filter}
	add := func(leg winnow.Leg) { q.Legs = append(q.Legs, leg.Weighted(a.weight(len(q.Legs)))) }
	if a.text != "" {
		add(winnow.TextLeg("text", a.text))
	}
	if a.sparse != nil {
		add(winnow.SparseLeg("sparse", *a.sparse))
	}
	if a.dense != nil {
		add(winnow.DenseLeg("dense", a.dense))
	}
	return q
}

func (a ask) exactly() winnow.Query {
	q := a.query()
	q.Exact = true
	return q
}

func (o oracle) put(docs ...winnow.Document) {
	for _, doc := range docs {
		o[doc.ID] = doc
	}
}

// rank returns every hit, best first.
func (o oracle) rank(a ask) (hits []winnow.Hit) {
	bm25 := o.bm25(a.text)
	for id, doc := range o {
		if a.admit != nil && !a.admit(doc) {
			continue
		}
		hit, matched := winnow.Hit{ID: id}, false
		leg := func(score float64, matches bool) {
			hit.Score += a.weight(len(hit.Legs)) * score
			hit.Legs, matched = append(hit.Legs, score), matched || matches
		}
		if a.text != "" {
			leg(bm25[id], bm25[id] > 0)
		}
		if a.sparse != nil {
			score := sparseProduct(*a.sparse, doc.Sparse["sparse"])
			leg(score, score > 0)
		}
		if v := doc.Dense["dense"]; a.dense != nil {
			leg(denseScore(a.metric, a.dense, v), v != nil)
		}
		if matched {
			hits = append(hits, hit)
		}
	}
	slices.SortFunc(hits, inOrder)
	return hits
}

func inOrder(a, b winnow.Hit) int {
	return cmp.Or(cmp.Compare(b.Score, a.Score), cmp.Compare(a.ID, b.ID))
}

func (o oracle) bm25(query string) map[string]float64 {
	const k1, b = 0.9, 0.4
	scores, words := map[string]float64{}, map[string][]string{}
	total := 0.0
	for id, doc := range o {
		if query == "" {
			return nil
		}
		if list := strings.Fields(doc.Text["text"]); len(list) > 0 {
			words[id], total = list, total+float64(len(list))
		}
	}
	n := float64(len(words))
	for _, term := range strings.Fields(query) {
		counts := map[string]float64{}
		for id, list := range words {
			for _, word := range list {
				if word == term {
					counts[id]++
				}
			}
		}
		df := float64(len(counts))
		for id, tf := range counts {
			scores[id] += math.Log(1+(n-df+0.5)/(df+0.5)) * tf * (k1 + 1) / (tf + k1*(1-b+b*float64(len(words[id]))*n/total))
		}
	}
	return scores
}

func sparseProduct(a, b winnow.Sparse) (sum float64) {
	for i, x := range a.IDs {
		for j, y := range b.IDs {
			if x == y {
				sum += float64(a.Weights[i]) * float64(b.Weights[j])
			}
		}
	}
	return sum
}

func denseScore(metric winnow.Metric, a, b []float32) float64 {
	var ab, aa, bb, distance float64
	for i := range b {
		x, y := float64(a[i]), float64(b[i])
		ab, aa, bb, distance = ab+x*y, aa+x*x, bb+y*y, distance+(x-y)*(x-y)
	}
	switch {
	case b == nil:
		return 0
	case metric == winnow.Dot:
		return ab
	case metric == winnow.L2:
		return -distance
	}
	return ab / math.Sqrt(aa) / math.Sqrt(bb)
}

func near(a, b float64) bool { return math.Abs(a-b) <= 1e-6*max(math.Abs(a), math.Abs(b))+1e-9 }

// searchable is an Index, a Tenant or a Snapshot.
type searchable interface {
	Search(context.Context, *winnow.Query, *winnow.Result) error
	Get(context.Context, string) (winnow.Document, error)
	Count(context.Context, winnow.Filter) (int, error)
}

func search(t testing.TB, ix searchable, q winnow.Query) winnow.Result {
	t.Helper()
	var result winnow.Result
	must(t, ix.Search(t.Context(), &q, &result))
	return result
}

// valid checks that hits are eligible, distinct, in order and rightly scored.
func valid(t testing.TB, hits, all []winnow.Hit) {
	t.Helper()
	truth := make(map[string]winnow.Hit, len(all))
	for _, hit := range all {
		truth[hit.ID] = hit
	}
	for i, hit := range hits {
		want, eligible := truth[hit.ID]
		if !eligible || !near(hit.Score, want.Score) || !slices.EqualFunc(hit.Legs, want.Legs, near) {
			t.Fatalf("hit %d is %+v; the oracle has %+v", i, hit, want)
		}
		if i > 0 && inOrder(hits[i-1], hit) >= 0 {
			t.Fatalf("hit %d, %+v, follows %+v", i, hit, hits[i-1])
		}
	}
}

// recall checks that q gives as many valid hits as it should, and returns the share that belong in the top.
func (o oracle) recall(t testing.TB, ix searchable, a ask, q winnow.Query) float64 {
	t.Helper()
	hits, all := search(t, ix, q).Hits, o.rank(a)
	want := min(cmp.Or(a.k, 10), len(all))
	if len(hits) != want {
		t.Fatalf("%d hits, want %d", len(hits), want)
	}
	valid(t, hits, all)
	missed := 0
	for _, hit := range hits {
		if last := all[want-1].Score; hit.Score < last && !near(hit.Score, last) {
			missed++
		}
	}
	return 1 - float64(missed)/float64(max(want, 1))
}

// agree checks that an exact search gives the oracle's answer.
func (o oracle) agree(t testing.TB, ix searchable, a ask) {
	t.Helper()
	if recall := o.recall(t, ix, a, a.exactly()); recall != 1 {
		t.Fatalf("an exact search has recall %v", recall)
	}
}

// meets checks that default searches reach the default recall, less what so few of them can show.
func (o oracle) meets(t testing.TB, ix searchable, next func() ask) {
	t.Helper()
	const queries = 20
	sum := 0.0
	for range queries {
		a := next()
		sum += o.recall(t, ix, a, a.query())
	}
	if mean := sum / queries; mean < 0.92 {
		t.Errorf("mean recall is %.3f", mean)
	}
}

// maker makes seeded documents and queries.
type maker struct{ *rand.Rand }

func seeded(seed uint64) maker { return maker{rand.New(rand.NewPCG(seed, 7))} }

const dimension = 24

func (m maker) vector(n int) []float32 {
	v := make([]float32, n)
	for i := range v {
		v[i] = float32(m.NormFloat64())
	}
	return v
}

// around returns centre plus noise.
func (m maker) around(centre []float32, spread float32) []float32 {
	v := m.vector(len(centre))
	for i := range v {
		v[i] = centre[i] + spread*v[i]
	}
	return v
}

// element favours low numbers, as words do.
func (m maker) element() int { return int(math.Pow(300, m.Float64())) }

func (m maker) text(words int) string {
	list := make([]string, words)
	for i := range list {
		list[i] = "w" + strconv.Itoa(m.element())
	}
	return strings.Join(list, " ")
}

func (m maker) sparse(elements int) *winnow.Sparse {
	v := &winnow.Sparse{}
	for range elements {
		if id := uint32(m.element()); !slices.Contains(v.IDs, id) {
			v.IDs, v.Weights = append(v.IDs, id), append(v.Weights, 0.01+m.Float32())
		}
	}
	return v
}

// document has every kind of field.
func (m maker) document(id int) winnow.Document {
	return winnow.Document{
		ID:     "d" + strconv.Itoa(id),
		Text:   map[string]string{"text": m.text(m.IntN(12))},
		Sparse: map[string]winnow.Sparse{"sparse": *m.sparse(m.IntN(8))},
		Dense:  map[string][]float32{"dense": m.vector(dimension)},
		Attrs:  map[string]winnow.Value{"bucket": winnow.Int(m.Int64N(100)), "tenant": winnow.String(fmt.Sprint("t", id%3))},
		Stored: map[string]string{"note": fmt.Sprint("version ", m.Uint32())},
	}
}

func (m maker) documents(from, to int) (docs []winnow.Document) {
	for id := from; id < to; id++ {
		docs = append(docs, m.document(id))
	}
	return docs
}

func bucket(doc winnow.Document) int64 { return doc.Attrs["bucket"].Any().(int64) }

// ask has any mix of legs, and sometimes a filter.
func (m maker) ask() ask {
	a, legs := ask{k: 1 + m.IntN(20)}, 1+m.IntN(7)
	if legs&1 != 0 {
		a.text = m.text(3)
	}
	if legs&2 != 0 {
		a.sparse = m.sparse(4)
	}
	if legs&4 != 0 {
		a.dense = m.vector(dimension)
	}
	if m.IntN(2) == 0 {
		a.weights = []float64{0.1 + m.Float64(), 5 * m.Float64(), 1}
	}
	if limit := m.Int64N(100); m.IntN(2) == 0 {
		a.filter, a.admit = winnow.Lt("bucket", limit), func(doc winnow.Document) bool { return bucket(doc) < limit }
	}
	return a
}

func vectorDoc(id int, v []float32) winnow.Document {
	return winnow.Document{ID: strconv.Itoa(id), Dense: map[string][]float32{"dense": v}}
}

func textDoc(id, text string) winnow.Document {
	return winnow.Document{ID: id, Text: map[string]string{"text": text}}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// got returns a call's value, and fails the test on its error: got(ix.Info())(t).
func got[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		must(t, err)
		return value
	}
}

func closing(t testing.TB, ix *winnow.Index) *winnow.Index {
	t.Cleanup(func() { must(t, ix.Close()) })
	return ix
}

func openDir(t testing.TB, dir string, options winnow.Options) *winnow.Index {
	t.Helper()
	options.Logger = slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelError}))
	return closing(t, got(winnow.Open(dir, options))(t))
}

// unmerged leaves the layout of parts to the test.
var unmerged = winnow.Options{Merge: winnow.MergeOptions{Off: true}}

// build returns an index in memory of docs in that many parts, and its oracle.
func build(t testing.TB, options winnow.Options, parts int, docs []winnow.Document) (*winnow.Index, oracle) {
	t.Helper()
	ix, o := closing(t, got(winnow.OpenMemory(options))(t)), oracle{}
	b := ix.NewBatch(winnow.BatchOptions{PartRows: (len(docs) + parts - 1) / parts})
	for _, doc := range docs {
		must(t, b.Put(t.Context(), doc))
	}
	got(b.Commit(t.Context()))(t)
	o.put(docs...)
	return ix, o
}

func (o oracle) delete(t testing.TB, ix *winnow.Index, ids ...string) {
	t.Helper()
	before := len(o)
	for _, id := range ids {
		delete(o, id)
	}
	if n := got(ix.Delete(t.Context(), ids...))(t); n != before-len(o) {
		t.Fatalf("deleted %d, want %d", n, before-len(o))
	}
}

func idsOf(hits []winnow.Hit) (ids []string) {
	for _, hit := range hits {
		ids = append(ids, hit.ID)
	}
	return ids
}

// sameHits compares ids and scores, to the bit.
func sameHits(t testing.TB, what string, hits, want []winnow.Hit) {
	t.Helper()
	if !slices.EqualFunc(hits, want, func(a, b winnow.Hit) bool { return a.ID == b.ID && a.Score == b.Score }) {
		t.Fatalf("%s: hits are\n%.600s\nwant\n%.600s", what, fmt.Sprint(hits), fmt.Sprint(want))
	}
}

// scaled cuts a test's size under -short.
func scaled(n int) int {
	if testing.Short() {
		return n / 5
	}
	return n
}
