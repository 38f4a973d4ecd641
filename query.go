package winnow

import (
	"slices"

	"github.com/winnow/winnow/blockmax"
	"github.com/winnow/winnow/internal/manifest"
	"github.com/winnow/winnow/route"
)

// Query asks for the best documents by the weighted sum of its legs. A search does not change it.
type Query struct {
	// Legs score the documents. With no dense leg, only documents that share an element with the
	// query are hits. A leg that a document lacks adds nothing, but one with no vector for an [L2]
	// leg is no hit.
	Legs []Leg
	// K is the number of hits wanted. Zero means 10.
	K int
	// Filter admits only the documents that pass it.
	Filter Filter

	// Exact asks for the true top K, which is the default when there is no dense leg.
	Exact bool
	// Recall is the share of the true top K wanted on average, above 0 and at most 1.
	// With a dense leg it defaults to 0.95.
	Recall float64
	// Slack lets the search skip whatever cannot beat the K-th score by more than this share of it.
	Slack float64
	// Plan forces one of [Plans] in place of the planner's choice.
	Plan string
	// Apart searches each part on its own, with no shared routing. It is a baseline for studies.
	Apart bool
	// MaxBytes, MaxRegions and MaxParts cap the index bytes touched and the regions and parts
	// opened. A search that a cap or its context's deadline stops is marked [Result.Partial].
	MaxBytes             int64
	MaxRegions, MaxParts int

	// RankFusion, if set, combines the legs by rank in place of their scores.
	RankFusion *RankFusion
	// MinScore, if set, drops hits that score less. It is also a shard's starting threshold.
	MinScore *float64
	// After resumes from an earlier page's [Result.Next].
	After Cursor
	// GroupBy names an attribute, and keeps only the best hit for each of its values.
	GroupBy string
	// Authorize, if set, is asked about a document before it becomes a hit. Others take the
	// place of those it refuses. It may be asked about documents that end up not being returned.
	Authorize func(id string) bool
	// Statistics, if set, replaces the index's own in BM25, so that shards score alike.
	Statistics Statistics

	// Fields fills each hit's Stored and Attrs, which allocates.
	Fields bool
	// Explain fills [Result.Explanation], which allocates.
	Explain bool
}

// Leg is one term of a query's score. Make one with [TextLeg], [SparseLeg] or [DenseLeg].
type Leg struct {
	kind   manifest.Kind
	field  string
	weight float64
	text   string
	sparse Sparse
	dense  []float32
}

// TextLeg scores a text field by BM25.
func TextLeg(field, text string) Leg {
	return Leg{kind: manifest.Text, field: field, weight: 1, text: text}
}

// SparseLeg scores a basis type by its inner product with vector.
func SparseLeg(field string, vector Sparse) Leg {
	return Leg{kind: manifest.Sparse, field: field, weight: 1, sparse: vector}
}

// DenseLeg scores a dense field against vector, under the field's metric.
func DenseLeg(field string, vector []float32) Leg {
	return Leg{kind: manifest.Dense, field: field, weight: 1, dense: vector}
}

// Weighted returns the leg with its score multiplied by weight, which must not be negative.
func (l Leg) Weighted(weight float64) Leg {
	l.weight = weight
	return l
}

// Field returns the name of the field that the leg scores.
func (l Leg) Field() string { return l.field }

// RankFusion is reciprocal rank fusion: each leg is searched alone, and gives a document its
// weight divided by Constant plus the document's rank there, from 1. [Hit.Legs] then holds those reciprocals.
type RankFusion struct {
	// Constant flattens the lead of the first ranks. Zero means 60.
	Constant float64
	// Depth is how many hits each leg contributes. Zero means 100, or K if that is more.
	Depth int
}

// Plans lists the names that [Query.Plan] takes.
func Plans() []string {
	plans := slices.Concat(route.Plans, sparsePlans)
	slices.Sort(plans)
	return slices.Compact(plans)
}

var sparsePlans = func() (names []string) {
	for _, plan := range blockmax.Plans {
		names = append(names, string(plan))
	}
	return names
}()
