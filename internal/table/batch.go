package table

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/winnow/winnow/dense"
	"github.com/winnow/winnow/impact"
	"github.com/winnow/winnow/internal/filter"
	"github.com/winnow/winnow/internal/manifest"
	"github.com/winnow/winnow/internal/stored"
)

const (
	// MaxIDBytes is the longest id.
	MaxIDBytes = 8 << 10
	// maxParts is the most parts that a batch can ask to be cut into. Each is a file and a mapping.
	maxParts = 4096
	// weighEvery is how many bytes of input pass between two looks at a batch's size in memory.
	weighEvery = 1 << 20
	// rowOverhead stands for what any row adds to a batch.
	rowOverhead = 64
)

// Row is a document, as the root package hands it over.
type Row struct {
	ID     string
	Text   map[string]string
	Sparse []SparseField
	Dense  map[string][]float32
	Attrs  map[string]filter.Value
	Stored map[string]string
}

// SparseField is one of a row's sparse vectors.
type SparseField struct {
	Name   string
	Vector impact.Vector
}

// RowError says why a row was refused, which leaves its batch as it was.
type RowError struct {
	Field string
	Err   error
}

func (e *RowError) Error() string { return e.Err.Error() }

// Scope confines a batch to one tenant's rows.
type Scope struct {
	Attribute string
	Value     filter.Value
	Filter    *filter.Expr
}

// Batch gathers writes for one commit. Rows are staged in memory, and written as parts that no
// manifest names yet when they outgrow the budget or the batch commits.
type Batch struct {
	table    *Table
	partRows int
	scope    Scope
	schema   manifest.Schema
	// failed is the error that ended the batch.
	failed error

	rows     int
	stages   []*stage
	open     *stage // the last of stages, unless that has been cut
	analyser analyser
	record   []byte
	// unweighed is the input since the last look at the stages' size.
	unweighed int
	deletes   []deletion

	written   []*writtenPart
	models    []*model
	joints    []*joint
	vectors   map[string]int // by field, in the whole batch
	generated []string
	nextID    uint64
}

// deletion removes ids, or the rows that pass a filter, from among the rows that the index
// has and the first before rows of the batch.
type deletion struct {
	before int
	ids    []string
	filter *filter.Expr
}

// NewBatch starts a batch. A positive partRows cuts it into pinned parts of that many rows.
func (t *Table) NewBatch(partRows int, scope Scope) *Batch {
	b := &Batch{table: t, partRows: partRows, scope: scope, vectors: map[string]int{}}
	b.analyser.analysis = t.Analysis()
	switch s := t.current.Load(); {
	case s == nil:
		b.failed = ErrClosed
	case t.config.ReadOnly:
		b.failed = ErrReadOnly
	case partRows < 0:
		b.failed = Invalid("options", "PartRows is %d", partRows)
	default:
		b.schema = s.Schema
	}
	return b
}

// Rows counts the rows put.
func (b *Batch) Rows() int { return b.rows }

// Delete queues the removal of ids, which the batch keeps.
func (b *Batch) Delete(ids []string) {
	b.deletes = append(b.deletes, deletion{before: b.rows, ids: ids})
}

// DeleteWhere queues the removal of the rows that pass a filter.
func (b *Batch) DeleteWhere(x *filter.Expr) {
	if x == nil && b.failed == nil {
		_ = b.fail(Invalid("filter", "it is empty; to delete every document, use TRUE")) // Commit returns it
	}
	b.deletes = append(b.deletes, deletion{before: b.rows, filter: x})
}

// Put stages a row. Any error but a *RowError ends the batch.
func (b *Batch) Put(ctx context.Context, row *Row) error {
	if b.failed != nil {
		return b.failed
	}
	if b.table.closing.Err() != nil {
		return b.fail(ErrClosed)
	}
	schema, refusal := b.admit(row)
	if refusal != nil {
		return refusal
	}
	if b.open == nil {
		if b.partRows > 0 && b.rows/b.partRows >= maxParts {
			return b.fail(Invalid("batch", "parts of %d rows would number more than %d", b.partRows, maxParts))
		}
		b.open = newStage(b.rows)
		b.stages = append(b.stages, b.open)
	}
	if refusal := b.stageSparse(row); refusal != nil {
		return refusal
	}
	b.schema = schema
	if err := b.stageRest(row); err != nil {
		return b.fail(err)
	}
	b.rows++
	if b.open.ids.Len() == b.partRows {
		b.open = nil
	}
	if b.analyser.full() || b.unweighed >= weighEvery {
		return b.fail(b.weigh(ctx))
	}
	return nil
}

// admit checks a row, and returns the schema that holds it.
func (b *Batch) admit(row *Row) (manifest.Schema, *RowError) {
	schema, config := b.schema, &b.table.config
	if len(row.ID) > MaxIDBytes {
		return schema, &RowError{Err: fmt.Errorf("the id has %d bytes, and the limit is %d", len(row.ID), MaxIDBytes)}
	}
	for name := range row.Text {
		field := manifest.Field{Kind: manifest.Text, Basis: impact.Basis{Kind: impact.Text, BM25: config.BM25}}
		if held := schema.Fields[name]; held.Kind == manifest.Text {
			field = held
		}
		if err := cmp.Or(b.analyser.analysis.Missing, schema.AdmitField(name, field)); err != nil {
			return schema, &RowError{name, err}
		}
		schema.Analysis = &b.analyser.analysis.Analysis
	}
	for _, f := range row.Sparse {
		field := manifest.Field{Kind: manifest.Sparse, Basis: impact.Basis{Kind: kindOf(f.Vector)}, Open: isEmpty(f.Vector)}
		if err := schema.AdmitField(f.Name, field); err != nil {
			return schema, &RowError{f.Name, err}
		}
	}
	for name, vector := range row.Dense {
		field := schema.Fields[name]
		if field.Kind != manifest.Dense {
			field = manifest.Field{Kind: manifest.Dense, Spec: config.Spec(name)}
			if field.Spec.Dimension = len(vector); len(vector) == 0 || len(vector) > dense.MaxDimension {
				return schema, &RowError{name, fmt.Errorf("%w: %d, where a vector has 1 to %d", dense.ErrDimension, len(vector), dense.MaxDimension)}
			}
		}
		if err := cmp.Or(schema.AdmitField(name, field), field.Spec.CheckRow(vector)); err != nil {
			return schema, &RowError{name, err}
		}
	}
	if schema.Lead == "" && len(row.Dense) > 0 {
		schema.Lead = slices.Min(slices.Collect(maps.Keys(row.Dense)))
	}
	for name, value := range row.Attrs {
		if err := schema.AdmitAttribute(name, value); err != nil {
			return schema, &RowError{Err: err}
		}
	}
	if scope := b.scope; scope.Filter != nil {
		if given := row.Attrs[scope.Attribute]; !given.IsNull() && given.Any() != scope.Value.Any() {
			return schema, &RowError{scope.Attribute, fmt.Errorf("it names tenant %.80q, not %.80q", given, scope.Value)}
		}
		if err := schema.AdmitAttribute(scope.Attribute, scope.Value); err != nil {
			return schema, &RowError{Err: err}
		}
	}
	return schema, nil
}

func isEmpty(v impact.Vector) bool { return v.Len()+len(v.Weights) == 0 }

func kindOf(v impact.Vector) impact.Kind {
	if len(v.Names) > 0 {
		return impact.ByName
	}
	return impact.ByID
}

// stageSparse comes first and can be undone, because a builder checks a vector as it takes it.
func (b *Batch) stageSparse(row *Row) *RowError {
	s := b.open
	at := s.ids.Len()
	for i, f := range row.Sparse {
		if isEmpty(f.Vector) {
			continue
		}
		if s.sparse[f.Name] == nil {
			s.sparse[f.Name] = impact.NewBuilder(kindOf(f.Vector))
		}
		s.sparse[f.Name].Pad(at)
		if err := s.sparse[f.Name].Add(f.Vector); err != nil {
			for _, undone := range row.Sparse[:i+1] {
				if held, known := b.schema.Fields[undone.Name]; !known || held.Open {
					delete(s.sparse, undone.Name)
				} else if builder := s.sparse[undone.Name]; builder != nil && builder.Rows() > at {
					builder.Truncate(at)
				}
			}
			return &RowError{f.Name, err}
		}
		b.unweighed += 8 * f.Vector.Len()
	}
	return nil
}

func (b *Batch) stageRest(row *Row) error {
	s := b.open
	at := s.ids.Len()
	if s.ids.Append(row.ID); row.ID == "" {
		s.unnamed++
	}
	b.unweighed += rowOverhead*(1+len(row.Attrs)) + len(row.ID)
	for name, text := range row.Text {
		if s.text[name] == nil {
			s.text[name] = impact.NewBuilder(impact.Text)
		}
		b.analyser.add(s.text[name], at, text)
	}
	attribute := func(name string, value filter.Value) {
		if s.attributes[name] == nil {
			s.attributes[name] = new(filter.Builder)
		}
		s.attributes[name].Add(at, value)
	}
	for name, value := range row.Attrs {
		if !value.IsNull() {
			attribute(name, value)
		}
	}
	if b.scope.Filter != nil && row.Attrs[b.scope.Attribute].IsNull() {
		attribute(b.scope.Attribute, b.scope.Value)
	}
	for name, vector := range row.Dense {
		if s.dense[name] == nil {
			s.dense[name] = &stagedVectors{dimension: len(vector)}
		}
		b.vectors[name]++
		b.unweighed += len(vector)
		if err := s.dense[name].add(b.table, at, vector); err != nil {
			return err
		}
	}
	if len(row.Stored) == 0 {
		return nil
	}
	for len(s.storedStarts) <= at {
		s.storedStarts = append(s.storedStarts, s.stored.size)
	}
	b.record = stored.Encode(b.record[:0], row.Stored)
	s.storedStarts = append(s.storedStarts, s.stored.size+uint64(len(b.record)))
	return s.stored.append(b.table, b.record)
}

// weigh cuts the open stage if it fills a part, and writes all stages out if they fill the budget.
// Until then they wait, so that a model is trained on as much of the batch as there is.
func (b *Batch) weigh(ctx context.Context) error {
	b.unweighed = 0
	b.analyser.wait()
	var heap int64
	for _, s := range b.stages {
		heap += s.heap()
	}
	if s := b.open; s != nil {
		vectors := map[string]denseContents{}
		for name, v := range s.dense {
			vectors[name] = denseContents{Vectors: v.count}
		}
		if b.table.loadOf(b.schema, contents{Rows: s.ids.Len(), Dense: vectors}, s.heap()) >= 1 {
			b.open = nil
		}
	}
	switch {
	case heap >= min(b.table.config.Memory, maxBytesHeld):
		return b.table.write(ctx, b.flushEarly)
	case !b.analyser.full():
	case b.table.config.Crew.Size() > 1:
		b.analyser.start()
	default:
		b.analyser.drain()
	}
	return ctx.Err()
}

// fail ends the batch if err is set.
func (b *Batch) fail(err error) error {
	if err != nil {
		b.Discard()
		b.failed = err
	}
	return err
}

// Discard ends the batch and frees what it holds.
func (b *Batch) Discard() {
	b.analyser.wait()
	for _, s := range b.stages {
		s.discard()
	}
	for _, p := range b.written {
		p.release()
	}
	for _, m := range b.models {
		m.release()
	}
	for _, j := range b.joints {
		j.release()
	}
	*b = Batch{table: b.table, rows: b.rows, failed: fmt.Errorf("batch %w", ErrClosed)}
}
