package winnow

import (
	"context"
	"math"

	"github.com/winnow/winnow/impact"
	"github.com/winnow/winnow/internal/manifest"
	"github.com/winnow/winnow/internal/summary"
	"github.com/winnow/winnow/internal/table"
)

// Summary is a few kilobytes a field that bound an index's scores, so that a router can order its
// shards and skip some. It encodes as JSON, and holds until the index is next written to.
type Summary struct {
	Rows int `json:"rows"`
	// Dense holds each field's centroid and radius.
	Dense map[string]summary.Ball `json:"dense,omitempty"`
	// Sparse holds each basis type's largest weights by element, and one bound for the rest.
	Sparse map[string]summary.Maxima `json:"sparse,omitempty"`
}

// Summary reads every live document's vectors, and summarises them.
func (ix *Index) Summary(ctx context.Context) (*Summary, error) {
	sum := &Summary{Dense: map[string]summary.Ball{}, Sparse: map[string]summary.Maxima{}}
	err := ix.view(func(s *table.Snapshot) error {
		sum.Rows = s.Rows
		for name := range s.Schema.Fields {
			field, err := s.Field(ctx, name)
			if err != nil {
				return err
			}
			switch field.Kind {
			case manifest.Dense:
				sum.Dense[name] = summary.NewBall(field.Spec, field.Dense, s.LiveRows(ctx))
			case manifest.Sparse:
				sum.Sparse[name] = summary.NewMaxima(field.Sparse, s.LiveRows(ctx))
			}
		}
		return ctx.Err()
	})
	if err != nil {
		return nil, err
	}
	return sum, nil
}

// Bound returns a score that none of the index's hits for q can exceed. It is infinite for a query
// with a text leg or rank fusion, whose scores depend on more than the index's own rows.
func (s *Summary) Bound(q *Query) (bound float64) {
	for _, leg := range q.Legs {
		var most float64
		switch ball, held := s.Dense[leg.field]; {
		case leg.weight == 0:
		case leg.kind == manifest.Text || q.RankFusion != nil:
			return math.Inf(1)
		case leg.kind == manifest.Sparse:
			most = s.Sparse[leg.field].Bound(impact.Vector(leg.sparse))
		case held:
			most = ball.Bound(leg.dense)
		}
		bound += leg.weight * most
	}
	return bound
}
