package table

import (
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"sync/atomic"

	"github.com/winnow/winnow/internal/manifest"
	"github.com/winnow/winnow/internal/rows"
	"github.com/winnow/winnow/internal/section"
	"github.com/winnow/winnow/internal/view"
)

// Holder keeps one snapshot pinned for callers to share.
type Holder struct{ current atomic.Pointer[Snapshot] }

// Pin returns the snapshot held, which the caller must release.
func (h *Holder) Pin() (*Snapshot, error) {
	for {
		s := h.current.Load()
		if s == nil {
			return nil, ErrClosed
		}
		// A snapshot with no pins has been replaced, and its files may be gone.
		if pins := s.pins.Load(); pins > 0 && s.pins.CompareAndSwap(pins, pins+1) {
			return s, nil
		}
	}
}

// Hold takes over a pin on s, and lets go of the snapshot held before.
func (h *Holder) Hold(s *Snapshot) {
	if old := h.current.Swap(s); old != nil {
		old.Release()
	}
}

// Drop lets go for good.
func (h *Holder) Drop() { h.Hold(nil) }

// state is all that a commit decides.
type state struct {
	Commit uint64
	Schema manifest.Schema

	nextFile, nextID uint64
	puts             int64
	members          []*member
	// models lists each field's newest model last.
	models []*model
	joints []*joint
}

// newest returns the model under which a field's new parts are written, or nil.
func newest(models []*model, field string) *model {
	for _, m := range slices.Backward(models) {
		if m.field == field {
			return m
		}
	}
	return nil
}

// Snapshot is the index as of one commit. It is immutable, and keeps its files mapped while it is pinned.
type Snapshot struct {
	// Every search writes pins, so it shares no cache line with what they read.
	_    [view.CacheLine]byte
	pins atomic.Int64
	_    [view.CacheLine]byte

	state
	// Rows counts the live rows, and PartRows each part's rows, deleted or not.
	Rows     int
	PartRows []int
	// Live holds each part's live rows, and Eligible the same for a search with no filter.
	Live     []*rows.Mask
	Eligible []rows.Eligible

	table *Table
	files []*file
	views
}

// newSnapshot returns a snapshot with one pin.
func (t *Table) newSnapshot(st state) *Snapshot {
	s := &Snapshot{state: st, table: t}
	s.pins.Store(1)
	s.makeSlots(st.Schema)
	for _, m := range st.members {
		s.files = append(s.files, m.hold())
		s.Rows += m.liveRows()
		s.PartRows = append(s.PartRows, m.Rows)
		s.Live = append(s.Live, m.live)
		if s.Eligible = append(s.Eligible, nil); m.live != nil {
			s.Eligible[len(s.Eligible)-1] = m.live
		}
	}
	for _, m := range st.models {
		s.files = append(s.files, m.hold())
	}
	for _, j := range st.joints {
		s.files = append(s.files, j.hold())
	}
	return s
}

// Release ends a pin.
func (s *Snapshot) Release() {
	if s.pins.Add(-1) == 0 {
		releaseAll(s.files)
	}
}

func releaseAll(files []*file) {
	for _, f := range files {
		f.release()
	}
}

func (st *state) manifest() *manifest.Manifest {
	out := &manifest.Manifest{Commit: st.Commit, NextFile: st.nextFile, NextID: st.nextID, Puts: st.puts, Schema: st.Schema}
	for _, m := range st.models {
		out.Models = append(out.Models, manifest.Model{File: m.entry, Field: m.field, Puts: m.puts})
	}
	for _, m := range st.members {
		out.Parts = append(out.Parts, manifest.Part{File: m.entry, Pinned: m.pinned, Deleted: m.deleted})
	}
	for _, j := range st.joints {
		out.Joints = append(out.Joints, j.listing())
	}
	return out
}

// read opens the snapshot that a manifest describes, sharing what it can with an old one.
func (t *Table) read(data []byte, old *Snapshot) (*Snapshot, error) {
	listed, err := manifest.Parse(t.dir.Path(manifest.Name), data)
	if err != nil {
		return nil, err
	}
	if old == nil {
		old = &Snapshot{}
	}
	var opened []*file
	defer func() { releaseAll(opened) }()
	open := func(entry manifest.File) (*file, error) {
		f, err := t.openFile(entry)
		if err == nil {
			opened = append(opened, f)
		}
		return f, err
	}

	st := state{Commit: listed.Commit, Schema: listed.Schema, nextFile: listed.NextFile, nextID: listed.NextID, puts: listed.Puts}
	for _, entry := range listed.Models {
		if i := slices.IndexFunc(old.models, func(m *model) bool { return m.entry == entry.File }); i >= 0 {
			st.models = append(st.models, old.models[i])
		} else if f, err := open(entry.File); err != nil {
			return nil, err
		} else {
			st.models = append(st.models, &model{file: f, field: entry.Field, puts: entry.Puts})
		}
	}
	for _, entry := range listed.Parts {
		var base *member
		if i := slices.IndexFunc(old.members, func(m *member) bool { return m.entry == entry.File }); i >= 0 {
			base = old.members[i]
		} else if f, err := open(entry.File); err != nil {
			return nil, err
		} else if p, err := newPart(f, st.Schema, st.models); err != nil {
			return nil, err
		} else {
			base = newMember(p, entry.Pinned)
		}
		m, err := base.as(entry)
		if err != nil {
			return nil, err
		}
		st.members = append(st.members, m)
	}
	for _, entry := range listed.Joints {
		if i := slices.IndexFunc(old.joints, func(j *joint) bool { return j.entry == entry.File }); i >= 0 {
			st.joints = append(st.joints, old.joints[i])
		} else if f, err := open(entry.File); err != nil {
			return nil, err
		} else if j, err := readJoint(f, entry, st.members); err != nil {
			return nil, err
		} else {
			st.joints = append(st.joints, j)
		}
	}
	return t.newSnapshot(st), nil
}

// as returns the member with the deletions and pinning of a manifest's entry for its part.
func (m *member) as(entry manifest.Part) (*member, error) {
	want := &member{deleted: entry.Deleted}
	if want.deleted != nil && !want.deleted.IsEmpty() && int64(want.deleted.Maximum()) >= int64(m.Rows) {
		return nil, m.named(fmt.Errorf("the manifest deletes rows past its %d", m.Rows))
	}
	if m.pinned != entry.Pinned || !m.deletedSince(want).IsEmpty() {
		m = newMember(m.part, entry.Pinned)
	}
	return m.without(want.deletedSince(m))
}

// preload reads and checks every file, and opens every structure.
func (s *Snapshot) preload(ctx context.Context) error {
	for _, f := range s.files {
		if err := f.LoadAll(ctx); err != nil {
			return err
		}
		if s.table.config.Lock {
			if err := f.lock(); err != nil {
				return err
			}
		}
	}
	return s.warm(ctx, nil, everything)
}

// Blame turns a panic from reading the snapshot into an error, which names the file if it can.
// A panic that came through PassPanic goes on.
func (s *Snapshot) Blame(panicked any) error {
	for _, f := range s.files {
		if f.Holds(panicked) {
			return f.Blame(panicked)
		}
	}
	if own, ok := panicked.(callersPanic); ok {
		panic(own.value)
	}
	s.table.config.Logger.Error("winnow: recovered", "panic", panicked, "stack", string(debug.Stack()))
	return fmt.Errorf("%s: %w", s.table.dir.Path("."), section.Damaged("%v; if the index verifies, this is a bug in Winnow", panicked))
}

// callersPanic wraps what a caller's own function panicked with.
type callersPanic struct{ value any }

// PassPanic is deferred around a call to a caller's function, so that its panic is not taken for damage.
func PassPanic() {
	if p := recover(); p != nil {
		panic(callersPanic{p})
	}
}

// Recover is Blame, for use as
//
//	defer s.Recover(debug.SetPanicOnFault(true), &err)
func (s *Snapshot) Recover(panicOnFault bool, err *error) {
	debug.SetPanicOnFault(panicOnFault)
	if p := recover(); p != nil {
		*err = s.Blame(p)
	}
}
