package route

import (
	"context"
	"slices"

	"github.com/winnow/winnow/internal/rows"
	"github.com/winnow/winnow/internal/section"
	"github.com/winnow/winnow/internal/work"
)

const (
	membersSection = "members"
	// jointDensity is the least share of eligible rows for a Joint, which prices the others too.
	jointDensity = 0.45
)

// Joint is the codes of several parts in one region order, with one graph across them. It is
// derived from the parts, whose originals still give every score. Parts that stay unmerged are then
// searched at the cost of one, where each would add a cache miss to every region read.
type Joint struct {
	field   *Field
	members []rows.Ref // for each slot, its part among those joined, and its row
}

// Joined places a Joint in a snapshot.
type Joined struct {
	*Joint
	// Parts gives the snapshot's number for each part joined, in the order written.
	Parts []int
}

// WantsJoint reports whether fields that share a model are worth a Joint, and few enough to write one.
func WantsJoint(fields []*Field) bool {
	n := 0
	for _, f := range fields {
		n += f.Len()
	}
	return len(fields) > 1 && fields[0].model.wantsGraph(n) && n <= MaxPartRows(fields[0].model.Spec())
}

// WriteJoint stores the Joint of fields that share a model.
func WriteJoint(ctx context.Context, crew work.Crew, w section.Writer, fields []*Field) error {
	var (
		sources []Source
		refs    []rows.Ref
	)
	for part, f := range fields {
		sources = append(sources, f)
		for slot := range uint32(f.Slots) {
			refs = append(refs, rows.Ref{Part: uint32(part), Row: f.row(slot)})
		}
	}
	a, err := fields[0].model.Arrange(ctx, crew, sources, refs)
	if err != nil {
		return err
	}
	a.joint = true
	section.Put(w, membersSection, a.Lead())
	return a.Write(ctx, crew, w)
}

// OpenJoint reads a Joint that was written under model.
func OpenJoint(r section.Reader, model *Model) (*Joint, error) {
	members := section.Get[rows.Ref](r, membersSection)
	f, err := openField(r, model, len(members), false)
	if err != nil {
		return nil, err
	}
	if f.Len() != len(members) || f.loose() || !f.leads() {
		return nil, section.Damaged("joint field does not fit its %d members", len(members))
	}
	return &Joint{f, members}, nil
}

func (j *Joined) ref(slot uint32) rows.Ref {
	member := j.members[slot]
	return rows.Ref{Part: uint32(j.Parts[member.Part]), Row: member.Row}
}

// joints returns the Joints that can serve the query. Their slots have no granule masks or sparse
// bounds, so they suit only an approximate dense search in which most rows are eligible.
func (s *Searcher) joints() []Joined {
	q := s.query
	if q.exact() || q.Sparse != nil || q.Apart || q.MaxParts > 0 ||
		float64(s.report.Eligible) < jointDensity*float64(s.rows) || !s.report.Counted {
		return nil
	}
	return s.legs[0].Joints
}

func joins(joints []Joined, part int) bool {
	return slices.ContainsFunc(joints, func(j Joined) bool { return slices.Contains(j.Parts, part) })
}
