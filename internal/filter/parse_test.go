package filter

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

var testSchema = Schema{"bucket": Numbers, "topic": Numbers, "name": Strings, "flag": Booleans, "at": Times, "tags": Strings, "é": Numbers}

func checked(text string) (*Expr, error) {
	x, err := Parse(text)
	if err != nil {
		return nil, err
	}
	return testSchema.Resolve(x)
}

var faultyFilters = []struct {
	text   string
	column int
	cause  error
}{
	{"bucket <", 9, ErrSyntax},
	{"bucket 5", 8, ErrSyntax},
	{"é = 1 AND AND", 11, ErrSyntax},
	{"(bucket = 1", 12, ErrSyntax},
	{"bucket = 1)", 11, ErrSyntax},
	{"name = 'open", 8, ErrSyntax},
	{`name = "a"`, 8, ErrSyntax},
	{"name = NULL", 8, ErrSyntax},
	{"name LIKE '%a'", 11, ErrSyntax},
	{"topic IN (1, 2,)", 16, ErrSyntax},
	{"topic IN (1 2)", 13, ErrSyntax},
	{"topic => 1", 7, ErrSyntax},
	{"topic = 9223372036854775808", 9, ErrSyntax},
	{"topic = 1e999", 9, ErrSyntax},
	{"at > 2024-05-31", 6, ErrSyntax},
	{"at > DATE '2024-13-01'", 11, ErrSyntax},
	{strings.Repeat("(", 1e6), maxDepth + 1, ErrSyntax},
	{strings.Repeat("NOT ", 1e5), 4*maxDepth + 1, ErrSyntax},
	{strings.Repeat("flag OR ", 1e5), 8*maxPredicates + 1, ErrSyntax},
	{strings.Repeat(" ", maxTextBytes+1), 0, ErrSyntax},
	{"flag AND colour = 'red'", 10, ErrUnknown},
	{"NOT EXISTS colour", 5, ErrUnknown},
	{"flag OR topic = '4'", 9, ErrType},
	{"topic IN (1, 'a')", 1, ErrType},
	{"name < 4", 1, ErrType},
	{"at < 'soon'", 1, ErrType},
	{"topic", 1, ErrType},
	{"_id > 4", 1, ErrType},
}

func TestFaultsPointAtTheirColumn(t *testing.T) {
	for _, c := range faultyFilters {
		_, err := checked(c.text)
		if located, ok := errors.AsType[*Error](err); !ok || located.Column != c.column || !errors.Is(err, c.cause) {
			t.Errorf("%.40s: got %v, want %v at column %d", c.text, err, c.cause, c.column)
		}
	}
}

var synonyms = [][2]string{
	{"flag OR topic = 1 AND NOT bucket < 500", "(flag = TRUE) or ((TOPIC == 1) and (Bucket >= 5e2))"},
	{"`topic` <> +3", `NOT "topic" IN (3.0)`},
	{"EXISTS(at) AND EXISTS flag", "at IS NOT NULL AND NOT flag IS NULL"},
	{"at >= '1970-01-01'", "at >= TIMESTAMP '1970-01-01 01:00:00+01:00'"},
	{"bucket NOT BETWEEN 10 AND 990.5", "bucket<10 OR bucket>990"},
	{"name = 'it''s' OR FALSE", "TRUE AND name IN ('it''s', 'it''s')"},
}

func TestSynonymsAdmitTheSameRows(t *testing.T) {
	tab := newTable(t, rand.New(rand.NewPCG(9, 9)), 2000, attributes)
	for _, pair := range synonyms {
		var masks [2][]uint64
		for i, text := range pair {
			x, err := checked(text)
			if err != nil {
				t.Fatalf("%s: %v", text, err)
			}
			var e Evaluator
			e.Bind(&tab.Part, nil, newMeter(t.Context()), x)
			masks[i], _ = e.All()
		}
		if n := countBits(masks[0]); !slices.Equal(masks[0], masks[1]) || n == 0 || n == tab.Rows {
			t.Errorf("%q admit %d and %d rows", pair, n, countBits(masks[1]))
		}
	}
}

func TestSchemaRefusesWhatCannotBeOrdered(t *testing.T) {
	for _, c := range []struct {
		name  string
		value Value
		cause error
	}{
		{"topic", Float(3.5), nil},
		{"topic", List(Int(1), Float(2)), nil},
		{"name", List(), nil},
		{"topic", String("3"), ErrType},
		{"new", List(Int(1), String("a")), ErrType},
		{"new", Float(math.NaN()), ErrValue},
		{"new", List(List()), ErrValue},
		{idName, Int(1), ErrValue},
	} {
		if _, err := testSchema.TypeWith(c.name, c.value); !errors.Is(err, c.cause) {
			t.Errorf("%s = %v: got %v, want %v", c.name, c.value, err, c.cause)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, c := range faultyFilters {
		f.Add(c.text[:min(len(c.text), 200)])
	}
	for _, pair := range synonyms {
		f.Add(pair[0] + " OR " + pair[1])
	}
	tab := newTable(f, rand.New(rand.NewPCG(10, 10)), 300, attributes)
	f.Fuzz(func(t *testing.T, text string) {
		x, err := checked(text)
		if err != nil {
			if located, ok := errors.AsType[*Error](err); !ok || located.Column > utf8.RuneCountInString(text)+1 {
				t.Fatalf("%v does not point into the text", err)
			}
			return
		}
		var e Evaluator
		e.Bind(&tab.Part, nil, newMeter(t.Context()), x)
		masks, count := e.All()
		want := maskOf(tab.Rows, func(row int) bool { return hasBit(masks, uint32(row)) })
		e.Bind(&tab.Part, nil, newMeter(t.Context()), x)
		if fault := compareWith(&e, want, rand.New(rand.NewPCG(0, 0))); fault != "" || count != want.Count {
			t.Fatalf("%s disagrees with All, or its count of %d is not %d", fault, count, want.Count)
		}
	})
}
