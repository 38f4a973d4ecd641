package relevance_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/winnow/winnow/bench/relevance"
)

// The expected values are what trec_eval 10.0 prints with -c -q for this run and these judgements.
// They have tied scores, graded and negative judgements, a query with nothing relevant, one with
// no hits and one with no judgements.
func TestAgreesWithTrecEval(t *testing.T) {
	judgements := relevance.Judgements{
		"a": {"d1": 2, "d2": 0, "d10": 1, "d9": 3, "d7": 1, "d4": -1},
		"b": {"d1": 0},
		"c": {"d3": 1},
		"d": {"d5": 1},
	}
	run := relevance.Run{
		"a": {{ID: "d4", Score: 9}, {ID: "d10", Score: 5}, {ID: "d2", Score: 5}, {ID: "d9", Score: 5}, {ID: "d8", Score: 2}, {ID: "d1", Score: 1}},
		"b": {{ID: "d1", Score: 1}},
		"d": {{ID: "d5", Score: 1}, {ID: "d6", Score: 2}},
		"e": {{ID: "d1", Score: 1}},
	}
	for name, want := range map[string][3]float64{ // queries a and d, and the mean
		"map":      {0.3750, 0.5, 0.2188},
		"map@3":    {0.1250, 0.5, 0.1562},
		"MRR":      {0.5, 0.5, 0.25},
		"recall@3": {0.25, 1, 0.3125},
		"ndcg":     {0.5847, 0.6309, 0.3039},
		"ndcg@3":   {0.3975, 0.6309, 0.2571},
	} {
		measure, err := relevance.ParseMeasure(name)
		if err != nil || measure.String() != strings.ToLower(name) {
			t.Fatalf("%s: parsed as %v, %v", name, measure, err)
		}
		report, err := relevance.Evaluate(run, judgements, measure)
		if err != nil || report.Unanswered != 1 || report.Unjudged != 1 {
			t.Fatalf("%s: %+v, %v", name, report, err)
		}
		for i, got := range []float64{report.Queries["a"][0], report.Queries["d"][0], report.Means[0]} {
			if math.Abs(got-want[i]) > 1e-4 {
				t.Errorf("%s: value %d is %.4f, want %.4f", name, i, got, want[i])
			}
		}
	}
}

func TestBadInput(t *testing.T) {
	for _, name := range []string{"", "precision", "ndcg@", "ndcg@0", "map@x"} {
		if _, err := relevance.ParseMeasure(name); err == nil {
			t.Errorf("measure %q was accepted", name)
		}
	}
	for want, run := range map[string]relevance.Run{
		"twice":       {"a": {{ID: "d", Score: 2}, {ID: "d", Score: 1}}},
		"no query id": {"A": {{ID: "d", Score: 2}}},
	} {
		_, err := relevance.Evaluate(run, relevance.Judgements{"a": {"d": 1}})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func ExampleEvaluate() {
	run := relevance.Run{"q1": {{ID: "a", Score: 0.9}, {ID: "b", Score: 0.4}}}
	report, err := relevance.Evaluate(run, relevance.Judgements{"q1": {"b": 1}}, relevance.Measure{Kind: relevance.MRR})
	fmt.Println(report.Means, err)
	// Output: [0.5] <nil>
}
