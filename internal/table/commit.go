package table

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/winnow/winnow/internal/filter"
	"github.com/winnow/winnow/internal/ids"
	"github.com/winnow/winnow/internal/rows"
	"github.com/winnow/winnow/internal/work"
)

// ErrConflict is documented by the root package.
var ErrConflict = errors.New("the id is taken")

// Committed is documented by the root package.
type Committed struct {
	Put, Replaced, Deleted int
	Generated              []string
}

// Commit makes the batch durable and visible, or changes nothing. Either way the batch ends.
func (b *Batch) Commit(ctx context.Context) (done Committed, err error) {
	if b.failed != nil {
		return Committed{}, b.failed
	}
	defer b.Discard()
	t, began := b.table, time.Now()
	err = t.write(ctx, func(ctx context.Context) error {
		if err := t.merger.throttle(ctx); err != nil {
			return err
		}
		// Batches build their parts side by side, but one that generates ids must first see all others'.
		if !b.needsIDs() {
			if err := b.flush(ctx); err != nil {
				return err
			}
		}
		if err := t.turn.enter(ctx); err != nil {
			return err
		}
		defer t.turn.leave()
		if b.needsIDs() {
			if err := b.flush(ctx); err != nil {
				return err
			}
		}
		return t.publish(ctx, func(next *state) (changed bool, err error) {
			done, err = b.apply(ctx, next)
			return done.Put+done.Deleted > 0, err
		})
	})
	if err != nil {
		return Committed{}, err
	}
	t.Counters.Commits.Add(1)
	t.Counters.RowsPut.Add(int64(done.Put))
	t.Counters.RowsDeleted.Add(int64(done.Deleted))
	t.config.Logger.Debug("winnow: committed", "put", done.Put, "deleted", done.Deleted, "took", time.Since(began))
	t.merger.committed()
	return done, nil
}

// publish replaces the latest snapshot with one that change has edited.
func (t *Table) publish(ctx context.Context, change func(next *state) (changed bool, err error)) (err error) {
	t.publishing.Lock()
	defer t.publishing.Unlock()
	old := t.current.Load()
	defer old.Recover(debug.SetPanicOnFault(true), &err)
	next := old.state
	next.members, next.models, next.joints = slices.Clone(next.members), slices.Clone(next.models), slices.Clone(next.joints)
	if changed, err := change(&next); err != nil || !changed {
		return err
	}
	next.Commit++
	next.nextFile = t.nextFile.Load()
	next.dropUnused()

	s, wanted := t.newSnapshot(next), inUse
	if t.config.Preload {
		wanted = everything
	}
	if err = errors.Join(s.warm(ctx, old, wanted), ctx.Err()); err == nil {
		err = t.replaceManifest(s, old)
	}
	if err != nil {
		s.Release()
		return err
	}
	for _, f := range old.files { // old still holds them, so none is removed in between
		f.unlisted.Store(true)
	}
	for _, f := range s.files {
		f.unlisted.Store(false)
	}
	t.Hold(s)
	return nil
}

// replaceManifest writes s's manifest. A write that fails may yet have taken effect, so it then
// puts old's back.
func (t *Table) replaceManifest(s, old *Snapshot) error {
	err := s.manifest().Write(t.dir)
	t.janitor.doubtful.Store(err != nil && old.manifest().Write(t.dir) != nil)
	return err
}

// dropUnused drops parts with no live row, joints that lost a part, and older models that no part uses.
// It lists any model that a part brings back, having been written while that one was dropped.
func (st *state) dropUnused() {
	st.members = slices.DeleteFunc(st.members, func(m *member) bool { return m.liveRows() == 0 })
	st.joints = slices.DeleteFunc(st.joints, func(j *joint) bool { return j.places(st.members) == nil })
	var used []*model
	for _, m := range st.members {
		for _, field := range m.dense {
			if !slices.Contains(used, field.model) {
				used = append(used, field.model)
			}
		}
	}
	var kept []*model
	for _, m := range used {
		if !slices.Contains(st.models, m) {
			kept = append(kept, m)
		}
	}
	for _, m := range st.models {
		inUse := slices.ContainsFunc(used, func(other *model) bool { return other.field == m.field })
		if slices.Contains(used, m) || inUse && m == newest(st.models, m.field) {
			kept = append(kept, m)
		}
	}
	st.models = kept
}

// applier works out which rows a batch deletes. Its parts follow the snapshot's in members.
type applier struct {
	*Batch
	members []*member
	old     int // how many of members the snapshot has
	tables  []*ids.Table
	dead    []*roaring.Bitmap
	// scoped holds each part's rows that the batch may touch, or is nil if it may touch any.
	scoped []filter.Evaluator
	meter  work.Meter
	done   Committed
}

func (b *Batch) apply(ctx context.Context, next *state) (_ Committed, err error) {
	if err := b.join(&next.Schema); err != nil {
		return Committed{}, err
	}
	a := applier{Batch: b, members: slices.Concat(next.members, b.members()), old: len(next.members)}
	a.done = Committed{Put: b.rows, Generated: b.generated}
	a.meter.Reset(context.WithoutCancel(ctx), 0) // a filter cut short would delete too little
	if a.tables, err = each(ctx, a.members, (*member).openIDs); err != nil {
		return Committed{}, err
	}
	for range a.members {
		a.dead = append(a.dead, roaring.New())
	}
	if b.scope.Filter != nil {
		if a.scoped, err = a.bind(ctx, nil); err != nil {
			return Committed{}, err
		}
	}
	if err := a.replace(ctx); err != nil {
		return Committed{}, err
	}
	for _, d := range b.deletes {
		if err := a.delete(ctx, d, next.Schema.Attributes); err != nil {
			return Committed{}, err
		}
	}
	for i, m := range a.members {
		if a.members[i], err = m.without(a.dead[i]); err != nil {
			return Committed{}, err
		}
	}
	next.members, next.models, next.joints = a.members, append(next.models, b.models...), append(next.joints, b.joints...)
	next.nextID, next.puts = max(next.nextID, b.nextID), next.puts+int64(b.rows)
	return a.done, nil
}

// bind returns each part's live rows that are in scope and pass x.
func (a *applier) bind(ctx context.Context, x *filter.Expr) ([]filter.Evaluator, error) {
	evaluators := make([]filter.Evaluator, len(a.members))
	for i, m := range a.members {
		attributes, err := m.openAttributes(ctx)
		if err != nil {
			return nil, err
		}
		evaluators[i].Bind(attributes, m.live, &a.meter, a.scope.Filter, x)
	}
	return evaluators, nil
}

// find returns the row that has an id and is still live, among the first n parts.
func (a *applier) find(id string, n int) (part int, row uint32, found bool) {
	key := ids.NewKey(id)
	for part, table := range slices.Backward(a.tables[:n]) {
		if row, ok := table.Find(key); ok && a.members[part].isLive(row) && !a.dead[part].Contains(row) {
			return part, row, true
		}
	}
	return 0, 0, false
}

func (a *applier) isGenerated(part int, row uint32) bool {
	if part < a.old {
		return false
	}
	p := a.written[part-a.old]
	return p.generated != nil && p.generated.Has(p.places[row])
}

// replace deletes the earlier row of each id that the batch puts.
func (a *applier) replace(ctx context.Context) error {
	for n, p := range a.written {
		i, before := a.old+n, a.old+p.earlier
		for row := uint32(0); before > 0 && int(row) < p.Rows; row++ {
			id := a.tables[i].At(row)
			part, earlier, found := a.find(id, before)
			switch {
			case !found:
				continue
			case a.scoped != nil && !a.scoped[part].Has(earlier):
				return fmt.Errorf("%w: %.80q is not this tenant's", ErrConflict, id)
			case a.isGenerated(i, row) || a.isGenerated(part, earlier):
				return fmt.Errorf("%w: %q was both generated and given", ErrConflict, id)
			case part < a.old:
				a.done.Replaced++
			}
			a.dead[part].Add(earlier)
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return nil
}

func (a *applier) delete(ctx context.Context, d deletion, attributes filter.Schema) error {
	kill := func(part int, row uint32) {
		if part >= a.old {
			if p := a.written[part-a.old]; p.first+int(p.places[row]) >= d.before {
				return
			}
		}
		if a.dead[part].CheckedAdd(row) {
			a.done.Deleted++
		}
	}
	for _, id := range d.ids {
		if part, row, found := a.find(id, len(a.members)); found && (a.scoped == nil || a.scoped[part].Has(row)) {
			kill(part, row)
		}
	}
	if d.filter == nil || len(a.members) == 0 {
		return nil
	}
	resolved, err := attributes.Resolve(d.filter)
	if err != nil {
		return Invalid("filter", "%w", err)
	}
	evaluators, err := a.bind(ctx, resolved)
	var list []uint32
	for part := range evaluators {
		masks, _ := evaluators[part].All()
		for granule, mask := range masks {
			list = rows.Append(list[:0], granule, mask)
			for _, row := range list {
				kill(part, row)
			}
		}
	}
	return err
}
