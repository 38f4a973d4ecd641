package formats

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// ReadJudgements reads relevance grades, by query id and then document id. A line is TREC's
// "query iteration document grade" or BEIR's "query document grade"; the first may be a header.
func ReadJudgements(path string) (map[string]map[string]int, error) {
	grades := map[string]map[string]int{}
	err := eachScoredLine(path, func(fields []string) (query, doc, score string, err error) {
		if n := len(fields); n == 3 || n == 4 {
			return fields[0], fields[n-2], fields[n-1], nil
		}
		return "", "", "", fmt.Errorf(`found %d fields, but a judgement is "query 0 document grade" or "query document grade"`, len(fields))
	}, func(query, doc string, score float64) error {
		if score != math.Trunc(score) || math.Abs(score) > math.MaxInt32 {
			return fmt.Errorf("the grade %v is not a small whole number", score)
		}
		if earlier, found := grades[query][doc]; found && earlier != int(score) {
			return fmt.Errorf("document %.80q is graded both %d and %v for query %.80q", doc, earlier, score, query)
		}
		setPair(grades, query, doc, int(score))
		return nil
	})
	if err != nil {
		return nil, err
	}
	return grades, nil
}

// ReadRun reads the scores of a TREC run, by query id and then document id.
// A line is "query Q0 document rank score tag"; as in trec_eval, the rank is not used.
func ReadRun(path string) (map[string]map[string]float64, error) {
	scores := map[string]map[string]float64{}
	err := eachScoredLine(path, func(fields []string) (query, doc, score string, err error) {
		if len(fields) == 6 {
			return fields[0], fields[2], fields[4], nil
		}
		return "", "", "", fmt.Errorf(`found %d fields, but a run's line is "query Q0 document rank score tag"`, len(fields))
	}, func(query, doc string, score float64) error {
		if _, found := scores[query][doc]; found {
			return fmt.Errorf("document %.80q is listed twice for query %.80q", doc, query)
		}
		setPair(scores, query, doc, score)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return scores, nil
}

func setPair[T any](table map[string]map[string]T, query, doc string, value T) {
	if table[query] == nil {
		table[query] = map[string]T{}
	}
	table[query][doc] = value
}

// eachScoredLine visits the query, document and number that pick finds on each line.
func eachScoredLine(
	path string,
	pick func(fields []string) (query, doc, score string, err error),
	visit func(query, doc string, score float64) error,
) error {
	width, sawHeader := 0, false
	return eachLine(path, func(line string) error {
		fields := splitScoredLine(line)
		if len(fields) == 0 || width == 0 && strings.HasPrefix(line, "#") {
			return nil
		}
		if width == 0 && !sawHeader && !strings.ContainsAny(line, "0123456789") {
			sawHeader = true
			return nil
		}
		query, doc, digits, err := pick(fields)
		if err != nil {
			return err
		}
		if width > 0 && len(fields) != width {
			return fmt.Errorf("found %d fields, but the first line has %d", len(fields), width)
		}
		width = len(fields)
		score, err := strconv.ParseFloat(digits, 64)
		if err != nil || math.IsNaN(score) {
			return fmt.Errorf("%.40q is not a number", digits)
		}
		return visit(query, doc, score)
	})
}

// splitScoredLine splits at tabs if that gives enough fields, since ids may then hold spaces;
// failing that at any space; and failing that at commas or semicolons.
func splitScoredLine(line string) []string {
	const fewestFields = 3
	var fields []string
	for _, separators := range []string{"\t", " \t", ",", ";"} {
		fields = fields[:0]
		for field := range strings.FieldsFuncSeq(line, func(r rune) bool { return strings.ContainsRune(separators, r) }) {
			if field = strings.Trim(field, " ,;"); field != "" {
				fields = append(fields, unquote(field))
			}
		}
		if len(fields) >= fewestFields {
			return fields
		}
	}
	return strings.Fields(strings.Trim(line, ",;"))
}

func unquote(field string) string {
	if n := len(field); n >= 2 && field[0] == '"' && field[n-1] == '"' {
		return strings.ReplaceAll(field[1:n-1], `""`, `"`)
	}
	return field
}
