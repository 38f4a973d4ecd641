package winnow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"runtime"
	"slices"
	"time"

	"github.com/winnow/winnow/dense"
	"github.com/winnow/winnow/impact"
	"github.com/winnow/winnow/internal/manifest"
	"github.com/winnow/winnow/internal/table"
	"github.com/winnow/winnow/internal/vfs"
	"github.com/winnow/winnow/internal/work"
)

// Index is a searchable set of documents. It is safe for concurrent use.
type Index struct{ writer }

// Open opens the index in dir, creating it if need be. One Index at a time, in any process, can
// have a directory open for writing; any number can have it open with [Options.ReadOnly].
func Open(dir string, options Options) (*Index, error) {
	config, err := options.config()
	if err != nil {
		return nil, err
	}
	if dir == "" {
		return nil, table.Invalid("directory", "its name is empty")
	}
	if !options.ReadOnly && !options.MustExist {
		if err := vfs.MakeDir(dir); err != nil {
			return nil, err
		}
	}
	files, err := vfs.OpenDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w: %w", ErrNoIndex, err)
	}
	if err != nil {
		return nil, err
	}
	return open(files, options, config)
}

// OpenMemory creates an index that lives on the heap until it is closed. [Index.Backup] saves it.
func OpenMemory(options Options) (*Index, error) {
	config, err := options.config()
	if err != nil {
		return nil, err
	}
	return open(vfs.NewMemory(), options, config)
}

func open(files vfs.FS, options Options, config table.Config) (*Index, error) {
	t, err := table.Open(files, config)
	if err != nil {
		return nil, err
	}
	shared := &shared{table: t, crew: work.Crew{Workers: config.Crew.Workers}, tenantAttribute: cmp.Or(options.TenantAttribute, "tenant")}
	ix := &Index{writer{reader{shared: shared, holder: &t.Holder}}}
	err = ix.view(func(s *table.Snapshot) error { return options.checkDense(s.Schema) })
	if err != nil {
		return nil, errors.Join(err, t.Close())
	}
	return ix, nil
}

// metrics lists the metrics in the order of package dense's numbers.
var metrics = []Metric{dense.Cosine: Cosine, dense.Dot: Dot, dense.L2: L2}

const (
	defaultRefresh = 100 * time.Millisecond
	defaultMemory  = 2 << 30
	// leastMemory is where a budget would start to cut parts of a handful of rows.
	leastMemory = 1 << 20
)

func (o Options) config() (table.Config, error) {
	fields := maps.Clone(o.Dense)
	config := table.Config{
		ReadOnly: o.ReadOnly, MustExist: o.MustExist, RefreshEvery: cmp.Or(o.RefreshEvery, defaultRefresh),
		BM25: impact.DefaultBM25, Text: o.Text, Analyzer: o.Analyzer,
		Preload: o.Residency == Preload || o.Residency == Locked, Lock: o.Residency == Locked, OnDemand: o.Residency == OnDemand,
		Crew:     work.Crew{Workers: cmp.Or(o.Workers, runtime.GOMAXPROCS(0)), Progress: o.Progress},
		NoMerges: o.Merge.Off, MergeWorkers: o.Merge.Workers, Memory: cmp.Or(o.Merge.Memory, defaultMemory),
		Logger: cmp.Or(o.Logger, slog.New(slog.DiscardHandler)),
		Spec: func(name string) dense.Spec {
			field, named := fields[name]
			if !named {
				field = fields[""]
			}
			return dense.Spec{Metric: dense.Metric(slices.Index(metrics, cmp.Or(field.Metric, Cosine))), Half: field.Float16}
		},
	}
	if o.BM25 != nil {
		config.BM25 = impact.BM25(*o.BM25)
	}
	for _, field := range fields {
		if field.Metric != "" && !slices.Contains(metrics, field.Metric) {
			return config, table.Invalid("options", "the metric is %q, not one of %q", field.Metric, metrics)
		}
	}
	switch err := config.BM25.Check(); {
	case err != nil:
		return config, table.Invalid("options", "%w", err)
	case o.Residency < FirstUse || o.Residency > OnDemand:
		return config, table.Invalid("options", "no residency has the number %d", o.Residency)
	case o.Workers < 0 || o.Merge.Workers < 0:
		return config, table.Invalid("options", "a number of workers is negative")
	case config.Memory < leastMemory:
		return config, table.Invalid("options", "Merge.Memory is %d bytes, and must be at least %d", config.Memory, leastMemory)
	}
	return config, nil
}

// checkDense refuses options that name an existing field with other settings than it has.
func (o Options) checkDense(schema manifest.Schema) error {
	for name, want := range o.Dense {
		field, exists := schema.Fields[name]
		switch {
		case !exists:
		case field.Kind != manifest.Dense:
			return table.Invalid("options", "field %q holds %v", name, field)
		case want.Metric != "" && want.Metric != metrics[field.Spec.Metric]:
			return table.Invalid("options", "field %q has the metric %s, not %s", name, metrics[field.Spec.Metric], want.Metric)
		case want.Float16 && !field.Spec.Half:
			return table.Invalid("options", "field %q is stored as float32, not float16", name)
		}
	}
	return nil
}

// Compact merges the index into as few parts as its memory budget allows, and drops deleted rows.
// Searches and writes go on meanwhile.
func (ix *Index) Compact(ctx context.Context) error { return ix.table.Compact(ctx) }

// Settle waits until background merges have nothing left to do. A program that writes and then
// exits calls it, since Close abandons a merge that is under way.
func (ix *Index) Settle(ctx context.Context) error { return ix.table.Settle(ctx) }

// Verify checks every byte of the index, and names each damaged file.
func (ix *Index) Verify(ctx context.Context) error { return ix.table.Verify(ctx) }

// Backup copies the latest commit to dir, which must be empty or absent. Writes go on meanwhile.
// The copy is an index like any other.
func (ix *Index) Backup(ctx context.Context, dir string) error {
	if dir == "" {
		return table.Invalid("directory", "its name is empty")
	}
	if err := vfs.MakeDir(dir); err != nil {
		return err
	}
	files, err := vfs.OpenDir(dir)
	if err != nil {
		return err
	}
	return errors.Join(ix.table.Backup(ctx, files), files.Close())
}

// Refresh moves a read-only index to the latest commit. A writable index is always there.
func (ix *Index) Refresh() error { return ix.table.Refresh(context.Background()) }

// Close stops merges and commits that are under way, and releases the directory. Searches that have
// begun finish, open snapshots stay usable, and later calls return [ErrClosed]. Closing again does nothing.
// To let merges finish first, call [Index.Settle].
func (ix *Index) Close() error { return ix.table.Close() }

// Tenant is a view of one tenant's documents: those whose tenant attribute holds its name.
// It cannot return, fetch, count, replace or delete any other, and it sets the attribute on what it
// puts. Ids are unique across the whole index, so a put of another tenant's id fails with [ErrConflict].
type Tenant struct{ writer }

// Tenant returns a handle on the named tenant's documents. It is cheap, and needs no closing.
func (ix *Index) Tenant(name string) *Tenant {
	scoped := ix.reader
	scoped.scope = table.Scope{Attribute: ix.tenantAttribute, Value: String(name), Filter: Eq(ix.tenantAttribute, name).expr}
	return &Tenant{writer{scoped}}
}
