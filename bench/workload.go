package bench

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/winnow/winnow"
)

// Corpus is the rows of one index. A row's id is its number.
type Corpus struct {
	// Folder and Name identify the corpus in results.
	Folder, Name string
	// Stamp changes when the rows do, so that a kept index is not taken for theirs.
	Stamp string
	// Files are those that the rows are read from, if any.
	Files  []string
	Rows   int
	Metric winnow.Metric
	// Attrs holds each row's integer attributes, by name.
	Attrs map[string][]int64
	// Each yields the rows' searchable fields in order. It may reuse a document's memory.
	Each func(ctx context.Context, yield func(row int, doc winnow.Document) error) error
}

// Leg is one term of a query's score. Unlike a [winnow.Leg], it can be read by the oracle.
type Leg struct {
	Field  string
	Weight float64
	// Dense is set, or Text, or else the leg is Sparse.
	Dense  []float32
	Text   string
	Sparse winnow.Sparse
}

// Query is a question apart from how hard the engine should try.
type Query struct {
	Legs []Leg
	// Filter is empty, or a conjunction of comparisons and IN lists on integer attributes.
	Filter string
}

// Hit is one row of an answer. Its score is NaN if the engine gave none.
type Hit struct {
	Row   int
	Score float64
}

// Workload is a set of queries on a corpus.
type Workload struct {
	Name, Split string
	Corpus      *Corpus
	Queries     []Query
	// Answers holds each query's best Depth rows, or all that match if they are fewer.
	// It is nil until they are known.
	Answers [][]Hit
	Depth   int
}

// HasDense reports whether the queries have a dense leg.
func (w *Workload) HasDense() bool {
	return slices.ContainsFunc(w.Queries[0].Legs, func(l Leg) bool { return l.Dense != nil })
}

// Filtered reports whether any query has a filter.
func (w *Workload) Filtered() bool {
	return slices.ContainsFunc(w.Queries, func(q Query) bool { return q.Filter != "" })
}

// tieTolerance is the relative gap under which two scores tie. Answer files hold sums that were
// rounded to float32 at every step.
const tieTolerance = 2e-6

// Correct counts the distinct hits that are among query q's true best k, and gives how many of
// those there are. A hit that ties with the k-th counts. Its own score is believed only when the
// tie runs past the end of the known answer.
func (w *Workload) Correct(q, k int, hits []Hit) (correct, wanted int) {
	answer := w.Answers[q]
	wanted = min(k, len(answer))
	if wanted == 0 {
		return 0, 0
	}
	kth := answer[wanted-1].Score
	floor := kth - tieTolerance*math.Abs(kth)
	accepted := make(map[int]bool, wanted)
	for _, hit := range answer {
		if hit.Score < floor {
			break
		}
		accepted[hit.Row] = true
	}
	tieRunsOn := len(accepted) == w.Depth
	seen := make(map[int]bool, len(hits))
	for _, hit := range hits[:min(k, len(hits))] {
		if !seen[hit.Row] && (accepted[hit.Row] || tieRunsOn && hit.Score >= floor) {
			correct++
		}
		seen[hit.Row] = true
	}
	return min(correct, wanted), wanted
}

// Recall is the share of query q's true best k that hits holds: 1 if there are none to find.
func (w *Workload) Recall(q, k int, hits []Hit) float64 {
	correct, wanted := w.Correct(q, k, hits)
	if wanted == 0 {
		return 1
	}
	return float64(correct) / float64(wanted)
}

// Prepare turns the queries into the engine's, with every other setting taken from like.
func (w *Workload) Prepare(like winnow.Query) ([]winnow.Query, error) {
	queries := make([]winnow.Query, len(w.Queries))
	for i, query := range w.Queries {
		queries[i] = like
		for _, leg := range query.Legs {
			made := winnow.SparseLeg(leg.Field, leg.Sparse)
			if leg.Dense != nil {
				made = winnow.DenseLeg(leg.Field, leg.Dense)
			} else if leg.Text != "" {
				made = winnow.TextLeg(leg.Field, leg.Text)
			}
			queries[i].Legs = append(queries[i].Legs, made.Weighted(leg.Weight))
		}
		if query.Filter != "" {
			var err error
			if queries[i].Filter, err = winnow.ParseFilter(query.Filter); err != nil {
				return nil, fmt.Errorf("%s, query %d: %w", w.Name, i, err)
			}
		}
	}
	return queries, nil
}

// Documents yields the rows as they are indexed, with their ids and attributes.
func (c *Corpus) Documents(ctx context.Context, yield func(row int, doc winnow.Document) error) error {
	attrs := map[string]winnow.Value{}
	return c.Each(ctx, func(row int, doc winnow.Document) error {
		for name, values := range c.Attrs {
			attrs[name] = winnow.Int(values[row])
		}
		if doc.ID = strconv.Itoa(row); len(attrs) > 0 {
			doc.Attrs = attrs
		}
		return cmp.Or(ctx.Err(), yield(row, doc))
	})
}
