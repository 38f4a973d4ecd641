package main

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/mattn/go-runewidth"

	"github.com/winnow/winnow"
)

// printer writes answers.
type printer struct {
	format string
	full   bool // show stored fields and attributes whole
	many   bool // there are several queries
	width  int  // of the terminal, or zero
}

func (p *printer) print(out *bytes.Buffer, id string, a *answer) error {
	switch p.format {
	case "jsonl":
		return writeJSON(out, newJSONAnswer(id, a))
	case "trec":
		return printTREC(out, id, a.result.Hits)
	}
	return p.printTable(out, id, a)
}

func micros(d time.Duration) float64 { return float64(d) / float64(time.Microsecond) }

type jsonHit struct {
	winnow.Hit
	Legs map[string]float64 `json:"legs,omitempty"` // by name, in place of the hit's own
}

type jsonAnswer struct {
	Query       string              `json:"query"`
	Hits        []jsonHit           `json:"hits"`
	Exact       bool                `json:"exact"`
	Partial     bool                `json:"partial"`
	Plan        string              `json:"plan"`
	Micros      float64             `json:"micros"`
	Stats       winnow.Stats        `json:"stats"`
	Next        winnow.Cursor       `json:"next,omitzero"`
	Explanation *winnow.Explanation `json:"explanation,omitempty"`
}

func newJSONAnswer(id string, a *answer) jsonAnswer {
	r := &a.result
	hits := make([]jsonHit, len(r.Hits))
	for i, hit := range r.Hits {
		if hits[i].Hit = hit; len(hit.Legs) > 1 {
			hits[i].Legs = map[string]float64{}
			for j, score := range hit.Legs {
				hits[i].Legs[a.query.Legs[j].Field()] = score
			}
		}
	}
	return jsonAnswer{id, hits, r.Exact, r.Partial, r.Plan, micros(a.took), r.Stats, r.Next, r.Explanation}
}

func printTREC(out *bytes.Buffer, query string, hits []winnow.Hit) error {
	for i, hit := range hits {
		for _, id := range [...]string{query, hit.ID} {
			if strings.ContainsFunc(id, unicode.IsSpace) || printable(id) != id {
				return fmt.Errorf("the trec format cannot hold the id %q; use --format jsonl", id)
			}
		}
		fmt.Fprintf(out, "%s Q0 %s %d %v winnow\n", query, hit.ID, i+1, hit.Score)
	}
	return nil
}

const (
	pipedWidth   = 120 // a table's width when it goes to no terminal
	leastExcerpt = 30  // the narrowest excerpt worth showing
)

func (p *printer) printTable(out *bytes.Buffer, id string, a *answer) error {
	r := &a.result
	if p.many {
		fmt.Fprintf(out, "query %s\n", printable(id))
	}
	if len(r.Hits) > 0 {
		if err := p.printHits(out, a); err != nil {
			return err
		}
	}
	quality := "approximate"
	if r.Partial {
		quality = "cut short"
	} else if r.Exact {
		quality = "exact"
	}
	if r.Plan != "" {
		quality += ", plan " + r.Plan
	}
	fmt.Fprintf(out, "%s in %.0f µs (%s)\n", counted(len(r.Hits), "hit"), micros(a.took), quality)
	if !r.Next.IsZero() && !p.many {
		cursor, err := r.Next.MarshalText()
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "next page: --after %s\n", cursor)
	}
	if r.Explanation != nil {
		if err := printExplanation(out, r); err != nil {
			return err
		}
	}
	if p.many {
		out.WriteByte('\n')
	}
	return nil
}

// printHits aligns the numbers, and gives each excerpt the width that they leave.
func (p *printer) printHits(out *bytes.Buffer, a *answer) error {
	score := func(x float64) string { return strconv.FormatFloat(x, 'g', 5, 64) }
	hits, header := a.result.Hits, []string{"#", "SCORE"}
	legs := len(a.query.Legs) > 1
	if legs {
		for _, leg := range a.query.Legs {
			header = append(header, leg.Field())
		}
	}
	table := [][]string{append(header, "ID", "")}
	for i, hit := range hits {
		row := []string{strconv.Itoa(i + 1), score(hit.Score)}
		if legs {
			for _, x := range hit.Legs {
				row = append(row, score(x))
			}
		}
		table = append(table, append(row, hit.ID, ""))
	}
	var aligned strings.Builder
	if err := writeTable(&aligned, table); err != nil {
		return err
	}
	lines := strings.Split(aligned.String(), "\n")
	fmt.Fprintln(out, strings.TrimSpace(lines[0]))
	for i, hit := range hits {
		line := lines[i+1]
		if p.full {
			fmt.Fprintln(out, strings.TrimSpace(line))
			printFields(out, hit.Stored)
			printFields(out, hit.Attrs)
			continue
		}
		room := max(cmp.Or(p.width, pipedWidth)-runewidth.StringWidth(line), leastExcerpt)
		fmt.Fprintln(out, strings.TrimSpace(line+runewidth.Truncate(excerpt(hit.Stored, room), room, "…")))
	}
	return nil
}

// excerpt joins stored fields, the title first, reading no more of each than could fit.
func excerpt(stored map[string]string, room int) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(stored)) {
		switch text := printable(fmt.Sprintf("%.*s", room+1, stored[name])); {
		case text == "":
		case name == "title":
			parts = slices.Insert(parts, 0, text)
		default:
			parts = append(parts, text)
		}
	}
	return strings.Join(parts, ": ")
}

func printFields[V any](out *bytes.Buffer, fields map[string]V) {
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		fmt.Fprintln(out, printable(fmt.Sprintf("    %s: %v", name, fields[name])))
	}
}

func printExplanation(out *bytes.Buffer, r *winnow.Result) error {
	s := &r.Stats
	of := func(n, total int) string { return fmt.Sprintf("%d of %d", n, total) }
	eligible := fmt.Sprint(r.Explanation.Eligible)
	if !r.Explanation.Counted {
		eligible = "at most " + eligible
	}
	table := [][]string{nil, {"plan", strings.TrimSuffix(r.Plan+": "+r.Explanation.Reason, ": ")}, {"eligible", eligible}}
	for _, estimate := range r.Explanation.Estimates {
		outcome := "rejected"
		if estimate.Plan == r.Plan {
			outcome = fmt.Sprintf("took %.0f µs", r.Explanation.Micros)
		}
		table = append(table, []string{"  " + estimate.Plan, fmt.Sprintf("estimated %.0f µs, %s", estimate.Micros, outcome)})
	}
	table = append(table, [][]string{
		{"parts", of(s.Parts, s.PartsTotal)},
		{"regions", of(s.Regions, s.RegionsTotal)},
		{"granules", of(s.Granules, s.GranulesTotal)},
		{"summaries", fmt.Sprint(s.Summaries)},
		{"distances", fmt.Sprint(s.Distances)},
		{"rescored", fmt.Sprint(s.Rescored)},
		{"adjacency", fmt.Sprint(s.Adjacency)},
		{"predicates", fmt.Sprint(s.Predicates)},
		{"bytes", fmt.Sprint(s.Bytes)},
	}...)
	for _, b := range s.Blocks {
		table = append(table, []string{"blocks of " + b.Type, fmt.Sprintf("%d decoded, %d skipped", b.Decoded, b.Skipped)})
	}
	return writeTable(out, table)
}
