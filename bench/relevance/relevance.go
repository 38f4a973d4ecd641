// Package relevance scores rankings against relevance judgements, as trec_eval -c does.
//
// A document is relevant if its grade is at least 1, and its gain in nDCG is its grade. A document
// with no judgement is not relevant. Means are over every judged query: one that the run leaves
// out scores zero, and a query with no judgements is ignored.
package relevance

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Hit is one retrieved document.
type Hit struct {
	ID    string
	Score float64
}

// Run holds the hits of each query, in any order.
type Run map[string][]Hit

// Judgements holds the grade of each judged document, by query and then by document.
type Judgements = map[string]map[string]int

// Kind is a way to score a ranking.
type Kind string

// The kinds of measure. In trec_eval they are ndcg_cut, recip_rank, map and recall.
const (
	NDCG   Kind = "ndcg"
	MRR    Kind = "mrr"
	MAP    Kind = "map"
	Recall Kind = "recall"
)

// Measure is a Kind applied to the first Depth hits, or to all of them if Depth is zero.
type Measure struct {
	Kind  Kind
	Depth int
}

// ParseMeasure reads a name such as "map" or "ndcg@10".
func ParseMeasure(name string) (Measure, error) {
	kind, depth, cut := strings.Cut(strings.ToLower(name), "@")
	m := Measure{Kind: Kind(kind)}
	if !slices.Contains([]Kind{NDCG, MRR, MAP, Recall}, m.Kind) {
		return m, fmt.Errorf("unknown measure %q: want ndcg, mrr, map or recall, with an optional @DEPTH", name)
	}
	if cut {
		var err error
		if m.Depth, err = strconv.Atoi(depth); err != nil || m.Depth < 1 {
			return m, fmt.Errorf("measure %q: the depth must be a positive whole number", name)
		}
	}
	return m, nil
}

// String gives the name that ParseMeasure reads.
func (m Measure) String() string {
	if m.Depth == 0 {
		return string(m.Kind)
	}
	return fmt.Sprintf("%s@%d", m.Kind, m.Depth)
}

// Sort puts hits in trec_eval's order: falling score, then falling id, compared as bytes.
func Sort(hits []Hit) {
	slices.SortFunc(hits, func(a, b Hit) int {
		return cmp.Or(cmp.Compare(b.Score, a.Score), strings.Compare(b.ID, a.ID))
	})
}

// Score measures one query. The hits must be distinct and in the order that Sort gives.
func (m Measure) Score(ranked []Hit, grades map[string]int) float64 {
	var ideal []int
	for _, grade := range grades {
		if grade > 0 {
			ideal = append(ideal, grade)
		}
	}
	if len(ideal) == 0 {
		return 0
	}
	var found, precisions, gain float64
	for i, hit := range ranked[:m.cut(len(ranked))] {
		grade := grades[hit.ID]
		if grade <= 0 {
			continue
		}
		if m.Kind == MRR {
			return 1 / float64(i+1)
		}
		found++
		precisions += found / float64(i+1)
		gain += discounted(grade, i)
	}
	switch m.Kind {
	case MAP:
		return precisions / float64(len(ideal))
	case Recall:
		return found / float64(len(ideal))
	case NDCG:
		slices.SortFunc(ideal, func(a, b int) int { return cmp.Compare(b, a) })
		var best float64
		for i, grade := range ideal[:m.cut(len(ideal))] {
			best += discounted(grade, i)
		}
		return gain / best
	}
	return 0
}

func (m Measure) cut(n int) int {
	if m.Depth > 0 {
		return min(n, m.Depth)
	}
	return n
}

func discounted(grade, position int) float64 { return float64(grade) / math.Log2(float64(position+2)) }

// Report is the result of Evaluate. Each list of values follows the order of the measures.
type Report struct {
	// Means are over all judged queries.
	Means []float64
	// Queries has the values of each judged query.
	Queries map[string][]float64
	// Unanswered counts the judged queries that the run leaves out, and Unjudged the reverse.
	Unanswered, Unjudged int
}

// Evaluate scores a run. It fails if a query lists a document twice, or if no query is in both
// the run and the judgements, which means that their ids do not match.
func Evaluate(run Run, judgements Judgements, measures ...Measure) (Report, error) {
	report := Report{Means: make([]float64, len(measures)), Queries: map[string][]float64{}}
	for _, query := range slices.Sorted(maps.Keys(judgements)) {
		hits, answered := run[query]
		if !answered {
			report.Unanswered++
		}
		seen := make(map[string]bool, len(hits))
		for _, hit := range hits {
			if seen[hit.ID] {
				return Report{}, fmt.Errorf("query %q lists document %q twice", query, hit.ID)
			}
			seen[hit.ID] = true
		}
		ranked := slices.Clone(hits)
		Sort(ranked)
		for i, m := range measures {
			value := m.Score(ranked, judgements[query])
			report.Queries[query] = append(report.Queries[query], value)
			report.Means[i] += value
		}
	}
	shared := len(judgements) - report.Unanswered
	if shared == 0 {
		return Report{}, errors.New("no query id is in both the run and the judgements")
	}
	report.Unjudged = len(run) - shared
	for i := range report.Means {
		report.Means[i] /= float64(len(judgements))
	}
	return report, nil
}
