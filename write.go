package winnow

import (
	"context"
	"errors"
	"slices"

	"github.com/winnow/winnow/impact"
	"github.com/winnow/winnow/internal/table"
)

// writer is the calls that an Index and a Tenant share.
type writer struct{ reader }

// Put adds or replaces documents in one commit. If one is refused, with a [*DocumentError], none is put.
func (w *writer) Put(ctx context.Context, docs ...Document) error {
	b := w.NewBatch(BatchOptions{})
	defer b.Discard()
	for _, doc := range docs {
		if err := b.Put(ctx, doc); err != nil {
			return err
		}
	}
	_, err := b.Commit(ctx)
	return err
}

// Delete removes documents by id in one commit, and returns how many there were.
func (w *writer) Delete(ctx context.Context, ids ...string) (int, error) {
	b := w.NewBatch(BatchOptions{})
	b.Delete(ids...)
	done, err := b.Commit(ctx)
	return done.Deleted, err
}

// DeleteWhere removes the documents that pass filter in one commit, and returns how many there were.
func (w *writer) DeleteWhere(ctx context.Context, filter Filter) (int, error) {
	b := w.NewBatch(BatchOptions{})
	b.DeleteWhere(filter)
	done, err := b.Commit(ctx)
	return done.Deleted, err
}

// NewBatch starts a batch of writes, which must end with Commit or Discard.
func (w *writer) NewBatch(options BatchOptions) *Batch {
	return &Batch{staged: w.table.NewBatch(options.PartRows, w.scope)}
}

// Batch is a series of writes that become visible together. It may be larger than memory.
// A Batch is for one goroutine at a time; any number can be open, and none holds up another.
type Batch struct {
	staged *table.Batch
	row    table.Row
}

// Put adds or replaces a document. A [*DocumentError] leaves the batch as it was; any other error ends it.
func (b *Batch) Put(ctx context.Context, doc Document) error {
	b.row = table.Row{ID: doc.ID, Text: doc.Text, Sparse: b.row.Sparse[:0], Dense: doc.Dense, Attrs: doc.Attrs, Stored: doc.Stored}
	for name, vector := range doc.Sparse {
		b.row.Sparse = append(b.row.Sparse, table.SparseField{Name: name, Vector: impact.Vector(vector)})
	}
	err := b.staged.Put(ctx, &b.row)
	if refusal, ok := errors.AsType[*table.RowError](err); ok {
		return &DocumentError{Row: b.staged.Rows(), ID: doc.ID, Field: refusal.Field, Err: refusal.Err}
	}
	return err
}

// Delete removes documents by id, those put earlier in the batch included.
func (b *Batch) Delete(ids ...string) { b.staged.Delete(slices.Clone(ids)) }

// DeleteWhere removes the documents that pass filter, those put earlier in the batch included.
// The zero Filter is refused at Commit, so that one left unset cannot empty the index: to delete
// everything, parse "TRUE".
func (b *Batch) DeleteWhere(filter Filter) { b.staged.DeleteWhere(filter.expr) }

// Committed says what a commit changed.
type Committed struct {
	// Put counts the documents put, and Replaced those of them that took the place of an earlier commit's.
	Put, Replaced int
	Deleted       int
	// Generated holds the ids given to documents that had none, in the order put.
	Generated []string
}

// Commit makes the batch durable and visible, or changes nothing. Either way the batch ends.
// It waits if writes have outrun background merges.
func (b *Batch) Commit(ctx context.Context) (Committed, error) {
	done, err := b.staged.Commit(ctx)
	return Committed(done), err
}

// Discard ends the batch with no change. After Commit it does nothing.
func (b *Batch) Discard() { b.staged.Discard() }
