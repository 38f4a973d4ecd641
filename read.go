package winnow

import (
	"cmp"
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"

	"github.com/winnow/winnow/internal/manifest"
	"github.com/winnow/winnow/internal/rows"
	"github.com/winnow/winnow/internal/table"
	"github.com/winnow/winnow/internal/work"
)

// shared is what all handles on one index have in common.
type shared struct {
	table           *table.Table
	crew            work.Crew
	tenantAttribute string
	searchers       sync.Pool
	tallies         tallies
}

// reader is the calls that an Index, a Tenant and a Snapshot share.
type reader struct {
	*shared
	holder *table.Holder
	scope  table.Scope
}

// view calls use with the reader's snapshot pinned. A fault on a mapping comes back as an error.
func (r *reader) view(use func(*table.Snapshot) error) (err error) {
	s, err := r.holder.Pin()
	if err != nil {
		return err
	}
	defer s.Release()
	defer s.Recover(debug.SetPanicOnFault(true), &err)
	return use(s)
}

// Snapshot is a fixed view of an index: its documents and statistics as of one commit.
// It is safe for concurrent use, and keeps that commit's files until it is closed.
type Snapshot struct {
	reader
	held table.Holder
}

// Snapshot returns a fixed view, which must be closed. A tenant's holds only that tenant's documents.
func (r *reader) Snapshot() (*Snapshot, error) {
	s, err := r.holder.Pin()
	if err != nil {
		return nil, err
	}
	fixed := &Snapshot{reader: *r}
	fixed.holder = &fixed.held
	fixed.held.Hold(s)
	return fixed, nil
}

// Close releases the snapshot. Closing again does nothing.
func (s *Snapshot) Close() error {
	s.held.Drop()
	return nil
}

// Count returns how many documents pass filter.
func (r *reader) Count(ctx context.Context, filter Filter) (count int, err error) {
	err = r.withSearcher(ctx, 0, func(s *searcher) error {
		if err := s.bind(filter); err != nil {
			return err
		}
		for part, eligible := range s.routed.Eligible {
			n := s.snapshot.PartRows[part]
			if eligible != nil {
				_, n = eligible.All()
			}
			count += n
		}
		return s.interrupted()
	})
	if err != nil {
		return 0, err
	}
	return count, nil
}

// Get returns the document with this id, or [ErrNotFound]. Its Text is not kept, and its sparse
// vectors come back with repeats added up and zero weights left out.
func (r *reader) Get(ctx context.Context, id string) (doc Document, err error) {
	err = r.withSearcher(ctx, 0, func(s *searcher) error {
		ref, found, err := s.snapshot.Find(ctx, id)
		if err != nil {
			return err
		}
		if err := s.bind(Filter{}); err != nil {
			return err
		}
		if found {
			eligible := s.routed.Eligible[ref.Part]
			found = eligible == nil || eligible.Has(ref.Row)
		}
		if !found {
			return cmp.Or(s.interrupted(), fmt.Errorf("%w: %.80q", ErrNotFound, id))
		}
		doc, err = document(ctx, s.snapshot, ref)
		return err
	})
	if err != nil {
		return Document{}, err
	}
	doc.ID = id
	return doc, nil
}

func document(ctx context.Context, s *table.Snapshot, ref rows.Ref) (doc Document, err error) {
	doc = Document{Sparse: map[string]Sparse{}, Dense: map[string][]float32{}}
	for name, described := range s.Schema.Fields {
		if described.Kind == manifest.Text {
			continue
		}
		field, err := s.Field(ctx, name)
		if err != nil {
			return doc, err
		}
		if field.Kind == manifest.Dense {
			if part := field.Dense[ref.Part]; part != nil && part.Has(ref.Row) {
				doc.Dense[name] = slices.Clone(part.Vector(ref.Row, make([]float32, field.Spec.Dimension)))
			}
		} else if part := field.Sparse[ref.Part]; part != nil {
			if vector := part.Row(ref.Row); vector.Len() > 0 {
				doc.Sparse[name] = Sparse(vector)
			}
		}
	}
	doc.Stored, doc.Attrs, err = s.Fields(ctx, ref)
	return doc, err
}
