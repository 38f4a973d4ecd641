package bench

import (
	"cmp"
	"context"
	"math"
	"runtime"
	"slices"
	"sync"

	"github.com/viterin/vek"

	"github.com/winnow/winnow"
)

// oracleBlock is how many rows are scored at a time: few enough to stay in cache for every query.
const oracleBlock = 128

// Solve fills in the answers to that depth by scoring every row for every query in float64, with
// none of the engine's code. It keeps answers that are already deep enough, and leaves text
// queries unanswered, since their scores depend on an analyzer.
func (w *Workload) Solve(ctx context.Context, depth int) error {
	if w.Depth >= depth || slices.ContainsFunc(w.Queries[0].Legs, func(l Leg) bool { return l.Text != "" }) {
		return nil
	}
	eligible, err := w.eligible()
	if err != nil {
		return err
	}
	o := newOracle(w, depth, eligible)
	err = w.Corpus.Each(ctx, func(_ int, doc winnow.Document) error {
		if o.add(doc); o.rows == oracleBlock {
			o.score()
		}
		return ctx.Err()
	})
	if err != nil {
		return err
	}
	o.score()
	w.Answers, w.Depth = make([][]Hit, len(w.Queries)), depth
	for q := range o.queries {
		o.queries[q].trim(depth)
		w.Answers[q] = o.queries[q].best
	}
	return nil
}

type oracle struct {
	metric  winnow.Metric
	depth   int
	queries []oracleQuery
	// users lists, by basis type and element, the queries that have the element.
	users map[string]map[uint32][]use

	first, rows int // the block
	denseField  string
	dense       [oracleBlock][]float64
}

type use struct {
	query  *oracleQuery
	weight float64
}

type oracleQuery struct {
	eligible    func(row int) bool
	dense       []float64
	denseWeight float64
	sparse      [oracleBlock]float64
	best        []Hit
	floor       float64 // what a row must beat: a later row loses a tie
}

func newOracle(w *Workload, depth int, eligible []func(int) bool) *oracle {
	o := &oracle{metric: w.Corpus.Metric, depth: depth, users: map[string]map[uint32][]use{}}
	o.queries = make([]oracleQuery, len(w.Queries))
	for q := range o.queries {
		query := &o.queries[q]
		query.eligible, query.floor = eligible[q], math.Inf(-1)
		for _, leg := range w.Queries[q].Legs {
			if leg.Dense != nil {
				o.denseField, query.dense, query.denseWeight = leg.Field, o.widen(nil, leg.Dense), leg.Weight
				continue
			}
			if o.users[leg.Field] == nil {
				o.users[leg.Field] = map[uint32][]use{}
			}
			users := o.users[leg.Field]
			for i, element := range leg.Sparse.IDs {
				users[element] = append(users[element], use{query, leg.Weight * float64(leg.Sparse.Weights[i])})
			}
		}
	}
	return o
}

// widen converts a vector, and under cosine gives it unit length.
func (o *oracle) widen(dst []float64, vector []float32) []float64 {
	dst = vek.FromFloat32_Into(slices.Grow(dst[:0], len(vector))[:len(vector)], vector)
	if o.metric == winnow.Cosine {
		vek.DivNumber_Inplace(dst, vek.Norm(dst))
	}
	return dst
}

func (o *oracle) add(doc winnow.Document) {
	if o.denseField != "" {
		o.dense[o.rows] = o.widen(o.dense[o.rows], doc.Dense[o.denseField])
	}
	for field, users := range o.users {
		vector := doc.Sparse[field]
		for i, element := range vector.IDs {
			for _, u := range users[element] {
				u.query.sparse[o.rows] += u.weight * float64(vector.Weights[i])
			}
		}
	}
	o.rows++
}

// score offers the block's rows to every query, and starts the next block.
func (o *oracle) score() {
	var workers sync.WaitGroup
	for share := range slices.Chunk(o.queries, len(o.queries)/runtime.GOMAXPROCS(0)+1) {
		workers.Go(func() {
			for q := range share {
				o.offer(&share[q])
			}
		})
	}
	workers.Wait()
	o.first, o.rows = o.first+o.rows, 0
}

func (o *oracle) offer(q *oracleQuery) {
	for i, score := range q.sparse[:o.rows] {
		switch {
		case q.dense != nil && o.metric == winnow.L2:
			distance := vek.Distance(q.dense, o.dense[i])
			score -= q.denseWeight * distance * distance
		case q.dense != nil:
			score += q.denseWeight * vek.Dot(q.dense, o.dense[i])
		case score == 0:
			continue
		}
		if score > q.floor && q.eligible(o.first+i) {
			if q.best = append(q.best, Hit{o.first + i, score}); len(q.best) >= 2*o.depth {
				q.trim(o.depth)
			}
		}
	}
	clear(q.sparse[:])
}

func (q *oracleQuery) trim(depth int) {
	slices.SortFunc(q.best, func(a, b Hit) int { return cmp.Or(cmp.Compare(b.Score, a.Score), cmp.Compare(a.Row, b.Row)) })
	if len(q.best) >= depth {
		q.best, q.floor = q.best[:depth], q.best[depth-1].Score
	}
}
