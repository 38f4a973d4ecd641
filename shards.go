package winnow

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/winnow/winnow/impact"
	"github.com/winnow/winnow/internal/manifest"
	"github.com/winnow/winnow/internal/table"
)

// Statistics is what BM25 knows of a corpus, by text field. Add up those of every shard and set
// the sum as [Query.Statistics], and each shard scores as one index of all their documents would.
type Statistics map[string]TextStatistics

// TextStatistics describes the live documents of one text field.
type TextStatistics struct {
	// Rows counts the documents that hold any term, and Length the terms that they hold.
	Rows   int64 `json:"rows"`
	Length int64 `json:"length"`
	// Frequencies counts the documents that hold each term.
	Frequencies map[string]int64 `json:"frequencies"`
}

// Add adds another shard's statistics to s.
func (s Statistics) Add(other Statistics) {
	for name, theirs := range other {
		sum := s[name]
		if sum.Frequencies == nil {
			sum.Frequencies = make(map[string]int64, len(theirs.Frequencies))
		}
		sum.Rows, sum.Length = sum.Rows+theirs.Rows, sum.Length+theirs.Length
		for term, n := range theirs.Frequencies {
			sum.Frequencies[term] += n
		}
		s[name] = sum
	}
}

// Statistics returns the statistics of the terms in the text legs given, or with none, of every term.
func (ix *Index) Statistics(ctx context.Context, legs ...Leg) (Statistics, error) {
	return ix.statistics(ctx, legs)
}

// Statistics is [Index.Statistics] as of the snapshot. A tenant's snapshot refuses it, since
// statistics cover all tenants.
func (s *Snapshot) Statistics(ctx context.Context, legs ...Leg) (Statistics, error) {
	return s.statistics(ctx, legs)
}

// whole is view for a call that describes the whole index.
func (r *reader) whole(use func(*table.Snapshot) error) error {
	if r.scope.Filter != nil {
		return table.Invalid("call", "a tenant cannot describe the whole index")
	}
	return r.view(use)
}

func (r *reader) statistics(ctx context.Context, legs []Leg) (Statistics, error) {
	all := Statistics{}
	err := r.whole(func(s *table.Snapshot) error {
		for name, described := range s.Schema.Fields {
			if described.Kind != manifest.Text {
				continue
			}
			wanted, err := termsOf(r.table.Analysis(), legs, name)
			if err != nil {
				return err
			}
			if wanted == nil && len(legs) > 0 {
				continue
			}
			field, err := s.Field(ctx, name)
			if err != nil {
				return err
			}
			var sum impact.Statistics
			for _, part := range field.Sparse {
				if part != nil {
					part.AddTo(&sum, wanted)
				}
			}
			all[name] = TextStatistics(sum)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return all, nil
}

// termsOf returns the distinct terms of the legs on one text field, or nil if they have none.
func termsOf(analysis *table.Analysis, legs []Leg, field string) ([]string, error) {
	var analysed terms
	distinct := map[string]bool{}
	for _, leg := range legs {
		if leg.kind != manifest.Text || leg.field != field {
			continue
		}
		if analysis.Missing != nil {
			return nil, analysis.Missing
		}
		for _, term := range analysed.of(analysis, leg.text) {
			distinct[term] = true
		}
	}
	return slices.Collect(maps.Keys(distinct)), nil
}

// MergeHits returns the best k of several shards' hits, in the order that one index would give.
// With shared [Statistics], exact queries give exactly that index's hits. It does not apply
// [Query.GroupBy] or [Query.RankFusion] across shards.
func MergeHits(k int, shards ...[]Hit) []Hit {
	hits := slices.Concat(shards...)
	slices.SortFunc(hits, func(a, b Hit) int { return cmp.Or(cmp.Compare(b.Score, a.Score), strings.Compare(a.ID, b.ID)) })
	hits = hits[:max(0, min(k, len(hits)))]
	for i := range hits {
		hits[i].Legs = slices.Clone(hits[i].Legs)
	}
	return hits
}
