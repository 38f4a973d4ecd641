// Package figure writes the Markdown tables and SVG plots of the benchmark reports.
package figure

import (
	"math"
	"strconv"
	"strings"
	"text/tabwriter"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// Table is a header followed by rows. It prints as Markdown that also lines up in a terminal.
type Table [][]string

// NewTable starts a table.
func NewTable(header ...string) Table { return Table{header} }

// Add appends a row of strings and of numbers, which it formats with Number.
func (t *Table) Add(cells ...any) {
	row := make([]string, len(cells))
	for i, cell := range cells {
		switch cell := cell.(type) {
		case float64:
			row[i] = Number(cell)
		case string:
			row[i] = escape.Replace(cell)
		default:
			row[i] = grouped.Sprint(cell)
		}
	}
	*t = append(*t, row)
}

var (
	grouped = message.NewPrinter(language.English)
	// Cells hold the names of users' folders and files.
	escape = strings.NewReplacer("|", `\|`, "\n", " ", "\t", " ", "<", `\<`, "\x1b", "")
)

// String gives the table, or nothing if it has no rows.
func (t Table) String() string {
	if len(t) < 2 {
		return ""
	}
	var out strings.Builder
	w := tabwriter.NewWriter(&out, 0, 0, 1, ' ', 0)
	for i, row := range t {
		line := "| " + strings.Join(row, "\t| ") + "\t|\n"
		if i == 0 {
			line += strings.Repeat("| ---\t", len(row)) + "|\n"
		}
		_, _ = w.Write([]byte(line)) // a strings.Builder cannot fail
	}
	_ = w.Flush()
	return out.String()
}

// Number gives x to three significant digits, or whole if it is larger, and NaN as a dash.
func Number(x float64) string {
	switch {
	case math.IsNaN(x) || math.IsInf(x, 0):
		return "-"
	case x == 0 || math.Abs(x) >= 99.95:
		return grouped.Sprintf("%.0f", x)
	}
	return Fixed(x, min(2-int(math.Floor(math.Log10(math.Abs(x)))), 4))
}

// Fixed gives x to that many decimals, and NaN as a dash.
func Fixed(x float64, decimals int) string {
	if math.IsNaN(x) {
		return "-"
	}
	return strconv.FormatFloat(x, 'f', decimals, 64)
}

// Known makes a dash of a zero that stands for "not measured".
func Known(x float64) float64 {
	if x == 0 {
		return math.NaN()
	}
	return x
}
