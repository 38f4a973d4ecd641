// Package table is an index's storage engine: immutable parts, the snapshots that pin them, and
// the commits and merges that replace one snapshot with the next.
package table

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/winnow/winnow/dense"
	"github.com/winnow/winnow/impact"
	"github.com/winnow/winnow/internal/manifest"
	"github.com/winnow/winnow/internal/section"
	"github.com/winnow/winnow/internal/text"
	"github.com/winnow/winnow/internal/vfs"
	"github.com/winnow/winnow/internal/work"
)

// The errors that the root package documents and exports.
var (
	ErrClosed   = errors.New("already closed")
	ErrNoIndex  = errors.New("no index")
	ErrReadOnly = errors.New("the index is read-only")
	ErrInvalid  = errors.New("invalid")
)

// Invalid returns an error that wraps ErrInvalid. Its subject is a word such as "query".
func Invalid(subject, format string, args ...any) error {
	return fmt.Errorf("%w %s: %w", ErrInvalid, subject, fmt.Errorf(format, args...))
}

// Config is the root package's Options, with every default filled in.
type Config struct {
	ReadOnly, MustExist bool
	RefreshEvery        time.Duration

	// Spec describes a new dense field, all but its dimension.
	Spec     func(field string) dense.Spec
	BM25     impact.BM25
	Text     *text.Settings
	Analyzer Analyzer

	Preload, Lock, OnDemand bool
	Crew                    work.Crew
	NoMerges                bool
	MergeWorkers            int
	Memory                  int64
	Logger                  *slog.Logger
}

// Counters are totals since Open.
type Counters struct {
	Commits, RowsPut, RowsDeleted, WriteStalls     atomic.Int64
	Merges, FailedMerges, RowsMerged, BytesWritten atomic.Int64
}

// Table is an open index.
type Table struct {
	// Holder holds the latest snapshot.
	Holder
	Counters Counters

	dir      vfs.FS
	config   Config
	analysis atomic.Pointer[Analysis]
	nextFile atomic.Uint64
	merger   merger
	janitor  janitor
	overdue  chan struct{} // wakes finishLoads

	// closing is cancelled by Close, which then waits for active.
	closing context.Context
	cancel  context.CancelFunc
	active  sync.WaitGroup
	entry   sync.Mutex // orders additions to active before cancel

	// turn is held by a commit from when it needs the set of ids to stand still.
	turn gate
	// publishing is held while one snapshot is replaced by the next. It is taken after turn.
	publishing sync.Mutex
	// loaded is the manifest that a read-only table last read.
	loaded []byte
}

// Open opens the index in dir, and takes dir over even if it fails.
func Open(dir vfs.FS, config Config) (*Table, error) {
	t := &Table{dir: dir, config: config, turn: newGate(), overdue: make(chan struct{}, 1)}
	t.closing, t.cancel = context.WithCancel(context.Background())
	t.janitor.init(t)
	t.merger.init(t)
	if err := t.open(); err != nil {
		t.cancel()
		t.Drop()
		t.janitor.stop()
		return nil, errors.Join(err, dir.Close())
	}
	t.active.Go(t.janitor.run)
	t.active.Go(t.finishLoads)
	switch {
	case config.ReadOnly && config.RefreshEvery > 0:
		t.active.Go(t.follow)
	case !config.ReadOnly && !config.NoMerges:
		t.active.Go(t.merger.run)
	}
	return t, nil
}

func (t *Table) open() error {
	if _, err := newAnalysis(nil, t.config); err != nil {
		return err
	}
	// Looking before locking leaves no lock file in a directory that is refused.
	found, err := t.exists()
	switch {
	case err != nil:
		return err
	case !found && (t.config.ReadOnly || t.config.MustExist):
		return fmt.Errorf("%w in %s", ErrNoIndex, t.dir.Path("."))
	case t.config.ReadOnly:
		return t.load(t.closing)
	}
	if err := t.dir.Lock(); err != nil {
		return err
	}
	if found, err = t.exists(); err == nil && !found {
		err = new(manifest.Manifest).Write(t.dir)
	}
	if err != nil {
		return err
	}
	if err := t.load(t.closing); err != nil {
		return err
	}
	// The last writer may have died before it synced this manifest. Files that only an older one
	// names must outlast that one.
	if err := t.dir.Sync(); err != nil {
		return err
	}
	s := t.current.Load()
	t.nextFile.Store(s.nextFile)
	return t.sweep(s)
}

// exists reports whether the directory holds an index.
func (t *Table) exists() (bool, error) {
	_, err := t.dir.ReadFile(manifest.Name)
	if !errors.Is(err, fs.ErrNotExist) {
		return err == nil, err
	}
	names, err := t.dir.List()
	if slices.Contains(names, manifest.Name) { // another writer has just made it
		return true, nil
	}
	if slices.ContainsFunc(names, func(name string) bool { _, ours := fileNumber(name); return ours }) {
		return false, fmt.Errorf("%s: %w", t.dir.Path(manifest.Name), section.Damaged("the file is missing"))
	}
	return false, err
}

// load moves to the manifest on disk, if it has changed.
func (t *Table) load(ctx context.Context) error {
	t.publishing.Lock()
	defer t.publishing.Unlock()
	return t.withManifest(func(data []byte) error {
		old := t.current.Load()
		if old != nil && bytes.Equal(data, t.loaded) {
			return nil
		}
		s, err := t.read(data, old)
		if err != nil {
			return err
		}
		if err := t.ready(ctx, s, old); err != nil {
			s.Release()
			return err
		}
		t.loaded = data
		t.Hold(s)
		return nil
	})
}

// withManifest calls use with the manifest's bytes. A writer may remove a file between the reading
// of a manifest and the opening of its files, so a failure counts only if the manifest stood still.
func (t *Table) withManifest(use func(data []byte) error) error {
	var (
		last    []byte
		failure error
	)
	for {
		data, err := t.dir.ReadFile(manifest.Name)
		if err != nil {
			return err
		}
		if failure != nil && bytes.Equal(data, last) {
			return failure
		}
		if last, failure = data, use(data); !errors.Is(failure, section.ErrDamaged) {
			return failure
		}
	}
}

// ready prepares a snapshot that was read from disk. What searches used in the old one is loaded
// now, so that they do not wait for it.
func (t *Table) ready(ctx context.Context, s, old *Snapshot) (err error) {
	if old == nil || old.Schema.Analysis == nil {
		analysis, err := newAnalysis(s.Schema.Analysis, t.config)
		if err != nil {
			return err
		}
		t.analysis.Store(analysis)
	}
	if t.config.Preload {
		return s.preload(ctx)
	}
	return s.warm(ctx, old, inUse)
}

// Refresh moves a read-only table to the latest commit.
func (t *Table) Refresh(ctx context.Context) error {
	return t.do(ctx, func(ctx context.Context) error {
		if !t.config.ReadOnly {
			return nil
		}
		return t.load(ctx)
	})
}

func (t *Table) follow() {
	ticker := time.NewTicker(t.config.RefreshEvery)
	defer ticker.Stop()
	for {
		select {
		case <-t.closing.Done():
			return
		case <-ticker.C:
			if err := t.load(t.closing); err != nil && t.closing.Err() == nil {
				t.config.Logger.Error("winnow: refresh failed", "error", err)
			}
		}
	}
}

// do runs an operation that touches the directory. Close cancels it and waits for it.
func (t *Table) do(ctx context.Context, operation func(context.Context) error) error {
	t.entry.Lock()
	if t.closing.Err() != nil {
		t.entry.Unlock()
		return ErrClosed
	}
	t.active.Add(1)
	t.entry.Unlock()
	defer t.active.Done()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(t.closing, cancel)()
	err := operation(ctx)
	if errors.Is(err, context.Canceled) && t.closing.Err() != nil {
		return ErrClosed
	}
	return err
}

// write is do for an operation that changes the index.
func (t *Table) write(ctx context.Context, operation func(context.Context) error) error {
	if t.config.ReadOnly {
		return ErrReadOnly
	}
	return t.do(ctx, operation)
}

// Analysis returns the text analysis in use.
func (t *Table) Analysis() *Analysis { return t.analysis.Load() }

// Close ends all writing. Snapshots that are still pinned keep their mappings.
func (t *Table) Close() error {
	t.entry.Lock()
	closed := t.closing.Err() != nil
	t.cancel()
	t.entry.Unlock()
	if closed {
		return nil
	}
	t.active.Wait()
	var err error
	if !t.config.ReadOnly && !t.janitor.doubtful.Load() {
		err = t.sweep(t.current.Load())
	}
	t.janitor.stop()
	t.Drop()
	return errors.Join(err, t.dir.Close())
}

// gate is a lock that a context can give up on.
type gate chan struct{}

func newGate() gate { return make(gate, 1) }

func (g gate) enter(ctx context.Context) error {
	select {
	case g <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (g gate) leave() { <-g }

// poke wakes the goroutine that waits on c, which has room for one.
func poke(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
