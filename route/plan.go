package route

import (
	"fmt"
	"math"
	"slices"

	"github.com/winnow/winnow/blockmax"
	"github.com/winnow/winnow/dense"
)

// Measured costs in nanoseconds, at 384 dimensions. Only their ratios matter.
const (
	costRunRow      = 4  // a one-bit code among its neighbours
	costLoneRow     = 10 // a one-bit code that is a cache miss of its own
	costBoundRow    = 16 // a four-bit code
	costRescore     = 200
	costRankRegion  = 8
	costFillGranule = 20 // a filter's mask, evaluated on demand
	costExpand      = 400
)

const (
	// eagerShare is the share of the table below which a filter is evaluated whole at once: regions
	// would have to be opened by the thousand to find its rows.
	eagerShare = 0.04
	// eagerCost is the nanoseconds that are always worth spending to know the eligible rows.
	eagerCost = 30_000
	// walkDensity is the least share of eligible rows, in the best regions, at which a walk beats reading regions.
	walkDensity = 0.4
	// walkRows is the size from which a part is worth walking.
	walkRows = 200_000
)

// plan chooses the first path. A traversal may still change it, when it sees where the eligible rows lie.
func (s *Searcher) plan() error {
	q, r, forced := s.query, &s.report, string(s.query.Plan)
	if forced != "" && !slices.Contains(Plans, forced) {
		return fmt.Errorf("%w: %q is for queries with no dense leg", ErrPlan, forced)
	}
	if q.exact() && forced != "" && forced != Scan && forced != Regions {
		return fmt.Errorf("%w: %q is approximate; only %q and %q are exact", ErrPlan, forced, Scan, Regions)
	}
	total := s.countEligible(false)
	if !r.Counted && forced != Postfilter && (float64(r.Eligible) < eagerShare*float64(total) || q.exact() || s.filterCost() <= eagerCost) {
		s.countEligible(true)
	}
	s.estimate(total)
	r.Plan, r.Reason = forced, "forced"
	if why := s.unroutable(); why != "" {
		r.Plan, r.Reason = Scan, why
	} else if forced == "" {
		best := slices.MinFunc(r.Costs, func(a, b blockmax.Cost) int { return int(math.Copysign(1, a.Nanos-b.Nanos)) })
		r.Plan, r.Reason = string(best.Plan), "lowest estimate"
	}
	r.Exact = q.exact() || r.Plan == Scan
	return nil
}

// countEligible fills in the report's count, evaluating the filter if asked to or if that is
// free, and returns the number of rows.
func (s *Searcher) countEligible(evaluate bool) (total int) {
	r := &s.report
	r.Eligible, r.Counted = 0, true
	for part, n := range s.query.Rows {
		total += n
		switch e := s.query.Eligible[part]; {
		case e == nil:
			r.Eligible += n
		case e.AtMost() == 0:
		case evaluate || e.AllCost() == 0:
			_, count := e.All()
			r.Eligible += count
		default:
			r.Eligible, r.Counted = r.Eligible+e.AtMost(), false
		}
	}
	return total
}

// filterCost is the nanoseconds that it would take to evaluate the filter whole.
func (s *Searcher) filterCost() (nanos int) {
	for _, e := range s.query.Eligible {
		if e != nil && e.AtMost() > 0 {
			nanos += e.AllCost()
		}
	}
	return nanos
}

// unroutable says why regions cannot order this query's rows, if they cannot.
func (s *Searcher) unroutable() string {
	l := &s.legs[0]
	switch {
	case len(s.legs) > 1:
		return "regions follow one dense leg, and the query has several"
	case l.Weight == 0:
		return "the dense leg has no weight"
	case slices.ContainsFunc(l.prepared[:len(l.models)], (*dense.Query).Blind):
		return "the query vector is zero, or out of all scale with the rows"
	case s.query.Sparse != nil && slices.ContainsFunc(l.Fields, func(f *Field) bool { return f != nil && !f.leads() }):
		return "postings follow another vector field's regions"
	}
	return ""
}

// estimate prices each plan that can answer the query, as if its eligible rows were spread evenly.
func (s *Searcher) estimate(total int) {
	q, r := s.query, &s.report
	eligible, k := float64(r.Eligible), float64(s.top.K())
	density := eligible / float64(max(total, 1))
	add := func(plan string, nanos float64) {
		r.Costs = append(r.Costs, blockmax.Cost{Plan: blockmax.Plan(plan), Nanos: nanos})
	}
	// A deterministic bound lets about ten rows through for each hit, and an estimate about two.
	add(Scan, eligible*costBoundRow+min(eligible, 10*k)*costRescore)
	finish := min(eligible, 2*k)*costRescore + min(eligible, 12*k)*costBoundRow
	ranking := min(float64(s.meter.RegionsTotal), 1000) * costRankRegion
	if q.exact() {
		// Where balls exclude nothing, regions cost what a scan does; elsewhere far less.
		add(Regions, 0.9*eligible*costBoundRow+min(eligible, 10*k)*costRescore+ranking+2000)
		return
	}
	perRow := costLoneRow + (costRunRow-costLoneRow)*density
	add(Enumerate, eligible*perRow+finish+1000)
	// The rows that regions must give grow about as the root of those there are.
	needed := min(eligible, math.Sqrt(eligible*math.Sqrt(k)/(1-q.Recall))*2.4)
	add(Regions, needed*perRow+ranking+finish+1000)
	if q.Sparse == nil && density >= walkDensity && slices.ContainsFunc(s.legs[0].Fields, (*Field).worthWalking) {
		plan := Graph
		if !r.Counted {
			plan = Postfilter
		}
		add(plan, needed*(seedShare*perRow+walkRate*costExpand)+ranking+finish)
	}
}

func (f *Field) worthWalking() bool { return f != nil && f.graph.Exists() && f.Len() >= walkRows }
