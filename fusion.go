package winnow

import (
	"cmp"
	"math"
	"slices"

	"github.com/winnow/winnow/internal/manifest"
	"github.com/winnow/winnow/internal/rows"
	"github.com/winnow/winnow/internal/topk"
	"github.com/winnow/winnow/route"
)

const (
	// defaultConstant is that of Cormack, Clarke and Büttcher, who proposed the method.
	defaultConstant = 60
	defaultDepth    = 100
	fusedPlan       = "rank-fusion"
)

// fusion is the rows that any leg of a query ranked, each with a reciprocal rank for every leg.
type fusion struct {
	legs        int
	places      map[rows.Ref]int
	hits        []topk.Hit
	reciprocals []float64
}

func (f *fusion) reset(legs int) {
	if f.places == nil {
		f.places = map[rows.Ref]int{}
	}
	clear(f.places)
	f.legs, f.hits, f.reciprocals = legs, f.hits[:0], f.reciprocals[:0]
}

func (f *fusion) add(ref rows.Ref, leg int, weight, reciprocal float64) {
	place, seen := f.places[ref]
	if !seen {
		place = len(f.hits)
		f.places[ref], f.hits = place, append(f.hits, topk.Hit{Ref: ref})
		for range f.legs {
			f.reciprocals = append(f.reciprocals, 0)
		}
	}
	f.hits[place].Score += float64(weight * reciprocal)
	f.reciprocals[place*f.legs+leg] = reciprocal
}

func (f *fusion) of(ref rows.Ref) []float64 { return f.reciprocals[f.places[ref]*f.legs:][:f.legs] }

// fuse searches each leg alone, and gathers their ranks.
func (s *searcher) fuse(q *Query) error {
	s.fusion.reset(len(q.Legs))
	constant := cmp.Or(q.RankFusion.Constant, defaultConstant)
	depth := max(1, min(cmp.Or(q.RankFusion.Depth, max(defaultDepth, q.K)), s.snapshot.Rows))
	exact := true
	for i, leg := range q.Legs {
		if err := s.resolve(q, []Leg{leg.Weighted(1)}); err != nil {
			return err
		}
		plans := sparsePlans
		if leg.kind == manifest.Dense {
			plans = route.Plans
		}
		if !slices.Contains(plans, q.Plan) { // a forced plan holds for the legs that it can run
			s.routed.Plan = ""
		}
		hits, err := s.run(topk.Options{K: depth, Floor: math.Inf(-1)})
		if err != nil {
			return err
		}
		for rank, hit := range hits {
			s.fusion.add(hit.Ref, i, leg.weight, 1/(constant+float64(rank+1)))
		}
		exact = exact && s.report.Exact
	}
	s.report = route.Report{Plan: fusedPlan, Exact: exact, Eligible: s.report.Eligible, Counted: s.report.Counted, Reason: "each leg was planned alone"}
	return nil
}

// rankFused returns the best of the fused rows, all of which have been authorised.
func (s *searcher) rankFused(options topk.Options) []topk.Hit {
	s.top.Reset(s, options)
	for _, hit := range s.fusion.hits {
		s.top.Offer(hit.Score, hit.Ref)
	}
	return s.top.Sorted()
}
