package blockmax

import (
	"slices"

	"github.com/winnow/winnow/impact"
	"github.com/winnow/winnow/internal/rows"
)

// Plan names a way to choose the granules to open. All give the same exact answer.
type Plan string

// The plans.
const (
	BlockMax  Plan = "blockmax"  // granules in order of falling bound
	MaxScore  Plan = "maxscore"  // the granules of the essential lists, in order of row
	WAND      Plan = "wand"      // block-max WAND
	Scan      Plan = "scan"      // every posting of every list
	Enumerate Plan = "enumerate" // every eligible row, from what is stored; no postings
)

// Plans lists the plans.
var Plans = []Plan{BlockMax, MaxScore, WAND, Scan, Enumerate}

// Cost is the planner's estimate for a plan.
type Cost struct {
	Plan  Plan
	Nanos float64
}

// choose returns the plan forced, or else the cheapest.
func (s *Searcher) choose() Plan {
	var granules, blocks, postings, maxima, stored, eligible float64
	for i := range s.parts {
		p := &s.parts[i]
		if p.excluded {
			continue
		}
		n := float64(rows.Granules(p.rows))
		granules, eligible = granules+n, eligible+float64(p.count)
		for j := range s.legs {
			if g := s.segment(i, j); g.part != nil {
				maxima += n * float64(len(g.terms))
				stored += float64(p.count) * float64(g.part.Postings()) / float64(p.rows)
			}
		}
		lists := s.listsOf(i)
		for e := range lists {
			if blocks += float64(lists[e].Blocks); lists[e].Form != impact.Full {
				postings += float64(lists[e].Rows)
			}
		}
	}
	exhaustive := 10*granules + 2*maxima + 3*blocks + postings/2
	opened := 0.8 * min(1, (64+20*float64(s.top.K()))/max(granules, 1)) * exhaustive
	s.costs = append(s.costs[:0],
		Cost{BlockMax, 200 + granules/4 + maxima/12 + opened},
		Cost{MaxScore, 200 + 6*blocks + 2*opened},
		Cost{WAND, 200 + 12*blocks + 2*opened},
		Cost{Scan, 200 + exhaustive},
		Cost{Enumerate, granules + 40*eligible + stored},
	)
	if slices.Contains(Plans, s.options.Plan) {
		return s.options.Plan
	}
	if s.options.MaxParts > 0 || s.options.MaxRegions > 0 {
		return BlockMax
	}
	best := s.costs[0]
	for _, cost := range s.costs {
		if cost.Nanos < best.Nanos {
			best = cost
		}
	}
	return best.Plan
}
