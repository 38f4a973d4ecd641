package winnow

import (
	"context"
	"errors"
)

var errPending = errors.ErrUnsupported

// Index is a searchable set of documents. It is safe for concurrent use.
type Index struct{ reader }

// Open opens the index in dir, creating it if need be.
func Open(dir string, options Options) (*Index, error) { return nil, errPending }

// OpenMemory creates an index that lives in memory until it is closed.
func OpenMemory(options Options) (*Index, error) { return nil, errPending }

// Put adds or replaces documents in one commit.
func (ix *Index) Put(ctx context.Context, docs ...Document) error { return errPending }

// Delete removes documents by id in one commit, and returns how many there were.
func (ix *Index) Delete(ctx context.Context, ids ...string) (int, error) { return 0, errPending }

// DeleteWhere removes the documents that pass filter in one commit, and returns how many there were.
func (ix *Index) DeleteWhere(ctx context.Context, filter Filter) (int, error) { return 0, errPending }

// NewBatch starts a batch of writes, which must end with Commit or Discard.
func (ix *Index) NewBatch(options BatchOptions) *Batch { return nil }

// Compact merges the index into as few parts as its memory budget allows, and drops deleted rows.
func (ix *Index) Compact(ctx context.Context) error { return errPending }

// Settle waits until background merges have nothing left to do.
func (ix *Index) Settle(ctx context.Context) error { return errPending }

// Verify checks every byte of the index, and names each damaged file.
func (ix *Index) Verify(ctx context.Context) error { return errPending }

// Backup copies the latest commit to dir, which must be empty or absent. Writes go on meanwhile.
func (ix *Index) Backup(ctx context.Context, dir string) error { return errPending }

// Refresh moves a read-only index to the latest commit.
func (ix *Index) Refresh() error { return errPending }

// Info describes the latest commit.
func (ix *Index) Info() (Info, error) { return Info{}, errPending }

// Counters returns the totals since Open.
func (ix *Index) Counters() Counters { return Counters{} }

// Tenant returns a handle that reads and writes only the named tenant's documents.
func (ix *Index) Tenant(name string) *Tenant { return nil }

// Close stops merges and releases the index. Later calls return [ErrClosed].
func (ix *Index) Close() error { return errPending }

// Batch is a set of writes that become visible together. It is for one goroutine.
type Batch struct{}

// Put adds or replaces a document. A refused document leaves the batch as it was.
func (b *Batch) Put(ctx context.Context, doc Document) error { return errPending }

// Delete removes documents by id, those put earlier in the batch included.
func (b *Batch) Delete(ids ...string) {}

// DeleteWhere removes the documents that pass filter, those put earlier in the batch included.
func (b *Batch) DeleteWhere(filter Filter) {}

// Committed counts what a commit changed.
type Committed struct{ Put, Replaced, Deleted int }

// Commit makes the batch durable and visible, or changes nothing. Either way the batch ends.
func (b *Batch) Commit(ctx context.Context) (Committed, error) { return Committed{}, errPending }

// Discard ends the batch with no change. After Commit it does nothing.
func (b *Batch) Discard() {}

// Tenant is a view of one tenant's documents.
type Tenant struct{ reader }

// Put adds or replaces documents of this tenant in one commit.
func (t *Tenant) Put(ctx context.Context, docs ...Document) error { return errPending }

// Delete removes this tenant's documents by id.
func (t *Tenant) Delete(ctx context.Context, ids ...string) (int, error) { return 0, errPending }

// Snapshot is a fixed view of an index.
type Snapshot struct{ reader }

// Close releases the snapshot.
func (s *Snapshot) Close() error { return errPending }

// Statistics is what BM25 knows of a corpus.
type Statistics struct{}

type reader struct{}

// Search answers query in result, reusing its memory. A deadline that passes is not an error:
// the result holds the hits found so far and is marked Partial.
func (r *reader) Search(ctx context.Context, query *Query, result *Result) error { return errPending }

// SearchBatch answers queries[i] in results[i] from one snapshot, on up to [Options.Workers] cores.
func (r *reader) SearchBatch(ctx context.Context, queries []Query, results []Result) error {
	return errPending
}

// Get returns the document with this id, or [ErrNotFound].
func (r *reader) Get(ctx context.Context, id string) (Document, error) { return Document{}, errPending }

// Count returns how many documents pass filter.
func (r *reader) Count(ctx context.Context, filter Filter) (int, error) { return 0, errPending }

// Snapshot returns a fixed view, which must be closed.
func (r *reader) Snapshot() (*Snapshot, error) { return nil, errPending }

// MarshalText implements [encoding.TextMarshaler].
func (c Cursor) MarshalText() ([]byte, error) { return nil, errPending }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (c *Cursor) UnmarshalText(text []byte) error { return errPending }
