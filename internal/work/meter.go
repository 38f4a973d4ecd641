// Package work counts what a query costs and tells it when to stop, and shares a build between cores.
package work

import (
	"context"
	"time"
)

// Stats is what one search cost.
type Stats struct {
	// Parts, Regions and Granules count those opened; each Total counts those that there are.
	Parts         int `json:"parts"`
	PartsTotal    int `json:"parts_total"`
	Regions       int `json:"regions"`
	RegionsTotal  int `json:"regions_total"`
	Granules      int `json:"granules"`
	GranulesTotal int `json:"granules_total"`
	// Summaries counts the part, region and attribute summaries examined.
	Summaries int `json:"summaries"`
	// Distances counts the dense rows priced, at any precision.
	Distances int `json:"distances"`
	// Rescored counts the rows scored from what the user stored.
	Rescored int `json:"rescored"`
	// Adjacency counts the neighbour lists read.
	Adjacency int `json:"adjacency"`
	// Predicates counts the rows tested against a filter.
	Predicates int `json:"predicates"`
	// Bytes counts all index bytes touched: summaries, dictionaries, postings, codes,
	// adjacency, attributes and originals.
	Bytes int64 `json:"bytes"`
	// Blocks has one entry for each sparse leg, in the query's order.
	Blocks []Blocks `json:"blocks,omitempty"`
}

// Blocks counts the posting blocks of one basis type.
type Blocks struct {
	Type    string `json:"type"`
	Decoded int    `json:"decoded"`
	Skipped int    `json:"skipped"`
}

// Meter is one query's counters and limits. Every plan that runs for the query shares it.
type Meter struct {
	Stats
	// Cut is set once a limit has stopped the query.
	Cut bool

	ctx      context.Context
	deadline time.Time
	maxBytes int64
}

// Reset starts a query that may touch maxBytes, or any amount if that is zero.
func (m *Meter) Reset(ctx context.Context, maxBytes int64) {
	*m = Meter{Stats: Stats{Blocks: m.Blocks[:0]}, ctx: ctx, maxBytes: maxBytes}
	m.deadline, _ = ctx.Deadline()
}

// Spent reports whether the query must stop, and records that it did. Call it only with work
// left to do, about every 10 to 50 microseconds. It reads the clock itself because a context's
// timer fires late in a busy process.
func (m *Meter) Spent() bool {
	m.Cut = m.Cut ||
		m.maxBytes > 0 && m.Bytes >= m.maxBytes ||
		m.ctx.Err() != nil ||
		!m.deadline.IsZero() && time.Until(m.deadline) <= 0
	return m.Cut
}
