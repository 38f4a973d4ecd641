package table

import (
	"cmp"
	"context"
	"slices"

	"github.com/winnow/winnow/internal/rows"
	"github.com/winnow/winnow/internal/view"
	"github.com/winnow/winnow/route"
)

// draft is the staged rows that will make one part.
type draft struct {
	// firstStage is the stage that part 0 of refs stands for.
	firstStage int
	refs       []rows.Ref
	// open returns the sources that refs name, and discard frees what only this draft needs.
	open    func() ([]source, error)
	discard func()
}

// drafts shares out the staged rows, given each stage's source and the rows of it to keep. Unless
// they are dealt, each stage makes a part.
func (b *Batch) drafts(ctx context.Context, models []*model, sources []source, kept [][]rows.Ref) ([]draft, error) {
	// A second dense field might crowd into one hand, and overrun the memory budget.
	if len(b.stages) > 1 && b.partRows == 0 && len(b.vectors) == 1 && b.vectors[b.schema.Lead] > 0 {
		return b.deal(ctx, newest(models, b.schema.Lead), sources, kept)
	}
	drafts := make([]draft, len(b.stages))
	for i, staged := range b.stages {
		drafts[i] = draft{
			firstStage: i, refs: kept[i],
			open: func() ([]source, error) { return sources[i : i+1], nil },
			discard: func() {
				staged.discard()
				*staged, sources[i] = stage{first: staged.first}, source{}
			},
		}
	}
	return drafts, nil
}

// hand is what a dealt draft has spilled, in the order of its refs.
type hand struct {
	refs            []rows.Ref
	vectors, stored spill
	count           uint32 // of vectors
}

// deal shares out the rows by where their vectors lie. It copies what the stages spilled to a pair
// of files for each hand, in one pass, so that writing a part reads no more than a stage's worth.
func (b *Batch) deal(ctx context.Context, m *model, sources []source, kept [][]rows.Ref) ([]draft, error) {
	centres, err := m.open(ctx)
	if err != nil {
		return nil, err
	}
	vectors := make([]route.Source, len(sources))
	for i := range sources {
		vectors[i] = sources[i].dense[m.field]
		for j := range kept[i] {
			kept[i][j].Part = uint32(i)
		}
	}
	refs := slices.Concat(kept...)
	dealt, err := centres.Deal(ctx, b.table.config.Crew, vectors, refs, len(sources))
	if err != nil {
		return nil, err
	}
	const lookEvery = 1 << 16 // rows between looks at the context
	hands, drafts := make([]hand, len(sources)), make([]draft, len(sources))
	for i, ref := range refs {
		if err = hands[dealt[i]].take(b.table, ref, b.stages[ref.Part].dense[m.field], &sources[ref.Part]); err == nil && i%lookEvery == 0 {
			err = ctx.Err()
		}
		if err != nil {
			break
		}
	}
	for i := range hands {
		h := &hands[i]
		b.stages[i].discard()
		drafts[i] = draft{refs: h.refs, open: func() ([]source, error) { return h.open(b.stages, m.field, sources) }, discard: h.discard}
	}
	return drafts, err
}

// take adds a row to the hand. Its vector's place becomes that among the hand's.
func (h *hand) take(t *Table, ref rows.Ref, vectors *stagedVectors, src *source) error {
	h.refs = append(h.refs, ref)
	err := h.stored.append(t, src.stored.At(ref.Row))
	if err == nil && vectors != nil && vectors.Has(ref.Row) {
		err = h.vectors.append(t, view.Bytes(vectors.Vector(ref.Row, nil)))
		h.count++
		vectors.places[ref.Row] = h.count
	}
	return err
}

// open returns the stages' sources, good for the hand's rows alone.
func (h *hand) open(stages []*stage, field string, staged []source) ([]source, error) {
	vectors, err := h.vectors.finish()
	records, failed := h.stored.finish()
	sources, refs, at := slices.Clone(staged), h.refs, uint64(0)
	for i := range sources {
		if v := stages[i].dense[field]; v != nil {
			v.mapped = view.As[float32](vectors)
		}
		old := staged[i].stored.Starts
		starts := make([]uint64, len(old))
		for row := range starts {
			if starts[row] = at; len(refs) > 0 && refs[0] == (rows.Ref{Part: uint32(i), Row: uint32(row)}) && row+1 < len(old) {
				at, refs = at+old[row+1]-old[row], refs[1:]
			}
		}
		for len(refs) > 0 && refs[0].Part == uint32(i) { // those past the last record
			refs = refs[1:]
		}
		sources[i].stored.Starts, sources[i].stored.Data = starts, records
	}
	return sources, cmp.Or(err, failed)
}

func (h *hand) discard() {
	h.vectors.discard()
	h.stored.discard()
}
