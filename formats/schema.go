package formats

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/winnow/winnow"
)

// Columns says what the columns of a file of records are for: the members of JSON objects, or
// the columns of CSV, TSV or Parquet. Names match in any letter case. The zero value reads the
// shapes of BEIR and Anserini, and makes every other column an attribute.
type Columns struct {
	// ID names the id column, in place of _id or id.
	ID string
	// Text lists, for each text field, the columns that are joined to make it, in place of
	// title, and text or contents, for the field "text". The field "" is "text".
	Text map[string][]string
	// Dense names the column of each dense field, in place of vector, embedding and the like
	// for the field "dense". The field "" is "dense".
	Dense map[string]string
	// Sparse names the column of each basis type. The type "" takes its column's name.
	Sparse map[string]string
	// Types sets an attribute's type to "string", "number", "boolean", "time", or "day-first"
	// or "month-first" for dates like 3/4/2024, in place of the narrowest that all of its values fit.
	Types map[string]string
	// Skip lists the columns that are not read.
	Skip []string
	// NoStore keeps text out of the stored fields.
	NoStore bool
	// Header names the columns of a CSV or TSV file whose first line is already data.
	Header []string
}

// The fields that text and dense vectors go to unless they are given another.
const (
	TextField  = "text"
	DenseField = "dense"
)

var (
	documentIDNames = []string{"_id", "id"}
	queryIDNames    = []string{"_id", "id", "qid", "query_id", "query-id"}
	queryTextNames  = []string{"query", "question"}
	metadataNames   = []string{"metadata", "meta"}
	vectorNames     = []string{
		"vector", "embedding", "embeddings", "emb", "dense", "dense_vector",
		"sparse", "sparse_vector", "sparse_values",
	}

	errTooManyColumns = fmt.Errorf("there are more than the limit of %d columns", MaxColumns)
)

type role uint8

const (
	attributeRole role = iota
	skippedRole
	textRole
	denseRole
	sparseRole
	// vectorRole is for a column that has the name of a vector, which its values may or may not be.
	vectorRole
	// metadataRole is an attribute, or an object whose members are.
	metadataRole
)

// column is what is known of one column name in a file.
type column struct {
	name   string
	role   role
	field  string // of a vector
	slot   int    // of text, in schema.slots
	idRank int    // from 1, the lowest of which in a record is its id; 0 if it is never the id

	attribute
	usedAs string // in words, once a value has been used

	given    bool               // whether the caller named it
	members  map[string]*column // the columns inside a metadata object
	isMember bool

	// These hold the current record's value.
	parser jsonParser // of JSON inside text
	dense  []float32
	sparse winnow.Sparse
}

// textField is a text field and the slots that are joined to make it.
type textField struct {
	name  string
	slots []int
}

// schema gives the columns of one file their roles.
type schema struct {
	byLowerName  map[string]column // the roles of the names that have one
	required     []string          // the names that the caller gave
	namesColumns bool
	requiresID   bool
	header       []string
	fields       []textField
	slots        []string // the stored field that each text column goes to
	store        bool
	attributes   bool // whether any are wanted
	namesDense   bool
	texts        [][]string // the current record's, by slot

	columns map[string]*column
	byPlace []*column
	found   []*column // all of them, members included, in order of appearance
}

func newSchema(c Columns, queries bool) (*schema, error) {
	s := &schema{
		byLowerName: map[string]column{}, columns: map[string]*column{},
		header: c.Header, store: !c.NoStore && !queries, attributes: !queries, requiresID: c.ID != "",
	}
	for _, name := range metadataNames {
		s.edit(name, func(col *column) { col.role = metadataRole })
	}
	for _, name := range vectorNames {
		s.edit(name, func(col *column) { col.role, col.field = vectorRole, name })
	}
	s.assignID(c.ID, queries)
	s.assignText(c.Text, queries)
	for field, name := range c.Dense {
		s.require(name, func(col *column) { col.role, col.field = denseRole, cmp.Or(field, DenseField) })
	}
	for field, name := range c.Sparse {
		s.require(name, func(col *column) { col.role, col.field = sparseRole, cmp.Or(field, name) })
	}
	s.namesColumns, s.namesDense, s.texts = len(s.required) > 0, len(c.Dense) > 0, make([][]string, len(s.slots))
	for _, name := range c.Skip {
		s.require(name, func(col *column) { *col = column{role: skippedRole} })
	}
	for name, typeName := range c.Types {
		as, err := parseAttributeType(typeName)
		if err != nil {
			return nil, err
		}
		s.required = append(s.required, name)
		s.edit(name, func(col *column) { col.told = as })
	}
	return s, nil
}

func (s *schema) assignID(given string, queries bool) {
	names := documentIDNames
	if given != "" {
		names, s.required = []string{given}, append(s.required, given)
	} else if queries {
		names = queryIDNames
	}
	for i, name := range names {
		s.edit(name, func(col *column) { col.idRank = i + 1 })
	}
}

func (s *schema) assignText(given map[string][]string, queries bool) {
	if len(given) == 0 {
		s.slots, s.fields = []string{"title", "text"}, []textField{{name: TextField, slots: []int{0, 1}}}
		s.edit("title", func(col *column) { col.role = textRole })
		names := []string{"text", "contents"}
		if queries {
			names = append(names, queryTextNames...)
		}
		for _, name := range names {
			s.edit(name, func(col *column) { col.role, col.slot = textRole, 1 })
		}
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		field := textField{name: cmp.Or(name, TextField)}
		for _, columnName := range given[name] {
			s.require(columnName, func(col *column) {
				if col.role != textRole {
					col.role, col.slot = textRole, len(s.slots)
					s.slots = append(s.slots, columnName)
				}
				field.slots = append(field.slots, col.slot)
			})
		}
		s.fields = append(s.fields, field)
	}
}

func lowerName(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

func (s *schema) edit(name string, change func(*column)) {
	col := s.byLowerName[lowerName(name)]
	change(&col)
	s.byLowerName[lowerName(name)] = col
}

func (s *schema) require(name string, change func(*column)) {
	s.required = append(s.required, name)
	s.edit(name, func(col *column) {
		change(col)
		col.given = true
	})
}

func (s *schema) isKnownName(name string) bool {
	_, known := s.byLowerName[lowerName(unquote(name))]
	return known
}

// column returns the column of the i-th member of a record or, given a parent, of a metadata object.
// In a record it is nearly always that of the record before.
func (s *schema) column(parent *column, i int, name string) (col *column, err error) {
	if parent != nil {
		return s.lookUp(parent, name)
	}
	if i < len(s.byPlace) && s.byPlace[i].name == name {
		return s.byPlace[i], nil
	}
	if col, err = s.lookUp(nil, name); err == nil {
		s.byPlace = append(s.byPlace[:i], col)
	}
	return col, err
}

// lookUp adds the column if it is new.
func (s *schema) lookUp(parent *column, name string) (*column, error) {
	among := s.columns
	if parent != nil {
		among = parent.members
	}
	if col := among[name]; col != nil {
		return col, nil
	}
	if len(s.found) == MaxColumns {
		return nil, errTooManyColumns
	}
	name = strings.Clone(name)
	fullName := name
	if parent != nil && parent.isMember {
		fullName = parent.name + "." + name
	}
	col := s.byLowerName[lowerName(fullName)]
	if parent != nil && !col.given {
		col = column{role: metadataRole, attribute: col.attribute}
	}
	col.name, col.isMember, col.members = fullName, parent != nil, map[string]*column{}
	among[name], s.found = &col, append(s.found, &col)
	return &col, nil
}

// isSearchable reports whether any column found is for text or vectors.
func (s *schema) isSearchable() bool {
	return slices.ContainsFunc(s.found, func(col *column) bool { return col.role == textRole && s.fields != nil || col.isVector() })
}

func (c *column) isVector() bool {
	return c.role == denseRole || c.role == sparseRole || c.role == vectorRole
}

// roles says what each column was used as.
func (s *schema) roles() string {
	var roles []string
	for _, col := range s.found {
		if col.usedAs != "" {
			roles = append(roles, fmt.Sprintf("%.40q (%s)", col.name, col.usedAs))
		}
	}
	return abridge(roles)
}

// checkRequired fails if a column that the caller named has not been found.
func (s *schema) checkRequired() error {
	for _, name := range s.required {
		if !slices.ContainsFunc(s.found, func(col *column) bool { return lowerName(col.name) == lowerName(name) }) {
			return fmt.Errorf("there is no column %.80q; %s", name, s.listColumns())
		}
	}
	return nil
}

func (s *schema) listColumns() string {
	names := make([]string, len(s.found))
	for i, col := range s.found {
		names[i] = fmt.Sprintf("%.40q", col.name)
	}
	return "the columns are " + abridge(names)
}

// abridge joins the start of a list that may be long.
func abridge(items []string) string {
	const shown = 20
	if len(items) > shown {
		items = append(items[:shown:shown], fmt.Sprintf("and %d more", len(items)-shown))
	}
	return strings.Join(items, ", ")
}

// wantOnlyVectors readies s for a file that is given beside the documents to fill one field.
func (s *schema) wantOnlyVectors(field, idColumn string) {
	s.fields, s.attributes, s.store = nil, false, false
	s.edit(field, func(col *column) {
		if !col.given {
			col.role, col.field = vectorRole, field
		}
	})
	if idColumn != "" {
		for _, name := range queryIDNames {
			s.edit(name, func(col *column) { col.idRank = 0 })
		}
		s.edit(idColumn, func(col *column) { col.idRank = 1 })
	}
}
