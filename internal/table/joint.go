package table

import (
	"context"
	"errors"
	"runtime/debug"
	"slices"

	"github.com/winnow/winnow/internal/manifest"
	"github.com/winnow/winnow/internal/mergeplan"
	"github.com/winnow/winnow/internal/partfile"
	"github.com/winnow/winnow/internal/section"
	"github.com/winnow/winnow/internal/work"
	"github.com/winnow/winnow/route"
)

// jointGain is the share of a group's vectors that must lie outside its largest joint before a new
// one is written. Less keeps searches nearer the cost of one part, for more rewriting.
const jointGain = 0.1

// joint is a route.Joint over one dense field of pinned parts, which merges may not join. It is
// derived from them, and is dropped with the first of them to go.
type joint struct {
	*file
	model  *model
	parts  []*part
	opened lazy[route.Joint]
}

func newJoint(f *file, field string, parts []*part) *joint {
	j := &joint{file: f, model: parts[0].dense[field].model, parts: parts}
	f.needs = append(f.needs, j.model.hold())
	return j
}

func (j *joint) listing() manifest.Joint {
	entry := manifest.Joint{File: j.entry, Field: j.model.field}
	for _, p := range j.parts {
		entry.Parts = append(entry.Parts, p.entry.Name)
	}
	return entry
}

// readJoint finds the parts that a manifest's entry names.
func readJoint(f *file, entry manifest.Joint, members []*member) (*joint, error) {
	var parts []*part
	for _, name := range entry.Parts {
		at := slices.IndexFunc(members, func(m *member) bool { return m.entry.Name == name })
		if at >= 0 && members[at].dense[entry.Field] != nil {
			parts = append(parts, members[at].part)
		}
	}
	if len(parts) == 0 || len(parts) < len(entry.Parts) {
		return nil, f.named(errors.New("the manifest lacks a part that it joins"))
	}
	return newJoint(f, entry.Field, parts), nil
}

// places returns where the joint's parts are among members, or nil if one is gone.
func (j *joint) places(members []*member) []int {
	places := make([]int, len(j.parts))
	for i, p := range j.parts {
		if places[i] = indexOfPart(members, p); places[i] < 0 {
			return nil
		}
	}
	return places
}

// openJoints returns a field's joints, as a search takes them.
func (s *Snapshot) openJoints(ctx context.Context, field string) (joined []route.Joined, _ error) {
	for _, j := range s.joints {
		if j.model.field != field {
			continue
		}
		centres, err := j.model.open(ctx)
		if err != nil {
			return nil, err
		}
		opened, err := openStructure(ctx, j.file, &j.opened, "", !s.table.config.OnDemand, func(r section.Reader) (*route.Joint, error) {
			return route.OpenJoint(r, centres)
		})
		if err != nil {
			return nil, err
		}
		joined = append(joined, route.Joined{Joint: opened, Parts: j.places(s.members)})
	}
	return joined, nil
}

// jointGroup is pinned parts, written under a field's newest model, that one joint could cover.
type jointGroup struct {
	field   string
	members []*member
}

// wantedJoints returns the groups that st's joints leave too much of uncovered.
func (t *Table) wantedJoints(st *state) (wanted []jointGroup) {
	for _, current := range st.models {
		field := current.field
		if current != newest(st.models, field) {
			continue
		}
		var parts []mergeplan.Part
		for i, m := range st.members {
			if held := m.dense[field]; m.pinned && held != nil && held.model == current && !m.damaged.Load() {
				only := contents{Dense: map[string]denseContents{field: m.Dense[field]}}
				parts = append(parts, mergeplan.Part{Index: i, Rows: m.Dense[field].Vectors, Load: t.loadOf(st.Schema, only, 0)})
			}
		}
		for _, group := range mergeplan.Pack(parts) {
			vectors, most, covered := 0, 0, map[*joint]int{}
			for _, p := range group {
				vectors += p.Rows
				for _, j := range st.joints {
					if j.model == current && slices.Contains(j.parts, st.members[p.Index].part) {
						covered[j] += p.Rows
						most = max(most, covered[j])
					}
				}
			}
			if len(group) > 1 && float64(vectors-most) > jointGain*float64(vectors) {
				wanted = append(wanted, jointGroup{field, st.pick(group)})
			}
		}
	}
	return wanted
}

// writeJoint returns the group's joint with one reference, or nil if the group is too small for one.
func (t *Table) writeJoint(ctx context.Context, crew work.Crew, group jointGroup) (*joint, error) {
	fields, err := each(ctx, group.members, func(m *member, ctx context.Context) (*route.Field, error) {
		return m.openDense(ctx, group.field)
	})
	if err != nil || !route.WantsJoint(fields) {
		return nil, err
	}
	parts := make([]*part, len(group.members))
	for i, m := range group.members {
		if err := m.recheck(ctx); err != nil {
			return nil, err
		}
		parts[i] = m.part
	}
	f, err := t.writeFile(jointSuffix, func(w *partfile.Writer) error { return route.WriteJoint(ctx, crew, w, fields) })
	if err != nil {
		return nil, err
	}
	return newJoint(f, group.field, parts), nil
}

// addJoint lists j in place of those that share a part with it.
func (st *state) addJoint(j *joint) {
	st.joints = append(slices.DeleteFunc(st.joints, func(other *joint) bool {
		return other.model.field == j.model.field && slices.ContainsFunc(other.parts, func(p *part) bool { return slices.Contains(j.parts, p) })
	}), j)
}

// writeJoints covers the batch's own parts, so that they are quick to search once they are visible.
func (b *Batch) writeJoints(ctx context.Context, models []*model, members []*member) error {
	t := b.table
	for _, group := range t.wantedJoints(&state{Schema: b.schema, models: models, members: members}) {
		j, err := t.writeJoint(ctx, t.config.Crew, group)
		if err != nil {
			return err
		}
		if j != nil {
			b.joints = append(b.joints, j)
		}
	}
	return nil
}

// rejoin is the merger's job of covering pinned parts from several commits, or whose joint was dropped.
func (t *Table) rejoin(ctx context.Context, crew work.Crew, s *Snapshot, groups []jointGroup) (err error) {
	defer s.Recover(debug.SetPanicOnFault(true), &err)
	for _, group := range groups {
		j, err := t.writeJoint(ctx, crew, group)
		if j != nil {
			err = t.publish(ctx, func(next *state) (bool, error) {
				next.addJoint(j)
				return true, nil
			})
			j.release()
		}
		if err != nil {
			return err
		}
	}
	return nil
}
