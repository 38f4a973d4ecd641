package formats

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

const (
	parquetMagic = "PAR1"
	// parquetBatch is the number of rows decoded at once. More saves calls, and costs cache.
	parquetBatch = 16
)

// parquetFile is an open Parquet file and the shape of its records.
type parquetFile struct {
	file   *parquet.File
	root   *parquetNode
	leaves int
	rows   int
}

// parquetNode is a column or a group of them. Parquet stores each leaf flat, with two levels a
// value that say how deep its path is present and at what depth it repeats.
type parquetNode struct {
	name                   string
	repeated               bool
	definition, repetition int
	firstLeaf, endLeaf     int

	children []*parquetNode
	// wrapper is a group that stands for its only child, as two of a list's three levels do.
	wrapper bool
	isMap   bool

	scalar    func(parquet.Value) (cell, error) // of a leaf
	floatBits int                               // 32 or 64, of a leaf of such floats
}

// catchPanic turns into an error the panics with which the Parquet library meets some damage.
func catchPanic(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("damaged Parquet: %v", cause)
	}
}

func openParquet(in *input) (p *parquetFile, err error) {
	defer catchPanic(&err)
	if err := in.unpack(); err != nil {
		return nil, err
	}
	if err := checkFooter(in); err != nil {
		return nil, fmt.Errorf("not a whole Parquet file: %w", err)
	}
	file, err := parquet.OpenFile(in, in.size,
		parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true), parquet.ReadBufferSize(bufferBytes))
	if err != nil {
		return nil, fmt.Errorf("damaged Parquet: %w", err)
	}
	if n := file.NumRows(); n < 0 || n > MaxRows {
		return nil, fmt.Errorf("the footer says %d rows; the limit is %d", n, MaxRows)
	}
	var inGroups int64
	for _, group := range file.Metadata().RowGroups {
		inGroups += group.NumRows
		for i := 0; group.NumRows > 0 && i < len(group.Columns); i++ {
			if err := checkPages(in, &group.Columns[i].MetaData); err != nil {
				return nil, err
			}
		}
	}
	if inGroups != file.NumRows() {
		return nil, fmt.Errorf("the footer says %d rows, but its row groups have %d", file.NumRows(), inGroups)
	}
	if len(file.Metadata().Schema) > MaxColumns {
		return nil, errTooManyColumns
	}
	p = &parquetFile{file: file, rows: int(inGroups)}
	elements := []format.SchemaElement(file.Metadata().Schema)
	p.root = p.describe(file.Root(), &elements, false)
	p.root.repeated = false // as some writers mark it
	return p, nil
}

// describe takes the column's own entries from elements, which lists the schema depth first.
func (p *parquetFile) describe(c *parquet.Column, elements *[]format.SchemaElement, inList bool) *parquetNode {
	stated := (*elements)[0].LogicalType.Value
	*elements = (*elements)[1:]
	n := &parquetNode{
		name: c.Name(), repeated: c.Repeated(), firstLeaf: p.leaves,
		definition: c.MaxDefinitionLevel(), repetition: c.MaxRepetitionLevel(),
	}
	if logical := c.Type().LogicalType(); stated == nil && logical != nil { // from an older writer's annotation
		stated = logical.Value
	}
	if c.Leaf() {
		p.leaves++
		n.scalar = parquetScalar(c.Type().Kind(), stated)
		n.floatBits = map[parquet.Kind]int{parquet.Float: 32, parquet.Double: 64}[c.Type().Kind()]
	}
	_, isList := stated.(*format.ListType)
	_, n.isMap = stated.(*format.MapType)
	for _, child := range c.Columns() {
		n.children = append(n.children, p.describe(child, elements, isList))
	}
	n.wrapper = len(n.children) == 1 && (isList || n.isMap || inList && n.name != "array")
	n.endLeaf = p.leaves
	return n
}

func (p *parquetFile) records() recordStream {
	return &parquetRecords{
		root: p.root, groups: p.file.RowGroups(),
		batch: make([]parquet.Row, parquetBatch), values: make([][]parquet.Value, p.leaves),
	}
}

// parquetRecords puts records together again from the values of their leaves.
type parquetRecords struct {
	root    *parquetNode
	groups  []parquet.RowGroup // not yet begun
	rows    parquet.Rows
	batch   []parquet.Row
	pending []parquet.Row // the rest of the batch

	values [][]parquet.Value // what is left of the current row, by leaf
	arena  cellArena
	floats []float64
}

func (p *parquetRecords) line() int { return 0 }

func (p *parquetRecords) next() (record cell, err error) {
	defer catchPanic(&err)
	for len(p.pending) == 0 {
		if err := p.readBatch(); err != nil {
			return cell{}, err
		}
	}
	row := p.pending[0]
	p.pending = p.pending[1:]
	if len(row) > MaxRowValues {
		return cell{}, errTooManyValues
	}
	clear(p.values)
	for leaf, values := range row.Range {
		p.values[leaf] = values
	}
	p.arena.reset()
	p.floats = p.floats[:0]
	return p.readOne(p.root)
}

func (p *parquetRecords) readBatch() error {
	if p.rows == nil {
		if len(p.groups) == 0 {
			return io.EOF
		}
		group := p.groups[0]
		if p.groups = p.groups[1:]; group.NumRows() == 0 {
			return nil
		}
		p.rows = group.Rows()
	}
	n, err := p.rows.ReadRows(p.batch)
	p.pending = p.batch[:n]
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if n == 0 { // not sooner: the last rows point into the reader's pages
		err, p.rows = p.rows.Close(), nil
		return err
	}
	return nil
}

// read returns a node's value: a null if it is absent, and a list if it repeats.
func (p *parquetRecords) read(n *parquetNode) (cell, error) {
	if n.firstLeaf == n.endLeaf {
		return cell{}, nil
	}
	if p.values[n.firstLeaf][0].DefinitionLevel() < n.definition {
		for leaf := n.firstLeaf; leaf < n.endLeaf; leaf++ {
			p.values[leaf] = p.values[leaf][1:]
		}
		if n.repeated {
			return cell{kind: listCell}, nil
		}
		return cell{}, nil
	}
	if !n.repeated {
		return p.readOne(n)
	}

	values, count := p.values[n.firstLeaf], 1
	for i := 1; i < len(values) && values[i].RepetitionLevel() >= n.repetition; i++ {
		if values[i].RepetitionLevel() == n.repetition {
			count++
		}
	}
	item := n
	if n.wrapper && !n.children[0].repeated {
		item = n.children[0]
	}
	if item.floatBits > 0 {
		return p.readFloats(item, count), nil
	}
	list := cell{kind: listCell, items: p.arena.take(count)}
	for i := range list.items {
		var err error
		if list.items[i], err = p.readOne(n); err != nil {
			return cell{}, err
		}
	}
	return list, nil
}

func (p *parquetRecords) readFloats(leaf *parquetNode, count int) cell {
	start := len(p.floats)
	p.floats = slices.Grow(p.floats, count)[:start+count]
	values := p.values[leaf.firstLeaf]
	for i := range count {
		switch v := &values[i]; {
		case v.IsNull():
			p.floats[start+i] = math.NaN()
		case leaf.floatBits == 32:
			p.floats[start+i] = float64(v.Float())
		default:
			p.floats[start+i] = v.Double()
		}
	}
	p.values[leaf.firstLeaf] = values[count:]
	return cell{kind: floatsCell, floats: &floatList{values: p.floats[start:], bits: leaf.floatBits}}
}

// readOne returns one occurrence of a node that is present.
func (p *parquetRecords) readOne(n *parquetNode) (cell, error) {
	if n.scalar != nil {
		v := p.values[n.firstLeaf][0]
		p.values[n.firstLeaf] = p.values[n.firstLeaf][1:]
		if v.IsNull() {
			return cell{}, nil
		}
		c, err := n.scalar(v)
		if err != nil {
			err = fmt.Errorf("column %.80q: %w", n.name, err)
		}
		return c, err
	}
	if n.wrapper {
		c, err := p.read(n.children[0])
		if n.isMap && err == nil {
			c = pairsToObject(c)
		}
		return c, err
	}
	object := cell{kind: objectCell, items: p.arena.take(len(n.children))}
	for i, child := range n.children {
		var err error
		if object.items[i], err = p.read(child); err != nil {
			return cell{}, err
		}
		object.items[i].name = child.name
	}
	return object, nil
}

// pairsToObject turns a list of keys with their values into an object, in place.
func pairsToObject(pairs cell) cell {
	for i, pair := range pairs.items {
		pairs.items[i] = pair.items[len(pair.items)-1]
		pairs.items[i].name = pair.items[0].text
	}
	pairs.kind = objectCell
	return pairs
}
