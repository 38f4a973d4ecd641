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
	costRunRow      = 4.5 // a one-bit code among its neighbours
	costLoneRow     = 8   // a one-bit code that is a cache miss of its own
	costBoundRow    = 12  // a four-bit code
	costRescore     = 200
	costRounds      = 6000 // ranking regions, and stopping to take stock
	costRegion      = 80   // taking one region
	partShare       = 0.4  // of costRegion, for each further part
	costFillGranule = 20   // a filter's mask, evaluated on demand
	costExpand      = 400  // one node of a walk
)

const (
	// eagerShare is the share of the table below which a filter is evaluated whole at once: regions
	// would have to be opened by the thousand to find its rows.
	eagerShare = 0.04
	// eagerCost is the nanoseconds that are always worth spending to know the eligible rows.
	eagerCost = 30_000
	// A part is walked if it has one in walkShare of the rows around its own. Walking many small parts would
	// bring back a cost for each.
	walkShare = 6
	// tightDistortion is the share of the variance left within regions below which their balls are expected to prune.
	tightDistortion = 0.05
	// walkDensity is the least share of eligible rows near the query at which a walk beats reading regions.
	walkDensity = 0.3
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
	s.countEligible(false)
	if !r.Counted && forced != Postfilter && (float64(r.Eligible) < eagerShare*float64(s.rows) || q.exact() || s.filterCost() <= eagerCost) {
		s.countEligible(true)
	}
	s.estimate()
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
// free.
func (s *Searcher) countEligible(evaluate bool) {
	r := &s.report
	s.rows, r.Eligible, r.Counted = 0, 0, true
	for part, n := range s.query.Rows {
		s.rows += n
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
	case s.query.Sparse != nil && slices.ContainsFunc(l.prepared[:len(l.models)], func(q *dense.Query) bool { return !(s.bonusUnit(q) < 1e20) }):
		return "the dense leg is too faint beside the sparse ones"
	}
	return ""
}

// estimate prices each plan that can answer the query, as if its eligible rows were spread evenly.
func (s *Searcher) estimate() {
	q, r := s.query, &s.report
	eligible, k := float64(r.Eligible), float64(s.top.K())
	density := eligible / float64(max(s.rows, 1))
	add := func(plan string, nanos float64) {
		r.Costs = append(r.Costs, blockmax.Cost{Plan: blockmax.Plan(plan), Nanos: nanos})
	}
	// A deterministic bound lets about ten rows through for each hit, and an estimate about two.
	bounded := eligible*costBoundRow + min(eligible, 10*k)*costRescore
	add(Scan, bounded)
	if q.exact() {
		// Where balls exclude nothing, regions cost what a scan does, and more for each further part
		// that they cut into pieces. Tight regions exclude most rows.
		pieces := s.meter.RegionsTotal * (len(q.Rows) - 1)
		if !slices.ContainsFunc(s.legs[0].models, func(m *Model) bool { return m.Distortion > tightDistortion }) {
			pieces = 0
		}
		add(Regions, 0.9*bounded+costRounds+float64(pieces*costRegion))
		return
	}
	finish := min(eligible, 2*k)*costRescore + min(eligible, 12*k)*costBoundRow + 1000
	perRow := s.rowCost()
	add(Enumerate, eligible*perRow+finish)
	reading := 1.0
	for _, m := range s.legs[0].models {
		reading = max(reading, m.reading.Hardness)
	}
	add(Regions, min(eligible, effort(eligible, k, q.Recall, reading))*(perRow+s.regionCost())+costRounds+finish)
	if density >= walkDensity && q.Sparse == nil && s.canWalk() {
		walking := s.walkHardness()
		needed := min(walking*eligible, effort(eligible, k, q.Recall, walking))
		add(s.walkingPlan(), needed*(seedShare*perRow+walkRate*costExpand)/math.Sqrt(density)+costRounds+finish)
	}
}

// usualEffort is the rows that regions must give, on embeddings. It grows about as the root of those there are.
func usualEffort(eligible, k, recall float64) float64 {
	return 2.4 * math.Sqrt(eligible*math.Sqrt(k)/(1-recall))
}

// effort is usualEffort on harder data, where asking for less saves less.
func effort(eligible, k, recall, hardness float64) float64 {
	calibrated := usualEffort(eligible, minDepth, probeRecall)
	return hardness * calibrated * math.Pow(usualEffort(eligible, max(k, minDepth), recall)/max(calibrated, 1), 1/math.Sqrt(hardness))
}

// walkHardness is that of the hardest graph worth walking, if it is harder than usual.
func (s *Searcher) walkHardness() float64 {
	hardness := 1.0
	for _, f := range s.legs[0].Fields {
		if s.worthWalking(f) {
			hardness = max(hardness, f.walkHardness())
		}
	}
	for _, j := range s.joints() {
		if s.worthWalking(j.field) {
			hardness = max(hardness, j.field.walkHardness())
		}
	}
	return hardness
}

// rowCost is the cost of sifting one eligible row.
func (s *Searcher) rowCost() float64 {
	return costLoneRow + (costRunRow-costLoneRow)*float64(s.report.Eligible)/float64(max(s.rows, 1))
}

// regionCost is what taking regions adds for each eligible row in them. Fewer than thinRows to a
// region, rows come a branch at a time.
func (s *Searcher) regionCost() float64 {
	parts := 1 + float64(len(s.query.Rows)-1)*partShare
	return costRegion * parts / max(float64(s.report.Eligible)/float64(max(s.meter.RegionsTotal, 1)), thinRows)
}

// canWalk reports whether the parts worth walking hold enough of the table to set a search's pace.
func (s *Searcher) canWalk() bool {
	if s.query.exact() {
		return false
	}
	walked := 0
	for _, f := range s.legs[0].Fields {
		if s.worthWalking(f) {
			walked += f.Len()
		}
	}
	return walked > 0 && (walked >= s.rows/walkShare || s.query.Apart) ||
		slices.ContainsFunc(s.joints(), func(j Joined) bool { return s.worthWalking(j.field) })
}

func (s *Searcher) worthWalking(f *Field) bool {
	return f != nil && f.graph.Exists() && (f.presence() >= float64(s.rows/walkShare) || s.query.Apart)
}

// walkingPlan is the better walk. Wherever walking beats regions, so many rows are eligible that
// pricing the others costs less than crossing them by two hops.
func (s *Searcher) walkingPlan() string {
	if s.report.Counted && s.report.Eligible == s.rows {
		return Graph
	}
	return Postfilter
}
