package table

import (
	"context"
	"math/bits"
	"runtime/debug"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/winnow/winnow/impact"
	"github.com/winnow/winnow/internal/rows"
)

// member is a part as a snapshot has it: less the rows deleted by then. It is immutable, and
// snapshots share it until a commit deletes more.
type member struct {
	*part
	pinned bool
	// live and deleted are nil while no row is deleted.
	live    *rows.Mask
	deleted *roaring.Bitmap
	// lives holds each sparse field's statistics over the live rows.
	lives map[string]*lazy[impact.Live]
}

func newMember(p *part, pinned bool) *member {
	m := &member{part: p, pinned: pinned, lives: make(map[string]*lazy[impact.Live], len(p.sparse))}
	for name := range p.sparse {
		m.lives[name] = new(lazy[impact.Live])
	}
	return m
}

func (m *member) liveRows() int {
	if m.live == nil {
		return m.Rows
	}
	return m.live.Count
}

func (m *member) isLive(row uint32) bool { return m.live == nil || m.live.Has(row) }

// liveWords returns the live rows' masks, which the caller may change.
func (m *member) liveWords() []uint64 {
	if m.live != nil {
		return slices.Clone(m.live.Words)
	}
	words := slices.Repeat([]uint64{^uint64(0)}, rows.Granules(m.Rows))
	words[len(words)-1] >>= len(words)*rows.Granule - m.Rows
	return words
}

// without returns the member less some rows, which are live and distinct.
func (m *member) without(dead *roaring.Bitmap) (_ *member, err error) {
	if dead == nil || dead.IsEmpty() {
		return m, nil
	}
	defer m.Recover(debug.SetPanicOnFault(true), &err)
	list := dead.ToArray()
	next := newMember(m.part, m.pinned)
	next.live = &rows.Mask{Words: m.liveWords(), Count: m.liveRows() - len(list)}
	for _, row := range list {
		next.live.Words[row/rows.Granule] &^= 1 << (row % rows.Granule)
	}
	if next.deleted = dead; m.deleted != nil {
		next.deleted = roaring.Or(m.deleted, dead)
	}
	for name, slot := range m.lives {
		if live := slot.Load(); live != nil && next.live.Count > 0 {
			next.lives[name].Store(live.Without(list))
		}
	}
	return next, nil
}

// deletedSince returns the rows that are deleted in m but not in an earlier member of the same part.
func (m *member) deletedSince(earlier *member) *roaring.Bitmap {
	switch {
	case m.deleted == nil:
		return roaring.New()
	case earlier.deleted == nil:
		return m.deleted
	}
	return roaring.AndNot(m.deleted, earlier.deleted)
}

// appendRefs appends the live rows, as those of source number index.
func (m *member) appendRefs(refs []rows.Ref, index int) []rows.Ref {
	refs = slices.Grow(refs, m.liveRows())
	for granule, mask := range m.liveWords() {
		for ; mask != 0; mask &= mask - 1 {
			refs = append(refs, rows.Ref{Part: uint32(index), Row: uint32(granule*rows.Granule + bits.TrailingZeros64(mask))})
		}
	}
	return refs
}

// openLive returns nil if the part lacks the field.
func (m *member) openLive(ctx context.Context, name string) (*impact.Live, error) {
	postings, err := m.openSparse(ctx, name)
	if postings == nil {
		return nil, err
	}
	return m.lives[name].get(func() (*impact.Live, error) {
		if m.deleted == nil {
			return postings.Live(), nil
		}
		return postings.Restore(m.deleted.ToArray()), nil
	})
}
