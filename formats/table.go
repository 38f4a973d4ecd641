package formats

import (
	"bufio"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"
)

// tableLayout is how a file of delimited text is written.
type tableLayout struct {
	separator byte
	// unquoted takes quotation marks as text, as the TSV files of MS MARCO and TREC do.
	unquoted bool
	// header names the columns of a file that has no header of its own.
	header []string
	// preamble counts the lines before the table.
	preamble int
}

// inferLayout looks at a table's first line.
func inferLayout(in *input, s *schema) (tableLayout, error) {
	text, err := in.text()
	if err != nil {
		return tableLayout{}, err
	}
	lines, first := newLineReader(text), ""
	for strings.TrimSpace(first) == "" {
		if first, err = lines.next(); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return tableLayout{}, in.fault(lines.line, err)
		}
	}
	layout := tableLayout{separator: likeliestSeparator(first), header: s.header}
	if stated, found := strings.CutPrefix(first, "sep="); found && len(stated) == 1 { // Excel's way
		layout.separator, layout.preamble = stated[0], lines.line
		return layout, nil
	}
	if layout.header != nil || s.namesColumns {
		return layout, nil
	}
	fields := trimBlankEnd(strings.SplitN(first, string(layout.separator), MaxColumns))
	switch {
	case layout.separator == '\t' && len(fields) == 2 && strings.ContainsAny(fields[0], "0123456789"):
		layout.header, layout.unquoted = []string{"id", "text"}, unquote(fields[0]) == fields[0]
	case layout.separator != '\t' && in.ext == ".txt" && !slices.ContainsFunc(fields, s.isKnownName):
		layout.header, layout.unquoted, layout.separator = []string{"text"}, true, '\n'
	}
	return layout, nil
}

// likeliestSeparator is a tab if the line has one, and otherwise the commonest candidate outside quotes.
func likeliestSeparator(line string) byte {
	var counts [256]int
	quoted := false
	for _, c := range []byte(line) {
		if quoted = quoted != (c == '"'); !quoted {
			counts[c]++
		}
	}
	if counts['\t'] > 0 {
		return '\t'
	}
	return slices.MaxFunc([]byte(",;|"), func(a, b byte) int { return counts[a] - counts[b] })
}

// tableRecords reads the rows of CSV or TSV.
type tableRecords struct {
	// readRow returns a row's fields and the line that it starts on, which it gives with an error too.
	readRow func() (fields []string, line int, err error)
	header  []string
	at      int
	cells   []cell
	// decimalComma is set for semicolons, which spreadsheets write where the comma is taken.
	decimalComma bool
}

func newTableRecords(text *bufio.Reader, layout tableLayout) *tableRecords {
	t := &tableRecords{header: layout.header, decimalComma: layout.separator == ';'}
	if layout.unquoted {
		lines := newLineReader(text)
		t.readRow = func() ([]string, int, error) {
			line, err := lines.next()
			if lines.line <= layout.preamble {
				line = ""
			}
			return strings.SplitN(line, string(layout.separator), MaxColumns+1), lines.line, err
		}
		return t
	}
	limiter := &recordLimiter{r: text}
	rows := csv.NewReader(limiter)
	rows.Comma, rows.FieldsPerRecord, rows.ReuseRecord = rune(layout.separator), -1, true
	rows.TrimLeadingSpace = layout.separator != '\t' // it would swallow the tabs around an empty field
	t.readRow = func() ([]string, int, error) {
		limiter.startRecord()
		fields, err := rows.Read()
		if parseErr, ok := errors.AsType[*csv.ParseError](err); ok {
			return nil, parseErr.StartLine, fmt.Errorf(`%w: a field that holds a " must be quoted, with the " doubled`, parseErr.Err)
		} else if err != nil {
			return nil, t.at + 1, err
		}
		line, _ := rows.FieldPos(0)
		if line <= layout.preamble {
			fields = nil
		}
		return fields, line, nil
	}
	return t
}

func isQuotingError(err error) bool {
	return errors.Is(err, csv.ErrBareQuote) || errors.Is(err, csv.ErrQuote)
}

func (t *tableRecords) line() int { return t.at }

func (t *tableRecords) next() (cell, error) {
	if t.header == nil {
		if err := t.readHeader(); err != nil {
			return cell{}, err
		}
	}
	fields, err := t.nextFields()
	if err != nil {
		return cell{}, err
	}
	if len(fields) < len(trimBlankEnd(t.header)) || len(trimBlankEnd(fields)) > len(t.header) {
		return cell{}, fmt.Errorf("the row has %d fields, but there are %d columns (%.120s)", len(fields), len(t.header), strings.Join(t.header, ", "))
	}
	t.cells = t.cells[:0]
	for i, name := range t.header {
		if name == "" { // such as the row numbers that pandas writes first
			continue
		}
		c := cell{kind: untypedCell, name: name, text: fields[i], decimalComma: t.decimalComma}
		if c.text == "" {
			c.kind = nullCell
		}
		t.cells = append(t.cells, c)
	}
	return cell{kind: objectCell, items: t.cells}, nil
}

func (t *tableRecords) readHeader() error {
	fields, err := t.nextFields()
	if err != nil {
		return err
	}
	if len(fields) > MaxColumns {
		return errTooManyColumns
	}
	seen := map[string]bool{}
	for _, name := range fields {
		name = strings.TrimSpace(name)
		if seen[name] && name != "" {
			return fmt.Errorf("the header names the column %.80q twice", name)
		}
		seen[name] = true
		t.header = append(t.header, name)
	}
	return nil
}

// nextFields skips rows that are blank, as spreadsheets leave them.
func (t *tableRecords) nextFields() (fields []string, err error) {
	for len(trimBlankEnd(fields)) == 0 {
		if fields, t.at, err = t.readRow(); err != nil {
			return nil, err
		}
	}
	if slices.ContainsFunc(fields, func(field string) bool { return !utf8.ValidString(field) }) {
		return nil, errNotUTF8
	}
	return fields, nil
}

func trimBlankEnd(fields []string) []string {
	for len(fields) > 0 && strings.TrimSpace(fields[len(fields)-1]) == "" {
		fields = fields[:len(fields)-1]
	}
	return fields
}
