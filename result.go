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

// Explanation is the planner's account of one search.
type Explanation struct{}

// Cursor is a place in a query's hits. It is opaque, safe in a URL, and zero at the start.
type Cursor struct {
	score float64
	id    string
	rank  int
}

// IsZero reports whether c is the start, or as [Result.Next], the end.
func (c Cursor) IsZero() bool { return c.rank == 0 }
