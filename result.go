package winnow

import "github.com/winnow/winnow/internal/work"

// Result is a search's answer. Passing it to another search reuses its slices; the strings and
// maps in it are never overwritten, and all of it stays valid after the index is closed.
type Result struct {
	// Hits are in order of falling score, then rising id.
	Hits []Hit `json:"hits"`
	// Exact reports that Hits are the true top K.
	Exact bool `json:"exact"`
	// Partial reports that a deadline or a cap stopped the search. Its hits are valid but may not be the best.
	Partial bool `json:"partial"`
	// Plan names the access path that ran.
	Plan string `json:"plan"`
	// Stats is what the search cost.
	Stats Stats `json:"stats"`
	// Next, as [Query.After], gives the following page. It is zero when there are no more hits.
	Next Cursor `json:"next,omitzero"`
	// Explanation is set under [Query.Explain].
	Explanation *Explanation `json:"explanation,omitempty"`

	// legs backs every hit's Legs.
	legs []float64
}

func (r *Result) reset() {
	*r = Result{Hits: r.Hits[:0], Stats: Stats{Blocks: r.Stats.Blocks[:0]}, legs: r.legs[:0]}
}

// Hit is one document found.
type Hit struct {
	ID    string  `json:"id"`
	Score float64 `json:"score"`
	// Legs holds each leg's score before its weight, in the query's order.
	Legs []float64 `json:"legs,omitempty"`
	// Part and Row place the document in [Info.PartList] as of the search, for diagnosis.
	Part int `json:"-"`
	Row  int `json:"-"`
	// Stored and Attrs are set under [Query.Fields].
	Stored map[string]string `json:"stored,omitempty"`
	Attrs  map[string]Value  `json:"attrs,omitempty"`
}

// Stats counts a search's work: the parts, regions and granules opened out of how many, summaries
// examined, distances computed, posting blocks decoded and skipped by type, and bytes touched.
type Stats = work.Stats

// Explanation is the planner's account of one search. The work that it did is in [Result.Stats].
type Explanation struct {
	// Reason says why [Result.Plan] was chosen, or changed in mid-query.
	Reason string `json:"reason,omitempty"`
	// Eligible counts the live documents that pass the filter. Unless Counted, the search did not
	// need to find them all, and it is an upper bound.
	Eligible int  `json:"eligible"`
	Counted  bool `json:"counted"`
	// Estimates has each plan that was considered, cheapest first.
	Estimates []Estimate `json:"estimates"`
	// Micros is the time that the search took.
	Micros float64 `json:"micros"`
}

// Estimate is what the planner expected a plan to cost.
type Estimate struct {
	Plan   string  `json:"plan"`
	Micros float64 `json:"micros"`
}
