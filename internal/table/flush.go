package table

import (
	"context"
	"maps"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"

	"github.com/winnow/winnow/internal/ids"
	"github.com/winnow/winnow/internal/manifest"
	"github.com/winnow/winnow/internal/rows"
)

// writtenPart is a part that its batch has not yet committed.
type writtenPart struct {
	*member
	// earlier counts the batch's parts from earlier flushes, which alone can share an id with this one.
	earlier int
	// places gives each row's place in the batch, less first.
	first  int
	places []uint32
	// generated is the places that had no id, or nil.
	generated *rows.Mask
}

func (b *Batch) needsIDs() bool {
	return slices.ContainsFunc(b.stages, func(s *stage) bool { return s.unnamed > 0 })
}

// flushEarly writes the stages out before the commit, to free their memory.
func (b *Batch) flushEarly(ctx context.Context) error {
	b.open = nil
	return b.flush(ctx)
}

// flush writes the stages as parts.
func (b *Batch) flush(ctx context.Context) (err error) {
	b.analyser.drain()
	t := b.table
	s, err := t.Pin()
	if err != nil {
		return err
	}
	defer s.Release()
	defer s.Recover(debug.SetPanicOnFault(true), &err)

	if err := b.join(new(s.Schema)); err != nil {
		return err
	}
	b.stages = slices.DeleteFunc(b.stages, func(s *stage) bool { return s.ids.Len() == 0 }) // its first row was refused
	first := b.rows
	if len(b.stages) > 0 {
		first = b.stages[0].first
	}
	generated, err := b.generateIDs(ctx, s, first)
	if err != nil {
		return err
	}
	sources := make([]source, len(b.stages))
	for i, staged := range b.stages {
		if sources[i], err = staged.source(); err != nil {
			return err
		}
	}
	if err := b.trainModels(ctx, s, sources); err != nil {
		return err
	}
	models, earlier := slices.Concat(s.models, b.models), len(b.written)
	drafts, err := b.drafts(ctx, models, sources, b.lastVersions())
	for _, d := range drafts {
		if err == nil && len(d.refs) > 0 {
			err = b.writeDraft(ctx, d, models, writtenPart{earlier: earlier, first: first, generated: generated})
		}
		if d.discard(); err == nil && len(d.refs) > 0 {
			collectAfter(b.written[len(b.written)-1].part)
		}
	}
	if err != nil {
		return err
	}
	b.stages = nil
	return b.writeJoints(ctx, models, b.members()[earlier:])
}

// writeDraft writes a part, and adds it to those written with what all of this flush have in common.
func (b *Batch) writeDraft(ctx context.Context, d draft, models []*model, written writtenPart) error {
	sources, err := d.open()
	if err != nil {
		return err
	}
	p, order, err := b.table.writePart(ctx, b.table.config.Crew, b.schema, models, sources, d.refs)
	if err != nil {
		return err
	}
	written.member, written.places = newMember(p, b.partRows > 0), make([]uint32, len(order))
	for row, ref := range order {
		written.places[row] = uint32(b.stages[d.firstStage+int(ref.Part)].first-written.first) + ref.Row
	}
	b.written = append(b.written, &written)
	return nil
}

// collectAfter runs the collector once a very large part is written. Left to its own pace, which
// that part's peak has set, it would let the next part's memory pile up on top of this one's garbage.
func collectAfter(p *part) {
	const veryLarge = 1 << 30
	if len(p.Bytes()) >= veryLarge {
		runtime.GC()
	}
}

// join adds the batch's fields and attributes to the index's.
func (b *Batch) join(schema *manifest.Schema) error {
	if err := schema.Unite(b.schema); err != nil {
		return Invalid("batch", "another commit came first: %w", err)
	}
	return nil
}

// lastVersions returns each stage's rows, less those whose id a later staged row has.
func (b *Batch) lastVersions() [][]rows.Ref {
	var all ids.List
	for _, s := range b.stages {
		for row := range uint32(s.ids.Len()) {
			all.Append(s.ids.At(row))
		}
	}
	replaced := make([]bool, all.Len())
	ids.Index(all, func(row uint32) { replaced[row] = true })
	kept := make([][]rows.Ref, len(b.stages))
	for i, s := range b.stages {
		kept[i] = make([]rows.Ref, 0, s.ids.Len())
		for row, gone := range replaced[:s.ids.Len()] {
			if !gone {
				kept[i] = append(kept[i], rows.Ref{Row: uint32(row)})
			}
		}
		replaced = replaced[s.ids.Len():]
	}
	return kept
}

// generateIDs gives each unnamed row the counter's next value that no row of the snapshot or the
// batch has. It returns the places of the unnamed rows, less first.
func (b *Batch) generateIDs(ctx context.Context, s *Snapshot, first int) (generated *rows.Mask, err error) {
	if !b.needsIDs() {
		return generated, nil
	}
	taken, err := each(ctx, slices.Concat(s.members, b.members()), (*member).openIDs)
	if err != nil {
		return nil, err
	}
	for _, staged := range b.stages {
		if staged.unnamed < staged.ids.Len() {
			taken = append(taken, ids.Index(staged.ids, nil))
		}
	}
	b.nextID = max(b.nextID, s.nextID)
	next := func() string {
		for {
			id := strconv.FormatUint(b.nextID, 10)
			b.nextID++
			key, free := ids.NewKey(id), true
			for i, table := range taken {
				if row, found := table.Find(key); found && (i >= len(s.members) || s.members[i].isLive(row)) {
					free = false
				}
			}
			if free {
				return id
			}
		}
	}
	generated = &rows.Mask{Words: make([]uint64, rows.Granules(b.rows-first))}
	for _, staged := range b.stages {
		if staged.unnamed == 0 {
			continue
		}
		var named ids.List
		for row := range uint32(staged.ids.Len()) {
			id := staged.ids.At(row)
			if id == "" {
				id = next()
				place := staged.first - first + int(row)
				generated.Words[place/rows.Granule] |= 1 << (place % rows.Granule)
				b.generated = append(b.generated, id)
			}
			named.Append(id)
		}
		staged.ids = named
	}
	return generated, nil
}

func (b *Batch) members() []*member {
	members := make([]*member, len(b.written))
	for i, p := range b.written {
		members[i] = p.member
	}
	return members
}

// trainModels trains each dense field that has no model, or whose model this batch alone outgrows.
// Small batches never do, so they stay cheap, and leave retraining to the merger.
func (b *Batch) trainModels(ctx context.Context, s *Snapshot, staged []source) error {
	for _, field := range slices.Sorted(maps.Keys(b.vectors)) {
		if current := newest(slices.Concat(s.models, b.models), field); current != nil {
			centres, err := current.open(ctx)
			if err != nil {
				return err
			}
			if !centres.Outgrown(b.vectors[field]) {
				continue
			}
		}
		spec, members := b.schema.Fields[field].Spec, slices.Concat(s.members, b.members())
		m, err := b.table.train(ctx, b.table.config.Crew, field, spec, members, staged)
		if err != nil {
			return err
		}
		m.puts = s.puts + int64(b.rows)
		b.models = append(b.models, m)
	}
	return nil
}
