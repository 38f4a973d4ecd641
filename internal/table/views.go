package table

import (
	"context"
	"iter"
	"runtime/debug"

	"github.com/winnow/winnow/impact"
	"github.com/winnow/winnow/internal/filter"
	"github.com/winnow/winnow/internal/ids"
	"github.com/winnow/winnow/internal/manifest"
	"github.com/winnow/winnow/internal/rows"
	"github.com/winnow/winnow/route"
)

// views lines up each structure across a snapshot's parts, on first use, so that a search finds
// all it needs with one load.
type views struct {
	names      lazy[[]*ids.Names]
	attributes lazy[[]*filter.Part]
	fields     map[string]*lazy[Field]
}

func (v *views) makeSlots(schema manifest.Schema) {
	v.fields = make(map[string]*lazy[Field], len(schema.Fields))
	for name := range schema.Fields {
		v.fields[name] = new(lazy[Field])
	}
}

// Field is one field across a snapshot. Its slices have an entry for each part, which is nil where
// the part lacks the field.
type Field struct {
	manifest.Field
	Sparse []*impact.Live
	Dense  []*route.Field
}

// each returns open's result for every member.
func each[T any](ctx context.Context, members []*member, open func(*member, context.Context) (T, error)) ([]T, error) {
	all := make([]T, len(members))
	for i, m := range members {
		var err error
		if all[i], err = open(m, ctx); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// lineUp is each, on first use.
func lineUp[T any](ctx context.Context, s *Snapshot, slot *lazy[[]T], open func(*member, context.Context) (T, error)) ([]T, error) {
	all, err := slot.get(func() (*[]T, error) {
		all, err := each(ctx, s.members, open)
		return &all, err
	})
	if err != nil {
		return nil, err
	}
	return *all, nil
}

// Names returns each part's ids.
func (s *Snapshot) Names(ctx context.Context) ([]*ids.Names, error) {
	return lineUp(ctx, s, &s.names, (*member).openNames)
}

// Attributes returns each part's attributes.
func (s *Snapshot) Attributes(ctx context.Context) ([]*filter.Part, error) {
	return lineUp(ctx, s, &s.attributes, (*member).openAttributes)
}

// Field returns the named field, or nil if the schema lacks it.
func (s *Snapshot) Field(ctx context.Context, name string) (*Field, error) {
	slot := s.fields[name]
	if slot == nil {
		return nil, nil
	}
	return slot.get(func() (_ *Field, err error) {
		f := &Field{Field: s.Schema.Fields[name]}
		if f.Kind == manifest.Dense {
			f.Dense, err = each(ctx, s.members, func(m *member, ctx context.Context) (*route.Field, error) { return m.openDense(ctx, name) })
		} else {
			f.Sparse, err = each(ctx, s.members, func(m *member, ctx context.Context) (*impact.Live, error) { return m.openLive(ctx, name) })
		}
		return f, err
	})
}

// warm makes every view if all is set, and otherwise those that searches used in old.
func (s *Snapshot) warm(ctx context.Context, old *Snapshot, all bool) (err error) {
	defer s.Recover(debug.SetPanicOnFault(true), &err)
	if old == nil {
		old = &Snapshot{}
	}
	if all || old.names.Load() != nil {
		_, err = s.Names(ctx)
	}
	if err == nil && (all || old.attributes.Load() != nil) {
		_, err = s.Attributes(ctx)
	}
	for name := range s.fields {
		if used := old.fields[name]; err == nil && (all || used != nil && used.Load() != nil) {
			_, err = s.Field(ctx, name)
		}
	}
	return err
}

// LiveRows yields every live row, or fewer if ctx ends.
func (s *Snapshot) LiveRows(ctx context.Context) iter.Seq[rows.Ref] {
	return func(yield func(rows.Ref) bool) {
		for i, m := range s.members {
			for _, ref := range m.appendRefs(nil, i) {
				if ctx.Err() != nil || !yield(ref) {
					return
				}
			}
		}
	}
}

// Find returns the live row that has an id.
func (s *Snapshot) Find(ctx context.Context, id string) (ref rows.Ref, found bool, err error) {
	key := ids.NewKey(id)
	for i, m := range s.members {
		table, err := m.openIDs(ctx)
		if err != nil {
			return ref, false, err
		}
		if row, ok := table.Find(key); ok && m.isLive(row) {
			return rows.Ref{Part: uint32(i), Row: row}, true, nil
		}
	}
	return ref, false, nil
}

// Fields returns a copy of a row's stored fields and attributes.
func (s *Snapshot) Fields(ctx context.Context, ref rows.Ref) (map[string]string, map[string]filter.Value, error) {
	m := s.members[ref.Part]
	opened, err := m.openAttributes(ctx)
	if err != nil {
		return nil, nil, err
	}
	var attributes map[string]filter.Value
	for name, column := range opened.Columns {
		if v := column.Value(ref.Row); !v.IsNull() {
			if attributes == nil {
				attributes = map[string]filter.Value{}
			}
			attributes[name] = v
		}
	}
	fields, err := m.storedFields(ref.Row)
	return fields, attributes, err
}
