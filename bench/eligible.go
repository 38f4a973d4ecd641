package bench

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	conjunction = regexp.MustCompile(`(?i)\s+AND\s+`)
	comparison  = regexp.MustCompile(`(?i)^\s*(\w+)\s*(<=|>=|<|>|=|IN\b)\s*\(?([-\d,\s]+)\)?\s*$`)
)

// eligible gives each query's filter as a test of a row. It shares no code with the engine's
// filters, which it checks.
func (w *Workload) eligible() ([]func(row int) bool, error) {
	filters := make([]func(int) bool, len(w.Queries))
	for q, query := range w.Queries {
		var tests []func(int) bool
		for _, clause := range conjunction.Split(query.Filter, -1) {
			if clause == "" {
				continue
			}
			test, err := w.Corpus.test(clause)
			if err != nil {
				return nil, fmt.Errorf("%s, query %d: %w", w.Name, q, err)
			}
			tests = append(tests, test)
		}
		filters[q] = func(row int) bool {
			return !slices.ContainsFunc(tests, func(test func(int) bool) bool { return !test(row) })
		}
	}
	return filters, nil
}

func (c *Corpus) test(clause string) (func(row int) bool, error) {
	match := comparison.FindStringSubmatch(clause)
	if match == nil {
		return nil, fmt.Errorf("cannot check %q: a workload's filter joins integer comparisons and IN lists with AND", clause)
	}
	values, ok := c.Attrs[match[1]]
	if !ok {
		return nil, fmt.Errorf("the filter needs the attribute file %s.npy", match[1])
	}
	var operands []int64
	for text := range strings.SplitSeq(match[3], ",") {
		operand, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
		if err != nil {
			return nil, fmt.Errorf("%q: %w", clause, err)
		}
		operands = append(operands, operand)
	}
	less, greater := strings.Contains(match[2], "<"), strings.Contains(match[2], ">")
	equal := match[2] != "<" && match[2] != ">"
	return func(row int) bool {
		v := values[row]
		return less && v < operands[0] || greater && v > operands[0] || equal && slices.Contains(operands, v)
	}, nil
}
